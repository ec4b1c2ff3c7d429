#include "passes/foreign/description.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "verifier/support/strings.h"

namespace irvet {
namespace {

using nlohmann::json;

/// Those that the format of a hosted family's programs can say.
constexpr std::array<std::pair<std::string_view, Feature>, 10> kFeatureNames{{{"named-sizes", Feature::NamedSizes},
                                                                              {"unknown-dims", Feature::UnknownDims},
                                                                              {"tuples", Feature::Tuples},
                                                                              {"lets", Feature::Lets},
                                                                              {"ifs", Feature::Ifs},
                                                                              {"loops", Feature::Loops},
                                                                              {"calls", Feature::Calls},
                                                                              {"closures", Feature::Closures},
                                                                              {"recursion", Feature::Recursion},
                                                                              {"effects", Feature::Effects}}};

/// The names in one of a family's lists, each of which must be known.
Strings listed_names(const json& family, const char* list, const Strings& known) {
  Strings names = family.at(list).get<Strings>();
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) > 0) continue;
    throw InputError("the family {} has '{}' among its {}, which irvet does not know{}", family.value("name", ""), name,
                     list, did_you_mean(name, known));
  }
  return names;
}

Contract read_contract(const json& spec, const Conditions& own) {
  const auto listed = [&](const char* key) {
    Conditions found;
    for (const std::string name : spec.at(key)) {
      const auto known = std::ranges::find(own, name, &Condition::name);
      found.push_back(known != own.end() ? *known : condition(name));
    }
    return found;
  };
  const auto waives = spec.at("waives").get<Strings>();
  return {listed("needs"),
          listed("ensures"),
          listed("preserves"),
          numerics_named(spec.value("numerics", "")),
          {waives.begin(), waives.end()},
          spec.at("idempotent")};
}

}  // namespace

TargetDescription read_description(const json& reply, const Conditions& own, Constraints of_family) {
  TargetDescription description{.version = reply.at("version"),
                                .default_pipeline = reply.at("default_pipeline").get<Strings>(),
                                .runs_sets = reply.at("runs_sets"),
                                .control = read_contract(reply.at("control"), own),
                                .of_default = read_contract(reply.at("default"), own),
                                .in_python = reply.at("in_python"),
                                .constraints = std::move(of_family),
                                .runtime_name = reply.at("runtime"),
                                .reference_name = reply.at("reference"),
                                .has_slow_runtime = reply.at("slow_runtime"),
                                .control_rewrites = reply.at("control_rewrites")};
  description.has_own_programs = reply.at("has_own_programs");
  description.cases_at_once = reply.at("cases_at_once");
  description.slowness = reply.at("slowness");
  description.constraints.newest_edition = reply.at("newest_edition");
  for (const std::string domain : reply.at("domains")) description.constraints.domains.insert(domain);
  if (const json& removed = reply.at("control_removes"); !removed.is_null())
    description.control_removes = removed.get<Strings>();
  for (const json& spec : reply.at("passes")) {
    description.passes.push_back({.name = spec.at("name"),
                                  .summary = spec.at("summary"),
                                  .contract = read_contract(spec, own),
                                  .changes_form = spec.at("changes_form"),
                                  .prepared_by = spec.at("requires"),
                                  .cost = spec.at("cost"),
                                  .mentions = spec.at("mentions"),
                                  .always_respells = description.runs_sets,
                                  .own_share = spec.at("own_share")});
    if (spec.at("in_group")) description.group.push_back(spec.at("name"));
  }
  for (const json& kernel : reply.at("missing_kernels")) {
    description.constraints.unwanted_kernels.emplace(kernel.at(0),
                                                     parse_dtype(kernel.at(1).get<std::string>()).value());
  }
  return description;
}

Language read_language(const json& family, const OpRegistry& ops) {
  Language language{.lacks = {Feature::Defaults, Feature::DataTypes}, .dtypes = {}};
  Strings known;
  for (const auto& [name, feature] : kFeatureNames) known.emplace_back(name);
  const Strings features = listed_names(family, "features", known);
  for (const auto& [name, feature] : kFeatureNames) {
    if (std::ranges::count(features, name) == 0) language.lacks.insert(feature);
  }
  known.clear();
  for (const Op* op : ops.all()) known.push_back(op->name);
  language.operators = listed_names(family, "operators", known);
  for (const std::string name : family.at("dtypes"))
    language.dtypes = language.dtypes | DTypeSet{parse_dtype(name).value()};
  for (const json& choice : family.at("spellings"))
    language.spellings.choices.push_back({choice.at(0), choice.at(1), choice.at(2)});
  return language;
}

}  // namespace irvet

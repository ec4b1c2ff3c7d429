#include <CLI/CLI.hpp>
#include <algorithm>

#include "driver/catalog.h"
#include "driver/commands/common_flags.h"
#include "driver/files/model.h"
#include "families/link.h"
#include "verifier/ops/op.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

struct Entry {
  std::string name;
  std::string summary;
  Json more;
};
using Entries = std::vector<Entry>;

template <class Items>
Strings names_in(const Items& items) {
  Strings names;
  for (const auto& item : items) names.push_back(item.name);
  return names;
}

Entries op_entries(const OpRegistry& ops) {
  Entries entries;
  for (const Op* op : ops.all()) {
    entries.push_back(
        {op->name, op->summary, {{"operands", names_in(op->operands)}, {"attributes", names_in(op->attrs)}}});
  }
  return entries;
}

Passes passes_of(const Target& target) {
  Passes passes = target.passes();
  if (target.kernels()) passes.push_back(target.kernels());
  return passes;
}

Entries pass_entries(const Passes& passes) {
  Entries entries;
  for (const PassPtr& pass : passes) {
    const Contract& contract = pass->info().contract;
    const Strings needs = names_in(contract.needs);
    entries.push_back({pass->name(),
                       pass->info().summary + (needs.empty() ? "" : " (needs " + join(needs, ", ") + ")"),
                       {{"needs", needs},
                        {"ensures", names_in(contract.ensures)},
                        {"preserves", names_in(contract.preserves)},
                        {"waives", Strings(contract.waives.begin(), contract.waives.end())},
                        {"numerics", to_text(contract.numerics)}}});
  }
  return entries;
}

Entries property_entries(const Registry& registry) {
  Entries entries;
  for (const UniversalProperty& property : universal_properties()) {
    entries.push_back({std::string(property.name), std::string(property.summary), {{"universal", true}}});
  }
  for (const PairProperty& property : registry.properties)
    entries.push_back({property.name, property.summary, {{"universal", true}}});
  entries.push_back({Property::kIdempotent, "The pass changes nothing in its own output", {{"universal", false}}});
  for (const Condition& condition : registry.conditions)
    entries.push_back({condition.name, condition.summary, {{"universal", false}}});
  return entries;
}

/// For each known target, its packages with their releases or null. Empty if there is no interpreter.
nlohmann::json installed_releases(Catalog& catalog) {
  const Target* tools = tools_target(catalog, default_family());
  if (tools == nullptr) return {};
  const nlohmann::json request{{"verb", "releases"}, {"targets", names_in(known_targets())}};
  return tools->context().worker()->ask(request, {}).header.at("releases");
}

Entries target_entries(Catalog catalog) {
  const nlohmann::json releases = installed_releases(catalog);
  Entries entries;
  for (const TargetInfo& target : known_targets()) {
    const nlohmann::json packages = releases.empty() ? nlohmann::json::object() : releases.at(entries.size());
    Strings found;
    for (const auto& [package, release] : packages.items()) {
      if (!release.is_null()) found.push_back(package + " " + release.get<std::string>());
    }
    const bool is_installed = !found.empty() && found.size() == packages.size();
    entries.push_back(
        {target.name,
         fmt::format("{} ({})", target.summary, is_installed ? join(found, ", ") : target.install_command),
         {{"install", target.install_command}, {"installed", is_installed}, {"releases", Json(packages)}}});
  }
  return entries;
}

class ListCommand : public Command {
 public:
  Help help() const override { return {"list", "List the operators, passes, properties or targets"}; }

  void declare(CLI::App& app) override {
    app.add_option("WHAT", what_, "ops, passes, properties or targets")->required();
    app.add_option("TARGET", target_, "For passes: list those of this target, and not the built-in ones");
    declare_worker_flags(app, workers_);
  }

  Output run(bool /*json*/) override {
    const Entries all = entries();
    size_t width = 0;
    for (const Entry& entry : all) width = std::max(width, entry.name.size());
    Output output;
    Json items = Json::array();
    for (const Entry& entry : all) {
      output.text +=
          entry.summary.empty() ? entry.name + "\n" : fmt::format("{:{}}  {}\n", entry.name, width, entry.summary);
      Json members{{"name", entry.name}, {"summary", entry.summary}};
      members.update(entry.more);
      items.push_back(members);
    }
    output.json = {{what_, items}};
    return output;
  }

 private:
  Entries entries() const {
    if (what_ == "passes")
      return pass_entries(target_.empty() ? registry().passes : passes_of(*open_target(target_, workers_)));
    if (!target_.empty()) throw InputError("only `list passes` takes a target");
    if (what_ == "ops") return op_entries(registry().ops);
    if (what_ == "properties") return property_entries(registry());
    if (what_ == "targets") return target_entries(new_catalog());
    throw InputError("cannot list '{}'; the lists are ops, passes, properties and targets", what_);
  }

  std::string what_;
  std::string target_;
};

}  // namespace

CommandPtr list_command() { return std::make_unique<ListCommand>(); }

}  // namespace irvet

#include "driver/catalog.h"

#include <algorithm>
#include <utility>

#include "verifier/support/strings.h"

namespace irvet {
namespace {

constexpr std::string_view kBuiltinGroup = "builtin";

bool is_known_target(const std::string& name) {
  return std::ranges::count(known_targets(), name, &TargetInfo::name) > 0;
}

PassPtr named(const Passes& passes, const std::string& name) {
  const auto found = std::ranges::find(passes, name, &Pass::name);
  return found == passes.end() ? nullptr : *found;
}

}  // namespace

/// A command may hold commas, so it takes the rest of the list.
Strings names_in_list(const std::string& list) {
  const size_t command = list.starts_with("cmd:") ? 0 : list.find(",cmd:");
  if (command == 0) return {list};
  Strings names = split(list.substr(0, command), ',');
  if (command != std::string::npos) names.push_back(list.substr(command + 1));
  return names;
}

Strings names_of(const Passes& passes) {
  Strings names;
  for (const PassPtr& pass : passes) names.push_back(pass->name());
  return names;
}

std::string PassSet::name() const {
  const auto short_name = [&](const std::string& member) { return member.substr(target.size() + 1); };
  return target + ":{" + join(members, "+", short_name) + "}";
}

Catalog::Catalog(Passes own_passes, WorkerOptions workers)
    : Catalog(Registry{.passes = std::move(own_passes)}, std::move(workers)) {}

Catalog::Catalog(Registry registry, WorkerOptions workers)
    : registry_(std::move(registry)), workers_(std::move(workers)) {}

std::string Catalog::target_name(const std::string& name) const {
  if (named(registry_.passes, name)) return "";
  if (name.starts_with("cmd:")) return name;
  if (is_users_target(name)) return name.substr(0, name.find('#', name.rfind(".py:")));
  const std::string prefix = name.substr(0, name.find(':'));
  return is_known_target(prefix) ? prefix : "";
}

bool Catalog::is_target(const std::string& name) const { return !name.empty() && target_name(name) == name; }

Target& Catalog::target(const std::string& name) {
  std::shared_ptr<Target>& target = targets_[name];
  if (!target) target = open_target(name, workers_, registry_.ops);
  return *target;
}

Target* Catalog::target_of(const std::string& name) {
  const std::string source = target_name(name);
  return source.empty() ? nullptr : &target(source);
}

const Target* Catalog::open_target_of(const std::string& family) const {
  for (const auto& [name, target] : targets_) {
    if (target && target->family().info().name == family) return target.get();
  }
  return nullptr;
}

const Target* Catalog::kernels_named(const std::string& name) {
  const Target* source = target_of(name);
  return source != nullptr && source->kernels() && source->kernels()->name() == name ? source : nullptr;
}

std::optional<PassSet> Catalog::as_set(const std::string& name) {
  const Target* source = target_of(name);
  if (source == nullptr || !source->whole()) return std::nullopt;
  PassSet set{target_name(name)};
  if (name == source->whole()->name()) {
    set.members = names_of(source->default_pipeline());
    return set;
  }
  if (!name.starts_with(set.target + ":{") || !name.ends_with("}")) return std::nullopt;
  const std::string list = name.substr(set.target.size() + 2, name.size() - set.target.size() - 3);
  for (const std::string& member : list.empty() ? Strings() : split(list, '+'))
    set.members.push_back(set.target + ":" + member);
  return set;
}

std::optional<PassSet> Catalog::set_of(const Strings& names) {
  const Target* source = names.empty() ? nullptr : target_of(names.front());
  if (source == nullptr || !source->whole()) return std::nullopt;
  const auto is_member = [&](const std::string& name) { return named(source->passes(), name) != nullptr; };
  if (!std::ranges::all_of(names, is_member)) return std::nullopt;
  return PassSet{target_name(names.front()), names};
}

PassPtr Catalog::look_up(const std::string& name) {
  const Target* source = target_of(name);
  const Passes& candidates = source != nullptr ? source->passes() : registry_.passes;
  if (PassPtr pass = named(candidates, name)) return pass;
  for (const PassPtr& pass : source != nullptr ? Passes{source->whole(), source->kernels()} : Passes()) {
    if (pass && pass->name() == name) return pass;
  }
  if (const auto set = as_set(name)) return source->together(find(set->members));

  Strings known = names_of(candidates);
  if (source == nullptr) {
    if (name.ends_with(".py")) throw InputError("name the pass in {0} too, as in {0}:NAME", name);
    known.emplace_back(kBuiltinGroup);
    const std::string suffix = name.substr(std::min(name.find(':'), name.size()));
    for (const TargetInfo& target : known_targets()) known.push_back(target.name + suffix);
  }
  throw InputError("unknown pass '{}'{}", name, did_you_mean(name, known));
}

PassPtr Catalog::find(const std::string& name) {
  if (const auto found = found_.find(name); found != found_.end()) return found->second;
  PassPtr pass = look_up(name);
  // Sets are too many to keep.
  if (!name.ends_with("}")) found_[name] = pass;
  return pass;
}

Passes Catalog::find(const Strings& names) {
  Passes passes;
  for (const std::string& name : names) passes.push_back(find(name));
  return passes;
}

Strings Catalog::pipeline(const std::string& list) {
  Strings names;
  for (const std::string& name : names_in_list(list)) {
    Strings part{name};
    if (name == kBuiltinGroup) part = names_of(default_pipeline());
    if (is_target(name))
      part = names_of(target(name).whole() ? Passes{target(name).whole()} : target(name).default_pipeline());
    find(part);
    names.insert(names.end(), part.begin(), part.end());
  }
  for (const std::string& name : names.size() > 1 ? names : Strings()) {
    if (kernels_named(name) != nullptr) throw InputError("{} is no pass, so it cannot be part of a pipeline", name);
  }
  return names;
}

Strings Catalog::prepared(const Strings& pipeline) {
  Strings names;
  for (const std::string& name : pipeline) {
    const PassPtr pass = find(name);
    for (const std::string& earlier : pass->info().prepared_by) {
      if (std::ranges::count(names, earlier) == 0) names.push_back(earlier);
    }
    names.push_back(name);
  }
  return names;
}

void Catalog::set_contract(const std::string& name, Contract contract) {
  PassPtr pass = with_contract(find(name), std::move(contract));
  found_[name] = std::move(pass);
}

Suite Catalog::suite(const std::string& list) {
  Suite suite;
  if (list == kBuiltinGroup) suite.pool = names_of(builtin_passes());
  if (is_known_target(list)) suite.pool = names_of(target(list).group());
  for (const std::string& name : suite.pool) suite.pipelines.push_back({name});
  Strings whole = pipeline(list);
  if (!whole.empty() && std::ranges::count(suite.pipelines, whole) == 0) suite.pipelines.push_back(std::move(whole));
  if (suite.pipelines.empty()) throw InputError("{} has no passes", list);
  return suite;
}

}  // namespace irvet

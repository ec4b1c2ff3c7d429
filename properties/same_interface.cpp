#include "properties/same_interface.h"

#include <algorithm>
#include <map>

#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/edit.h"
#include "verifier/numerics/arithmetic.h"
#include "verifier/solver/size_search.h"
#include "verifier/support/property.h"
#include "verifier/text/lexer.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

Observation interface_change(std::string site, std::string detail) {
  return difference(Property::kSameInterface, std::move(detail), std::move(site));
}

const VarInfo& param(const Function& function, size_t index) { return function.vars[function.body.params[index].id]; }

std::string param_name(const Function& function, size_t index) {
  return printed_names(function)[function.body.params[index].id];
}

/// Whether the original is valid for some shape of a parameter that its new type does not take.
bool narrows_shapes(const Module& before, size_t index, const Type& now) {
  const Type& stated = param(before.main(), index).type;
  if (!now.has_rank() || !stated.is_tensor()) return false;
  if (!stated.has_rank() || stated.rank() != now.rank()) return true;
  const auto accepts = [](const Dim& a, const Dim& b) { return !a.is_constant() || b.is(a.value()); };
  if (std::ranges::equal(now.shape(), stated.shape(), accepts)) return false;

  const Inference original = infer_types(name_unknown_sizes(before));
  if (original.error) return false;
  const Type& was = param(original.module.main(), index).type;
  Cond is_refused = false;
  for (int64_t axis = 0; axis < now.rank(); ++axis) {
    if (now.dim(axis).is_constant()) is_refused = is_refused || was.dim(axis) != now.dim(axis);
  }
  Conds conditions{is_refused};
  for (const Constraint& constraint : original.constraints) {
    if (!constraint.condition.is_unknown()) conditions.push_back(constraint.condition);
  }
  return find_sizes(conditions, "a shape that the new input type refuses").found();
}

bool is_live(const Module& program, Var param) {
  Function main = program.main();
  remove_dead_bindings(main, Effects(program));
  return count_uses(main)[param.id] > 0;
}

Observation dropped(const Function& before, size_t index) {
  return interface_change("input.dropped", "input " + param_name(before, index) + " is gone");
}

std::optional<Observation> observe_params(const Module& original, const Function& after, bool names_matter,
                                          bool may_drop) {
  const Function& before = original.main();
  const auto matches = match_params(after, before);
  std::vector<bool> kept(before.body.params.size());
  for (size_t i = 0; i < matches.size(); ++i) {
    const VarInfo& now = param(after, i);
    if (!matches[i] && now.default_value) continue;
    if (!matches[i]) return interface_change("input.added", "it needs a new input, " + param_name(after, i));
    kept[*matches[i]] = true;
    const VarInfo& was = param(before, *matches[i]);
    if (names_matter && now.name != was.name) {
      return interface_change("input.name",
                              fmt::format("input {} is now {}", param_name(before, *matches[i]), param_name(after, i)));
    }
    if (was.default_value && !now.default_value) {
      return interface_change("input.default", "input " + param_name(after, i) + " has lost its default");
    }
    if (narrows_shapes(original, *matches[i], now.type)) {
      return interface_change("input.shape",
                              fmt::format("input {} was {}, and is now {}", param_name(after, i), was.type, now.type));
    }
  }
  for (size_t i = 0; i < kept.size() && !may_drop; ++i) {
    if (!kept[i] && !param(before, i).default_value) return dropped(before, i);
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::optional<size_t>> match_params(const Function& to, const Function& from) {
  std::map<std::string_view, size_t> by_name;
  for (size_t i = 0; i < from.body.params.size(); ++i) by_name.emplace(param(from, i).name, i);
  by_name.erase("");
  const bool all_named = by_name.size() == from.body.params.size();

  std::vector<std::optional<size_t>> matches(to.body.params.size());
  bool names_tell = all_named;
  for (size_t i = 0; i < matches.size() && all_named; ++i) {
    const auto found = by_name.find(param(to, i).name);
    if (found != by_name.end()) matches[i] = found->second;
    names_tell &= matches[i] || param(to, i).default_value;
  }
  if (names_tell || (all_named && matches.size() != from.body.params.size())) return matches;
  for (size_t i = 0; i < matches.size(); ++i)
    matches[i] = i < from.body.params.size() ? std::optional(i) : std::nullopt;
  return matches;
}

Observation observe_interface(const Pair& pair) {
  const Module& before = pair.before;
  const Module& after = pair.after;
  const Function& was = before.main();
  const Function& now = after.main();
  // A foreign model is called by the names of its inputs.
  const bool names_matter = before.source() != nullptr && after.source() != nullptr;
  if (auto fault = observe_params(before, now, names_matter, !pair.options.checks("input.dropped"))) return *fault;

  if (was.body.results.size() != now.body.results.size()) {
    return interface_change("result.count", fmt::format("it had {} results, and now has {}", was.body.results.size(),
                                                        now.body.results.size()));
  }
  for (size_t i = 0; i < std::min(was.result_names.size(), now.result_names.size()); ++i) {
    if (was.result_names[i] == now.result_names[i]) continue;
    return interface_change("result.name", fmt::format("result {} was named {}, and is now {}", i,
                                                       in_quotes(was.result_names[i]), in_quotes(now.result_names[i])));
  }
  return {Property::kSameInterface};
}

Observations with_dropped_defaults(const Pair& pair, Observations of_values) {
  if (!pair.options.checks(Property::kSameInterface) || !pair.options.checks("input.dropped")) return of_values;
  const Function& was = pair.before.main();
  const auto matches = match_params(pair.after.main(), was);
  for (size_t i = 0; i < was.body.params.size(); ++i) {
    if (!param(was, i).default_value || std::ranges::count(matches, i) > 0 || !is_live(pair.before, was.body.params[i]))
      continue;
    Observation gone = dropped(was, i);
    const auto shown = std::ranges::find_if(of_values, [&](const Observation& each) {
      return each.convicts() && each.inputs && i < each.inputs->size() && (*each.inputs)[i];
    });
    if (shown != of_values.end()) {
      gone.inputs = std::move(shown->inputs);
      gone.needs_runtime = shown->needs_runtime;
      return {std::move(gone)};
    }
    gone.doubts = {Doubt::DroppedDefault};
    of_values.push_back(std::move(gone));
  }
  return of_values;
}

std::optional<Inputs> inputs_for(const Module& to, const Module& from, const Inputs& inputs) {
  const Function& target = to.main();
  const auto matches = match_params(target, from.main());
  Inputs matched(matches.size());
  for (size_t i = 0; i < matches.size(); ++i) {
    const VarInfo& wanted = param(target, i);
    if (matches[i] && *matches[i] < inputs.size()) matched[i] = inputs[*matches[i]];
    if (!matched[i] && !wanted.default_value) return std::nullopt;
    if (matched[i] && wanted.type.is_tensor() && matched[i]->dtype() != wanted.type.dtype()) {
      const Arithmetic math;
      matched[i] = math.cast(math.leaf(*matched[i]), wanted.type.dtype()).mid;
    }
  }
  try {
    bind_sizes(target, matched);
  } catch (const InputError&) {
    return std::nullopt;
  }
  return matched;
}

}  // namespace irvet

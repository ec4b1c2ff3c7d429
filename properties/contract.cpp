#include "properties/contract.h"

#include <algorithm>

#include "verifier/ir/analysis.h"
#include "verifier/ops/op.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

using BindingTest = std::function<bool(const Function&, const Binding&)>;

Holds offends(const Function& function, const Binding& binding, std::string_view complaint) {
  const std::string line = to_text(function, binding, {.max_elements = 8});
  return {Verdict::Violated, fmt::format("@{} has {}: {}", function.name, complaint, line)};
}

const Binding* find_binding(const Function& function, const Block& block, const BindingTest& test) {
  for (const Binding& binding : block.bindings) {
    if (test(function, binding)) return &binding;
    for (const Block& nested : binding.blocks) {
      if (const Binding* found = find_binding(function, nested, test)) return found;
    }
  }
  return nullptr;
}

Holds no_binding(const Module& module, std::string_view complaint, const BindingTest& test) {
  for (const auto& function : module.functions()) {
    if (const Binding* found = find_binding(*function, function->body, test)) {
      return offends(*function, *found, complaint);
    }
  }
  return {};
}

std::function<Holds(const Module&)> without(std::vector<OpKind> kinds, std::string_view complaint) {
  return [kinds = std::move(kinds), complaint](const Module& module) {
    return no_binding(module, complaint, [&](const Function&, const Binding& binding) {
      return std::ranges::find(kinds, binding.kind()) != kinds.end();
    });
  };
}

std::function<void(Constraints&)> forbid(std::vector<Feature> features) {
  return [features = std::move(features)](Constraints& constraints) {
    constraints.forbidden.insert(features.begin(), features.end());
  };
}

/// For a condition that leaving features out makes likely, but not certain.
Condition also_filtered(Condition condition) {
  condition.steer = [steer = condition.steer, check = condition.check](Constraints& constraints) {
    steer(constraints);
    constraints.filters.emplace_back(
        [check](const Module& module) { return check(module).verdict == Verdict::Proved; });
  };
  return condition;
}

bool is_static(const Type& type) {
  if (type.is_tensor()) return type.has_rank() && std::ranges::all_of(type.shape(), &Dim::is_constant);
  return type.kind() != TypeKind::Tuple || std::ranges::all_of(type.fields(), is_static);
}

Holds has_static_shapes(const Module& module) {
  for (const auto& function : module.functions()) {
    Var dynamic;
    for_each_definition(function->body, [&](Var var) {
      if (var && !dynamic && !is_static(function->type(var))) dynamic = var;
    });
    if (!dynamic) continue;
    return {Verdict::Violated, fmt::format("{} in @{} has the type {}", printed_names(*function)[dynamic.id],
                                           function->name, to_text(function->type(dynamic)))};
  }
  return {};
}

bool is_unread(const Binding& binding, const std::vector<int>& uses) {
  int reads = 0;
  for (const Var result : binding.results) reads += result ? uses[result.id] : 0;
  if (binding.kind() == OpKind::Lambda) {
    for_each_use(binding, [&](Var used) { reads -= used == binding.result() ? 1 : 0; });
  }
  return reads == 0;
}

Holds has_no_dead_code(const Module& module) {
  const Effects effects(module);
  const std::set<std::string> reachable = reachable_functions(module, module.main());
  for (const auto& function : module.functions()) {
    if (function->name != "main" && !reachable.contains(function->name)) {
      return {Verdict::Violated, fmt::format("@main never reaches @{}", function->name)};
    }
    const std::vector<int> uses = count_uses(*function);
    const Binding* dead = find_binding(*function, function->body, [&](const Function&, const Binding& binding) {
      return is_unread(binding, uses) && !effects.of(binding);
    });
    if (dead != nullptr) return offends(*function, *dead, "a binding that nothing reads");
  }
  return {};
}

Conditions make_named_conditions() {
  return {
      {"a-normal-form", "No expression is nested: there is no let", without({OpKind::Let}, "a nested expression"),
       forbid({Feature::Lets})},
      {"first-order", "No function is a value: there is no lambda, closure or apply",
       without({OpKind::Lambda, OpKind::Closure, OpKind::Apply}, "a function value"), forbid({Feature::Closures})},
      {"no-control-flow", "There is no if, loop or match",
       without({OpKind::If, OpKind::Loop, OpKind::Match}, "control flow"),
       forbid({Feature::Ifs, Feature::Loops, Feature::Recursion, Feature::DataTypes})},
      also_filtered({"no-dead-code", "Every binding is read or has an effect, and main reaches every function",
                     has_no_dead_code, forbid({Feature::DeadCode})}),
      {"no-effects", "There is no debug", without({OpKind::Debug}, "an effect"), forbid({Feature::Effects})},
      {"no-lambdas", "Every function is a function of the module", without({OpKind::Lambda}, "a local function"),
       forbid({Feature::Closures})},
      {"no-loops", "There is no loop", without({OpKind::Loop}, "a loop"), forbid({Feature::Loops})},
      also_filtered({"static-shapes", "Every dim of every tensor is a constant", has_static_shapes,
                     forbid({Feature::NamedSizes, Feature::UnknownDims})}),
  };
}

}  // namespace

const Conditions& named_conditions() {
  static const Conditions named = make_named_conditions();
  return named;
}

Condition condition(std::string_view name) {
  Strings known;
  for (const Condition& named : named_conditions()) {
    if (named.name == name) return named;
    known.push_back(named.name);
  }
  throw InputError("unknown property '{}'{}", name, did_you_mean(name, known));
}

Conditions conditions(std::initializer_list<std::string_view> names) {
  Conditions found;
  for (const std::string_view name : names) found.push_back(condition(name));
  return found;
}

Condition predicate(std::string name, std::function<bool(const Module&)> holds) {
  auto check = [holds = std::move(holds)](const Module& module) {
    return holds(module) ? Holds{} : Holds{Verdict::Violated, "the predicate is false"};
  };
  return {.name = std::move(name), .summary = "A user's predicate", .check = std::move(check)};
}

Numerics numerics_named(const std::string& name) {
  const std::optional<Numerics> numerics = parse_numerics(name);
  if (!numerics) throw InputError("unknown numerics '{}'; the kinds are exact, rounding, f16, bf16 and int8", name);
  return *numerics;
}

bool mentions(const Conditions& conditions, std::string_view name) {
  return std::ranges::any_of(conditions, [&](const Condition& condition) { return condition.name == name; });
}

}  // namespace irvet

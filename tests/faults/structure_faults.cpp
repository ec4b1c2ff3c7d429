#include <algorithm>
#include <map>

#include "passes/builtin/to_mixed_precision.h"
#include "tests/faults/faults.h"
#include "verifier/ir/edit.h"
#include "verifier/ir/equality.h"

namespace irvet::faults {
namespace {

using Replacement = std::optional<Vars>;
using SameValue = std::function<bool(const Rewriter&, const Binding& earlier, const Binding& later)>;

/// Merges a tensor operator into an earlier one with the same name and operands, if `same` agrees.
FunctionTransform merging(SameValue same) {
  return [same = std::move(same)](const Function& function, const Module& module, PassContext&) {
    std::vector<Binding> table;
    return rewrite(module, function, [&](Rewriter& r, const Binding& later) -> Replacement {
      if (later.kind() != OpKind::Tensor || later.results.size() != 1) return std::nullopt;
      for (const Binding& earlier : table) {
        if (earlier.op == later.op && earlier.operands == later.operands && same(r, earlier, later))
          return earlier.results;
      }
      table.push_back(later);
      return std::nullopt;
    });
  };
}

bool ignoring_attributes(const Rewriter& r, const Binding& earlier, const Binding&) {
  return r.in_scope(earlier.result());
}
bool ignoring_scope(const Rewriter&, const Binding& earlier, const Binding& later) {
  return same_operation(earlier, later);
}

Module cse_but_not_outputs(const Module& module, PassContext& context) {
  const Module merged = cse_pass()->transform(module, context);
  Function main = merged.main();
  main.body.results = module.main().body.results;
  return merged.with_function(std::move(main));
}

/// Removes main's pure bindings that no operand reads, among those that `may_drop` allows.
ModuleTransform dropping(bool looks_into_blocks, std::function<bool(const Binding&, bool is_result)> may_drop) {
  return [=](const Module& module, PassContext&) {
    Function main = module.main();
    std::set<Var> read;
    for (const Binding& binding : main.body.bindings) {
      read.insert(binding.operands.begin(), binding.operands.end());
      if (looks_into_blocks || binding.kind() != OpKind::If) for_each_use(binding, [&](Var var) { read.insert(var); });
    }
    const Effects effects(module);
    const Vars& results = main.body.results;
    std::erase_if(main.body.bindings, [&](const Binding& binding) {
      if (binding.results.size() != 1 || read.contains(binding.result()) || effects.of(binding)) return false;
      return may_drop(binding, std::ranges::count(results, binding.result()) > 0);
    });
    return module.with_function(std::move(main));
  };
}

Module retype_casts(const Module& module, PassContext& context) {
  const Module mixed = to_mixed_precision_pass()->transform(module, context);
  Function main = mixed.main();
  const std::vector<const Binding*> given = find_definitions(module.main());
  const std::vector<int> uses = count_uses(main);
  edit_each_binding(main.body, [&](Binding& narrowing) {
    if (!narrowing.is("Cast") || narrowing.result().id < given.size()) return;
    const Var wide = narrowing.operand(0);
    if (wide.id >= given.size() || given[wide.id] == nullptr || !given[wide.id]->is("Cast") || uses[wide.id] > 1)
      return;
    main.vars[wide.id].type = main.type(narrowing.result());
    narrowing = {standard_op("Identity"), narrowing.operands, {}, narrowing.results};
  });
  return mixed.with_function(std::move(main));
}

std::optional<Function> inline_with_callee_names(const Function& function, const Module& module, PassContext&) {
  std::map<std::pair<const Function*, Var>, Var> locals;
  return rewrite(module, function, [&](Rewriter& r, const Binding& call) -> Replacement {
    if (call.kind() != OpKind::Call) return std::nullopt;
    const Function* callee = module.find_function(call.attr<std::string>("callee"));
    for (size_t i = 0; i < call.operands.size(); ++i) locals[{callee, callee->body.params[i]}] = call.operands[i];
    Block body = callee->body;
    rename_vars(body, [&](Var var) {
      Var& local = locals[{callee, var}];
      if (!local) local = r.new_var(callee->type(var));
      return local;
    });
    for (Binding& binding : body.bindings) r.append(std::move(binding));
    return body.results;
  });
}

/// The IR's calls forward no attributes, so this makes the same mistake with arguments: in a nested call, the inner
/// function's parameter gets the outer one's of that position, whatever was passed.
Module inline_by_inner_position(const Module& module, PassContext& context) {
  Module confused = module;
  for (const auto& original : module.functions()) {
    if (original->name == "main" || reachable_functions(module, *original).contains(original->name)) continue;
    Function outer = *original;
    edit_each_binding(outer.body, [&](Binding& call) {
      for (size_t i = 0; call.kind() == OpKind::Call && i < std::min(call.operands.size(), outer.body.params.size());
           ++i) {
        const Var param = outer.body.params[i];
        if (identical(outer.type(param), outer.type(call.operands[i]))) call.operands[i] = param;
      }
    });
    confused = confused.with_function(std::move(outer));
  }
  return inline_pass()->transform(confused, context);
}

std::optional<Function> bind_lets_whole(const Function& function, const Module& module, PassContext&) {
  std::set<Var> operands;
  for_each_binding(function.body,
                   [&](const Binding& each) { operands.insert(each.operands.begin(), each.operands.end()); });
  return rewrite(module, function, [&](Rewriter& r, const Binding& let) -> Replacement {
    if (let.kind() != OpKind::Let ||
        std::ranges::any_of(let.results, [&](Var var) { return operands.contains(var); })) {
      return std::nullopt;
    }
    return r.splice(r.function(), let.blocks.front(), {});
  });
}

Module fuse_without_counting_outputs(const Module& module, PassContext& context) {
  const Module live = without_dead_code(module);
  Function main = live.main();
  const Vars results = main.body.results;
  for (const Binding& binding : main.body.bindings) {
    for (const Var operand : binding.operands) std::erase(main.body.results, operand);
  }
  const Module fused = fuse_ops_pass()->transform(live.with_function(main), context);
  main = fused.main();
  // A constant that is an output is no member of a group, so it is not this fault's to lose.
  for (const Binding& binding : live.main().body.bindings) {
    const bool lost = binding.is("const") && find_definitions(main)[binding.result().id] == nullptr;
    if (lost && std::ranges::count(results, binding.result()) > 0) main.body.bindings.push_back(binding);
  }
  main.body.results = results;
  return fused.with_function(std::move(main));
}

Module fuse_at_first_member(const Module& module, PassContext& context) {
  const Module fused = fuse_ops_pass()->transform(module, context);
  Function main = fused.main();
  const std::vector<const Binding*> was = find_definitions(module.main());
  const std::vector<const Binding*> now = find_definitions(fused.main());
  // Bindings of one block lie in one array, so their addresses are their order.
  const std::function<const Binding*(const Binding*)> first_member = [&](const Binding* member) {
    const Binding* first = member;
    for (const Var operand : member->operands) {
      const bool was_fused = operand && was[operand.id] != nullptr && now[operand.id] == nullptr;
      if (was_fused && !was[operand.id]->is("const")) first = std::min(first, first_member(was[operand.id]));
    }
    return first;
  };
  std::ranges::stable_sort(main.body.bindings, {},
                           [&](const Binding& binding) { return first_member(was[binding.result().id]); });
  return fused.with_function(std::move(main));
}

}  // namespace

Faults structure_faults() {
  const Strings form{"well-formed"};
  const Strings values{"same-values", "same-specials", "same-effects", "same-shapes", "runs"};
  Strings values_or_types = values;
  values_or_types.insert(values_or_types.end(), {"well-typed", "same-dtypes"});
  const auto is_constant = [](const Binding& binding, bool) { return binding.is("const"); };
  const auto is_no_result = [](const Binding&, bool is_result) { return !is_result; };
  const Contract flattens{.ensures = conditions({"a-normal-form"})};
  const Contract fuses{.needs = fuse_ops_pass()->info().contract.needs};
  return {
      {4, values_or_types, function_pass("cse-without-attributes", merging(ignoring_attributes))},
      {5, form, module_pass("cse-but-not-outputs", cse_but_not_outputs)},
      {6, form, module_pass("drop-unread-constants", dropping(true, is_constant))},
      {7, form, module_pass("dce-skipping-branches", dropping(false, is_no_result))},
      {23, {"well-typed"}, module_pass("retype-casts", retype_casts, {.numerics = Numerics::F16})},
      {25, form, function_pass("inline-with-callee-names", inline_with_callee_names)},
      {26, values, module_pass("inline-by-inner-position", inline_by_inner_position)},
      {27, {"a-normal-form"}, function_pass("bind-lets-whole", bind_lets_whole, flattens)},
      {28, form, function_pass("share-across-branches", merging(ignoring_scope))},
      {29, form, module_pass("fuse-without-counting-outputs", fuse_without_counting_outputs, fuses)},
      {30, form, module_pass("fuse-at-first-member", fuse_at_first_member, fuses)},
  };
}

}  // namespace irvet::faults

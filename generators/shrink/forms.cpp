#include <algorithm>

#include "generators/shrink/reducers.h"
#include "verifier/ir/edit.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

/// Puts a copy of a block in place of the site's binding. `owner` has the block's variables. The binding's results
/// stand for the block's, from `first_result` on.
bool splice(Sketch& sketch, const Site& site, const Function& owner, Block block, const Vars& arguments,
            size_t first_result = 0) {
  const Vars& results = site.binding->results;
  if (arguments.size() != block.params.size() || first_result + results.size() > block.results.size()) return false;
  Function& function = sketch.function(site.function_index);
  std::map<Var, Var> renamed;
  for_each_definition(block, [&](Var var) { renamed[var] = function.new_var(owner.type(var)); });
  for (size_t i = 0; i < arguments.size(); ++i) renamed[block.params[i]] = arguments[i];
  rename_vars(block, [&](Var var) { return renamed.contains(var) ? renamed[var] : var; });

  const auto [outer, position] = sketch.locate(site);
  const auto place = outer->bindings.erase(outer->bindings.begin() + static_cast<int64_t>(position));
  outer->bindings.insert(place, block.bindings.begin(), block.bindings.end());
  for (size_t i = 0; i < results.size(); ++i)
    sketch.replace_uses(site.function_index, results[i], block.results[first_result + i]);
  return true;
}

bool run_loop_once(Sketch& sketch, const Site& site) {
  Function& function = sketch.function(site.function_index);
  Vars arguments = site.binding->operands;
  arguments[0] = function.new_var();
  arguments[1] = function.new_var();
  if (!splice(sketch, site, *site.function, site.binding->blocks.front(), arguments, 1)) return false;
  sketch.add_constant(site.function_index, arguments[0], Tensor::scalar(DType::I64, 0));
  sketch.add_constant(site.function_index, arguments[1], Tensor::scalar(DType::Bool, 1));
  return true;
}

/// The binding that makes the site's first operand, if it is of this kind.
const Binding* source_of(const Site& site, OpKind kind) {
  const Binding* definition = find_definitions(*site.function)[site.binding->operands.front().id];
  return definition != nullptr && definition->kind() == kind ? definition : nullptr;
}

bool inline_call(Sketch& sketch, const Site& site, const Binding& call, const Vars& arguments) {
  const Function& callee = *sketch.original().test_case().program.find_function(call.attr<std::string>("callee"));
  return splice(sketch, site, callee, callee.body, arguments);
}

bool inline_apply(Sketch& sketch, const Site& site) {
  Vars arguments(site.binding->operands.begin() + 1, site.binding->operands.end());
  if (const Binding* lambda = source_of(site, OpKind::Lambda))
    return splice(sketch, site, *site.function, lambda->blocks.front(), arguments);
  const Binding* closure = source_of(site, OpKind::Closure);
  if (closure == nullptr) return false;
  arguments.insert(arguments.begin(), closure->operands.begin(), closure->operands.end());
  return inline_call(sketch, site, *closure, arguments);
}

/// The parameters of a case are the fields that its value was made with. Others get what the block saw.
bool take_branch(Sketch& sketch, const Site& site, const Block& block) {
  if (block.params.empty()) return splice(sketch, site, *site.function, block, {});
  const Binding* made = site.binding->kind() == OpKind::Match ? source_of(site, OpKind::Construct) : nullptr;
  if (made != nullptr && made->operands.size() == block.params.size())
    return splice(sketch, site, *site.function, block, made->operands);
  Site inside = site;
  inside.at_top = false;
  const auto values = sketch.original().recorded(inside, block.params);
  if (!values || !splice(sketch, site, *site.function, block, block.params)) return false;
  for (size_t i = 0; i < block.params.size(); ++i)
    sketch.add_constant(site.function_index, block.params[i], (*values)[i].front());
  return true;
}

bool take_field(Sketch& sketch, const Site& site) {
  const Binding* tuple = source_of(site, OpKind::Tuple);
  return tuple != nullptr &&
         splice(sketch, site, *site.function, {.results = {tuple->operands[site.binding->attr<int64_t>("index")]}}, {});
}

bool flatten(Sketch& sketch, const Site& site, size_t block) {
  const Binding& binding = *site.binding;
  switch (binding.kind()) {
    case OpKind::Let:
    case OpKind::Lambda:
    case OpKind::If:
    case OpKind::Match:
      return take_branch(sketch, site, binding.blocks[block]);
    case OpKind::Loop:
      return run_loop_once(sketch, site);
    case OpKind::Call:
      return inline_call(sketch, site, binding, binding.operands);
    case OpKind::Apply:
      return inline_apply(sketch, site);
    case OpKind::Project:
      return take_field(sketch, site);
    default:
      return false;
  }
}

template <class Item>
void erase_at(std::vector<Item>& items, size_t index) {
  if (index < items.size()) items.erase(items.begin() + static_cast<int64_t>(index));
}

/// Edits every call of the function, at any depth of any function.
void edit_calls(Sketch& sketch, const std::string& callee, const std::function<void(Binding&)>& edit) {
  for (size_t i = 0; i < sketch.original().test_case().program.functions().size(); ++i) {
    edit_each_binding(sketch.function(i).body, [&](Binding& binding) {
      if (binding.kind() == OpKind::Call && binding.attr<std::string>("callee") == callee) edit(binding);
    });
  }
}

/// Inside the loop, a carried value that goes is read as the value that it started with.
void drop_loop_result(Sketch& sketch, const Site& site, size_t index) {
  Binding& loop = sketch.binding(site);
  Block& body = loop.blocks.front();
  erase_at(body.results, index + 1);
  if (index + 2 >= loop.operands.size()) return;
  replace_uses(body, [&](Var var) { return var == body.params[index + 2] ? loop.operands[index + 2] : var; });
  erase_at(body.params, index + 2);
  erase_at(loop.operands, index + 2);
}

bool drop_result(Sketch& sketch, const Site& site, size_t index) {
  Binding& binding = sketch.binding(site);
  if (binding.kind() == OpKind::Tensor && index + 1 < binding.results.size()) return false;
  erase_at(binding.results, index);
  if (binding.kind() == OpKind::Loop) {
    drop_loop_result(sketch, site, index);
  } else {
    for (Block& block : binding.blocks) erase_at(block.results, index);
  }
  return binding.kind() != OpKind::Opaque;
}

void add_signature_edits(const Original& original, size_t index, Edits& edits) {
  const Function& function = *original.test_case().program.functions()[index];
  for (size_t i = 0; function.body.results.size() > 1 && i < function.body.results.size(); ++i) {
    edits.emplace_back([&function, index, i](Sketch& sketch) {
      Function& edited = sketch.function(index);
      erase_at(edited.body.results, i);
      erase_at(edited.result_types, i);
      erase_at(edited.result_names, i);
      edit_calls(sketch, function.name, [&](Binding& call) { erase_at(call.results, i); });
      return true;
    });
  }
  for (size_t i = 0; i < function.body.params.size(); ++i) {
    if (original.uses(index, function.body.params[i]) > 0) continue;
    edits.emplace_back([&function, index, i](Sketch& sketch) {
      erase_at(sketch.function(index).body.params, i);
      edit_calls(sketch, function.name, [&](Binding& call) { erase_at(call.operands, i); });
      return true;
    });
  }
}

}  // namespace

Edits flatten_forms(const Original& original) {
  Edits edits;
  for (const Site& site : original.sites()) {
    if (site.binding->kind() == OpKind::Tensor) continue;
    const auto is_unread = [&](Var result) { return original.uses(site.function_index, result) == 0; };
    for (size_t block = 0; block < std::max<size_t>(site.binding->blocks.size(), 1); ++block) {
      edits.emplace_back([&site, block](Sketch& sketch) { return flatten(sketch, site, block); });
      if (!site.at_top || !std::ranges::any_of(site.binding->results, is_unread)) continue;
      // What matters may lead to a result that nothing reads, and would go as dead code.
      edits.emplace_back([&site, block](Sketch& sketch) {
        sketch.main().body.results = site.binding->results;
        sketch.main().result_names.clear();
        return flatten(sketch, site, block);
      });
    }
  }
  return edits;
}

Edits drop_unread_results(const Original& original) {
  Edits edits;
  for (const Site& site : original.sites()) {
    const Vars& results = site.binding->results;
    for (size_t i = results.size(); results.size() > 1 && i-- > 0;) {
      if (original.uses(site.function_index, results[i]) > 0) continue;
      edits.emplace_back([&site, i](Sketch& sketch) { return drop_result(sketch, site, i); });
    }
  }
  for (size_t index = 0; index < original.test_case().program.functions().size(); ++index) {
    if (index != original.main_index()) add_signature_edits(original, index, edits);
  }
  return edits;
}

}  // namespace irvet

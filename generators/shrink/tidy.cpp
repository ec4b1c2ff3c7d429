#include <algorithm>
#include <array>

#include "generators/shrink/reducers.h"
#include "generators/stated_types.h"
#include "verifier/ir/edit.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

/// The first names are the customary ones.
std::string nth_name(std::string_view letters, size_t number) {
  return number < letters.size() ? std::string(1, letters[number]) : fmt::format("{}{}", letters.front(), number);
}

/// Computed values first, by operator, then inputs, then constants.
std::string rank_of(const std::vector<const Binding*>& definitions, Var var) {
  const Binding* definition = definitions[var.id];
  if (definition == nullptr) return "b";
  return definition->kind() == OpKind::Const ? "c" : "a" + definition->name();
}

bool order_operands(Sketch& sketch, const Site& site) {
  const std::vector<const Binding*> definitions = find_definitions(*site.function);
  std::ranges::stable_sort(sketch.binding(site).operands, {}, [&](Var var) { return rank_of(definitions, var); });
  return sketch.binding(site).operands != site.binding->operands;
}

bool order_results(Sketch& sketch) {
  Function& main = sketch.main();
  const std::vector<const Binding*> definitions = find_definitions(main);
  std::ranges::stable_sort(main.body.results, {}, [&](Var var) { return rank_of(definitions, var); });
  return main.result_names.empty();
}

/// Puts each binding just before its first reader. Bindings that nothing reads come last.
void order_bindings(Block& block) {
  std::map<Var, size_t> positions;
  for (size_t i = 0; i < block.bindings.size(); ++i) {
    for (const Var result : block.bindings[i].results) positions[result] = i;
    std::ranges::for_each(block.bindings[i].blocks, order_bindings);
  }
  std::vector<Binding> ordered;
  std::vector<bool> visited(block.bindings.size());
  const std::function<void(size_t)> visit = [&](size_t position) {
    if (visited[position]) return;
    visited[position] = true;
    for_each_use(block.bindings[position], [&](Var var) {
      if (positions.contains(var)) visit(positions[var]);
    });
    ordered.push_back(std::move(block.bindings[position]));
  };
  for (const Var result : block.results) {
    if (positions.contains(result)) visit(positions[result]);
  }
  for (size_t i = 0; i < block.bindings.size(); ++i) visit(i);
  block.bindings = std::move(ordered);
}

bool order_program(Sketch& sketch) {
  const Module& program = sketch.original().test_case().program;
  if (!has_op(program, OpKind::Debug)) {
    for (size_t i = 0; i < program.functions().size(); ++i) order_bindings(sketch.function(i).body);
  }
  Block& body = sketch.main().body;
  Vars reads;
  for_each_use(body, [&](Var var) { reads.push_back(var); });
  std::ranges::stable_sort(body.params, {}, [&](Var param) { return std::ranges::find(reads, param) - reads.begin(); });
  return true;
}

bool rename_sizes(Sketch& sketch) {
  std::map<std::string, Dim> renamed;
  const Function& main = sketch.main();
  for (const Var param : main.body.params) {
    if (!main.type(param).has_rank()) continue;
    for (const Dim& dim : main.type(param).shape()) {
      if (const auto name = dim.name()) renamed.emplace(*name, Dim::named(nth_name("NMKL", renamed.size())));
    }
  }
  sketch.set_module(map_stated_types(sketch.module(), [&](const Type& type) {
    if (!type.has_rank()) return type;
    Shape shape = type.shape();
    for (Dim& dim : shape) dim = dim.name() && renamed.contains(*dim.name()) ? renamed.at(*dim.name()) : dim;
    return Type(type.dtype(), std::move(shape));
  }));
  return true;
}

bool rename(Sketch& sketch) {
  for (size_t index = 0; index < sketch.original().test_case().program.functions().size(); ++index) {
    Function& function = sketch.function(index);
    for (VarInfo& info : function.vars) info.name.clear();
    function.result_names.clear();
    for (size_t i = 0; i < function.body.params.size(); ++i)
      function.vars[function.body.params[i].id].name = nth_name("xyzw", i);
  }
  return true;
}

}  // namespace

Edits tidy(const Original& original) {
  Edits edits;
  for (const Site& site : original.sites()) {
    if (site.binding->op->traits.commutative)
      edits.emplace_back([&site](Sketch& sketch) { return order_operands(sketch, site); });
  }
  edits.insert(edits.end(), {order_results, order_program, rename_sizes, rename});
  return edits;
}

}  // namespace irvet

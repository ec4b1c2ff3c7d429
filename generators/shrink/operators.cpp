#include <algorithm>
#include <ranges>

#include "generators/shrink/reducers.h"
#include "verifier/ir/edit.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

/// Shorter stretches are left to the removal of single operators.
constexpr size_t kShortestStretch = 3;

template <class Item>
void erase_range(std::vector<Item>& items, size_t first, size_t count) {
  items.erase(items.begin() + static_cast<int64_t>(first),
              items.begin() + static_cast<int64_t>(std::min(first + count, items.size())));
}

void keep_results(Function& main, const std::function<bool(size_t)>& keeps) {
  for (size_t i = main.body.results.size(); i-- > 0;) {
    if (keeps(i)) continue;
    erase_range(main.body.results, i, 1);
    if (!main.result_names.empty()) erase_range(main.result_names, i, 1);
  }
}

/// Gives a variable whose binding is gone the value that it had.
void give_value(Sketch& sketch, const Site& site, Var var, const std::vector<Tensor>& values, bool as_constant) {
  if (as_constant || !site.in_main || sketch.original().role(site.function_index, var).steers) {
    sketch.add_constant(site.function_index, var, values.front());
  } else {
    sketch.add_input(var, values);
  }
}

enum class Cut : uint8_t {
  ToInputs,     ///< What was computed only for the removed bindings goes with them.
  ToConstants,  ///< The same, but their values become constants.
  KeepEarlier,  ///< What was computed only for them becomes a result.
};

void add_orphans_as_results(Sketch& sketch, const Vars& read_by_removed) {
  Function& main = sketch.main();
  std::vector<int> uses = count_uses(main);
  const std::vector<const Binding*> definitions = find_definitions(main);
  for (const Var var : read_by_removed) {
    const Binding* definition = definitions[var.id];
    if (definition == nullptr || definition->kind() == OpKind::Const || uses[var.id]++ > 0) continue;
    main.body.results.push_back(var);
    main.result_names.clear();
  }
}

/// Removes bindings of one function. Values that are still read become inputs, with what they held.
bool cut(Sketch& sketch, std::span<const Site> sites, Cut how) {
  const Site& site = sites.front();
  Function& function = sketch.function(site.function_index);
  Vars made;
  Vars read;
  for (const Site& removed : std::views::reverse(sites)) {
    const auto [block, position] = sketch.locate(removed);
    made.insert(made.end(), removed.binding->results.begin(), removed.binding->results.end());
    for_each_use(*removed.binding, [&](Var var) { read.push_back(var); });
    erase_range(block->bindings, position, 1);
  }
  if (site.at_top && how != Cut::ToConstants) {
    keep_results(function, [&](size_t i) { return std::ranges::count(made, function.body.results[i]) == 0; });
  }
  if (how == Cut::KeepEarlier) add_orphans_as_results(sketch, read);
  if (site.in_main && function.body.results.empty()) return false;

  const std::vector<int> uses = count_uses(function);
  std::erase_if(made, [&](Var var) { return uses[var.id] == 0; });
  std::ranges::sort(made);
  const auto values = sketch.original().recorded(site, made);
  for (size_t i = 0; values && i < made.size(); ++i)
    give_value(sketch, site, made[i], (*values)[i], how == Cut::ToConstants);
  return values.has_value();
}

/// Readers of the binding read one of its operands in its place.
bool bypass(Sketch& sketch, const Site& site, Var operand) {
  const auto [block, position] = sketch.locate(site);
  erase_range(block->bindings, position, 1);
  for (const Var result : site.binding->results) sketch.replace_uses(site.function_index, result, operand);
  return true;
}

/// Makes a binding from a nested block the whole of main, with what its operands held.
bool keep_only(Sketch& sketch, const Site& site) {
  Function& main = sketch.main();
  Vars operands;
  for_each_use(*site.binding, [&](Var var) {
    if (std::ranges::count(main.body.params, var) + std::ranges::count(operands, var) == 0) operands.push_back(var);
  });
  const auto values = sketch.original().recorded(site, operands);
  if (!values) return false;
  main.body.bindings = {*site.binding};
  main.body.results = site.binding->results;
  main.result_names.clear();
  for (size_t i = 0; i < operands.size(); ++i) {
    give_value(sketch, site, operands[i], (*values)[i], site.function->type(operands[i]).constant() != nullptr);
  }
  return true;
}

/// Moves a binding from a nested block to the end of main, as its only result.
bool hoist(Sketch& sketch, const Site& site) {
  const auto [block, position] = sketch.locate(site);
  erase_range(block->bindings, position, 1);
  Function& main = sketch.main();
  main.body.bindings.push_back(*site.binding);
  main.body.results = site.binding->results;
  main.result_names.clear();
  return true;
}

Vars data_operands(const Site& site) {
  const Binding& binding = *site.binding;
  Vars operands;
  for (size_t i = 0; i < binding.operands.size(); ++i) {
    const OperandSpec* spec = binding.op->operand_spec(i);
    const bool is_data = spec == nullptr || !spec->steers;
    if (binding.operands[i] && is_data && std::ranges::count(operands, binding.operands[i]) == 0)
      operands.push_back(binding.operands[i]);
  }
  std::ranges::stable_partition(operands, [&](Var var) { return site.function->type(var).constant() == nullptr; });
  return operands;
}

bool reads_only_constants(const Site& site) {
  return std::ranges::all_of(site.binding->operands,
                             [&](Var var) { return !var || site.function->type(var).constant() != nullptr; });
}

bool become(Sketch& sketch, const Site& site, std::string_view op, const Vars& operands) {
  Binding& binding = sketch.binding(site);
  const auto read = std::ranges::find_if(binding.results,
                                         [&](Var var) { return sketch.original().uses(site.function_index, var) > 0; });
  const Var result = read != binding.results.end() ? *read : binding.result();
  binding = {.op = standard_op(op), .operands = operands, .results = {result}};
  return true;
}

}  // namespace

Edits drop_passes(const Original& original) {
  Edits edits;
  const size_t count = original.test_case().pipeline.size();
  for (size_t length = count; length > 0; length /= 2) {
    for (size_t first = 0; first < count; first += length) {
      edits.emplace_back([=](Sketch& sketch) {
        erase_range(sketch.pipeline, first, length);
        return true;
      });
    }
  }
  return edits;
}

Edits drop_runs(const Original& original) {
  Edits edits;
  const size_t count = original.test_case().inputs.size();
  for (size_t run = 0; count > 1 && run < 2 * count; ++run) {
    edits.emplace_back([=](Sketch& sketch) {
      if (run < count) sketch.runs = {sketch.runs[run]};
      if (run >= count) erase_range(sketch.runs, run - count, 1);
      return true;
    });
  }
  return edits;
}

Edits simplify_spelling(const Original& original) {
  Edits edits;
  std::vector<Spelling> spellings = simpler_spellings(original.test_case().spelling);
  if (!spellings.empty()) spellings.insert(spellings.begin(), Spelling());
  for (const Spelling& spelling : spellings) {
    edits.emplace_back([=](Sketch& sketch) {
      // Bytes that the program was lifted from have their own spelling, so they must go.
      sketch.main();
      sketch.spelling = spelling;
      return true;
    });
  }
  return edits;
}

Edits drop_dead_code(const Original& original) {
  const Module& program = original.test_case().program;
  Edits edits{[&](Sketch& sketch) {
    for (size_t i = 0; i < program.functions().size(); ++i) remove_dead_bindings(sketch.function(i), Effects(program));
    return true;
  }};
  for (const Leaf& leaf : original.leaves()) {
    if (original.uses(leaf.function_index, leaf.var) > 0) continue;
    edits.emplace_back([&](Sketch& sketch) {
      Block& body = sketch.function(leaf.function_index).body;
      const auto binds_it = [&](const Binding& binding) { return binding.results == Vars{leaf.var}; };
      return std::erase(body.params, leaf.var) + std::erase_if(body.bindings, binds_it) > 0;
    });
  }
  for (size_t i = 0; i < program.data_types().size(); ++i) {
    edits.emplace_back([i](Sketch& sketch) {
      const Module module = sketch.module();
      std::vector<DataType> data_types = module.data_types();
      erase_range(data_types, i, 1);
      sketch.set_module(Module(module.functions(), std::move(data_types)));
      return true;
    });
  }
  if (program.functions().size() == 1) return edits;
  edits.emplace_back([](Sketch& sketch) {
    sketch.main();
    sketch.keeps_uncalled_functions = false;
    return true;
  });
  return edits;
}

Edits drop_results(const Original& original) {
  Edits edits;
  const size_t count = original.main().body.results.size();
  const auto keep = [&](const std::function<bool(size_t)>& keeps) {
    edits.emplace_back([=](Sketch& sketch) {
      keep_results(sketch.main(), keeps);
      return true;
    });
  };
  if (count > 4) keep([=](size_t i) { return i < count / 2; });
  if (count > 4) keep([=](size_t i) { return i >= count / 2; });
  for (size_t kept = 0; count > 1 && count <= 4 && kept < count; ++kept) keep([=](size_t i) { return i == kept; });
  for (size_t dropped = 0; count > 2 && dropped < count; ++dropped) keep([=](size_t i) { return i != dropped; });
  // What matters may be dead code, which is plainer as the one result.
  for (const Site& site : original.sites()) {
    for (const Var result : site.binding->results) {
      if (!site.at_top || original.uses(site.function_index, result) > 0) continue;
      edits.emplace_back([result](Sketch& sketch) {
        sketch.main().body.results = {result};
        sketch.main().result_names.clear();
        return true;
      });
    }
  }
  return edits;
}

Edits cut_stretches(const Original& original) {
  std::vector<Site> top;
  std::ranges::copy_if(original.sites(), std::back_inserter(top), &Site::at_top);
  const auto shared = std::make_shared<const std::vector<Site>>(std::move(top));
  const size_t count = shared->size();
  Edits edits;
  for (size_t length = (count + 1) / 2; length >= kShortestStretch; length = (length + 1) / 2) {
    for (size_t end = count; end > 0; end -= std::min(end, length)) {
      const size_t first = end - std::min(end, length);
      edits.emplace_back([=](Sketch& sketch) {
        return cut(sketch, std::span(*shared).subspan(first, end - first), Cut::KeepEarlier);
      });
    }
  }
  return edits;
}

Edits remove_operators(const Original& original) {
  Edits edits;
  for (const Site& site : std::views::reverse(original.sites())) {
    const auto add_cut = [&](Cut how) {
      edits.emplace_back([&site, how](Sketch& sketch) { return cut(sketch, {&site, 1}, how); });
    };
    add_cut(Cut::ToInputs);
    if (site.at_top) add_cut(Cut::KeepEarlier);
    for (const Var operand : data_operands(site))
      edits.emplace_back([&site, operand](Sketch& sketch) { return bypass(sketch, site, operand); });
    if (reads_only_constants(site) || !site.at_top) add_cut(Cut::ToConstants);
    if (site.in_main && !site.at_top && site.binding->kind() == OpKind::Tensor) {
      edits.emplace_back([&site](Sketch& sketch) { return keep_only(sketch, site); });
      if (original.uses(site.function_index, site.binding->result()) == 0)
        edits.emplace_back([&site](Sketch& sketch) { return hoist(sketch, site); });
    }
  }
  return edits;
}

Edits simplify_operators(const Original& original) {
  Edits edits;
  for (const Site& site : original.sites()) {
    const Vars operands = data_operands(site);
    if (site.binding->kind() != OpKind::Tensor || operands.empty()) continue;
    for (const std::string_view op : kPlainOps) {
      if (site.binding->is(op)) break;
      if (standard_op(op)->operands.size() == 2) {
        const Vars both{site.binding->operand(0), site.binding->operand(1)};
        edits.emplace_back([&site, op, both](Sketch& sketch) { return become(sketch, site, op, both); });
        continue;
      }
      for (const Var operand : operands | std::views::take(2)) {
        if (operand != operands.front() && site.function->type(operand).constant() != nullptr) continue;
        edits.emplace_back([&site, op, operand](Sketch& sketch) { return become(sketch, site, op, {operand}); });
      }
    }
  }
  return edits;
}

/// All at once, since a rewrite may match only a chain of one operator.
Edits use_family_heads(const Original& original) {
  return {[&](Sketch& sketch) {
    bool changed = false;
    for (const Site& site : original.sites()) {
      const std::string_view head = family_head(site.binding->name());
      if (site.binding->kind() != OpKind::Tensor || site.binding->is(head)) continue;
      sketch.binding(site).op = standard_op(head);
      changed = true;
    }
    return changed;
  }};
}

Edits drop_operands(const Original& original) {
  Edits edits;
  for (const Site& site : original.sites()) {
    const Binding& binding = *site.binding;
    for (size_t i = binding.operands.size(); i-- > 0;) {
      const OperandSpec* spec = binding.op->operand_spec(i);
      const bool is_optional =
          spec != nullptr ? spec->presence == Presence::Optional : binding.kind() == OpKind::Loop && i < 2;
      const bool is_listed = spec != nullptr ? spec->presence == Presence::Variadic : binding.kind() == OpKind::Tuple;
      if (!binding.operands[i] || (!is_optional && !is_listed)) continue;
      edits.emplace_back([&site, i, is_listed](Sketch& sketch) {
        Vars& operands = sketch.binding(site).operands;
        operands[i] = {};
        if (is_listed) erase_range(operands, i, 1);
        while (site.binding->kind() == OpKind::Tensor && !operands.empty() && !operands.back()) operands.pop_back();
        return true;
      });
    }
  }
  return edits;
}

Edits unshare_values(const Original& original) {
  Edits edits;
  for (const Site& site : std::views::reverse(original.sites())) {
    for (size_t i = site.binding->operands.size(); i-- > 0;) {
      const Var shared = site.binding->operands[i];
      if (!shared || !site.in_main || original.uses(site.function_index, shared) < 2) continue;
      edits.emplace_back([&site, i, shared](Sketch& sketch) {
        const auto values = sketch.original().recorded(site, {shared});
        if (!values) return false;
        const Type& type = site.function->type(shared);
        const Var own = sketch.main().new_var(type);
        sketch.binding(site).operands[i] = own;
        if (type.constant() != nullptr || sketch.original().role(site.function_index, shared).steers) {
          sketch.add_constant(site.function_index, own, values->front().front());
        } else {
          sketch.add_input(own, values->front());
        }
        return true;
      });
    }
  }
  return edits;
}

}  // namespace irvet

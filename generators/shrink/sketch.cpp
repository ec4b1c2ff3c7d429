#include "generators/shrink/sketch.h"

#include <algorithm>
#include <limits>

#include "generators/stated_types.h"
#include "generators/values.h"
#include "verifier/check/check.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/edit.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

/// Enough for a real model, and little enough that an edit which makes a loop endless costs milliseconds.
constexpr RunLimits kLimits{.fuel = 20000, .elements = int64_t{1} << 26};

bool returns_closure(const Function& main) {
  return std::ranges::any_of(main.body.results, [&](Var var) { return main.type(var).kind() == TypeKind::Function; });
}

bool all_run(const Case& test_case) {
  if (test_case.inputs.empty()) return true;
  const InputSource source(test_case.program);
  return std::ranges::all_of(test_case.inputs, [&](const Inputs& inputs) { return source.runs(inputs, kLimits); });
}

bool inputs_fit(const Inference& inference, const std::vector<Inputs>& runs) {
  try {
    return std::ranges::all_of(runs, [&](const Inputs& inputs) {
      const SizeMap sizes = bind_sizes(inference.module.main(), inputs);
      return std::ranges::none_of(inference.constraints,
                                  [&](const Constraint& open) { return open.condition.substitute(sizes).is_false(); });
    });
  } catch (const InputError&) {
    return false;
  }
}

/// What one run of main leaves in the variables of one function, as far as it gets.
std::map<Var, Tensor> record(const Module& program, const Site& site, const Vars& vars, const Inputs& inputs) {
  Module probe = program;
  if (site.at_top) {
    Function main = program.main();
    main.body.results = vars;
    main.result_types.clear();
    main.result_names.clear();
    remove_dead_bindings(main, Effects(program));
    probe = program.with_function(std::move(main));
  }
  std::map<Var, Tensor> values;
  EvalOptions options;
  options.on_value = [&](const Function& function, Var var, const Array& value) {
    if (function.name == site.function->name && std::ranges::count(vars, var) > 0) values.emplace(var, value.mid);
  };
  const Evaluation run = evaluate(probe, inputs, options);
  for (size_t i = 0; site.at_top && run.done() && i < vars.size(); ++i)
    values.emplace(vars[i], run.results[i].array().mid);
  return values;
}

Tensor invent(const Type& type, const Role& role, const SizeMap& sizes) {
  const Type known = type.substitute(sizes);
  Sizes shape;
  for (const Dim& dim : known.shape()) shape.push_back(dim.is_constant() ? dim.value() : 1);
  Random random(0);
  return role.is_data() ? draw_tensor(random, type.dtype(), shape, Profile::Dyadic, role.domain)
                        : Tensor::filled(type.dtype(), shape, 0);
}

/// The binding at a place in the order of `for_each_binding`. `left` counts down to it.
std::optional<std::pair<Block*, size_t>> find_binding(Block& block, size_t& left) {
  for (size_t i = 0; i < block.bindings.size(); ++i) {
    if (left-- == 0) return std::pair(&block, i);
    for (Block& inner : block.bindings[i].blocks) {
      if (const auto found = find_binding(inner, left)) return found;
    }
  }
  return std::nullopt;
}

/// Removes the bindings that have lost their last reader. Those that never had one may be the trigger, and stay.
void sweep_block(Block& block, const Effects& effects, std::vector<int>& uses,
                 const std::function<bool(Var)>& was_read) {
  for (size_t i = block.bindings.size(); i-- > 0;) {
    Binding& binding = block.bindings[i];
    const bool is_read = std::ranges::any_of(binding.results, [&](Var var) { return uses[var.id] > 0; });
    if (is_read || std::ranges::none_of(binding.results, was_read) || effects.of(binding)) {
      for (Block& inner : binding.blocks) sweep_block(inner, effects, uses, was_read);
      continue;
    }
    for_each_use(binding, [&](Var var) { --uses[var.id]; });
    binding.op = nullptr;
  }
  std::erase_if(block.bindings, [](const Binding& binding) { return binding.op == nullptr; });
}

}  // namespace

Original::Original(Case failing, std::optional<bool> runs)
    : case_(std::move(failing)), size_(size_of(case_)), runs_(runs) {
  for (size_t index = 0; index < case_.program.functions().size(); ++index) add_function(index);
}

void Original::add_function(size_t function_index) {
  const Function& function = *case_.program.functions()[function_index];
  const bool in_main = &function == &main();
  std::vector<int>& uses = uses_.emplace_back(count_uses(function));
  // A lambda that only calls itself is dead code, which edits must not sweep away.
  for_each_binding(function.body, [&](const Binding& binding) {
    if (binding.kind() != OpKind::Lambda) return;
    for_each_use(binding, [&](Var var) { uses[var.id] -= var == binding.result() ? 1 : 0; });
  });
  const std::vector<Role>& roles = roles_.emplace_back(find_roles(function));
  if (in_main) main_index_ = function_index;
  for (size_t i = 0; in_main && i < function.body.params.size(); ++i) {
    const Var param = function.body.params[i];
    const VarInfo& info = function.vars[param.id];
    if (!info.type.is_tensor()) continue;
    std::optional<Tensor> value =
        case_.inputs.empty() || i >= case_.inputs[0].size() ? std::nullopt : case_.inputs[0][i];
    if (!value && info.default_value) value = *info.default_value;
    leaves_.push_back({function_index, param, info.type, roles[param.id], true, value});
  }
  size_t index = 0;
  const std::vector<Binding>& top = function.body.bindings;
  for_each_binding(function.body, [&](const Binding& binding) {
    const bool at_top = in_main && !std::less()(&binding, top.data()) && std::less()(&binding, top.data() + top.size());
    if (binding.kind() == OpKind::Const) {
      const Var var = binding.result();
      leaves_.push_back({function_index, var, function.type(var), roles[var.id], false, binding.attr<Tensor>("value")});
    } else {
      sites_.push_back({function_index, index, &function, &binding, in_main, at_top});
    }
    ++index;
  });
}

int Original::uses(size_t function_index, Var var) const {
  return var.id < uses_[function_index].size() ? uses_[function_index][var.id] : 1;
}

bool Original::runs() const {
  if (!runs_) runs_ = all_run(case_);
  return *runs_;
}

std::optional<std::vector<std::vector<Tensor>>> Original::recorded(const Site& site, const Vars& vars) const {
  if (!std::ranges::all_of(vars, [&](Var var) { return site.function->type(var).is_tensor(); })) return std::nullopt;
  std::vector<std::vector<Tensor>> values(vars.size());
  for (size_t run = 0; !vars.empty() && run < std::max<size_t>(case_.inputs.size(), 1); ++run) {
    const bool has_run = run < case_.inputs.size();
    const auto seen = has_run ? record(case_.program, site, vars, case_.inputs[run]) : std::map<Var, Tensor>();
    const SizeMap sizes = has_run ? bind_sizes(main(), case_.inputs[run]) : SizeMap();
    for (size_t i = 0; i < vars.size(); ++i) {
      const Type& type = site.function->type(vars[i]);
      if (!seen.contains(vars[i]) && !type.has_rank()) return std::nullopt;
      values[i].push_back(seen.contains(vars[i]) ? seen.at(vars[i])
                                                 : invent(type, role(site.function_index, vars[i]), sizes));
    }
  }
  return values;
}

Sketch::Sketch(const Original& original)
    : pipeline(original.test_case().pipeline), spelling(original.test_case().spelling), original_(&original) {
  for (const Inputs& inputs : original.test_case().inputs) {
    auto& run = runs.emplace_back();
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i]) run.emplace(original.main().body.params[i], *inputs[i]);
    }
  }
}

void Sketch::start_editing() {
  if (functions_.empty()) set_module(original_->test_case().program);
}

void Sketch::set_module(const Module& module) {
  functions_.clear();
  for (const auto& function : module.functions()) functions_.push_back(*function);
  data_types_ = module.data_types();
}

Module Sketch::module() {
  start_editing();
  std::vector<Module::FunctionPtr> functions;
  for (const Function& function : functions_) {
    auto copy = std::make_shared<Function>(function);
    erase_inferred_types(*copy);
    functions.push_back(std::move(copy));
  }
  return {std::move(functions), data_types_};
}

Function& Sketch::function(size_t index) {
  start_editing();
  return functions_[index];
}

std::pair<Block*, size_t> Sketch::locate(const Site& site) {
  size_t left = site.index;
  return find_binding(function(site.function_index).body, left).value();
}

Binding& Sketch::binding(const Site& site) {
  const auto [block, position] = locate(site);
  return block->bindings[position];
}

void Sketch::replace_uses(size_t function_index, Var from, Var to) {
  irvet::replace_uses(function(function_index).body, [&](Var var) { return var == from ? to : var; });
}

void Sketch::add_input(Var var, const std::vector<Tensor>& values) {
  Function& entry = main();
  const Type old = entry.type(var);
  Shape shape = to_shape(values.front().shape());
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const bool varies = std::ranges::any_of(
        values, [&](const Tensor& value) { return value.rank() <= axis || !shape[axis].is(value.shape()[axis]); });
    if (varies || (old.has_rank() && old.dim(axis).is_unknown())) shape[axis] = Dim::unknown();
    if (old.has_rank() && !old.dim(axis).is_constant() && !old.dim(axis).is_unknown()) {
      shape[axis] = Dim::named(old.dim(axis).name().value_or(fmt::format("S{}_{}", var.id, axis)));
    }
  }
  entry.vars[var.id] = {.type = Type(old.dtype(), std::move(shape)), .name = entry.vars[var.id].name};
  entry.body.params.push_back(var);
  for (size_t run = 0; run < runs.size(); ++run)
    runs[run].insert_or_assign(var, values[std::min(run, values.size() - 1)]);
}

void Sketch::add_constant(size_t function_index, Var var, Tensor value) {
  std::vector<Binding>& bindings = function(function_index).body.bindings;
  bindings.insert(bindings.begin(),
                  {.op = standard_op("const"), .attrs = {{"value", std::move(value)}}, .results = {var}});
}

void Sketch::map_leaf(const Leaf& leaf, const std::function<Tensor(const Tensor&)>& map) {
  if (!leaf.is_param) {
    edit_each_binding(function(leaf.function_index).body, [&](Binding& binding) {
      if (binding.kind() == OpKind::Const && binding.result() == leaf.var)
        binding.attrs.set("value", map(binding.attr<Tensor>("value")));
    });
    return;
  }
  for (auto& run : runs) {
    if (const auto input = run.find(leaf.var); input != run.end()) input->second = map(input->second);
  }
  if (!original_->main().vars[leaf.var.id].default_value) return;
  auto& default_value = main().vars[leaf.var.id].default_value;
  default_value = std::make_shared<const Tensor>(map(*default_value));
}

void Sketch::sweep() {
  const Effects effects(module());
  for (size_t index = 0; index < functions_.size(); ++index) {
    Function& function = functions_[index];
    std::vector<int> uses = count_uses(function);
    const auto was_read = [&](Var var) { return original_->uses(index, var) > 0; };
    sweep_block(function.body, effects, uses, was_read);
    if (index == original_->main_index())
      std::erase_if(function.body.params, [&](Var var) { return uses[var.id] == 0 && was_read(var); });
  }
}

std::optional<Case> Sketch::settle() {
  const Module& before = original_->test_case().program;
  const bool edited = !functions_.empty();
  if (edited) sweep();
  Module program = edited ? module() : before;
  if (edited && program.functions().size() > 1) {
    const auto reached_before = reachable_functions(before, before.main());
    const auto reached = reachable_functions(program, program.main());
    auto functions = program.functions();
    std::erase_if(functions, [&](const auto& function) {
      const std::string& name = function->name;
      return name != "main" && !reached.contains(name) && (reached_before.contains(name) || !keeps_uncalled_functions);
    });
    program = program.with_functions(std::move(functions));
  }
  if (program.main().body.results.empty() || check_well_formed(program)) return std::nullopt;
  const Inference inference = infer_types(program);
  if (inference.error) return std::nullopt;

  Case settled{.program = edited ? inference.module : before, .pipeline = pipeline, .spelling = spelling};
  const Function& entry = settled.program.main();
  if (edited &&
      ((has_ranked_results(before.main()) && !has_ranked_results(entry)) || !binds_its_sizes(settled.program)))
    return std::nullopt;
  // Its function could then be neither inlined nor given smaller types.
  if (returns_closure(entry) && !returns_closure(before.main())) return std::nullopt;
  for (const auto& run : runs) {
    Inputs& inputs = settled.inputs.emplace_back();
    for (const Var param : entry.body.params)
      inputs.push_back(run.contains(param) ? std::optional(run.at(param)) : std::nullopt);
  }
  return inputs_fit(inference, settled.inputs) ? std::optional(std::move(settled)) : std::nullopt;
}

bool still_runs(const Original& original, const Case& candidate) { return !original.runs() || all_run(candidate); }

}  // namespace irvet

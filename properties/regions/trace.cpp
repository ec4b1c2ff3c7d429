#include "properties/regions/trace.h"

#include <algorithm>

#include "verifier/ir/analysis.h"
#include "verifier/numerics/balls.h"
#include "verifier/ops/kernel_call.h"
#include "verifier/ops/op.h"
#include "verifier/support/limits.h"

namespace irvet {
namespace {

constexpr int64_t kLargestKeptConstant = 1 << 18;
constexpr int64_t kMostTracedSteps = 500'000;
constexpr int64_t kMostTracedElements = 1 << 28;

std::vector<std::optional<Array>> results_of_step(const Step& step, std::span<const Array* const> operands,
                                                  const EvalOptions& options) {
  const Binding& binding = *step.binding;
  if (binding.kind() == OpKind::Opaque || binding.op->traits.draws) {
    Values values;
    for (const Array* operand : operands) values.push_back(operand != nullptr ? Value(*operand) : Value());
    if (const std::optional<Values> results = options.stand_in(*step.function, binding, values)) {
      std::vector<std::optional<Array>> arrays;
      for (const Value& result : *results)
        arrays.push_back(result.kind() == ValueKind::Tensor ? std::optional(result.array()) : std::nullopt);
      return arrays;
    }
  }
  const std::vector<Array> results = evaluate_op(binding, operands, Arithmetic(options.arithmetic));
  return {results.begin(), results.end()};
}

bool has_undecided(const Array& bounds) {
  const auto is_open = [](double radius) { return !(radius < kUndecided); };
  return is_float(bounds.dtype) && bounds.radius && std::ranges::any_of(bounds.radius->lanes<double>(), is_open);
}

Array first_decided(const Array& first, const Array& second) {
  const Balls firsts(first);
  const Balls seconds(second);
  Array both = uninitialized_balls(first.dtype, first.shape(), first.lineage);
  for (int64_t i = 0; i < both.size(); ++i)
    set_ball(both, i, firsts[i].is_decided() || !seconds[i].is_decided() ? firsts[i] : seconds[i]);
  return both;
}

}  // namespace

class Trace::Unroller {
 public:
  Unroller(Trace& trace, const Executor& execute, int64_t fuel) : trace_(trace), execute_(execute), fuel_(fuel) {}

  std::vector<Held> run_main() {
    const Function& main = trace_.program_.main();
    std::vector<Held> arguments;
    for (size_t i = 0; i < main.body.params.size(); ++i) {
      const VarInfo& param = main.vars[main.body.params[i].id];
      const bool is_given = i < trace_.inputs_.size() && trace_.inputs_[i];
      arguments.push_back(leaf(param.name, is_given ? *trace_.inputs_[i] : *param.default_value, !is_given));
    }
    return call(main, arguments);
  }

 private:
  struct Frame {
    const Function& function;
    std::vector<Held> held;

    std::vector<Held> read(std::span<const Var> vars) const {
      std::vector<Held> values;
      for (const Var var : vars) values.push_back(var ? held[var.id] : Held());
      return values;
    }
    void bind(const Vars& vars, const std::vector<Held>& values) {
      for (size_t i = 0; i < vars.size(); ++i) held[vars[i].id] = values[i];
    }
    std::string_view name(Var var) const { return function.vars[var.id].name; }
  };

  ValueId add_entry(Entry entry) {
    trace_.entries_.push_back(std::move(entry));
    trace_.tensors_.emplace_back();
    return trace_.size() - 1;
  }

  Held leaf(std::string_view name, const Tensor& tensor, bool is_constant = true) {
    const ValueId id = add_entry({.name = name, .is_constant = is_constant});
    trace_.set(id, Sample::of(tensor));
    return {id};
  }

  std::vector<Held> call(const Function& function, const std::vector<Held>& arguments) {
    Frame frame{function, std::vector<Held>(function.vars.size())};
    return run_block(frame, function.body, arguments);
  }

  std::vector<Held> run_block(Frame& frame, const Block& block, const std::vector<Held>& arguments) {
    if (++depth_ > kMaxNesting) throw Unsupported("its calls nest too deeply to be traced");
    spend_fuel();
    frame.bind(block.params, arguments);
    for (const Binding& binding : block.bindings) frame.bind(binding.results, run_binding(frame, binding));
    --depth_;
    return frame.read(block.results);
  }

  std::vector<Held> enter(Frame& frame, const Block& block, const std::vector<Held>& arguments = {}) {
    trace_.entered_.insert(&block);
    return run_block(frame, block, arguments);
  }

  void spend_fuel() {
    if (--fuel_ < 0 || elements_ > kMostTracedElements) throw Unsupported("its run is too long to be traced");
  }

  std::vector<Held> run_binding(Frame& frame, const Binding& binding) {
    spend_fuel();
    const std::vector<Held> operands = frame.read(binding.operands);
    switch (binding.kind()) {
      case OpKind::Tensor:
      case OpKind::Opaque:
        return run_step(frame, binding, operands);
      case OpKind::Const:
        return {leaf(frame.name(binding.result()), binding.attr<Tensor>("value"))};
      case OpKind::Tuple:
        return {{.fields = operands}};
      case OpKind::Project:
        return {operands[0].fields.at(binding.attr<int64_t>("index"))};
      case OpKind::Let:
        return enter(frame, binding.blocks[0]);
      case OpKind::If:
        return enter(frame, binding.blocks[scalar(operands[0]) != 0 ? 0 : 1]);
      case OpKind::Loop:
        return run_loop(frame, binding, operands);
      case OpKind::Call:
        return call(*trace_.program_.find_function(binding.attr<std::string>("callee")), operands);
      default:
        throw Unsupported("{} is not traced", binding.name());
    }
  }

  int64_t scalar(const Held& held) const {
    const Tensor tensor = trace_.sample(held.id).tensor;
    if (tensor.size() != 1) throw RunError("expected one element, but got {}", tensor.size());
    if (trace_[held.id].may_round) trace_.choices_.push_back(tensor.as_int(0));
    return tensor.as_int(0);
  }

  std::vector<Held> run_step(const Frame& frame, const Binding& binding, const std::vector<Held>& operands) {
    Step& step = trace_.steps_.emplace_back(Step{&frame.function, &binding});
    bool is_constant = true;
    bool may_round = false;
    for (size_t i = 0; i < operands.size(); ++i) {
      const ValueId id = operands[i].id;
      if (id == kNoValue ? bool(binding.operand(i)) : !trace_[id].is_computed)
        throw Unsupported("only tensors are traced");
      step.operands.push_back(id);
      may_round |= id != kNoValue && trace_[id].may_round && !trace_[id].is_constant;
      is_constant = is_constant && (id == kNoValue || trace_[id].is_constant);
    }
    is_constant = is_constant && binding.kind() != OpKind::Opaque && !trace_.draws(step);
    std::vector<Held> results;
    for (const Var var : binding.results) {
      results.push_back(
          {add_entry({frame.name(var), &step, is_constant, may_round && !binding.is("Shape") && !binding.is("Size")})});
      step.results.push_back(results.back().id);
    }
    execute_(step);
    for (const ValueId id : step.results) elements_ += is_constant ? 0 : element_count(trace_[id].shape);
    return results;
  }

  std::vector<Held> run_loop(Frame& frame, const Binding& loop, const std::vector<Held>& operands) {
    const int64_t count = loop.operands[0] ? scalar(operands[0]) : INT64_MAX;
    // The iteration, the condition, and the carried values.
    std::vector<Held> state = operands;
    if (!loop.operands[1]) state[1] = leaf("", Tensor::scalar(DType::Bool, 1));
    const size_t carried = state.size() - 2;
    std::vector<std::vector<Held>> scans(loop.results.size() - carried);
    for (int64_t iteration = 0;; ++iteration) {
      const bool goes_on = scalar(state[1]) != 0;
      if (iteration >= count || (!goes_on && loop.operands[1])) break;
      if (!goes_on) throw Unsupported("runtimes differ on whether this loop ends here");
      state[0] = leaf("", Tensor::list({iteration}).reshaped({}));
      const std::vector<Held> results = enter(frame, loop.blocks[0], state);
      std::copy_n(results.begin(), carried + 1, state.begin() + 1);
      for (size_t i = 0; i < scans.size(); ++i) scans[i].push_back(results[carried + 1 + i]);
    }
    state.erase(state.begin(), state.begin() + 2);
    for (std::vector<Held>& scan : scans) state.push_back(stack(frame, loop.results[state.size()], scan));
    return state;
  }

  Held stack(const Frame& frame, Var result, std::vector<Held>& items) {
    if (items.empty()) throw Unsupported("a loop that never runs is not traced");
    const Held axes = leaf("", Tensor::list({0}));
    const Binding& unsqueeze =
        trace_.added_.emplace_back(Binding{standard_op("Unsqueeze"), Vars(2, result), {}, {result}});
    for (Held& item : items) item = run_step(frame, unsqueeze, {item, axes}).front();
    const Binding concat{standard_op("Concat"), Vars(items.size(), result), {{"axis", int64_t{0}}}, {result}};
    return run_step(frame, trace_.added_.emplace_back(concat), items).front();
  }

  Trace& trace_;
  const Executor& execute_;
  int64_t fuel_;
  int64_t elements_ = 0;
  int depth_ = 0;
};

Trace::Trace(const Module& program, const Inputs& inputs, Cuts& cuts, Numerics budget)
    : program_(program),
      inputs_(inputs),
      bounded_{.arithmetic = {.bounds = budget, .wide_sums = true}},
      bounding_(bounded_.arithmetic) {
  constexpr int kSamples = 3;
  cuts.attach(program, inputs, Cuts::Role::Alone, kSamples, concrete_);
  cuts.attach(program, inputs, Cuts::Role::Alone, kSamples, bounded_);
}

void Trace::run(const Executor& execute, int64_t fuel) {
  results_ = Unroller(*this, execute, std::min(fuel, kMostTracedSteps)).run_main();
  const std::function<void(const Held&)> add = [&](const Held& held) {
    if (held.id != kNoValue && !entries_[held.id].is_computed) throw Unsupported("only tensors are traced");
    if (held.id != kNoValue) outputs_.push_back(held.id);
    std::ranges::for_each(held.fields, add);
  };
  std::ranges::for_each(results_, add);
}

Values Trace::results(const std::vector<Array>& outputs) const {
  size_t next = 0;
  const std::function<Values(const std::vector<Held>&)> values_of = [&](const std::vector<Held>& all) {
    Values values;
    for (const Held& held : all)
      values.push_back(held.id != kNoValue ? Value(outputs[next++]) : Value::tuple(values_of(held.fields)));
    return values;
  };
  return values_of(results_);
}

Sample Trace::sample(ValueId id) const {
  if (tensors_[id]) return {*tensors_[id], entries_[id].digest};
  if (!entries_[id].is_computed) throw Unsupported("only tensors are traced");
  const Step& step = *entries_[id].step;
  return compute(step, samples(step.operands))[id - step.results.front()].value();
}

Samples Trace::samples(const ValueIds& ids) const {
  Samples all;
  for (const ValueId id : ids) all.push_back(id != kNoValue ? std::optional(sample(id)) : std::nullopt);
  return all;
}

void Trace::set(ValueId id, const Sample& sample) {
  Entry& entry = entries_[id];
  entry.is_computed = true;
  entry.dtype = sample.tensor.dtype();
  entry.may_round |= is_float(entry.dtype);
  entry.shape = sample.tensor.shape();
  entry.digest = sample.digest;
  // Only a few steps from its constants, so that computing it again never takes long.
  const std::function<bool(ValueId, int)> is_within = [&](ValueId value, int steps) {
    if (value == kNoValue || tensors_[value]) return true;
    return steps > 0 && std::ranges::all_of(entries_[value].step->operands,
                                            [&](ValueId operand) { return is_within(operand, steps - 1); });
  };
  const bool is_large_constant =
      entry.is_constant && entry.step != nullptr && sample.tensor.size() > kLargestKeptConstant;
  if (!is_large_constant || !is_within(id, 4)) tensors_[id] = sample.tensor;
}

bool Trace::draws(const Step& step) const {
  if (!step.binding->op->traits.draws) return !distribution_of(*step.binding).empty();
  // Its third operand says whether it is training.
  if (step.operands.size() < 3 || step.operands[2] == kNoValue) return false;
  const Tensor is_training = sample(step.operands[2]).tensor;
  return is_training.size() == 1 && is_training.as_int(0) != 0;
}

Samples Trace::compute(const Step& step, const Samples& operands) const {
  std::deque<Array> arrays;
  std::vector<const Array*> pointers;
  for (const std::optional<Sample>& operand : operands)
    pointers.push_back(operand ? &arrays.emplace_back(Arithmetic().leaf(operand->tensor)) : nullptr);
  Samples results;
  for (const std::optional<Array>& result : results_of_step(step, pointers, concrete_))
    results.push_back(result ? std::optional(Sample::of(result->mid)) : std::nullopt);
  return results;
}

std::vector<std::optional<Array>> Trace::compute_bounds(const Step& step,
                                                        std::span<const Array* const> operands) const {
  std::vector<std::optional<Array>> results = results_of_step(step, operands, bounded_);
  if (bounded_.arithmetic.bounds != Numerics::F16 || step.binding->kind() != OpKind::Tensor || !results.front() ||
      !has_undecided(*results.front()))
    return results;
  // A value inside the operator may be beyond f16, as the squares in a norm are. Kernels hold those in f32.
  EvalOptions wide = bounded_;
  wide.arithmetic.bounds = Numerics::Rounding;
  const std::optional<Array> inside = results_of_step(step, operands, wide).front();
  if (inside && inside->shape() == results.front()->shape())
    results.front() = first_decided(*results.front(), bounding_.mul(*inside, bounding_.scalar(inside->dtype, 1)));
  return results;
}

Cone cone_in(const Trace& trace, ValueId value, const std::function<bool(ValueId)>& stops) {
  Cone cone;
  // The latest first, so that each is met once.
  for (std::set<ValueId> pending{value}; !pending.empty();) {
    const ValueId id = pending.extract(std::prev(pending.end())).value();
    const Step* step = trace[id].step;
    if (step == nullptr || stops(id)) {
      cone.leaves.push_back(id);
    } else if (cone.steps.empty() || cone.steps.back() != step) {
      cone.steps.push_back(step);
      pending.insert(step->operands.begin(), step->operands.end());
      pending.erase(kNoValue);
    }
  }
  std::ranges::reverse(cone.steps);
  std::ranges::reverse(cone.leaves);
  return cone;
}

}  // namespace irvet

#include "passes/builtin/common.h"
#include "passes/builtin/size_code.h"

namespace irvet {
namespace {

Vars operator+(Vars a, const Vars& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Vars range_of(const Vars& vars, size_t first, size_t count) {
  return {vars.begin() + static_cast<ptrdiff_t>(first), vars.begin() + static_cast<ptrdiff_t>(first + count)};
}

/// Spells one loop as a function that calls itself, with what has been stacked so far as further carried values:
///
///     %next = lambda (%i, %go, %carried..., %stacks...) {
///       if %i < %count and %go { BODY; apply %next, %i + 1, ... } { yield %carried..., %stacks... }
///     }
class LoopLowering {
 public:
  LoopLowering(Rewriter& rewriter, const Binding& loop)
      : rewriter_(rewriter),
        loop_(loop),
        body_(loop.blocks.front()),
        carried_count_(loop.operands.size() - 2),
        scan_results_(range_of(loop.results, carried_count_, loop.results.size() - carried_count_)) {}

  Vars lower() {
    Vars params;
    for (const Var param : body_.params) params.push_back(rewriter_.new_var(rewriter_.type(param)));
    for (const Var result : scan_results_) params.push_back(rewriter_.new_var(growing(rewriter_.type(result))));
    const Vars state = range_of(params, 2, params.size() - 2);
    const Function& function = rewriter_.function();
    const Var self = rewriter_.new_var(Type::function(function.types(params), function.types(state)), "loop");

    Block block = rewriter_.block(params, [&] {
      return branch(goes_on(params[0], params[1]), [&] { return iterate(self, params); }, [&] { return state; });
    });
    rewriter_.append({.op = standard_op("lambda"), .results = {self}, .blocks = {std::move(block)}});

    const Var go = loop_.operand(1) ? loop_.operand(1) : rewriter_.scalar(DType::Bool, 1);
    Vars arguments = Vars{self, rewriter_.scalar(DType::I64, 0), go} + range_of(loop_.operands, 2, carried_count_);
    for (const Var result : scan_results_) arguments.push_back(empty_stack(rewriter_.type(result)));
    return rewriter_.emit({standard_op("apply"), std::move(arguments)});
  }

 private:
  static Type growing(const Type& stack) {
    if (!stack.is_tensor()) throw Unsupported("a loop stacks values of a type that irvet does not model");
    if (!stack.has_rank()) return stack;
    Shape shape = stack.shape();
    shape.front() = Dim::unknown();
    return {stack.dtype(), std::move(shape)};
  }

  Vars branch(Var condition, const std::function<Vars()>& if_true, const std::function<Vars()>& if_false) {
    return rewriter_.emit({.op = standard_op("if"),
                           .operands = {condition},
                           .blocks = {rewriter_.block({}, if_true), rewriter_.block({}, if_false)}});
  }

  /// A loop with no condition operand ignores the one that its block yields.
  Var goes_on(Var iteration, Var go) {
    if (!loop_.operand(0)) return loop_.operand(1) ? go : rewriter_.scalar(DType::Bool, 1);
    const Var has_more = rewriter_.emit("Less", {iteration, loop_.operand(0)});
    return loop_.operand(1) ? rewriter_.emit("And", {has_more, go}) : has_more;
  }

  Vars iterate(Var self, const Vars& params) {
    const Var iteration = params[0];
    const Vars yielded = rewriter_.splice(rewriter_.function(), body_, range_of(params, 0, body_.params.size()));
    const Var next = rewriter_.emit("Add", {iteration, rewriter_.scalar(DType::I64, 1)});
    Vars arguments = Vars{self, next} + range_of(yielded, 0, 1 + carried_count_);
    for (size_t i = 0; i < scan_results_.size(); ++i) {
      arguments.push_back(push(params[body_.params.size() + i], yielded[1 + carried_count_ + i], iteration));
    }
    return rewriter_.emit({standard_op("apply"), std::move(arguments)});
  }

  /// The first item replaces the empty stack, whose unknown dims were only guesses.
  Var push(Var stack, Var item, Var iteration) {
    const Var row = rewriter_.emit("Unsqueeze", {item, rewriter_.list({0})});
    const Var is_first = rewriter_.emit("Equal", {iteration, rewriter_.scalar(DType::I64, 0)});
    const auto append = [&] { return Vars{rewriter_.emit("Concat", {stack, row}, {{"axis", int64_t{0}}})}; };
    return branch(is_first, [&] { return Vars{row}; }, append).front();
  }

  /// What the loop gives if it never runs.
  Var empty_stack(const Type& type) {
    Shape shape = type.has_rank() ? type.shape() : Shape(1);
    shape.front() = 0;
    for (Dim& dim : shape) dim = dim.is_unknown() ? 0 : max(dim, 0);
    if (const std::optional<Sizes> sizes = to_sizes(shape)) {
      return rewriter_.constant(Tensor::filled(type.dtype(), *sizes, 0));
    }
    const Vars sources =
        rewriter_.function().body.params + range_of(loop_.operands, 2, carried_count_) + free_vars(body_);
    Vars sizes;
    for (const Dim& dim : shape) sizes.push_back(emit_size(rewriter_, dim, sources));
    return rewriter_.emit("ConstantOfShape", {rewriter_.emit("Concat", sizes, {{"axis", int64_t{0}}})},
                          {{"value", Tensor::filled(type.dtype(), {1}, 0)}});
  }

  Rewriter& rewriter_;
  const Binding& loop_;
  const Block& body_;
  size_t carried_count_;
  Vars scan_results_;
};

Module lower_loops(const Module& module, PassContext&) {
  if (!has_op(module, OpKind::Loop)) return module;
  return rewrite_and_sweep(module, [](Rewriter& rewriter, const Binding& binding) -> std::optional<Vars> {
    if (binding.kind() != OpKind::Loop) return std::nullopt;
    return LoopLowering(rewriter, binding).lower();
  });
}

}  // namespace

PassPtr lower_loops_pass() {
  Contract contract{.ensures = conditions({"no-loops"}),
                    .preserves = named_conditions_except({"no-loops", "first-order", "no-lambdas", "static-shapes"}),
                    .numerics = Numerics::Exact,
                    .idempotent = true};
  return module_pass({.name = "lower-loops",
                      .summary = "Turn each loop into a tail-recursive lambda",
                      .contract = std::move(contract)},
                     lower_loops);
}

}  // namespace irvet

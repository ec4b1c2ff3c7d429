#include <algorithm>
#include <utility>

#include "verifier/ops/tensor/family.h"

namespace irvet::ops {
namespace {

/// The reduced axes stay, with size 1.
using Reducer = Array (*)(const Arithmetic& math, const Array& x, std::span<const int64_t> axes);

/// The axes that are reduced, in order and each once, given those that are stated.
Sizes reduced_axes(const Binding& binding, const Sizes& stated, int64_t rank) {
  if (stated.empty() && !is_set(binding, "noop_with_empty_axes")) return counting(0, rank);
  Sizes axes = from_front(stated, rank);
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

Shape reduced_shape(const Binding& binding, const Shape& shape, const Sizes& axes) {
  const bool keeps_dims = is_set(binding, "keepdims");
  Shape result;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (!std::ranges::binary_search(axes, axis)) {
      result.push_back(shape[axis]);
    } else if (keeps_dims) {
      result.emplace_back(1);
    }
  }
  return result;
}

Type reduced_type(Checks& c) {
  const Type x = c.type(0);
  const bool keeps_dims = is_set(c.binding(), "keepdims");
  const std::optional<Sizes> stated = c.has(1) ? constant_list(c, 1) : Sizes{};
  if (!x.has_rank()) {
    const bool reduces_all = stated && stated->empty() && !is_set(c.binding(), "noop_with_empty_axes");
    return reduces_all && !keeps_dims ? Type(x.dtype(), {}) : x;
  }
  if (!stated) return keeps_dims ? Type(x.dtype(), unknown_dims(x.rank())) : Type::unranked(x.dtype());
  for (const int64_t axis : *stated) checked_axis(c, axis, x.rank());
  return Type(x.dtype(), reduced_shape(c.binding(), x.shape(), reduced_axes(c.binding(), *stated, x.rank())));
}

void propose_reduction(Proposal& p) {
  const int64_t rank = p.subject().rank();
  p.add_subject();
  if (rank > 0 && p.random().chance(0.8)) {
    add_list(p, spelled_axes(p, draw_axes(p, rank), rank));
    if (p.random().chance(0.8)) p.leave("noop_with_empty_axes");
  } else if (p.random().chance(0.3)) {
    add_list(p, {});
  }
}

Op reduction(const char* name, const char* summary, DTypeSet dtypes, Reducer reducer) {
  return {.name = name,
          .summary = summary,
          .operands = {operand("data", dtypes), optional(steering("axes"))},
          .attrs = {flag("keepdims", true), flag("noop_with_empty_axes")},
          .infer = [](Checks& c) { return Types{reduced_type(c)}; },
          .kernel =
              [reducer](KernelCall& call) {
                const Sizes axes = reduced_axes(call.binding(), call.has(1) ? call.ints(1) : Sizes{}, call[0].rank());
                return Arrays{reshape(reducer(call.math, call[0], axes), call.result_shape())};
              },
          .propose = propose_reduction};
}

template <Reduction kind>
Array plain(const Arithmetic& math, const Array& x, std::span<const int64_t> axes) {
  return math.reduce(kind, x, axes);
}

Array sum_of_magnitudes(const Arithmetic& math, const Array& x, std::span<const int64_t> axes) {
  return math.reduce(Reduction::Sum, math.unary(Unary::Abs, x), axes);
}

Array sum_of_squares(const Arithmetic& math, const Array& x, std::span<const int64_t> axes) {
  return math.reduce(Reduction::Sum, math.mul(x, x), axes);
}

Array euclidean_norm(const Arithmetic& math, const Array& x, std::span<const int64_t> axes) {
  if (is_float(x.dtype)) return math.unary(Unary::Sqrt, sum_of_squares(math, x, axes));
  return math.cast(euclidean_norm(math, math.cast(x, DType::F64), axes), x.dtype);
}

Array log_sum_exp(const Arithmetic& math, const Array& input, std::span<const int64_t> axes) {
  const Array x = widened(math, input);
  const Array top = math.as_exact(math.reduce(Reduction::Max, x, axes));
  const Array shift = math.where(math.unary(Unary::IsInf, top), math.scalar(x.dtype, 0), top);
  const Array sum = math.reduce(Reduction::Sum, math.unary(Unary::Exp, math.sub(x, shift)), axes);
  return converted(math, math.add(math.unary(Unary::Log, sum), shift), input.dtype);
}

Op reduce_prod_op() {
  Op op = reduction("ReduceProd", "The product along axes", kWideNumbers, plain<Reduction::Product>);
  op.infer = [](Checks& c) {
    const Type result = reduced_type(c);
    const std::optional<Shape> values = known_values(c, 0);
    if (!values || !can_carry_values(result) || !element_count(result.shape()).is(1)) return Types{result};
    return Types{result.with_values({wrapped(result.dtype(), element_count(*values))})};
  };
  return op;
}

Types infer_arg_best(Checks& c) {
  const Type x = c.type(0);
  if (!x.has_rank()) return {Type::unranked(DType::I64)};
  const int64_t axis = checked_axis(c, c.attr<int64_t>("axis"), x.rank());
  c.require("arg.empty", x.dim(axis) > 0, "axis {} of {} has no elements to choose from", axis, x);
  return {Type(DType::I64, reduced_shape(c.binding(), x.shape(), {axis}))};
}

Op arg_best(const char* name, const char* summary, bool largest) {
  return {.name = name,
          .summary = summary,
          .operands = {operand("data", kNumbers)},
          .attrs = {int_attr("axis", 0), flag("keepdims", true), flag("select_last_index")},
          .infer = infer_arg_best,
          .kernel =
              [largest](KernelCall& call) {
                const int64_t axis = from_front(call.attr<int64_t>("axis"), call[0].rank());
                const bool last_wins = is_set(call.binding(), "select_last_index");
                const Array indices = call.math.best_indices(call[0], axis, 1, largest, last_wins);
                return Arrays{reshape(indices, call.result_shape())};
              },
          .propose =
              [](Proposal& p) {
                p.add_subject();
                propose_axis(p);
              },
          .min_subject_rank = 1};
}

Types infer_top_k(Checks& c) {
  const Type x = c.type(0);
  c.require("topk.k-length", shape_of_rank(c, 1, 1)[0] == 1, "K is {}, but must have one element", c.type(1));
  if (!x.has_rank()) return {x, Type::unranked(DType::I64)};
  const int64_t axis = checked_axis(c, c.attr<int64_t>("axis"), x.rank());
  const Dim count = list_operand(c, 1).value_or(unknown_dims(1))[0];
  c.require("topk.k", count >= 0 && count <= x.dim(axis), "cannot take {} of {} elements", count, x.dim(axis));
  Shape shape = x.shape();
  shape[axis] = count;
  return {Type(x.dtype(), shape), Type(DType::I64, shape)};
}

Arrays top_k(KernelCall& call) {
  const int64_t axis = from_front(call.attr<int64_t>("axis"), call[0].rank());
  const int64_t count = call.result_shape()[axis];
  Array indices = call.math.best_indices(call[0], axis, count, is_set(call.binding(), "largest"), false);
  if (count > 1 && !is_set(call.binding(), "sorted")) indices = left_open(call.math, indices);
  return {take_best(call.math, call[0], axis, indices), indices};
}

void propose_top_k(Proposal& p) {
  const Dim dim = p.subject().dim(propose_axis(p));
  if (p.size(dim) == 0) return p.give_up();
  p.add_subject();
  p.add_sizes({p.random().chance(0.2) ? dim : Dim(p.random().between(1, p.size(dim)))});
  if (p.random().chance(0.8)) p.leave("sorted");
}

Op top_k_op() {
  return {.name = "TopK",
          .summary = "The K largest or smallest elements along an axis, and their indices",
          .operands = {operand("X", kNumbers), steering("K")},
          .attrs = {int_attr("axis", -1), flag("largest", true), flag("sorted", true)},
          .min_results = 2,
          .max_results = 2,
          .infer = infer_top_k,
          .kernel = top_k,
          .propose = propose_top_k,
          .min_subject_rank = 1};
}

Types infer_cum_sum(Checks& c) {
  const Type x = c.type(0);
  require_min_rank(c, 0, 1);
  require_scalar(c, 1);
  const std::optional<Shape> axis = c.values(1);
  if (!x.has_rank() || !axis) return {x};
  c.require("axis.range", axis->front() >= -x.rank() && axis->front() < x.rank(), "axis {} is out of range for rank {}",
            axis->front(), x.rank());
  return {x};
}

Arrays cum_sum(KernelCall& call) {
  const Array& x = call[0];
  const int64_t axis = from_front(call.ints(1)[0], x.rank());
  const int64_t size = x.shape()[axis];
  const bool reverse = is_set(call.binding(), "reverse");
  const auto term = [&](int64_t i) { return slice(x, axis, reverse ? size - 1 - i : i, 1); };
  Arrays sums{term(0)};
  for (int64_t i = 1; i < size; ++i) sums.push_back(call.math.add(sums.back(), term(i)));
  if (is_set(call.binding(), "exclusive")) {
    sums.back() = broadcast_to(call.math.scalar(x.dtype, 0), sums.back().shape());
    std::rotate(sums.begin(), sums.end() - 1, sums.end());
  }
  if (reverse) std::ranges::reverse(sums);
  return {concat(sums, axis)};
}

Op cum_sum_op() {
  return {.name = "CumSum",
          .summary = "The running sum along an axis",
          .operands = {operand("x", kWideNumbers), steering("axis", kIndexInts)},
          .attrs = {flag("exclusive"), flag("reverse")},
          .infer = infer_cum_sum,
          .kernel = cum_sum,
          .propose =
              [](Proposal& p) {
                const int64_t axis = p.random().between(-p.subject().rank(), p.subject().rank() - 1);
                p.add_subject();
                p.add_constant(Tensor::scalar(draw_index_dtype(p), static_cast<double>(axis)));
              },
          .min_subject_rank = 1};
}

}  // namespace

std::vector<Op> reduction_ops() {
  constexpr DTypeSet kOrdered = kWideNumbers | kBool | kBytes;
  return {
      reduction("ReduceL1", "The sum of absolute values along axes", kWideNumbers, sum_of_magnitudes),
      reduction("ReduceL2", "The Euclidean norm along axes", kWideNumbers, euclidean_norm),
      reduction("ReduceLogSumExp", "The logarithm of the sum of exponentials along axes", kFloats, log_sum_exp),
      reduction("ReduceMax", "The maximum along axes", kOrdered, plain<Reduction::Max>),
      reduction("ReduceMean", "The mean along axes", kWideNumbers, mean_over),
      reduction("ReduceMin", "The minimum along axes", kOrdered, plain<Reduction::Min>),
      reduction("ReduceSum", "The sum along axes", kWideNumbers, plain<Reduction::Sum>),
      reduction("ReduceSumSquare", "The sum of squares along axes", kWideNumbers, sum_of_squares),
      reduce_prod_op(),
      arg_best("ArgMax", "The index of the largest element along an axis", true),
      arg_best("ArgMin", "The index of the smallest element along an axis", false),
      top_k_op(),
      cum_sum_op(),
  };
}

}  // namespace irvet::ops

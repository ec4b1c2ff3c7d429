#include <algorithm>
#include <cmath>
#include <utility>

#include "verifier/ops/tensor/family.h"

namespace irvet::ops {
namespace {

AttrSpec epsilon_attr() { return float_attr("epsilon", {1e-5, 1e-3, 0.25, 1e-12}); }

/// sqrt(variance + epsilon).
Array deviation(KernelCall& call, const Array& variance) {
  const Array epsilon = call.math.scalar(variance.dtype, call.attr<double>("epsilon"));
  return call.math.unary(Unary::Sqrt, call.math.add(variance, epsilon));
}

Types infer_along_axis(Checks& c) {
  if (c.type(0).has_rank()) checked_axis(c, c.attr<int64_t>("axis"), c.type(0).rank());
  return {c.type(0)};
}

/// The logarithm of the sum of `powers`, which are the exponentials of `shifted`. A concrete run keeps the terms that
/// are too small to add to the largest, which is 1. Bounds must allow for runtimes that lose them.
Array log_of_sum(const Arithmetic& math, const Array& shifted, const Array& powers, const Sizes& axes) {
  const auto sum = [&](const Array& terms) { return math.reduce(Reduction::Sum, terms, axes); };
  if (math.is_bounded()) return math.unary(Unary::Log, sum(powers));
  const Array zero = math.scalar(powers.dtype, 0);
  const Array is_largest = math.compare(Comparison::Equal, shifted, zero);
  const Array ties = math.sub(sum(math.where(is_largest, powers, zero)), math.scalar(powers.dtype, 1));
  const Array rest = math.add(ties, sum(math.where(is_largest, zero, powers)));
  return math.monotone(rest, [](double value) { return std::log1p(value); }, 1);
}

Op softmax(const char* name, const char* summary, bool is_log) {
  return {.name = name,
          .summary = summary,
          .operands = {operand("input", kFloats)},
          .attrs = {int_attr("axis", -1)},
          .infer = infer_along_axis,
          .kernel =
              [is_log](KernelCall& call) {
                const Arithmetic& math = call.math;
                const Sizes axes{from_front(call.attr<int64_t>("axis"), call[0].rank())};
                const Array shifted = math.sub(call[0], math.as_exact(math.reduce(Reduction::Max, call[0], axes)));
                const Array powers = math.unary(Unary::Exp, shifted);
                if (is_log) return Arrays{math.sub(shifted, log_of_sum(math, shifted, powers, axes))};
                return Arrays{math.div(powers, math.reduce(Reduction::Sum, powers, axes))};
              },
          .propose =
              [](Proposal& p) {
                p.add_subject();
                if (p.random().chance(0.7)) propose_axis(p);
              },
          .min_subject_rank = 1};
}

/// Checks that every operand but the first has one element for each channel, and returns their number.
Dim checked_channels(Checks& c) {
  const Type x = c.type(0);
  Dim channels = Dim::unknown();
  if (x.has_rank()) channels = x.rank() > 1 ? x.dim(1) : 1;
  for (size_t i = 1; i < c.operand_count(); ++i) {
    const Dim length = shape_of_rank(c, i, 1)[0];
    c.require("norm.channels", length == channels, "operand {} is {}, but there are {} channels", i, c.type(i),
              channels);
    channels = better_known(channels, length);
  }
  return channels;
}

/// An operand with an element for each channel, shaped to broadcast with the input.
Array per_channel(KernelCall& call, size_t operand, DType dtype) {
  const int64_t rank = call[0].rank();
  const Array x = converted(call.math, call[operand], dtype);
  return rank > 1 ? reshape(x, along_axis(rank, 1, x.size())) : x;
}

/// Normalizes the input with the scale and bias of operands 1 and 2, working in the statistics' dtype.
Array normalized_channels(KernelCall& call, const Array& mean, const Array& variance) {
  const Arithmetic& math = call.math;
  const Array x = converted(math, call[0], mean.dtype);
  const Array scale = math.div(per_channel(call, 1, mean.dtype), deviation(call, variance));
  const Array shift = math.sub(per_channel(call, 2, mean.dtype), math.mul(mean, scale));
  return converted(math, math.add(math.mul(x, scale), shift), call[0].dtype);
}

Types infer_batch_norm(Checks& c) {
  require_min_rank(c, 0, 1);
  const Type statistics(c.type(3).dtype(), {checked_channels(c)});
  const size_t count = is_set(c.binding(), "training_mode") ? 3 : 1;
  c.require("batchnorm.results", std::max<size_t>(c.binding().results.size(), 1) == count,
            "in this mode it has {} results", count);
  return {c.type(0), statistics, statistics};
}

/// A dtype that holds the values of two float dtypes.
DType wider(DType a, DType b) {
  if (a == b) return a;
  return a == DType::F64 || b == DType::F64 ? DType::F64 : DType::F32;
}

Arrays batch_norm(KernelCall& call) {
  const Arithmetic& math = call.math;
  const DType dtype = wider(call[0].dtype, wider(call[1].dtype, call[3].dtype));
  if (!is_set(call.binding(), "training_mode")) {
    return {normalized_channels(call, per_channel(call, 3, dtype), per_channel(call, 4, dtype))};
  }
  const Array x = converted(math, call[0], wider(dtype, DType::F32));
  Sizes axes = counting(0, x.rank());
  std::erase(axes, 1);
  const Array mean = mean_over(math, x, axes);
  const Array variance = math.variance(x, mean, axes);
  const auto running = [&](size_t operand, const Array& current) {
    const Array momentum = math.scalar(x.dtype, call.attr<double>("momentum"));
    const Array old_part = math.mul(per_channel(call, operand, x.dtype), momentum);
    const Array new_part = math.mul(current, math.sub(math.scalar(x.dtype, 1), momentum));
    return reshape(converted(math, math.add(old_part, new_part), call[operand].dtype), call[operand].shape());
  };
  return {normalized_channels(call, mean, variance), running(3, mean), running(4, variance)};
}

void propose_batch_norm(Proposal& p) {
  Random& random = p.random();
  const Shape channels{p.subject().rank() > 1 ? p.subject().dim(1) : 1};
  const DType dtype = random.chance(0.95) ? p.subject().dtype() : p.draw_dtype(kFloats);
  p.add_subject();
  for (const Domain domain : {Domain::Any, Domain::Any, Domain::Any, Domain::Positive}) {
    p.add_weight(dtype, channels, domain);
  }
  if (random.chance(0.92)) return p.leave("training_mode");
  p.set("training_mode", 1);
  p.set_result_count(3);
}

Op batch_norm_op() {
  return {.name = "BatchNormalization",
          .summary = "Normalizes each channel by given statistics, or in training by the batch's",
          .operands = {operand("X", kFloats), operand("scale", kFloats, 'S'), operand("B", kFloats, 'S'),
                       operand("input_mean", kFloats, 'M'), operand("input_var", kFloats, 'M')},
          .attrs = {epsilon_attr(), float_attr("momentum", {0.9, 0.5}), flag("training_mode")},
          .max_results = 3,
          .infer = infer_batch_norm,
          .kernel = batch_norm,
          .propose = propose_batch_norm,
          .min_subject_rank = 2};
}

Arrays instance_norm(KernelCall& call) {
  const Array x = widened(call.math, call[0]);
  const Sizes axes = counting(2, x.rank());
  const Array mean = mean_over(call.math, x, axes);
  return {normalized_channels(call, mean, call.math.variance(x, mean, axes))};
}

Op instance_norm_op() {
  return {.name = "InstanceNormalization",
          .summary = "Normalizes each channel of each instance",
          .operands = {operand("input", kFloats), operand("scale", kFloats), operand("B", kFloats)},
          .attrs = {epsilon_attr()},
          .infer =
              [](Checks& c) {
                require_min_rank(c, 0, 2);
                checked_channels(c);
                return Types{c.type(0)};
              },
          .kernel = instance_norm,
          .propose =
              [](Proposal& p) {
                p.add_subject();
                for (int i = 0; i < 2; ++i) p.add_weight(p.subject().dtype(), {p.subject().dim(1)});
              },
          .min_subject_rank = 3};
}

/// Checks a normalization of the trailing axes, and gives the type of its statistics.
Type trailing_statistics(Checks& c) {
  const Type x = c.type(0);
  const DType stash = checked_stash_type(c);
  require_broadcasts_to(c, 1, x);
  require_broadcasts_to(c, 2, x);
  if (!x.has_rank()) return Type::unranked(stash);
  const int64_t axis = checked_axis(c, c.attr<int64_t>("axis"), x.rank());
  return Type(stash, joined(dims_between(x.shape(), 0, axis), Shape(x.rank() - axis, 1)));
}

Sizes trailing_axes(KernelCall& call) {
  return counting(from_front(call.attr<int64_t>("axis"), call[0].rank()), call[0].rank());
}

Arrays layer_norm(KernelCall& call) {
  const Arithmetic& math = call.math;
  const Array x = converted(math, call[0], call.attr<DType>("stash_type"));
  const Sizes axes = trailing_axes(call);
  const Array mean = mean_over(math, x, axes);
  const Array inverse = math.div(math.scalar(x.dtype, 1), deviation(call, math.variance(x, mean, axes)));
  const Array y = math.mul(converted(math, math.mul(math.sub(x, mean), inverse), call[0].dtype), call[1]);
  // A runtime that finds both statistics in one sweep gives NaN for the mean of infinities.
  return {call.has(2) ? math.add(y, call[2]) : y, math.undecided_where(mean, math.sub(mean, mean)), inverse};
}

Arrays rms_norm(KernelCall& call) {
  const Arithmetic& math = call.math;
  const Array x = converted(math, call[0], call.attr<DType>("stash_type"));
  const Array root = deviation(call, mean_over(math, math.mul(x, x), trailing_axes(call)));
  return {math.mul(converted(math, math.div(x, root), call[1].dtype), call[1])};
}

/// Adds the subject and a scale, and returns the scale's shape.
Shape propose_trailing(Proposal& p) {
  const int64_t axis = p.random().chance(0.5) ? p.subject().rank() - 1 : propose_axis(p);
  const Shape shape = dims_from(p.subject().shape(), p.random().chance(0.85) ? axis : p.subject().rank() - 1);
  p.add_subject();
  p.add_weight(p.subject().dtype(), shape);
  return shape;
}

Op layer_norm_op() {
  return {.name = "LayerNormalization",
          .summary = "Normalizes the trailing axes to mean 0 and variance 1, then scales and shifts",
          .operands = {operand("X", kFloats), operand("Scale", kFloats), optional(operand("B", kFloats))},
          .attrs = {int_attr("axis", -1), epsilon_attr(), stash_type_attr()},
          .max_results = 3,
          .infer =
              [](Checks& c) {
                const Type statistics = trailing_statistics(c);
                return Types{c.type(0), statistics, statistics};
              },
          .kernel = layer_norm,
          .propose =
              [](Proposal& p) {
                const Shape shape = propose_trailing(p);
                if (p.random().chance(0.6)) p.add_weight(p.subject().dtype(), shape);
                if (p.random().chance(0.15)) p.set_result_count(p.random().pick({2, 3}));
              },
          .min_subject_rank = 1};
}

Op rms_norm_op() {
  return {.name = "RMSNormalization",
          .summary = "Divides by the root mean square of the trailing axes, then scales",
          .operands = {operand("X", kFloats), operand("scale", kFloats, 'V')},
          .attrs = {int_attr("axis", -1), epsilon_attr(), stash_type_attr()},
          .infer =
              [](Checks& c) {
                trailing_statistics(c);
                return Types{c.type(0).with_dtype(c.type(1).dtype())};
              },
          .kernel = rms_norm,
          .propose = propose_trailing,
          .min_subject_rank = 1};
}

Arrays lrn(KernelCall& call) {
  const Arithmetic& math = call.math;
  const Array x = widened(math, call[0]);
  const int64_t size = call.attr<int64_t>("size");
  const int64_t channels = x.shape()[1];
  const auto number = [&](double value) { return math.scalar(x.dtype, value); };
  const Array zero = number(0);
  const Array squares = math.mul(x, x);
  Array sums = squares;
  for (int64_t shift = -std::min((size - 1) / 2, channels); shift <= std::min(size / 2, channels); ++shift) {
    if (shift == 0) continue;
    Sizes neighbours = counting(shift, channels + shift);
    for (int64_t& channel : neighbours) channel = channel >= 0 && channel < channels ? channel : -1;
    sums = math.add(sums, take(squares, 1, neighbours, &zero));
  }
  const Array weighted = math.mul(number(call.attr<double>("alpha") / static_cast<double>(size)), sums);
  const Array base = math.add(number(call.attr<double>("bias")), weighted);
  const Array y = math.div(x, math.binary(Binary::Pow, base, number(call.attr<double>("beta"))));
  return {converted(math, y, call[0].dtype)};
}

Op lrn_op() {
  return {.name = "LRN",
          .summary = "Divides by a power of the sum of squares over nearby channels",
          .operands = {operand("X", kFloats)},
          .attrs = {required_attr("size", AttrKind::Int), float_attr("alpha", {1e-4, 0.5}),
                    float_attr("beta", {0.75, 0.5, 1}), float_attr("bias", {1, 2})},
          .infer =
              [](Checks& c) {
                require_min_rank(c, 0, 2);
                c.require("lrn.size", c.attr<int64_t>("size") >= 1, "size is {}", c.attr<int64_t>("size"));
                return Types{c.type(0)};
              },
          .kernel = lrn,
          .propose =
              [](Proposal& p) {
                // Runtimes have only images and odd sizes.
                if (p.subject().rank() != 4 && p.random().chance(0.8)) return p.give_up();
                p.add_subject();
                p.set("size", p.random().pick({1, 2, 3, 3, 3, 3, 5, 5}));
              },
          .min_subject_rank = 3};
}

Arrays dropout(KernelCall& call) {
  const Arithmetic& math = call.math;
  const Array kept = broadcast_to(math.scalar(DType::Bool, 1), call[0].shape());
  const bool is_training = call.has(2) && call.ints(2)[0] != 0;
  if (!is_training || (call.has(1) && decided_value(call[1]).as_double(0) == 0)) return {call[0], kept};
  return {left_open(math, call[0]), left_open(math, kept)};
}

void propose_dropout(Proposal& p) {
  Random& random = p.random();
  p.add_subject();
  if (random.chance(0.2)) p.set_result_count(2);
  if (random.chance(0.2)) p.set("seed", 1);
  if (random.chance(0.3)) return;
  const double ratio = random.pick({0.0, 0.25, 0.5});
  p.add_constant(Tensor::scalar(DType::F32, ratio));
  // A run that really drops elements is random, so it could be compared with nothing.
  if (random.chance(0.5)) p.add_constant(Tensor::scalar(DType::Bool, ratio == 0 && random.chance(0.5)));
}

Op dropout_op() {
  return {.name = "Dropout",
          .summary = "Its operand, or in training a random part of it, and the mask",
          .operands = {operand("data", kFloats), optional(steering("ratio", kFloats)),
                       optional(steering("training_mode", kBool))},
          .attrs = {optional_attr("seed", AttrKind::Int)},
          .max_results = 2,
          .traits = {.draws = true},
          .infer =
              [](Checks& c) {
                require_scalar(c, 1);
                require_scalar(c, 2);
                return Types{c.type(0), c.type(0).with_dtype(DType::Bool)};
              },
          .kernel = dropout,
          .propose = propose_dropout};
}

}  // namespace

std::vector<Op> normalization_ops() {
  return {softmax("Softmax", "Exponentials that sum to 1 along an axis", false),
          softmax("LogSoftmax", "The logarithm of Softmax", true),
          batch_norm_op(),
          instance_norm_op(),
          layer_norm_op(),
          rms_norm_op(),
          lrn_op(),
          dropout_op()};
}

}  // namespace irvet::ops

#include <utility>

#include "verifier/ops/tensor/family.h"

namespace irvet::ops {
namespace {

constexpr DTypeSet kQuantized = DTypeSet{DType::I8, DType::I16, DType::U8, DType::U16} | kPacked;
constexpr DTypeSet kScaleDTypes{DType::F16, DType::BF16, DType::F32};
constexpr DTypeSet kI32{DType::I32};

bool is_single(const Type& type) { return type.rank() <= 1 && element_count(type.shape()).is(1); }

void check_zero_point(Checks& c) {
  const Type scale = c.type(1);
  if (!c.has(2) || !c.type(2).has_rank() || (is_single(scale) && is_single(c.type(2)))) return;
  const Shape shape = shape_of_rank(c, 2, scale.rank());
  for (int64_t axis = 0; axis < scale.rank(); ++axis) {
    c.require("quantize.zero-point", shape[axis] == scale.dim(axis), "the zero point is {}, but the scale is {}",
              c.type(2), scale);
  }
}

/// The scale and zero point are one for the tensor, one for each index of an axis, or one for each block along it.
void check_granularity(Checks& c) {
  const Type x = c.type(0);
  const Type scale = c.type(1);
  const int64_t block = c.attr<int64_t>("block_size");
  c.require("quantize.block-size", block >= 0, "block_size is {}", block);
  if (!scale.has_rank()) return;
  check_zero_point(c);
  if (!x.has_rank() || is_single(scale)) return;
  const int64_t axis = checked_axis(c, c.attr<int64_t>("axis"), x.rank());
  if (block == 0) {
    const Dim length = shape_of_rank(c, 1, 1)[0];
    c.require("quantize.scale", length == 1 || length == x.dim(axis), "the scale {} does not suit axis {} of {}", scale,
              axis, x);
    return;
  }
  const Shape shape = shape_of_rank(c, 1, x.rank());
  for (int64_t other = 0; other < x.rank(); ++other) {
    const Dim expected = other == axis ? floor_div(x.dim(axis) - 1, block) + 1 : x.dim(other);
    c.require("quantize.blocks", shape[other] == expected, "the scale {} does not suit blocks of {} in {}", scale,
              block, x);
  }
}

/// A scale or zero point, shaped to broadcast with the input.
Array spread(KernelCall& call, size_t operand) {
  const Array& x = call[0];
  const Array& parameter = call[operand];
  if (parameter.size() == 1) return as_scalar(parameter);
  const int64_t axis = from_front(call.attr<int64_t>("axis"), x.rank());
  const int64_t block = call.attr<int64_t>("block_size");
  if (block == 0) return reshape(parameter, along_axis(x.rank(), axis, parameter.size()));
  Sizes blocks = counting(0, x.shape()[axis]);
  for (int64_t& index : blocks) index /= block;
  return take(parameter, axis, blocks);
}

Types infer_quantize(Checks& c) {
  check_granularity(c);
  const DType implied = c.has(2) ? c.type(2).dtype() : DType::U8;
  const DType dtype = c.binding().attr_or("output_dtype", implied);
  c.require("quantize.output-dtype", kQuantized.contains(dtype) && (!c.has(2) || dtype == implied),
            "output_dtype is {}, but must be packed or an integer of 8 or 16 bits, and the zero point's", dtype);
  const DType precision = c.binding().attr_or("precision", DType::F32);
  c.require("quantize.precision", is_float(precision), "precision is {}, but must be a float", precision);
  return {c.type(0).with_dtype(dtype)};
}

Arrays quantize(KernelCall& call) {
  const Arithmetic& math = call.math;
  const DType precision = call.binding().attr_or("precision", is_float(call[1].dtype) ? call[1].dtype : DType::F64);
  const Array scale = converted(math, spread(call, 1), precision);
  const Array scaled = math.div(converted(math, call[0], precision), scale);
  const Array zero = call.has(2) ? spread(call, 2) : math.scalar(call.result_dtype(), 0);
  const Array y = is_int(zero.dtype) ? math.quantize(scaled, zero)
                                     : saturated_result(call, math.add(scaled, math.cast(zero, precision)));
  // Levels that are 0 apart stand for nothing, and kernels that divide in other ways disagree on them.
  return {math.is_bounded() ? left_open(math, y, math.compare(Comparison::Equal, scale, math.scalar(precision, 0)))
                            : y};
}

Types infer_dequantize(Checks& c) {
  check_granularity(c);
  const DType dtype = c.binding().attr_or("output_dtype", c.type(1).dtype());
  c.require("dequantize.output-dtype", kScaleDTypes.contains(dtype), "output_dtype is {}, but must be f16, bf16 or f32",
            dtype);
  return {c.type(0).with_dtype(dtype)};
}

Arrays dequantize(KernelCall& call) {
  const Arithmetic& math = call.math;
  const DType exact = is_float(call[0].dtype) ? DType::F32 : DType::I32;
  Array steps = converted(math, call[0], exact);
  if (call.has(2)) steps = math.sub(steps, converted(math, spread(call, 2), exact));
  // The steps may be beyond f16's range where the result is not.
  const Array y = math.mul(math.cast(steps, DType::F32), converted(math, spread(call, 1), DType::F32));
  return {converted(math, y, call.result_dtype())};
}

/// Adds the subject and a scale, and returns the scale's shape.
Shape propose_scale(Proposal& p, DType dtype) {
  Random& random = p.random();
  Shape shape;
  if (p.subject().rank() > 0 && random.chance(0.35)) {
    const int64_t axis = propose_axis(p);
    shape = {p.subject().dim(axis)};
    if (random.chance(0.25)) {
      p.set("block_size", 2);
      shape = p.subject().shape();
      shape[axis] = ceil_div(shape[axis], 2);
    }
  }
  p.add_subject();
  if (shape.empty() && random.chance(0.8)) {
    p.add_constant(Tensor::scalar(dtype, random.pick({1.0, 0.5, 0.125, 0.1, 0.02})));
  } else {
    p.add_weight(dtype, shape, Domain::Positive);
  }
  return shape;
}

void propose_quantize(Proposal& p) {
  Random& random = p.random();
  const Shape shape = propose_scale(p, is_float(p.subject().dtype()) ? p.subject().dtype() : DType::F32);
  const DType dtype = p.draw_dtype(kQuantized - kPacked);
  if (random.chance(0.8)) p.add_weight(dtype, shape);
  if (random.chance(0.1)) p.set("output_dtype", dtype);
  if (random.chance(0.05)) p.set("precision", DType::F32);
}

void propose_dequantize(Proposal& p) {
  const Shape shape = propose_scale(p, p.draw_dtype(kScaleDTypes));
  if (p.subject().dtype() != DType::I32 && p.random().chance(0.8)) p.add_weight(p.subject().dtype(), shape);
  if (p.random().chance(0.05)) p.set("output_dtype", p.draw_dtype(kScaleDTypes));
}

Arrays dynamic_quantize(KernelCall& call) {
  const Arithmetic& math = call.math;
  const Array& x = call[0];
  const auto number = [&](double value) { return math.scalar(DType::F32, value); };
  const Sizes axes = counting(0, x.rank());
  const Array low = math.binary(Binary::Min, as_scalar(math.reduce(Reduction::Min, x, axes)), number(0));
  const Array high = math.binary(Binary::Max, as_scalar(math.reduce(Reduction::Max, x, axes)), number(0));
  const Array width = math.sub(high, low);
  // For an input of zeros the formula divides by 0, and runtimes choose different scales.
  const Array is_flat = math.compare(Comparison::Equal, width, number(0));
  const Array scale = math.where(is_flat, number(1), math.div(width, number(255)));
  const Array zero_point = math.quantize(math.div(math.unary(Unary::Neg, low), scale), math.scalar(DType::U8, 0));
  return {math.quantize(math.div(x, scale), zero_point), left_open(math, scale, is_flat), zero_point};
}

}  // namespace

std::vector<Op> quantization_ops() {
  return {
      {.name = "QuantizeLinear",
       .summary = "x / scale + zero point, rounded and saturated",
       .operands = {operand("x", kScaleDTypes | kI32), operand("y_scale", kScaleDTypes | kI32, 0),
                    optional(operand("y_zero_point", kQuantized, 0))},
       .attrs = {int_attr("axis", 1), int_attr("block_size", 0), optional_attr("output_dtype", AttrKind::DType),
                 optional_attr("precision", AttrKind::DType), saturate_attr()},
       .infer = infer_quantize,
       .kernel = quantize,
       .propose = propose_quantize},
      {.name = "DequantizeLinear",
       .summary = "(x - zero point) * scale",
       .operands = {operand("x", kQuantized | kI32), operand("x_scale", kScaleDTypes, 0),
                    optional(operand("x_zero_point", kQuantized | kI32))},
       .attrs = {int_attr("axis", 1), int_attr("block_size", 0), optional_attr("output_dtype", AttrKind::DType)},
       .infer = infer_dequantize,
       .kernel = dequantize,
       .propose = propose_dequantize},
      {.name = "DynamicQuantizeLinear",
       .summary = "Quantizes to u8 over the input's own range, and gives the scale and zero point",
       .operands = {operand("x", {DType::F32})},
       .min_results = 3,
       .max_results = 3,
       .infer =
           [](Checks& c) { return Types{c.type(0).with_dtype(DType::U8), Type(DType::F32, {}), Type(DType::U8, {})}; },
       .kernel = dynamic_quantize},
  };
}

}  // namespace irvet::ops

// Operators on the bits of elements.
#include <algorithm>

#include "verifier/ops/tensor/family.h"

namespace irvet::ops {
namespace {

using BitRule = std::function<int64_t(int64_t, int64_t)>;

/// x, undecided wherever `source` is not known exactly. A bit of an integer that may be off by one says nothing.
Array only_where_exact(const Arithmetic& math, const Array& x, const Array& source) {
  if (!source.radius) return x;
  std::vector<double> is_loose = source.radius->to_doubles();
  for (double& radius : is_loose) radius = radius != 0 ? 1 : 0;
  return left_open(math, x, math.leaf(Tensor::from_doubles(DType::Bool, source.shape(), is_loose)));
}

/// With one operand, the rule gets it twice.
Arrays map_bits(KernelCall& call, const BitRule& rule) {
  const Array& a = call[0];
  const Array& b = call[call.operand_count() - 1];
  const Sizes shape = call.result_shape();
  Sizes values = broadcast_to(a, shape).mid.to_ints();
  std::ranges::transform(values, broadcast_to(b, shape).mid.to_ints(), values.begin(), rule);
  const Array result = call.math.leaf(Tensor::from_ints(a.dtype, shape, values));
  return {only_where_exact(call.math, only_where_exact(call.math, result, a), b)};
}

Types infer_bitwise(Checks& c) {
  const Type a = c.type(0);
  const Type b = c.type(c.operand_count() - 1);
  if (!a.has_rank() || !b.has_rank()) return {Type::unranked(a.dtype())};
  return {c.operand_count() == 1 ? a : Type(a.dtype(), broadcast_shapes(c, a.shape(), b.shape()))};
}

Op bitwise(const char* name, const char* summary, BitRule rule) {
  return {.name = name,
          .summary = summary,
          .operands = {operand("A", kInts), operand("B", kInts)},
          .traits = {.elementwise = true, .commutative = true},
          .infer = infer_bitwise,
          .kernel = [rule = std::move(rule)](KernelCall& call) { return map_bits(call, rule); },
          .frequency = Frequency::Rare};
}

Op bitwise_not_op() {
  Op op = bitwise("BitwiseNot", "Inverts each bit", [](int64_t x, int64_t) { return ~x; });
  op.operands = {operand("X", kInts)};
  op.traits.commutative = false;
  return op;
}

Arrays bit_shift(KernelCall& call) {
  const bool is_left = call.attr<std::string>("direction") == "LEFT";
  const bool is_signed = kSignedInts.contains(call[0].dtype);
  const int width = bit_width(call[0].dtype);
  return map_bits(call, [=](int64_t x, int64_t amount) -> int64_t {
    const bool is_beyond = amount < 0 || amount >= width;
    if (is_signed && !is_left) return x >> (is_beyond ? width - 1 : amount);
    const auto bits = static_cast<uint64_t>(x);
    return is_beyond ? 0 : static_cast<int64_t>(is_left ? bits << amount : bits >> amount);
  });
}

Op bit_shift_op() {
  Op op = bitwise("BitShift", "Shifts the bits of X by Y", {});
  op.operands = {operand("X", kInts), operand("Y", kInts)};
  op.attrs = {required_attr("direction", AttrKind::String)};
  op.attrs[0].choices = {std::string("LEFT"), std::string("RIGHT")};
  op.traits.commutative = false;
  op.kernel = bit_shift;
  return op;
}

Arrays bit_cast(KernelCall& call) {
  const Arithmetic& math = call.math;
  const Array& x = call[0];
  if (x.dtype == call.result_dtype()) return {x};
  const Tensor values = is_float(x.dtype) && math.is_bounded() ? decided_value(x) : x.mid;
  const Array y = math.leaf(Tensor::from_bytes(call.result_dtype(), x.shape(), values.to_bytes()));
  if (!is_float(x.dtype)) return {only_where_exact(math, y, x)};
  // Rounding changes the last bits, and nothing fixes the sign of a computed 0 or the payload of a NaN.
  if (math.is_bounded() && !(x.lineage.exact && x.lineage.signed_zeros)) return {left_open(math, y)};
  return {left_open(math, math.undecided_where(y, x), math.unary(Unary::IsNaN, x))};
}

Op bit_cast_op() {
  return {.name = "BitCast",
          .summary = "The same bits as another dtype",
          .operands = {operand("input")},
          .attrs = {required_attr("to", AttrKind::DType)},
          .infer =
              [](Checks& c) {
                const DType to = c.attr<DType>("to");
                c.require("bitcast.width", bit_width(to) == bit_width(c.type(0).dtype()),
                          "{} has another width than {}", to, c.type(0).dtype());
                return Types{c.type(0).with_dtype(to)};
              },
          .kernel = bit_cast,
          .frequency = Frequency::Rare};
}

}  // namespace

std::vector<Op> bitwise_ops() {
  return {bitwise("BitwiseAnd", "The bits that both have", std::bit_and()),
          bitwise("BitwiseOr", "The bits that either has", std::bit_or()),
          bitwise("BitwiseXor", "The bits that just one has", std::bit_xor()),
          bitwise_not_op(),
          bit_shift_op(),
          bit_cast_op()};
}

}  // namespace irvet::ops

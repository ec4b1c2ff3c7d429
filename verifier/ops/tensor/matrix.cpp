#include <cmath>
#include <utility>

#include "verifier/ops/tensor/family.h"

namespace irvet::ops {
namespace {

void require_inner_dims(Checks& c, const Dim& a, const Dim& b) {
  c.require("matmul.inner", a == b, "the inner dims {} and {} differ", a, b);
}

Type product_type(Checks& c, DType dtype) {
  require_min_rank(c, 0, 1);
  require_min_rank(c, 1, 1);
  const Type a = c.type(0);
  const Type b = c.type(1);
  if (!a.has_rank() || !b.has_rank()) return Type::unranked(dtype);
  require_inner_dims(c, a.dim(-1), b.dim(b.rank() > 1 ? -2 : 0));
  const auto batch = [](const Type& x) { return dims_between(x.shape(), 0, std::max<int64_t>(x.rank() - 2, 0)); };
  Shape shape = broadcast_shapes(c, batch(a), batch(b));
  if (a.rank() > 1) shape.push_back(a.dim(-2));
  if (b.rank() > 1) shape.push_back(b.dim(-1));
  return Type(dtype, std::move(shape));
}

/// The product as NumPy has it, where either operand may be a vector.
Array product(KernelCall& call, const Array& a, const Array& b) {
  const Array left = a.rank() == 1 ? reshape(a, {1, a.size()}) : a;
  const Array right = b.rank() == 1 ? reshape(b, {b.size(), 1}) : b;
  return reshape(call.math.matmul(left, right), call.result_shape());
}

/// The shape of a second operand for the subject.
Shape draw_right_shape(Proposal& p) {
  Random& random = p.random();
  const Shape left = p.subject().shape();
  if (random.chance(0.1)) return {left.back()};
  Shape batch;
  if (left.size() > 2 && random.chance(0.5)) {
    batch = dims_between(left, 0, std::ssize(left) - 2);
    for (Dim& dim : batch) dim = random.chance(0.2) ? 1 : dim;
  } else if (left.size() <= 2 && random.chance(0.15)) {
    batch = draw_shape(p, 1);
  }
  return joined(batch, {left.back(), p.draw_size(0)});
}

void propose_matmul(Proposal& p) {
  const Type subject = p.subject();
  if (p.random().chance(0.8)) {
    p.add_subject();
    p.add_weight(subject.dtype(), draw_right_shape(p));
  } else {
    p.add(subject.dtype(), {p.draw_size(0), subject.dim(subject.rank() > 1 ? -2 : 0)});
    p.add_subject();
  }
}

Op matmul_op() {
  return {.name = "MatMul",
          .summary = "The matrix product, as NumPy's matmul",
          .operands = {operand("A", kWideNumbers), operand("B", kWideNumbers)},
          .infer = [](Checks& c) { return Types{product_type(c, c.type(0).dtype())}; },
          .kernel = [](KernelCall& call) { return Arrays{product(call, call[0], call[1])}; },
          .propose = propose_matmul,
          .min_subject_rank = 1};
}

/// A zero point is a scalar, or has one element for each row of A or each column of B.
void check_zero_point(Checks& c, size_t matrix) {
  const size_t operand = matrix + 2;
  if (!c.has(operand) || !c.type(operand).has_rank() || !c.type(matrix).has_rank()) return;
  Shape shape = c.type(matrix).shape();
  if (shape.size() == 1) return require_scalar(c, operand);
  const auto inner = shape.end() - (matrix == 0 ? 1 : 2);
  if (c.type(operand).rank() == 1) {
    shape.erase(inner);
  } else {
    *inner = 1;
  }
  require_broadcasts_to(c, operand, Type(c.type(matrix).dtype(), std::move(shape)));
}

Arrays matmul_integer(KernelCall& call) {
  const auto centred = [&](size_t matrix) {
    const Array x = call.math.cast(call[matrix], DType::I32);
    if (!call.has(matrix + 2)) return x;
    const Array zero = call.math.cast(call[matrix + 2], DType::I32);
    const bool per_row = matrix == 0 && zero.rank() == 1 && x.rank() > 1;
    return call.math.sub(x, per_row ? reshape(zero, {zero.size(), 1}) : zero);
  };
  return {product(call, centred(0), centred(1))};
}

void propose_matmul_integer(Proposal& p) {
  const DType dtype = p.draw_dtype(kBytes);
  const Shape right = draw_right_shape(p);
  p.add_subject();
  p.add_weight(dtype, right);
  if (p.random().chance(0.6)) {
    p.add_weight(p.subject().dtype(), {});
  } else {
    p.skip();
  }
  if (p.random().chance(0.4)) return;
  p.add_weight(dtype, right.size() == 2 && p.random().chance(0.4) ? Shape{right[1]} : Shape{});
}

Op matmul_integer_op() {
  return {.name = "MatMulInteger",
          .summary = "The i32 matrix product of bytes, less their zero points",
          .operands = {operand("A", kBytes, 'A'), operand("B", kBytes, 'B'),
                       optional(operand("a_zero_point", kBytes, 'A')), optional(operand("b_zero_point", kBytes, 'B'))},
          .infer =
              [](Checks& c) {
                const Type result = product_type(c, DType::I32);
                check_zero_point(c, 0);
                check_zero_point(c, 1);
                return Types{result};
              },
          .kernel = matmul_integer,
          .propose = propose_matmul_integer,
          .min_subject_rank = 1};
}

Types infer_gemm(Checks& c) {
  require_min_rank(c, 0, 1);
  Shape b = shape_of_rank(c, 1, 2);
  if (!c.type(0).has_rank()) return {c.type(0)};
  Shape a = c.type(0).shape();
  if (is_set(c.binding(), "transA") && a.size() > 1) std::swap(a[a.size() - 2], a.back());
  if (is_set(c.binding(), "transB")) std::swap(b[0], b[1]);
  require_inner_dims(c, a.back(), b[0]);
  a.back() = b[1];
  const Type result(c.type(0).dtype(), std::move(a));
  require_broadcasts_to(c, 2, result);
  return {result};
}

Array last_two_swapped(const Array& x) {
  Sizes perm = counting(0, x.rank());
  if (x.rank() > 1) std::swap(perm[x.rank() - 2], perm.back());
  return transpose(x, perm);
}

Arrays gemm(KernelCall& call) {
  const Arithmetic& math = call.math;
  const auto factor = [&](size_t operand, const char* transposed) {
    return is_set(call.binding(), transposed) ? last_two_swapped(call[operand]) : call[operand];
  };
  const double alpha = call.attr<double>("alpha");
  const double beta = call.has(2) ? call.attr<double>("beta") : 0;
  const DType dtype = call.result_dtype();
  const auto is_natural = [](double scale) { return scale >= 0 && scale == std::floor(scale); };
  const DType work = is_float(dtype) || (is_natural(alpha) && is_natural(beta)) ? dtype : DType::F64;
  const auto scaled = [&](const Array& x, double scale) {
    return scale == 1 ? converted(math, x, work) : math.mul(converted(math, x, work), math.scalar(work, scale));
  };
  Array y = scaled(product(call, factor(0, "transA"), factor(1, "transB")), alpha);
  if (beta != 0) y = math.add(y, scaled(call[2], beta));
  return {converted(math, y, dtype)};
}

void propose_gemm(Proposal& p) {
  Random& random = p.random();
  const Type a = p.subject();
  const bool transposes_a = random.chance(0.3);
  const bool transposes_b = random.chance(0.4);
  const Dim& inner = a.dim(transposes_a ? 0 : 1);
  const Dim columns = p.draw_size(0);
  p.set("transA", transposes_a ? 1 : 0);
  p.set("transB", transposes_b ? 1 : 0);
  p.add_subject();
  p.add_weight(a.dtype(), transposes_b ? Shape{columns, inner} : Shape{inner, columns});
  if (random.chance(0.3)) return;
  if (random.chance(0.5)) return p.add_weight(a.dtype(), {columns});
  p.add_broadcast(a.dtype(), {a.dim(transposes_a ? 1 : 0), columns}, false);
}

Op gemm_op() {
  return {.name = "Gemm",
          .summary = "alpha * A * B + beta * C, with A or B transposed",
          .operands = {operand("A", kWideNumbers), operand("B", kWideNumbers), optional(operand("C", kWideNumbers))},
          .attrs = {float_attr("alpha", {1, 0.5, 2, -1}), float_attr("beta", {1, 0, 0.5, 2, -1}), flag("transA"),
                    flag("transB")},
          .infer = infer_gemm,
          .kernel = gemm,
          .propose = propose_gemm,
          // Other ranks need opset 29, which few targets have.
          .min_subject_rank = 2,
          .max_subject_rank = 2};
}

}  // namespace

std::vector<Op> matrix_ops() { return {matmul_op(), matmul_integer_op(), gemm_op()}; }

}  // namespace irvet::ops

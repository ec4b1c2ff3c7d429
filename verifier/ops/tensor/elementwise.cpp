#include <cmath>
#include <numbers>
#include <utility>

#include "verifier/ops/tensor/family.h"

namespace irvet::ops {
namespace {

/// One result element from the operands' symbolic elements. Bools are 0 and 1.
using ValueRule = Dim (*)(const Shape& x);
using Formula = std::function<Array(KernelCall&)>;

Dim truth(const Cond& condition) { return if_then_else(condition, 1, 0); }

Dim truncated_div(const Dim& a, const Dim& b) {
  return if_then_else((a >= 0 && b >= 0) || (a <= 0 && b < 0), floor_div(a, b), ceil_div(a, b));
}

template <Dim (*combine)(const Dim&, const Dim&)>
Dim folded(const Shape& x) {
  Dim result = x[0];
  for (size_t i = 1; i < x.size(); ++i) result = combine(result, x[i]);
  return result;
}

Type with_computed_values(const Checks& c, const Type& result, ValueRule rule) {
  if (rule == nullptr || !can_carry_values(result)) return result;
  const Sizes sizes = *result.sizes();
  std::vector<Shape> elements(element_count(sizes));
  for (size_t i = 0; i < c.operand_count(); ++i) {
    const std::optional<Shape> values = known_values(c, i);
    if (!values) return result;
    const Shape spread = values_at(*values, broadcast_to(positions_in(*c.type(i).sizes()), sizes));
    for (size_t at = 0; at < spread.size(); ++at) elements[at].push_back(spread[at]);
  }
  Shape values;
  for (const Shape& operands : elements) values.push_back(wrapped(result.dtype(), rule(operands)));
  return result.with_values(std::move(values));
}

Type broadcast_type(Checks& c, DType dtype, ValueRule rule = nullptr) {
  Shape shape;
  bool has_rank = true;
  for (size_t i = 0; i < c.operand_count(); ++i) {
    const Type type = c.type(i);
    has_rank = has_rank && type.has_rank();
    if (type.has_rank()) shape = broadcast_shapes(c, shape, type.shape());
  }
  return has_rank ? with_computed_values(c, Type(dtype, std::move(shape)), rule) : Type::unranked(dtype);
}

/// An operator whose operands broadcast, and whose result has the first one's dtype.
Op elementwise(const char* name, const char* summary, std::vector<OperandSpec> operands, Formula formula,
               ValueRule rule = nullptr) {
  return {.name = name,
          .summary = summary,
          .operands = std::move(operands),
          .traits = {.elementwise = true},
          .infer = [rule](Checks& c) { return Types{broadcast_type(c, c.type(0).dtype(), rule)}; },
          .kernel = [formula = std::move(formula)](KernelCall& call) { return Arrays{formula(call)}; }};
}

/// The same with a bool result.
Op predicate(const char* name, const char* summary, std::vector<OperandSpec> operands, Formula formula,
             ValueRule rule = nullptr) {
  Op op = elementwise(name, summary, std::move(operands), std::move(formula));
  op.infer = [rule](Checks& c) { return Types{broadcast_type(c, DType::Bool, rule)}; };
  return op;
}

Op commutative(Op op) {
  op.traits.commutative = true;
  return op;
}

Op proposed_by(void (*propose)(Proposal&), Op op) {
  op.propose = propose;
  return op;
}

template <Domain domain>
void propose_within(Proposal& p) {
  p.add_subject(domain);
}

Op unary(const char* name, const char* summary, DTypeSet dtypes, Unary function, ValueRule rule = nullptr) {
  const Formula formula = [function](KernelCall& call) { return call.math.unary(function, call[0]); };
  return elementwise(name, summary, {operand("X", dtypes)}, formula, rule);
}

Op activation(const char* name, const char* summary, Formula formula, std::vector<AttrSpec> attrs = {}) {
  Op op = elementwise(name, summary, {operand("X", kFloats)}, std::move(formula));
  op.attrs = std::move(attrs);
  return op;
}

Array fold(KernelCall& call, Binary function) {
  Array result = call[0];
  for (size_t i = 1; i < call.operand_count(); ++i) result = call.math.binary(function, result, call[i]);
  return result;
}

std::vector<OperandSpec> pair_of(DTypeSet dtypes) { return {operand("A", dtypes), operand("B", dtypes)}; }

Op binary(const char* name, const char* summary, DTypeSet dtypes, Binary function, ValueRule rule = nullptr) {
  return elementwise(
      name, summary, pair_of(dtypes), [function](KernelCall& call) { return fold(call, function); }, rule);
}

void propose_many(Proposal& p) {
  p.add_subject();
  for (int others = p.random().pick({0, 1, 1, 1, 1, 2, 2}); others > 0; --others) {
    p.add_broadcast(p.subject().dtype(), p.subject().shape(), true);
  }
}

Op many(const char* name, const char* summary, DTypeSet dtypes, Binary function, ValueRule rule = nullptr) {
  Op op = commutative(binary(name, summary, dtypes, function, rule));
  op.operands = {variadic(operand("data", dtypes))};
  op.propose = propose_many;
  return op;
}

Op comparison(const char* name, const char* summary, DTypeSet dtypes, Comparison test, bool swapped, ValueRule rule) {
  const Formula formula = [test, swapped](KernelCall& call) {
    return swapped ? call.math.compare(test, call[1], call[0]) : call.math.compare(test, call[0], call[1]);
  };
  return predicate(name, summary, pair_of(dtypes), formula, rule);
}

/// A number in the first operand's dtype.
Array number(KernelCall& call, double value) { return call.math.scalar(call[0].dtype, value); }

/// The same for one that ONNX's definition states in f32, whatever the dtype.
Array f32_number(KernelCall& call, double value) {
  return call[0].dtype == DType::F64 ? call.math.cast(call.math.scalar(DType::F32, value), DType::F64)
                                     : number(call, value);
}

Array negative_part_replaced(KernelCall& call, const Array& replacement) {
  return call.math.where(call.math.compare(Comparison::Less, call[0], number(call, 0)), replacement, call[0]);
}

Array leaky_relu(KernelCall& call) {
  return negative_part_replaced(call, call.math.mul(number(call, call.attr<double>("alpha")), call[0]));
}

Array elu(KernelCall& call) {
  const Arithmetic& math = call.math;
  const Array below = math.sub(math.unary(Unary::Exp, call[0]), number(call, 1));
  return negative_part_replaced(call, math.mul(number(call, call.attr<double>("alpha")), below));
}

Array ramp(KernelCall& call, const Array& slope, double offset) {
  const Arithmetic& math = call.math;
  const Array line = math.add(math.mul(slope, call[0]), number(call, offset));
  return math.unary(Unary::Relu, math.binary(Binary::Min, line, number(call, 1)));
}

Array hard_sigmoid(KernelCall& call) {
  return ramp(call, number(call, call.attr<double>("alpha")), call.attr<double>("beta"));
}

Array hard_swish(KernelCall& call) { return call.math.mul(call[0], ramp(call, f32_number(call, 1.0 / 6), 0.5)); }

Array gelu(KernelCall& call) {
  const Arithmetic& math = call.math;
  const Array& x = call[0];
  Array step;
  if (call.attr<std::string>("approximate") == "tanh") {
    const Array cubic = math.add(x, math.mul(f32_number(call, 0.044715), math.mul(x, math.mul(x, x))));
    step = math.unary(Unary::Tanh, math.mul(f32_number(call, std::sqrt(2 / std::numbers::pi)), cubic));
  } else {
    step = math.unary(Unary::Erf, math.div(x, number(call, std::numbers::sqrt2)));
  }
  return math.mul(math.mul(number(call, 0.5), x), math.add(number(call, 1), step));
}

Array reciprocal(KernelCall& call) { return call.math.div(number(call, 1), call[0]); }

Op is_inf_op() {
  Op op = predicate("IsInf", "Whether an element is infinite", {operand("X", kFloats)}, [](KernelCall& call) {
    const Arithmetic& math = call.math;
    const auto detects = [&](const char* sign) { return math.scalar(DType::Bool, is_set(call.binding(), sign)); };
    const Array negative = math.compare(Comparison::Less, call[0], number(call, 0));
    const Array wanted = math.where(negative, detects("detect_negative"), detects("detect_positive"));
    return math.where(math.unary(Unary::IsInf, call[0]), wanted, math.scalar(DType::Bool, 0));
  });
  op.attrs = {flag("detect_negative", true), flag("detect_positive", true)};
  return op;
}

void propose_division(Proposal& p) {
  if (p.random().chance(0.25)) {
    p.add_broadcast(p.subject().dtype(), p.subject().shape(), true);
    p.add_subject(Domain::NonZero);
  } else {
    p.add_subject();
    p.add_broadcast(p.subject().dtype(), p.subject().shape(), true, Domain::NonZero);
  }
}

Op mod_op() {
  Op op = elementwise("Mod", "The remainder of a division", pair_of(kNumbers), [](KernelCall& call) {
    return fold(call, is_set(call.binding(), "fmod") ? Binary::Fmod : Binary::Mod);
  });
  op.attrs = {flag("fmod")};
  op.infer = [](Checks& c) {
    const int64_t fmod = c.attr<int64_t>("fmod");
    c.require("mod.fmod", fmod == 0 || fmod == 1, "fmod is {}, but must be 0 or 1", fmod);
    const ValueRule truncated = [](const Shape& x) { return x[0] - x[1] * truncated_div(x[0], x[1]); };
    return Types{broadcast_type(c, c.type(0).dtype(), fmod == 1 ? truncated : folded<floor_mod>)};
  };
  op.propose = [](Proposal& p) {
    propose_division(p);
    // Few targets have the opset that allows floats without it.
    if (is_float(p.subject().dtype())) p.set("fmod", p.random().chance(0.98) ? 1 : 0);
  };
  return op;
}

Op pow_op() {
  Op op = binary("Pow", "X to the power Y", kNumbers, Binary::Pow);
  op.operands = {operand("X", kFloats | kIndexInts), operand("Y", kNumbers, 0)};
  op.propose = [](Proposal& p) {
    Random& random = p.random();
    const DType base = p.subject().dtype();
    const DType dtype = random.chance(0.8) ? base : p.draw_dtype(kNumbers);
    if (!is_float(base) || !is_float(dtype) || random.chance(0.5)) {
      p.add_subject();
      p.add_constant(Tensor::scalar(dtype, random.pick({0, 1, 2, 2, 2, 3})));
      return;
    }
    p.add_subject(Domain::Positive);
    if (random.chance(0.5)) return p.add_constant(Tensor::scalar(dtype, random.pick({0.5, -0.5, -1.0, 1.5})));
    p.add_broadcast(dtype, p.subject().shape(), true, Domain::Small);
  };
  return op;
}

Op mean_op() {
  Op op = many("Mean", "The mean of the operands", kFloats, Binary::Add);
  op.kernel = [](KernelCall& call) {
    return Arrays{divided_by_count(call.math, fold(call, Binary::Add), static_cast<int64_t>(call.operand_count()))};
  };
  return op;
}

Op prelu_op() {
  Op op = elementwise("PRelu", "X, with its negative elements scaled by a tensor",
                      {operand("X", kWideNumbers), operand("slope", kWideNumbers)},
                      [](KernelCall& call) { return negative_part_replaced(call, call.math.mul(call[1], call[0])); });
  op.infer = [](Checks& c) {
    require_broadcasts_to(c, 1, c.type(0));
    return Types{c.type(0)};
  };
  op.propose = [](Proposal& p) {
    p.add_subject();
    p.add_broadcast(p.subject().dtype(), p.subject().shape(), false);
  };
  return op;
}

Array clip(KernelCall& call) {
  const Arithmetic& math = call.math;
  Array y = call[0];
  if (call.has(1)) y = math.binary(Binary::Max, y, as_scalar(call[1]));
  if (call.has(2)) y = math.binary(Binary::Min, y, as_scalar(call[2]));
  if (!math.is_bounded() || !is_float(y.dtype) || (call.has(1) && call.has(2))) return y;
  // The text makes a missing bound the dtype's finite limit, and the reference makes it no bound.
  return left_open(math, y, math.unary(Unary::IsInf, y));
}

void propose_clip(Proposal& p) {
  Random& random = p.random();
  const DType dtype = p.subject().dtype();
  p.add_subject();
  for (const double side : {-1.0, 1.0}) {
    if (random.chance(0.2)) {
      p.skip();
    } else if (random.chance(0.25)) {
      p.add_weight(dtype, {});
    } else {
      const double limit = side < 0 ? lowest_value(dtype) : highest_value(dtype);
      p.add_constant(Tensor::scalar(dtype, random.pick({0.0, side, side, side / 2, 6 * side, -side, limit})));
    }
  }
}

Op clip_op() {
  Op op = elementwise(
      "Clip", "Limits elements to an interval",
      {operand("input", kNumbers), optional(operand("min", kNumbers)), optional(operand("max", kNumbers))}, clip);
  op.infer = [](Checks& c) {
    require_scalar(c, 1);
    require_scalar(c, 2);
    return Types{c.type(0)};
  };
  op.propose = propose_clip;
  return op;
}

Op where_op() {
  Op op = elementwise("Where", "X where the condition holds, else Y",
                      {operand("condition", kBool, 0), operand("X"), operand("Y")},
                      [](KernelCall& call) { return call.math.where(call[0], call[1], call[2]); });
  op.infer = [](Checks& c) {
    const ValueRule choose = [](const Shape& x) { return if_then_else(x[0] == 0, x[2], x[1]); };
    return Types{broadcast_type(c, c.type(1).dtype(), choose)};
  };
  op.propose = [](Proposal& p) {
    const bool subject_first = p.random().chance(0.5);
    p.add_broadcast(DType::Bool, p.subject().shape(), true);
    if (subject_first) p.add_subject();
    p.add_broadcast(p.subject().dtype(), p.subject().shape(), false);
    if (!subject_first) p.add_subject();
  };
  op.subject_operand = 1;
  return op;
}

Type cast_type(Checks& c, DType to) {
  const Type result = c.type(0).with_dtype(to);
  std::optional<Shape> values = known_values(c, 0);
  if (!values || !can_carry_values(result)) return result;
  for (Dim& value : *values) value = wrapped(to, value);
  return result.with_values(*std::move(values));
}

/// `round_mode` is left out, since it concerns only a dtype that irvet lacks.
Op conversion(const char* name, const char* summary, std::vector<OperandSpec> operands) {
  return elementwise(name, summary, std::move(operands),
                     [](KernelCall& call) { return saturated_result(call, call[0]); });
}

Op cast_op() {
  Op op = conversion("Cast", "Converts to another dtype", {operand("input", kAnyOrPacked)});
  op.attrs = {required_attr("to", AttrKind::DType), saturate_attr()};
  op.infer = [](Checks& c) { return Types{cast_type(c, c.attr<DType>("to"))}; };
  op.propose = [](Proposal& p) {
    p.add_subject();
    p.set("to", p.draw_dtype(kAnyDType));
  };
  return op;
}

Op cast_like_op() {
  Op op = conversion("CastLike", "Converts to another tensor's dtype",
                     {operand("input", kAnyOrPacked), operand("target_type", kAnyOrPacked, 0)});
  op.attrs = {saturate_attr()};
  op.traits.elementwise = false;  // The second operand does not broadcast.
  op.infer = [](Checks& c) { return Types{cast_type(c, c.type(1).dtype())}; };
  op.propose = [](Proposal& p) {
    p.add_subject();
    const DType to = p.draw_dtype(kAnyDType);
    p.add(to, draw_shape(p, p.random().between(0, 1)));
  };
  return op;
}

Op identity_op() {
  Op op = elementwise("Identity", "Its operand", {operand("input", kAnyOrPacked)},
                      [](KernelCall& call) { return call[0]; });
  op.traits.moves_data = true;
  op.infer = [](Checks& c) { return Types{with_same_values(c, c.type(0))}; };
  return op;
}

std::vector<Op> unary_ops() {
  constexpr DTypeSet kSigned = kFloats | kSignedInts;
  return {
      unary("Abs", "The absolute value", kNumbers, Unary::Abs, [](const Shape& x) { return max(x[0], -x[0]); }),
      unary("Ceil", "Rounds up", kFloats, Unary::Ceil),
      unary("Cos", "The cosine", kFloats, Unary::Cos),
      unary("Erf", "The error function", kFloats, Unary::Erf),
      proposed_by(propose_within<Domain::Small>, unary("Exp", "The exponential", kFloats, Unary::Exp)),
      unary("Floor", "Rounds down", kFloats, Unary::Floor),
      proposed_by(propose_within<Domain::Positive>, unary("Log", "The natural logarithm", kFloats, Unary::Log)),
      unary("Neg", "The negation", kSigned, Unary::Neg, [](const Shape& x) { return -x[0]; }),
      unary("Not", "Logical not", kBool, Unary::Not, [](const Shape& x) { return 1 - x[0]; }),
      unary("Relu", "max(X, 0)", kSigned, Unary::Relu, [](const Shape& x) { return max(x[0], 0); }),
      unary("Round", "Rounds to the nearest integer, ties to even", kFloats, Unary::Round),
      unary("Sigmoid", "1 / (1 + exp(-X))", kFloats, Unary::Sigmoid),
      unary("Sign", "-1, 0 or 1", kNumbers, Unary::Sign),
      unary("Sin", "The sine", kFloats, Unary::Sin),
      unary("Softplus", "log(1 + exp(X))", kFloats, Unary::Softplus),
      proposed_by(propose_within<Domain::Positive>, unary("Sqrt", "The square root", kFloats, Unary::Sqrt)),
      unary("Tanh", "The hyperbolic tangent", kFloats, Unary::Tanh),
      proposed_by(propose_within<Domain::NonZero>, activation("Reciprocal", "1 / X", reciprocal)),
      activation("Elu", "X, or alpha * (exp(X) - 1) below 0", elu, {float_attr("alpha", {1, 0.5, 2, -1})}),
      activation("Gelu", "X times the normal distribution function", gelu,
                 {string_attr("approximate", {"none", "tanh"})}),
      activation("HardSigmoid", "alpha * X + beta, limited to [0, 1]", hard_sigmoid,
                 {float_attr("alpha", {0.2, 1.0 / 6, 1, -0.5}), float_attr("beta", {0.5, 0, 0.6})}),
      activation("HardSwish", "X times X / 6 + 0.5 limited to [0, 1]", hard_swish),
      activation("LeakyRelu", "X, or alpha * X below 0", leaky_relu, {float_attr("alpha", {0.01, 0, 0.25, 1, 2, -1})}),
      predicate("IsNaN", "Whether an element is NaN", {operand("X", kFloats)},
                [](KernelCall& call) { return call.math.unary(Unary::IsNaN, call[0]); }),
      is_inf_op(),
      cast_op(),
      identity_op(),
  };
}

std::vector<Op> broadcasting_ops() {
  using enum Comparison;
  return {
      commutative(binary("Add", "A + B", kNumbers, Binary::Add, [](const Shape& x) { return x[0] + x[1]; })),
      binary("Sub", "A - B", kNumbers, Binary::Sub, [](const Shape& x) { return x[0] - x[1]; }),
      commutative(binary("Mul", "A * B", kNumbers, Binary::Mul, [](const Shape& x) { return x[0] * x[1]; })),
      proposed_by(propose_division,
                  binary("Div", "A / B, truncated for integers", kNumbers, Binary::Div, folded<truncated_div>)),
      commutative(binary("And", "Logical and", kBool, Binary::And, folded<min>)),
      commutative(binary("Or", "Logical or", kBool, Binary::Or, folded<max>)),
      commutative(binary("Xor", "Exclusive or", kBool, Binary::Xor, [](const Shape& x) { return x[0] - x[1]; })),
      many("Max", "The largest of the operands", kNumbers, Binary::Max, folded<max>),
      many("Min", "The smallest of the operands", kNumbers, Binary::Min, folded<min>),
      many("Sum", "The sum of the operands", kFloats, Binary::Add),
      commutative(
          comparison("Equal", "A == B", kAnyDType, Equal, false, [](const Shape& x) { return truth(x[0] == x[1]); })),
      comparison("Less", "A < B", kNumbers, Less, false, [](const Shape& x) { return truth(x[0] < x[1]); }),
      comparison("Greater", "A > B", kNumbers, Less, true, [](const Shape& x) { return truth(x[0] > x[1]); }),
      comparison("LessOrEqual", "A <= B", kNumbers, LessOrEqual, false,
                 [](const Shape& x) { return truth(x[0] <= x[1]); }),
      comparison("GreaterOrEqual", "A >= B", kNumbers, LessOrEqual, true,
                 [](const Shape& x) { return truth(x[0] >= x[1]); }),
      mod_op(),
      pow_op(),
      mean_op(),
      prelu_op(),
      clip_op(),
      where_op(),
      cast_like_op(),
  };
}

}  // namespace

std::vector<Op> elementwise_ops() {
  std::vector<Op> ops = unary_ops();
  for (Op& op : broadcasting_ops()) ops.push_back(std::move(op));
  return ops;
}

}  // namespace irvet::ops

#include "verifier/composites/record.h"

#include <algorithm>

#include "verifier/composites/body.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ops/tensor/kernels.h"

namespace irvet::composite {
namespace {

Held held(Array array) {
  const auto is_decided = [&] {
    return !array.radius || std::ranges::count(array.radius->lanes<double>(), 0.0) == array.size();
  };
  const bool shows_values = !is_float(array.dtype) && array.size() <= Type::kMaxValues && is_decided();
  Type type = shows_values ? Type::of(array.mid) : Type(array.dtype, to_shape(array.shape()));
  return {std::move(type), std::make_shared<const Array>(std::move(array))};
}

class KernelBackend final : public Backend {
 public:
  explicit KernelBackend(const Arithmetic& math) : math_(math) {}

  Held constant(const Tensor& tensor) override { return held(math_.leaf(tensor)); }
  Held number(DType dtype, double value) override { return held(math_.scalar(dtype, value)); }

  Held sizes(const Shape& /*values*/, bool /*is_scalar*/) override {
    throw TypeError("size.overflow", "a size is divided by 0, or does not fit in 64 bits");
  }

  HeldList apply(const Binding& binding, const HeldList& operands) override {
    std::vector<const Array*> arrays;
    arrays.reserve(operands.size());
    for (const Held& operand : operands) arrays.push_back(operand.array.get());
    HeldList results;
    for (Array& result : evaluate_op(binding, arrays, math_)) results.push_back(held(std::move(result)));
    return results;
  }

  Held left_open(const Held& value, const Held& where) override {
    return held(ops::left_open(math_, *value.array, *where.array));
  }

  Held as_exact(const Held& value) override { return held(math_.as_exact(*value.array)); }

  void assume(const Op& op, Constraint /*constraint*/) override { give_up(op); }

  void give_up(const Op& op) override {
    if (math_.is_bounded()) throw Undecided("what {} does here is not decided", op.name);
    throw TypeError("composite.undefined", fmt::format("{} is not defined for these operands", op.name));
  }

  [[noreturn]] void refuse_unmodelled(const std::string& message) override { throw Unsupported(message); }

 private:
  const Arithmetic& math_;
};

}  // namespace

Types infer(Checks& c) {
  HeldList operands(c.operand_count());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (const Tensor* constant = c.constant(i)) {
      operands[i].type = Type::of(*constant);
    } else if (std::optional<Shape> values = c.values(i)) {
      operands[i].type = c.type(i).with_values(*std::move(values));
    } else if (c.has(i)) {
      operands[i].type = c.type(i);
    }
  }
  std::vector<Constraint> open;
  Backend backend(&open);
  Types results = types_of(run_body(c.binding(), operands, backend));
  for (const Constraint& constraint : open) c.require(constraint.label, constraint.condition, "{}", constraint.message);
  for (Type& result : results) result = result.plain();
  return results;
}

Arrays evaluate(const Binding& binding, std::span<const Array* const> operands, const Arithmetic& math) {
  HeldList given;
  given.reserve(operands.size());
  for (const Array* operand : operands) given.push_back(operand != nullptr ? held(*operand) : Held());
  check_signature(binding, types_of(given));
  KernelBackend backend(math);
  Arrays results;
  for (const Held& result : run_body(binding, given, backend)) results.push_back(*result.array);
  return results;
}

}  // namespace irvet::composite

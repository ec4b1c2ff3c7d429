#pragma once

#include <memory>
#include <string>
#include <vector>

#include "verifier/composites/definition.h"
#include "verifier/ops/checks.h"

// Following a composite's body. Its type rule, its kernel and its expansion differ only in the backend.
namespace irvet::composite {

/// A tensor in a body. Its type is None if it is left out.
struct Held {
  Type type;
  /// In a kernel.
  std::shared_ptr<const Array> array;
  /// In an expansion.
  Var var;
};
using HeldList = std::vector<Held>;

/// What the steps of a body do. This one finds types only.
class Backend {
 public:
  explicit Backend(std::vector<Constraint>* constraints = nullptr) : constraints_(constraints) {}
  virtual ~Backend() = default;

  virtual Held constant(const Tensor& tensor) { return {Type::of(tensor)}; }
  virtual Held number(DType dtype, double value) { return constant(Tensor::scalar(dtype, value)); }
  /// An i64 vector or scalar, of which some element is not a constant.
  virtual Held sizes(const Shape& values, bool is_scalar);
  /// The binding's variables only tell how many operands and results there are.
  virtual HeldList apply(const Binding& binding, const HeldList& operands);
  virtual Held left_open(const Held& value, const Held& /*where*/) { return value; }
  virtual Held as_exact(const Held& value) { return value; }

  /// Whether to follow this composite's body too, and not `apply` it.
  virtual bool enters(const Composite& /*inner*/) const { return true; }
  /// A condition that is not known to hold or to fail.
  virtual void assume(const Op& op, Constraint constraint);
  /// The body depends on something that is not known. If this returns, the results have the signature's types.
  virtual void give_up(const Op& op);
  [[noreturn]] virtual void refuse_unmodelled(const std::string& message);

 private:
  std::vector<Constraint>* constraints_;
};

Types types_of(const HeldList& values);

/// A binding with so many results, and with an operand wherever the type is not None.
Binding binding_for(const Op& op, const Types& operands, size_t results);

/// The results of a composite. Its signature has been checked. Throws TypeError, PastLimit and what the backend throws.
HeldList run_body(const Binding& binding, const HeldList& operands, Backend& backend);

}  // namespace irvet::composite

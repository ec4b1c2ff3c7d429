#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "verifier/ir/module.h"
#include "verifier/numerics/arithmetic.h"
#include "verifier/support/error.h"
#include "verifier/tensor/workspace.h"

namespace irvet {

/// A program fails on these inputs in a way that its types could not foresee, such as an index out of range.
class RunError : public Error {
  using Error::Error;
};

/// What a kernel sees: a binding's attributes, its operands, and the arithmetic of this run.
class KernelCall {
 public:
  /// `operands` has a null for each that is left out. `results` is what the type rule gave for their actual values.
  KernelCall(const Binding& binding, std::span<const Array* const> operands, const Types& results,
             const Arithmetic& arithmetic)
      : math(arithmetic), binding_(binding), operands_(operands), results_(results) {}

  const Arithmetic& math;

  const Binding& binding() const { return binding_; }
  template <class T>
  const T& attr(std::string_view name) const {
    return binding_.attr<T>(name);
  }

  size_t operand_count() const { return operands_.size(); }
  bool has(size_t index) const { return index < operands_.size() && operands_[index] != nullptr; }
  const Array& operator[](size_t index) const { return *operands_[index]; }
  /// An integer operand that steers the kernel. Throws Undecided.
  Sizes ints(size_t index) const { return decided_value(*operands_[index]).to_ints(); }

  /// The shape that the type rule gave, so that no kernel derives it again. The rule saw each operand that steers as
  /// a constant, so only a shape that depends on data is missing, or one that overflows.
  Sizes result_shape(size_t index = 0) const {
    std::optional<Sizes> sizes = results_[index].sizes();
    if (!sizes) throw OutOfMemory("the size of {}'s result does not fit in 64 bits", binding_.name());
    return *std::move(sizes);
  }
  size_t result_count() const { return results_.size(); }
  DType result_dtype(size_t index = 0) const { return results_[index].dtype(); }

 private:
  const Binding& binding_;
  std::span<const Array* const> operands_;
  const Types& results_;
};

}  // namespace irvet

#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "verifier/ir/module.h"
#include "verifier/support/error.h"

namespace irvet {

/// A binding breaks a type rule for every size.
class TypeError : public Error {
 public:
  TypeError(std::string_view label, const std::string& message) : Error(message), label_(label) {}
  /// The rule, such as `matmul.inner`.
  const std::string& label() const { return label_; }

 private:
  std::string label_;
};

/// A type rule's condition that holds for some sizes only, or that involves an unknown dim.
struct Constraint {
  std::string label;
  Cond condition;
  /// What is wrong when it fails.
  std::string message;
};

/// What a type rule sees: a binding's attributes and operand types, and a sink for its conditions.
class Checks {
 public:
  /// `operands` has a None for each that is left out. Open conditions go to `constraints`, if it is given.
  Checks(const Binding& binding, const Types& operands, std::vector<Constraint>* constraints)
      : binding_(binding), operands_(operands), constraints_(constraints) {}

  const Binding& binding() const { return binding_; }
  template <class T>
  const T& attr(std::string_view name) const {
    return binding_.attr<T>(name);
  }

  size_t operand_count() const { return operands_.size(); }
  bool has(size_t index) const { return index < operands_.size() && !operands_[index].is_none(); }
  /// Without its contents, so that a rule may return it. Its rank may be unknown.
  Type type(size_t index) const { return operands_[index].plain(); }
  /// The types of the tensors of a sequence, if they are known.
  const Types* items(size_t index) const { return operands_[index].items(); }
  /// Null unless the operand is there and is a constant.
  const Tensor* constant(size_t index) const { return has(index) ? operands_[index].constant() : nullptr; }
  /// The elements of a small integer operand, if it is there and they are known.
  std::optional<Shape> values(size_t index) const { return has(index) ? operands_[index].values() : std::nullopt; }

  /// Whether the conditions that earlier bindings have recorded rule out a dim of 0.
  bool is_never_zero(const Dim& dim) const;

  /// Ends the rule with a TypeError if the condition is false, and records it if it is open.
  /// The message is formatted only then. Dim, Type and DType can be its arguments.
  template <class... Args>
  void require(std::string_view label, const Cond& condition, fmt::format_string<const Args&...> message,
               const Args&... args) {
    if (condition.is_true() || (!condition.is_false() && constraints_ == nullptr)) return;
    report(label, condition, message, fmt::make_format_args(args...));
  }

 private:
  void report(std::string_view label, const Cond& condition, fmt::string_view message, fmt::format_args args);

  const Binding& binding_;
  const Types& operands_;
  std::vector<Constraint>* constraints_;
};

/// Checks a tensor operator's operands and attributes against its record, and runs its type rule. Gives a type for
/// each of the binding's results, or the operator's fewest if it has none yet. If an operand's type is opaque, so are
/// the results'. Throws TypeError.
Types infer_tensor_op(const Binding& binding, const Types& operands, std::vector<Constraint>* constraints = nullptr);

/// The same without the type rule. Gives the number of results.
size_t check_signature(const Binding& binding, const Types& operands);

/// Checks any binding's attributes against its record. Throws TypeError.
void check_attrs(const Binding& binding);

/// Formats any T that has a `to_text`.
template <class T>
struct TextFormatter {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(const T& value, fmt::format_context& context) const {
    // Not `fmt::format_to`, which clang 18 and later cannot link against a fmt 9 that GCC built.
    const auto text = to_text(value);
    return std::copy(text.begin(), text.end(), context.out());
  }
};

}  // namespace irvet

template <>
struct fmt::formatter<irvet::Dim> : irvet::TextFormatter<irvet::Dim> {};
template <>
struct fmt::formatter<irvet::Type> : irvet::TextFormatter<irvet::Type> {};
template <>
struct fmt::formatter<irvet::DType> : irvet::TextFormatter<irvet::DType> {};

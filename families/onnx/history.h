#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "verifier/ir/module.h"

// What each opset of ONNX's default domain has. Import and export both read it.
namespace irvet {

inline constexpr int kOldestImportedOpset = 7;
inline constexpr int kOldestExportedOpset = 9;
inline constexpr int kNewestOpset = 29;

enum class MovedForm : uint8_t {
  Ints,     ///< An i64 vector.
  OneInt,   ///< An i64 vector of one element.
  Element,  ///< A float attribute, and a scalar of the first operand's dtype.
  Float,    ///< An f32 scalar.
};

/// An attribute that became an operand.
struct MovedAttr {
  std::string_view name;
  size_t operand;
  MovedForm form;
};

/// A part of an operator that came later than the operator.
struct NewAttr {
  std::string_view name;
  int opset;
};
struct NewDTypes {
  size_t operand;
  DTypeSet dtypes;
  int opset;
};
struct NewOperand {
  size_t operand;
  int opset;
};

struct OpHistory {
  int first_opset = kOldestImportedOpset;
  /// Before this opset it has another meaning or form, and a node stays opaque.
  int modelled_opset = 0;
  int bf16_opset = 13;
  /// The opset that took integers away, if one did.
  int no_ints_opset = 0;
  /// The opset from which `moved` are operands.
  int moved_opset = 0;
  std::vector<MovedAttr> moved;
  std::vector<NewAttr> attrs;
  std::vector<NewDTypes> dtypes;
  std::vector<NewOperand> operands;
  /// The same for results.
  std::vector<NewOperand> results;

  bool has_attr(std::string_view name, int opset) const;
  bool has_operand(size_t index, int opset) const;
};

/// Null unless ONNX has an operator of this name.
const OpHistory* find_history(std::string_view op);
/// The same, but an operator of another domain is in every opset.
const OpHistory* find_history(const Op& op);

/// A binding in its current form, with the types of its operands and results.
struct TypedBinding {
  const Binding& binding;
  Types operands;
  Types results;
};

/// What the binding uses that the opset's form of the operator lacks, such as `bf16`: a dtype, a mix of dtypes, or a
/// value of an attribute. Which attributes and operands there are is for `has_attr` and `has_operand` to say.
std::optional<std::string> missing_from_opset(const TypedBinding& typed, const OpHistory& history, int opset);

/// The oldest IR version that has the opset.
int ir_version_of(int opset);

}  // namespace irvet

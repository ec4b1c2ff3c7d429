#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "verifier/ir/module.h"

// Old opsets' forms of operators, rewritten as the current ones.
namespace irvet {

/// A function that is being lifted. Unlike Builder it takes ill-typed bindings, and leaves stated types as they are
/// for the checker to judge. So it keeps what it infers apart.
class LiftedFunction {
 public:
  Function function;
  /// Those of the innermost open block.
  std::vector<Binding> bindings;
  /// How many bindings have broken a type rule, those of dtypes aside.
  int shape_faults = 0;

  Var new_var(std::string name = {});
  /// None behind a fault.
  Type inferred(Var var) const { return var ? inferred_[var.id] : Type(); }
  Types inferred(const Vars& vars) const;
  void set_inferred(Var var, Type type) { inferred_[var.id] = std::move(type); }

  /// Appends a constant or a tensor operator. Throws Unsupported, and appends nothing, if its type rule does.
  void append(Binding binding);
  Var emit(std::string_view op, Vars operands, Attrs attrs = {});
  Var constant(Tensor value);

 private:
  Types inferred_;
};

/// The operator that has taken over from one that ONNX has since dropped, or else the same name.
std::string_view current_name(std::string_view op, int opset);

/// Appends the current form of an operator that the opset writes under that name. Throws Unsupported if the IR has
/// none.
void append_upgraded(LiftedFunction& draft, Binding binding, std::string_view written_name, int opset);

/// Whether Softmax along the axis is the same with and without the flattening that opsets before 13 do.
bool flattening_is_harmless(const Type& type, int64_t axis);

}  // namespace irvet

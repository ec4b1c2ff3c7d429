#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "verifier/ir/module.h"

namespace irvet {

/// Appends bindings to a function and infers their types as it goes.
///
///     Builder b;
///     const Var x = b.param(Type(DType::F32, {2, 3}), "x");
///     const Module module(b.finish({b.emit("Relu", {x})}));
///
/// An ill-typed binding throws TypeError and is not added.
class Builder {
 public:
  /// Goes on from the function's variables and body. The module has the functions and data types that it refers to.
  explicit Builder(Function function = {}, Module module = {});
  Builder(const Builder&) = default;
  Builder(Builder&&) = default;
  Builder& operator=(const Builder&) = default;
  Builder& operator=(Builder&&) = default;
  virtual ~Builder() = default;

  /// The function so far. It lacks the bindings of blocks that are still open.
  const Function& function() const { return function_; }
  const Module& module() const { return module_; }
  void set_module(Module module) { module_ = std::move(module); }
  /// By value, since adding a variable moves the table.
  Type type(Var var) const { return function_.type(var); }
  VarInfo& info(Var var) { return function_.vars[var.id]; }
  Var new_var(Type type = {}, std::string name = {}) { return function_.new_var(std::move(type), std::move(name)); }

  /// A new parameter of the function.
  Var param(Type type, std::string name = {});
  Var constant(Tensor value);
  /// An i64 vector.
  Var list(const Sizes& values) { return constant(Tensor::list(values)); }
  Var scalar(DType dtype, double value) { return constant(Tensor::scalar(dtype, value)); }

  /// A standard operator with one result.
  Var emit(std::string_view op, Vars operands, Attrs attrs = {});
  /// Any binding. If it has no results it gets new ones: as many as its blocks or callee give, or its operator's
  /// fewest. Results that it has, and the variables of its blocks, get their types inferred afresh.
  Vars emit(Binding binding);
  /// Adds the binding as it is, with no inference and no check.
  virtual void append(Binding binding);

  /// The block that `fill` emits, whose results it returns. The parameters come from `new_var`.
  Block block(Vars params, const std::function<Vars()>& fill);

  /// The function, with these results. The builder is spent.
  Function finish(Vars results);

 private:
  Function function_;
  Module module_;
  std::vector<std::vector<Binding>> open_;
};

}  // namespace irvet

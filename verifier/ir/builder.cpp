#include "verifier/ir/builder.h"

#include <utility>

#include "verifier/check/check.h"
#include "verifier/ops/op.h"

namespace irvet {

Builder::Builder(Function function, Module module) : function_(std::move(function)), module_(std::move(module)) {}

Var Builder::param(Type type, std::string name) {
  return function_.body.params.emplace_back(new_var(std::move(type), std::move(name)));
}

Var Builder::constant(Tensor value) {
  static const Op* const op = standard_op("const");
  const Var result = new_var(Type::of(value));
  Binding binding{.op = op, .results = {result}};
  binding.attrs.set("value", std::move(value));
  append(std::move(binding));
  return result;
}

Var Builder::emit(std::string_view op, Vars operands, Attrs attrs) {
  return emit(Binding{standard_op(op), std::move(operands), std::move(attrs)}).front();
}

Vars Builder::emit(Binding binding) {
  infer_binding(module_, function_, binding);
  Vars results = binding.results;
  append(std::move(binding));
  return results;
}

void Builder::append(Binding binding) {
  (open_.empty() ? function_.body.bindings : open_.back()).push_back(std::move(binding));
}

Block Builder::block(Vars params, const std::function<Vars()>& fill) {
  Block block{.params = std::move(params)};
  open_.emplace_back();
  try {
    block.results = fill();
  } catch (...) {
    open_.pop_back();
    throw;
  }
  block.bindings = std::move(open_.back());
  open_.pop_back();
  return block;
}

Function Builder::finish(Vars results) {
  function_.body.results = std::move(results);
  return std::move(function_);
}

}  // namespace irvet

// The entry points of the evaluator: inputs, single operators and outcomes. interpreter.cpp has control flow.
#include "verifier/eval/evaluate.h"

#include <algorithm>

#include "verifier/composites/record.h"
#include "verifier/ops/checks.h"
#include "verifier/ops/kernel_call.h"
#include "verifier/ops/op.h"
#include "verifier/text/text.h"

namespace irvet {

std::vector<Tensor> Evaluation::tensors() const {
  std::vector<Tensor> tensors;
  std::vector<const Value*> pending;
  const auto push = [&](const Values& values) {
    for (auto value = values.rbegin(); value != values.rend(); ++value) pending.push_back(&*value);
  };
  for (push(results); !pending.empty();) {
    const Value& value = *pending.back();
    pending.pop_back();
    if (value.kind() == ValueKind::Tensor) {
      tensors.push_back(value.array().mid);
    } else if (value.kind() != ValueKind::Closure) {
      push(value.fields());
    }
  }
  return tensors;
}

std::vector<Array> evaluate_op(const Binding& binding, std::span<const Array* const> operands, const Arithmetic& math) {
  if (binding.op->composite) return composite::evaluate(binding, operands, math);
  // An empty result takes no kernel, so then it is the type rule that checks the indices.
  const bool has_empty = std::ranges::any_of(operands, [](const Array* each) { return each && each->size() == 0; });
  Types types(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    const Array* operand = operands[i];
    if (operand == nullptr) continue;
    const OperandSpec* spec = binding.op->operand_spec(i);
    const bool steers = spec != nullptr && (spec->steers || (has_empty && spec->indexes >= 0));
    types[i] = steers ? Type::of(decided_value(*operand)) : Type(operand->dtype, to_shape(operand->shape()));
  }
  const Types expected = infer_tensor_op(binding, types);
  KernelCall call(binding, operands, expected, math);
  std::vector<Array> results = binding.op->kernel(call);

  ensure(results.size() >= expected.size(), "a kernel gives every result");
  results.resize(expected.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const Type& type = expected[i];
    const auto fits = [](const Dim& dim, int64_t size) { return !dim.is_constant() || dim.is(size); };
    if (type.dtype() != results[i].dtype ||
        (type.has_rank() && !std::ranges::equal(type.shape(), results[i].shape(), fits))) {
      throw InternalError("the kernel of {} gave {}, and its type rule {}", binding.name(),
                          Type(results[i].dtype, to_shape(results[i].shape())), type);
    }
  }
  return results;
}

SizeMap bind_sizes(const Function& main, const Inputs& inputs) {
  const Vars& params = main.body.params;
  if (inputs.size() > params.size()) {
    throw InputError("{} inputs are given, but the program takes {}", inputs.size(), params.size());
  }
  SizeMap sizes;
  // Twice, since a dim such as 2*N can be checked only once N is known.
  for (const bool checking : {false, true}) {
    for (size_t i = 0; i < params.size(); ++i) {
      const VarInfo& param = main.vars[params[i].id];
      if (param.type.is_container()) continue;
      const Tensor* input = i < inputs.size() && inputs[i] ? &*inputs[i] : param.default_value.get();
      if (input == nullptr) throw InputError("no input is given for {}", printed_names(main)[params[i].id]);

      const Type& type = param.type;
      bool fits =
          type.is_tensor() && type.dtype() == input->dtype() && (!type.has_rank() || type.rank() == input->rank());
      for (int64_t axis = 0; fits && type.has_rank() && axis < type.rank(); ++axis) {
        const Dim& dim = type.dim(axis);
        if (const auto name = checking ? std::nullopt : dim.name()) sizes.emplace(*name, input->shape()[axis]);
        fits = !checking || !(dim.substitute(sizes) == input->shape()[axis]).is_false();
      }
      if (fits) continue;
      throw InputError("the input for {} is {}, but the program takes {}", printed_names(main)[params[i].id],
                       Type::of(*input), type.substitute(sizes));
    }
  }
  return sizes;
}

}  // namespace irvet

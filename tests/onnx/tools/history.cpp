// Prints what irvet believes of each opset of ONNX. tests/python/test_history.py checks it against the onnx package.
// For each name that is given, lines of `OP OPSET FACT...` for the opsets from the oldest that irvet imports.

#include "families/onnx/history.h"

#include "verifier/ops/op.h"
#include "verifier/support/error.h"

namespace irvet {
namespace {

/// Whether the operand may have the dtype, if those that are tied to it have it too.
bool takes(const Op& op, const OpHistory& history, int opset, size_t operand, DType dtype) {
  const Binding binding{.op = &op};
  Types operands(op.operands.size());
  operands[operand] = Type::unranked(dtype);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (op.operands[i].tie != 0 && op.operands[i].tie == op.operands[operand].tie) operands[i] = operands[operand];
  }
  return op.operands[operand].dtypes.contains(dtype) && !missing_from_opset({binding, operands, {}}, history, opset);
}

std::string facts_of(const Op& op, const OpHistory& history, int opset) {
  std::string facts = opset < history.no_ints_opset ? " modelled ints" : " modelled";
  for (const AttrSpec& spec : op.attrs) {
    if (history.has_attr(spec.name, opset)) facts += " @" + spec.name;
  }
  for (const NewAttr& attr : history.attrs) {
    if (opset >= attr.opset) facts += fmt::format(" @{}", attr.name);
  }
  for (const MovedAttr& moved : history.moved) {
    if (opset < history.moved_opset) facts += fmt::format(" @{}", moved.name);
  }
  for (size_t i = 0; i < op.operands.size(); ++i) {
    for (const DType dtype : kAllDTypes) {
      if (history.has_operand(i, opset) && takes(op, history, opset, i, dtype))
        facts += fmt::format(" {}:{}", i, to_text(dtype));
    }
  }
  int results = op.max_results;
  for (const NewOperand& added : history.results) results -= opset < added.opset ? 1 : 0;
  return facts + fmt::format(" {}-results", results);
}

void print_history(const std::string& name) {
  const OpHistory* history = find_history(name);
  const Op* op = standard_ops().find(name);
  for (int opset = kOldestImportedOpset; opset <= kNewestOpset; ++opset) {
    std::string facts = history != nullptr && opset >= history->first_opset ? " exists" : "";
    if (!facts.empty() && op != nullptr && opset >= history->modelled_opset) facts += facts_of(*op, *history, opset);
    fmt::print("{} {} ir:{}{}\n", name, opset, ir_version_of(opset), facts);
  }
}

}  // namespace
}  // namespace irvet

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) irvet::print_history(argv[i]);
}

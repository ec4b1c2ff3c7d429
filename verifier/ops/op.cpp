#include "verifier/ops/op.h"

#include <algorithm>
#include <climits>
#include <utility>

#include "verifier/composites/composite.h"
#include "verifier/support/error.h"

namespace irvet {

std::string_view Op::domain() const {
  const size_t dot = name.rfind('.');
  return std::string_view(name).substr(0, dot == std::string::npos ? 0 : dot);
}

std::string_view Op::bare_name() const { return std::string_view(name).substr(name.rfind('.') + 1); }  // npos + 1 is 0.

const AttrSpec* Op::find_attr(std::string_view attr_name) const {
  const auto found = std::ranges::find(attrs, attr_name, &AttrSpec::name);
  return found == attrs.end() ? nullptr : &*found;
}

const OperandSpec* Op::operand_spec(size_t index) const {
  if (index < operands.size()) return &operands[index];
  return !operands.empty() && operands.back().presence == Presence::Variadic ? &operands.back() : nullptr;
}

const Op& OpRegistry::add(Op op) {
  if (find(op.name) != nullptr) throw InputError("there is already an operator named {}", op.name);
  for (AttrSpec& spec : op.attrs) {
    if (spec.default_value) round_floats(*spec.default_value);
    for (Attr& choice : spec.choices) round_floats(choice);
  }
  const auto record = std::make_shared<const Op>(std::move(op));
  ops_.emplace(record->name, record);
  return *record;
}

const Op* OpRegistry::find(std::string_view name) const {
  const auto found = ops_.find(name);
  if (found != ops_.end()) return found->second.get();
  return more_ != nullptr ? more_().find(name) : nullptr;
}

std::vector<const Op*> OpRegistry::all() const {
  std::vector<const Op*> all;
  for (const auto& [name, op] : ops_) all.push_back(op.get());
  if (more_ == nullptr) return all;
  for (const Op* op : more_().all()) {
    if (!ops_.contains(op->name)) all.push_back(op);
  }
  std::ranges::sort(all, {}, &Op::name);
  return all;
}

void add_language_ops(OpRegistry& registry) {
  const auto add = [&](OpKind kind, const char* name, int max_results, std::vector<AttrSpec> attrs,
                       const char* summary) {
    registry.add({.name = name,
                  .summary = summary,
                  .attrs = std::move(attrs),
                  .min_results = max_results == 1 ? 1 : 0,
                  .max_results = max_results,
                  .kind = kind});
  };
  const auto required = [](const char* name, AttrKind kind) { return AttrSpec{name, kind, std::nullopt, true}; };
  const auto text = [](const char* name) { return AttrSpec{name, AttrKind::String, std::string()}; };
  const AttrSpec callee = required("callee", AttrKind::String);

  add(OpKind::Const, "const", 1, {required("value", AttrKind::Tensor)}, "A constant tensor");
  add(OpKind::Debug, "debug", 1, {text("label")}, "Gives its operand and pauses the evaluator; an effect");
  add(OpKind::Tuple, "tuple", 1, {}, "Makes a tuple");
  add(OpKind::Project, "project", 1, {required("index", AttrKind::Int)}, "Reads a tuple's field");
  add(OpKind::Let, "let", INT_MAX, {}, "A nested expression");
  add(OpKind::If, "if", INT_MAX, {}, "Runs one of two blocks");
  add(OpKind::Loop, "loop", INT_MAX, {}, "Repeats a block, with carried and stacked values");
  add(OpKind::Call, "call", INT_MAX, {callee}, "Calls a function of the module");
  add(OpKind::Lambda, "lambda", 1, {}, "A function value that captures what is in scope");
  add(OpKind::Closure, "closure", 1, {callee}, "A function of the module, with its first parameters bound");
  add(OpKind::Apply, "apply", INT_MAX, {}, "Calls a function value");
  add(OpKind::Construct, "construct", 1, {required("constructor", AttrKind::String)}, "Makes a value of a data type");
  add(OpKind::Match, "match", INT_MAX, {required("cases", AttrKind::Strings)},
      "Runs the block for a value's constructor");
  add(OpKind::Opaque, "opaque", INT_MAX,
      {required("name", AttrKind::String), text("domain"), text("node"), text("draws"), {"seed"}},
      "A foreign operator that irvet does not model");
}

namespace {

const OpRegistry& primitive_ops() {
  static const OpRegistry registry = [] {
    OpRegistry ops;
    add_language_ops(ops);
    add_tensor_ops(ops);
    add_container_ops(ops);
    return ops;
  }();
  return registry;
}

/// Reading the composites takes as long as all the rest of a small `irvet check`.
const OpRegistry& with_composites() {
  static const OpRegistry registry = [] {
    OpRegistry ops = primitive_ops();
    add_standard_composites(ops);
    return ops;
  }();
  return registry;
}

}  // namespace

const OpRegistry& standard_ops() {
  static const OpRegistry registry = [] {
    OpRegistry ops = primitive_ops();
    ops.fall_back_on(with_composites);
    return ops;
  }();
  return registry;
}

const Op* standard_op(std::string_view name) {
  const Op* op = standard_ops().find(name);
  if (op == nullptr) throw InternalError("there is no standard operator {}", name);
  return op;
}

}  // namespace irvet

#include "verifier/ops/checks.h"

#include <ranges>

#include <algorithm>

#include "verifier/ir/dim_expr.h"
#include "verifier/ops/op.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

bool has_opaque(const Types& types) { return std::ranges::count(types, TypeKind::Opaque, &Type::kind) > 0; }

void check_operand_count(Checks& c, const Op& op) {
  const size_t count = c.operand_count();
  c.require("operand.count", count == 0 || op.operand_spec(count - 1) != nullptr,
            "{} operands are given, but it takes at most {}", count, op.operands.size());
  for (size_t i = 0; i < std::max(count, op.operands.size()); ++i) {
    const OperandSpec& spec = *op.operand_spec(i);
    c.require("operand.missing", c.has(i) || spec.presence == Presence::Optional, "operand {} is missing", spec.name);
  }
}

void check_operand_dtypes(Checks& c, const Op& op, const Types& operands) {
  for (size_t i = 0; i < operands.size(); ++i) {
    const Type& type = operands[i];
    if (type.is_none()) continue;
    const OperandSpec& spec = *op.operand_spec(i);
    c.require("operand.dtype", type.is_tensor() && spec.dtypes.contains(type.dtype()), "operand {} cannot be {}",
              spec.name, type);
    for (size_t earlier = 0; earlier < i && spec.tie != 0; ++earlier) {
      if (operands[earlier].is_none() || op.operand_spec(earlier)->tie != spec.tie) continue;
      c.require("operand.same-dtype", operands[earlier].dtype() == type.dtype(), "operand dtypes differ: {} and {}",
                operands[earlier].dtype(), type.dtype());
      break;
    }
  }
}

}  // namespace

void Checks::report(std::string_view label, const Cond& condition, fmt::string_view message, fmt::format_args args) {
  if (condition.is_false()) throw TypeError(label, fmt::vformat(message, args));
  constraints_->push_back({std::string(label), condition, fmt::vformat(message, args)});
}

bool Checks::is_never_zero(const Dim& dim) const {
  // A model says so at its start, and reading all conditions for each binding would take quadratic time.
  constexpr size_t kMostRead = 256;
  if (constraints_ == nullptr || dim.is_constant() || dim.is_unknown()) return false;
  const auto is_positive_size = [&](const AtomPtr& atom) {
    return std::ranges::any_of(*constraints_ | std::views::take(kMostRead), [&](const Constraint& earlier) {
      const CondExpr* said = earlier.condition.expr();
      if (said == nullptr || said->kind != CondKind::NotEqual || said->bound != 0) return false;
      const Terms& terms = said->subject.expr()->terms;
      const auto is_it = [&](const AtomPtr& factor) { return order(*factor, *atom) == 0; };
      return atom->kind == AtomKind::Name && terms.size() == 1 && std::ranges::any_of(terms[0].factors, is_it);
    });
  };
  return std::ranges::any_of(dim.expr()->terms, [&](const Term& term) {
    return term.coefficient > 0 && std::ranges::all_of(term.factors, is_positive_size) &&
           never_negative(dim - sum_of({term}));
  });
}

void check_attrs(const Binding& binding) {
  const Types no_operands;
  Checks c(binding, no_operands, nullptr);
  for (const auto& [name, value] : binding.attrs) {
    const AttrSpec* spec = binding.op->find_attr(name);
    c.require("attribute.unknown", spec != nullptr, "it has no attribute {}", name);
    c.require("attribute.kind", kind_of(value) == spec->kind, "attribute {} has the wrong kind of value", name);
    if (spec->kind == AttrKind::String && !spec->choices.empty()) {
      c.require("attribute.value", std::ranges::count(spec->choices, value) > 0, "attribute {} cannot be \"{}\"", name,
                std::get<std::string>(value));
    }
  }
  for (const AttrSpec& spec : binding.op->attrs) {
    c.require("attribute.missing", !spec.required || binding.attrs.find(spec.name) != nullptr,
              "attribute {} is missing", spec.name);
  }
}

size_t check_signature(const Binding& binding, const Types& operands) {
  const Op& op = *binding.op;
  Checks c(binding, operands, nullptr);
  check_attrs(binding);
  check_operand_count(c, op);
  const int count = binding.results.empty() ? op.min_results : static_cast<int>(binding.results.size());
  c.require("result.count", count >= op.min_results && count <= op.max_results, "it cannot have {} results", count);
  if (op.kind == OpKind::Tensor && !has_opaque(operands)) check_operand_dtypes(c, op, operands);
  return count;
}

Types infer_tensor_op(const Binding& binding, const Types& operands, std::vector<Constraint>* constraints) {
  const size_t count = check_signature(binding, operands);
  if (has_opaque(operands)) return Types(count, Type::opaque());

  Checks c(binding, operands, constraints);
  Types results = binding.op->infer(c);
  c.require("result.count", results.size() >= count, "it has {} results, but gives {}", count, results.size());
  results.resize(count);
  return results;
}

}  // namespace irvet

#include "verifier/rules/matcher.h"

#include <algorithm>

#include "verifier/eval/evaluate.h"
#include "verifier/ir/edit.h"
#include "verifier/ir/rewrite.h"
#include "verifier/ops/checks.h"
#include "verifier/ops/kernel_call.h"

namespace irvet {
namespace {

/// An operator on constants is not folded if that would make a constant larger than this and than its operands.
constexpr int64_t kMaxFoldedElements = 1 << 16;

bool can_swap(const RuleBinding& binding) {
  return binding.op != nullptr && binding.op->traits.commutative && binding.operands.size() == 2;
}

bool is_filled_with(const Tensor& tensor, const Literal& literal) {
  const std::optional<Tensor> element = literal.in(tensor.dtype());
  if (!element || tensor.size() == 0) return false;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const bool same = is_float(tensor.dtype()) ? identical(Attr(tensor.as_double(i)), Attr(element->as_double(0)))
                                               : tensor.as_int(i) == element->as_int(0);
    if (!same) return false;
  }
  return true;
}

/// The type of a well-typed binding's result, with its value if the operands are constants.
Type folded_type(const Binding& binding, const Types& operands) {
  const Type type = infer_tensor_op(binding, operands).front();
  const Arithmetic math;
  std::vector<Array> arrays;
  arrays.reserve(operands.size());
  std::vector<const Array*> pointers;
  int64_t limit = kMaxFoldedElements;
  for (const Type& operand : operands) {
    if (!operand.is_none() && operand.constant() == nullptr) return type;
    pointers.push_back(operand.is_none() ? nullptr : &arrays.emplace_back(math.leaf(*operand.constant())));
    if (!operand.is_none()) limit = std::max(limit, operand.constant()->size());
  }
  if (!type.sizes() || element_count(*type.sizes()) > limit) return type;
  try {
    return Type::of(evaluate_op(binding, pointers, math).front().mid);
  } catch (const RunError&) {
    return type;
  }
}

/// One attempt at one rule, with one order of the commutative operands.
class Match {
 public:
  /// Bit i of `swaps` is for the i-th commutative binding from the end.
  Match(Rewriter& rewriter, const Rule& rule, unsigned swaps)
      : rewriter_(rewriter),
        rule_(rule),
        swaps_(swaps),
        vars_(rule.vars.size()),
        matched_(rule.pattern.bindings.size()) {}

  bool holds(const Binding& root) {
    if (!match_structure(root)) return false;
    scope_ = rule_.empty_scope();
    for (size_t i = 0; i < vars_.size(); ++i) {
      if (!vars_[i].value_or(Var{})) continue;
      scope_.types[i] = rewriter_.type(*vars_[i]);
      if (!scope_.types[i].is_tensor()) return false;
    }
    for (size_t i = 0; i < matched_.size(); ++i) {
      if (matched_[i] != nullptr && !match_attrs(rule_.pattern.bindings[i], *matched_[i])) return false;
    }
    return rule_.guard(scope_).is_true() &&
           std::ranges::all_of(rule_.tests, [&](const RuleBlock& test) { return passes(test); }) &&
           plan(rule_.replacement);
  }

  /// Emits the replacement of a match that holds.
  Var emit() { return emitted(rule_.replacement.result); }

  bool is_suspect() const {
    const Type& replacement = scope_.types[rule_.replacement.result.id];
    return is_ill_typed_ || !consistent(replacement, scope_.types[rule_.pattern.result.id]);
  }

 private:
  /// From the root up: each binding's result is known by its turn, since a later one reads it.
  bool match_structure(const Binding& root) {
    const std::vector<RuleBinding>& pattern = rule_.pattern.bindings;
    vars_[rule_.pattern.result.id] = root.result();
    for (size_t i = pattern.size(); i-- > 0;) {
      const Var var = *vars_[pattern[i].result.id];
      if (pattern[i].op == nullptr) {
        const Tensor* constant = rewriter_.constant_value(var);
        if (constant == nullptr || (pattern[i].fill && !is_filled_with(*constant, *pattern[i].fill))) return false;
        continue;
      }
      matched_[i] = i + 1 == pattern.size() ? &root : rewriter_.definition(var);
      if (matched_[i] == nullptr || !match_operands(pattern[i], *matched_[i])) return false;
    }
    return true;
  }

  bool match_operands(const RuleBinding& pattern, const Binding& binding) {
    if (binding.op != pattern.op || binding.results.size() != 1) return false;
    const bool swapped = can_swap(pattern) && (swaps_ & 1U) != 0;
    if (can_swap(pattern)) swaps_ >>= 1;
    for (size_t i = 0; i < std::max(pattern.operands.size(), binding.operands.size()); ++i) {
      const Var name = i < pattern.operands.size() ? pattern.operands[i] : Var{};
      const Var operand = binding.operand(swapped && i < 2 ? 1 - i : i);
      if (!name && !operand) continue;
      if (!name || (!operand && !rule_.vars[name.id].optional)) return false;
      if (vars_[name.id].value_or(operand) != operand) return false;
      vars_[name.id] = operand;
    }
    return true;
  }

  bool match_attrs(const RuleBinding& pattern, const Binding& binding) {
    for (const RuleAttr& attr : pattern.attrs) {
      const Attr* actual = binding.find_attr(attr.spec->name);
      if (actual == nullptr) return false;
      if (attr.binds) scope_.attributes[*attr.binds] = to_rule_value(*actual);
      const std::optional<Attr> wanted = to_attr(attr.value.evaluate(scope_), attr.spec->kind);
      if (!wanted || !identical(*wanted, *actual)) return false;
    }
    return std::ranges::all_of(binding.attrs, [&](const Attrs::Entry& stated) {
      const AttrSpec* spec = binding.op->find_attr(stated.first);
      const bool is_default = spec->default_value && identical(*spec->default_value, stated.second);
      return is_default || std::ranges::count(pattern.attrs, spec, &RuleAttr::spec) > 0;
    });
  }

  bool passes(const RuleBlock& test) {
    if (!plan(test) || is_ill_typed_) return false;
    const Tensor* result = scope_.types[test.result.id].constant();
    return result != nullptr && result->dtype() == DType::Bool && std::ranges::count(result->lanes<int64_t>(), 0) == 0;
  }

  /// Types a block and folds its constants, with nothing emitted yet. False if an attribute or constant is not known.
  bool plan(const RuleBlock& block) {
    for (const RuleBinding& binding : block.bindings) {
      Type& type = scope_.types[binding.result.id];
      if (binding.op == nullptr) {
        type = constant_type(binding, scope_);
        if (type.constant() == nullptr) return false;
        continue;
      }
      const std::optional<Binding> resolved = resolve(binding, scope_);
      if (!resolved) return false;
      try {
        type = folded_type(*resolved, operand_types(binding, scope_));
      } catch (const TypeError&) {
        is_ill_typed_ = true;
        type = Type::opaque();
      }
    }
    return true;
  }

  Var emitted(Var name) {
    if (!name) return {};
    if (vars_[name.id]) return *vars_[name.id];
    const Type& type = scope_.types[name.id];
    if (type.constant() != nullptr) return *(vars_[name.id] = rewriter_.constant(*type.constant()));
    Binding binding = *resolve(*rule_.definition(name), scope_);
    for (Var& operand : binding.operands) operand = emitted(operand);
    const Var result = binding.results.emplace_back(rewriter_.new_var(type));
    rewriter_.append(std::move(binding));
    return *(vars_[name.id] = result);
  }

  Rewriter& rewriter_;
  const Rule& rule_;
  unsigned swaps_;
  /// By the rule's variables: the program's, once matched or emitted.
  std::vector<std::optional<Var>> vars_;
  /// By the pattern's bindings. Null for a constant.
  std::vector<const Binding*> matched_;
  Scope scope_;
  bool is_ill_typed_ = false;
};

}  // namespace

Rewritten apply_rules(const Module& module, const std::vector<const Rule*>& rules) {
  Rewritten rewritten;
  rewritten.module = rewrite(module, [&](Rewriter& rewriter, const Binding& binding) -> std::optional<Vars> {
    for (const Rule* rule : rules) {
      if (rule->pattern.bindings.back().op != binding.op || binding.results.size() != 1) continue;
      const unsigned orders = 1U << std::ranges::count_if(rule->pattern.bindings, can_swap);
      for (unsigned swaps = 0; swaps < orders; ++swaps) {
        Match match(rewriter, *rule, swaps);
        if (!match.holds(binding)) continue;
        ++rewritten.firings[rule->name];
        rewritten.is_suspect |= match.is_suspect();
        return Vars{match.emit()};
      }
    }
    return std::nullopt;
  });
  if (!rewritten.is_suspect) return rewritten;

  // The fault to report is the rule's, not the stale types that follow from it.
  for (const Module::FunctionPtr& original : std::vector(rewritten.module.functions())) {
    Function function = *original;
    erase_inferred_types(function);
    rewritten.module = rewritten.module.with_function(std::move(function));
  }
  return rewritten;
}

}  // namespace irvet

#include "verifier/proofs/instance.h"

#include <algorithm>

#include "verifier/ops/checks.h"

namespace irvet {
namespace {

constexpr int64_t kSteps[] = {1, -1, 2, -2};

class Instantiator {
 public:
  Instantiator(const Rule& rule, Choices& choices, int64_t max_rank, DTypeSet dtypes)
      : rule_(rule), choices_(choices), max_rank_(max_rank), dtypes_(dtypes), is_chosen_(rule.vars.size()) {
    instance_.scope = rule.empty_scope();
    instance_.scope.is_generic = true;
    instance_.operations.resize(rule.vars.size());
  }

  std::optional<Instance> build() {
    for (const RuleBinding& binding : rule_.pattern.bindings) {
      if (binding.op != nullptr &&
          !(choose_operands(binding) && choose_attrs(binding) && infer(binding, instance_.assumed))) {
        return std::nullopt;
      }
    }
    add(rule_.guard(instance_.scope), instance_.assumed,
        "the guard reads something that is known only in a given program");
    if (std::ranges::any_of(instance_.assumed, &Cond::is_false)) return std::nullopt;
    for (const RuleBlock& test : rule_.tests) {
      if (!infer_block(test, instance_.assumed)) return std::nullopt;
    }
    if (infer_block(rule_.replacement, instance_.claimed)) {
      claim_same_type();
    } else if (!is_ill_typed_) {
      return std::nullopt;
    } else {
      instance_.claimed = {false};
    }
    return std::move(instance_);
  }

 private:
  Type& type(Var var) { return instance_.scope.types[var.id]; }

  void note_gap(std::string_view gap) {
    if (instance_.gap.empty()) instance_.gap = gap;
  }

  void add(const Cond& condition, Conds& conditions, std::string_view gap = "a shape depends on data") {
    if (condition.is_unknown()) return note_gap(gap);
    if (!condition.is_true()) conditions.push_back(condition);
  }

  bool choose_operands(const RuleBinding& binding) {
    for (size_t i = 0; i < binding.operands.size(); ++i) {
      const Var var = binding.operands[i];
      if (!var || is_chosen_[var.id] || instance_.operations[var.id]) continue;
      is_chosen_[var.id] = true;
      if (rule_.vars[var.id].optional && choices_.pick(2) == 0) continue;
      const OperandSpec& spec = *binding.op->operand_spec(i);
      const RuleBinding* constant = rule_.definition(var);
      const bool is_filled = constant != nullptr && constant->fill;
      const bool is_list = spec.steers && spec.dtypes.contains(DType::I64) && !is_filled;
      type(var) = is_list ? choose_list(binding, spec, var) : choose_tensor(binding, spec, var);
      if (type(var).is_none() || (is_filled && !constant->fill->in(type(var).dtype()))) return false;
      instance_.leaves.push_back(var);
      // An empty constant is filled with nothing.
      if (is_filled) std::ranges::for_each(type(var).shape(), [&](const Dim& dim) { add(dim > 0, instance_.assumed); });
    }
    return true;
  }

  /// Another operand that has the same dtype, if one has its type by now.
  const Type* tied_operand(const RuleBinding& binding, const OperandSpec& spec) {
    for (size_t i = 0; i < binding.operands.size() && spec.tie != 0; ++i) {
      const Var other = binding.operands[i];
      if (other && binding.op->operand_spec(i)->tie == spec.tie && !type(other).is_none()) return &type(other);
    }
    return nullptr;
  }

  Dim size_of(Var var, std::string_view part, int64_t position) const {
    return Dim::named(fmt::format("{}.{}{}", rule_.vars[var.id].name, part, position));
  }

  int64_t choose_rank() {
    const int64_t rank = choices_.between(0, max_rank_);
    instance_.rank = std::max(instance_.rank, rank);
    return rank;
  }

  Type choose_tensor(const RuleBinding& binding, const OperandSpec& spec, Var var) {
    const Type* tied = tied_operand(binding, spec);
    const DTypeSet allowed = tied != nullptr ? DTypeSet{tied->dtype()} : spec.dtypes & dtypes_;
    std::vector<DType> dtypes;
    std::ranges::copy_if(kAllDTypes, std::back_inserter(dtypes), [&](DType dtype) { return allowed.contains(dtype); });
    if (dtypes.empty()) return {};
    const DType dtype = dtypes[choices_.pick(dtypes.size())];
    // Any other rank would only be refused, and there would be many such choices.
    const bool is_scalar =
        &spec != &binding.op->operands.front() && (binding.op->name == "Clip" || binding.op->name == "Pad");
    Shape shape(is_scalar ? choices_.between(0, 1) : choose_rank());
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) shape[axis] = size_of(var, "dim", axis);
    return {dtype, std::move(shape)};
  }

  /// Axes and steps are constants, as the type rules need them. Other integers are symbols.
  Type choose_list(const RuleBinding& binding, const OperandSpec& spec, Var var) {
    const Type* tied = tied_operand(binding, spec);
    const bool follows = tied != nullptr && tied->sizes();
    const bool is_scalar = follows ? tied->rank() == 0 : spec.name != "axes" && choices_.pick(2) == 1;
    const int64_t length = follows ? element_count(*tied->sizes()) : is_scalar ? 1 : choose_rank();
    Shape values(spec.name == "pads" ? 2 * length : length);
    const Type& subject = type(binding.operands.front());
    const int64_t axes =
        (subject.has_rank() ? subject.rank() : max_rank_) + (binding.op->name == "Unsqueeze" ? length : 0);
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      if (spec.name == "axes") {
        if (axes == 0) return {};
        values[i] = choices_.between(-axes, axes - 1);
      } else if (spec.name == "steps") {
        values[i] = kSteps[choices_.pick(std::size(kSteps))];
        instance_.limit = "steps of 1, -1, 2 and -2";
      } else if (binding.op->name == "Reshape") {
        // Taking the two special values apart keeps the arithmetic within the solver's reach.
        const int64_t special = choices_.between(-1, 1);
        values[i] = special < 1 ? Dim(special) : max(size_of(var, "size", i), 1);
      } else {
        values[i] = size_of(var, "plus", i) - size_of(var, "minus", i);
      }
    }
    return integers_type(is_scalar && values.size() == 1, values);
  }

  bool choose_attrs(const RuleBinding& binding) {
    for (const RuleAttr& attr : binding.attrs) {
      if (!attr.binds) continue;
      const Type& subject = type(binding.operands.front());
      const std::optional<Attr> value = choose_attr(*attr.spec, subject.has_rank() ? subject.rank() : max_rank_);
      if (!value) return false;
      instance_.scope.attributes[*attr.binds] = to_rule_value(*value);
    }
    return true;
  }

  std::optional<Attr> choose_attr(const AttrSpec& spec, int64_t rank) {
    if (spec.kind == AttrKind::DType) return kAllDTypes[choices_.pick(kAllDTypes.size())];
    if (spec.name == "axis") return choices_.between(-rank - 1, rank);
    if (spec.name == "perm") {
      Sizes perm;
      for (int64_t axis = 0; axis < rank; ++axis) perm.insert(perm.begin() + choices_.between(0, axis), axis);
      return perm;
    }
    const bool is_flag = spec.kind == AttrKind::Int && spec.choices.size() == 2;
    if (!is_flag && spec.kind != AttrKind::String) instance_.limit = "sample attribute values";
    if (!spec.choices.empty()) return spec.choices[choices_.pick(spec.choices.size())];
    if (spec.kind == AttrKind::Int) return choices_.between(-1, 2);
    if (spec.kind != AttrKind::Ints) return spec.default_value;
    Sizes list(std::max<int64_t>(rank - 2, 0) * (spec.name == "pads" ? 2 : 1));
    for (int64_t& number : list) number = choices_.between(0, 2);
    return list;
  }

  /// False if the rule cannot apply here, or the binding is ill-typed.
  bool infer(const RuleBinding& binding, Conds& conditions) {
    std::optional<Binding>& operation = instance_.operations[binding.result.id];
    operation = resolve(binding, instance_.scope);
    if (!operation) return stand_in(binding, "an attribute is known only in a given program");
    std::vector<Constraint> constraints;
    try {
      type(binding.result) = infer_tensor_op(*operation, operand_types(binding, instance_.scope), &constraints).front();
    } catch (const TypeError&) {
      is_ill_typed_ = true;
      return false;
    }
    for (const Constraint& constraint : constraints) add(constraint.condition, conditions);
    return true;
  }

  /// The instance can still be tested, unless the gap is in the pattern itself.
  bool stand_in(const RuleBinding& binding, std::string_view gap) {
    note_gap(gap);
    type(binding.result) = Type::opaque();
    return binding.result > rule_.pattern.result;
  }

  bool infer_block(const RuleBlock& block, Conds& conditions) {
    return std::ranges::all_of(block.bindings, [&](const RuleBinding& binding) {
      if (binding.op != nullptr) return infer(binding, conditions);
      type(binding.result) = constant_type(binding, instance_.scope);
      // A number that the dtype lacks keeps the rule from applying in every program.
      return !type(binding.result).is_none() ||
             (!binding.fill && stand_in(binding, "a constant is known only in a given program"));
    });
  }

  void claim_same_type() {
    const Type& before = type(rule_.pattern.result);
    const Type& after = type(rule_.replacement.result);
    if (!before.has_rank() || !after.has_rank()) return note_gap("a rank depends on sizes or data");
    add(before.dtype() == after.dtype() && before.rank() == after.rank(), instance_.claimed);
    for (int64_t axis = 0; axis < std::min(before.rank(), after.rank()); ++axis) {
      add(before.dim(axis) == after.dim(axis), instance_.claimed);
    }
  }

  const Rule& rule_;
  Choices& choices_;
  int64_t max_rank_;
  DTypeSet dtypes_;
  Instance instance_;
  std::vector<bool> is_chosen_;
  bool is_ill_typed_ = false;
};

bool only_moves(const RuleBinding& binding) {
  if (binding.op == nullptr) return !binding.fill;
  const auto takes_any = [](const OperandSpec& spec) { return spec.steers || (spec.dtypes & kAnyDType) == kAnyDType; };
  return binding.op->traits.moves_data && std::ranges::all_of(binding.op->operands, takes_any);
}

}  // namespace

std::optional<Instance> instantiate(const Rule& rule, Choices& choices, int64_t max_rank, DTypeSet dtypes) {
  return Instantiator(rule, choices, max_rank, dtypes).build();
}

bool ignores_dtypes(const Rule& rule) {
  return !rule.reads_dtypes && rule.tests.empty() && std::ranges::all_of(rule.pattern.bindings, only_moves) &&
         std::ranges::all_of(rule.replacement.bindings, only_moves);
}

}  // namespace irvet

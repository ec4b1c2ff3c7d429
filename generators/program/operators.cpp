#include "generators/program/operators.h"

#include <algorithm>

#include "generators/values.h"
#include "verifier/composites/composite.h"

namespace irvet {
namespace {

constexpr int kTries = 8;

bool broadcasts_with(const Draft& draft, const Shape& other, const Shape& shape, bool may_widen) {
  if (other.size() > shape.size() && !may_widen) return false;
  for (size_t back = 1; back <= std::min(other.size(), shape.size()); ++back) {
    const Dim& theirs = other[other.size() - back];
    const Dim& ours = shape[shape.size() - back];
    if (theirs.is(1) || (may_widen && ours.is(1))) continue;
    if (theirs.is_unknown() || ours.is_unknown() || draft.size(theirs) != draft.size(ours)) return false;
  }
  return true;
}

/// Keeps a computed value inside a domain, so that the evaluator can decide what follows.
Var guard(Draft& draft, Var var, Domain domain) {
  const DType dtype = draft.type(var).dtype();
  if (domain == Domain::Small) return draft.emit("Clip", {var, draft.scalar(dtype, -3), draft.scalar(dtype, 3)});
  if (!is_float(dtype)) return draft.emit("Max", {var, draft.scalar(dtype, 1)});
  return draft.emit("Add", {draft.emit("Abs", {var}), draft.scalar(dtype, 0.5)});
}

/// One element of a shape, as a vector, read off a tensor that has it.
Var read_dim(Draft& draft, Var subject, const Dim& dim) {
  Vars holders = draft.scope();
  holders.push_back(subject);
  for (size_t i = holders.size(); i-- > 0 && !dim.is_constant() && !dim.is_unknown();) {
    const Shape shape = draft.type(holders[i]).shape();
    const int64_t axis =
        std::ranges::find_if(shape, [&](const Dim& own) { return identical(own, dim); }) - shape.begin();
    if (axis == std::ssize(shape)) continue;
    if (draft.random.chance(0.3)) return draft.emit("Shape", {holders[i]}, {{"start", axis}, {"end", axis + 1}});
    return draft.emit("Gather", {draft.emit("Shape", {holders[i]}), draft.list({axis})});
  }
  return draft.list({draft.size(dim)});
}

class DraftProposal final : public Proposal {
 public:
  DraftProposal(Draft& draft, const Op& op, Var subject, const Likeness& like)
      : draft_(draft), binding_{.op = &op}, subject_(subject), subject_type_(draft.type(subject)), like_(like) {}

  /// Asks the record, and places what it proposes.
  std::optional<Vars> place() {
    if (binding_.op->propose) {
      binding_.op->propose(*this);
    } else {
      propose_plainly();
    }
    if (given_up_) return std::nullopt;
    while (!binding_.operands.empty() && !binding_.operands.back()) binding_.operands.pop_back();
    if (like_.subject_position && *like_.subject_position < binding_.operands.size()) {
      std::swap(binding_.operands[binding_.op->subject_operand], binding_.operands[*like_.subject_position]);
    }
    choose_open_attrs();
    for (int i = 0; i < result_count_; ++i) binding_.results.push_back(draft_.function().new_var());
    return draft_.place(std::move(binding_));
  }

  Random& random() override { return draft_.random; }
  const Type& subject() const override { return subject_type_; }
  int64_t size(const Dim& dim) const override { return draft_.size(dim); }
  int64_t draw_size(int64_t at_least) override { return draft_.draw_size(at_least); }
  DType draw_dtype(DTypeSet among) override { return draft_.draw_dtype(among); }

  void add_subject(Domain domain) override {
    // The model's operands would be out of step with those of a proposal that puts the subject elsewhere.
    if (like_.binding != nullptr && std::ssize(binding_.operands) != binding_.op->subject_operand) give_up();
    push(needs_guard(domain) ? guard(draft_, subject_, domain) : subject_);
  }

  void add(DType dtype, const Shape& shape, Domain domain) override { add_exactly(dtype, shape, 0.35, domain); }
  void add_weight(DType dtype, const Shape& shape, Domain domain) override { add_exactly(dtype, shape, 0.88, domain); }

  void add_broadcast(DType dtype, const Shape& shape, bool may_widen, Domain domain) override {
    const auto fits = [&](Var var) {
      const Type type = draft_.type(var);
      return type.has_rank() && type.dtype() == dtype && broadcasts_with(draft_, type.shape(), shape, may_widen);
    };
    const Var model = model_operand();
    if (model && fits(model) && (like_.keep_attrs || !is_constant(model))) return push(model);
    if (!model && domain == Domain::Any && !draft_.scope().empty()) {
      const Var other = random().pick(draft_.scope());
      if (fits(other) && random().chance(other == subject_ ? 0.2 : 0.8)) return push(other);
    }
    Shape own = draw_broadcast_shape(draft_, shape, may_widen);
    const bool constant = model ? is_constant(model) : random().chance(draft_.swarm.constant_subjects ? 0.9 : 0.55);
    for (Dim& dim : own) {
      if (dim.is_unknown() || (constant && !dim.is_constant() && random().chance(0.9))) dim = 1;
    }
    add_exactly(dtype, own, constant ? 1 : 0, domain);
  }

  void add_constant(Tensor value) override {
    const bool as_default = draft_.swarm.uses(Feature::Defaults) && !steers() && random().chance(0.2);
    push(as_default ? draft_.input_with_default(value) : draft_.private_constant(std::move(value)));
  }

  void add_sizes(const Shape& values) override {
    if (const auto known = to_sizes(values)) return push(draft_.list(*known));
    if (same_shape(values, subject_type_.shape())) return push(draft_.emit("Shape", {subject_}));
    Vars parts;
    for (const Dim& dim : values) parts.push_back(read_dim(draft_, subject_, dim));
    push(parts.size() == 1 ? parts[0] : draft_.emit("Concat", parts, {{"axis", int64_t{0}}}));
  }

  void skip() override { push({}); }
  void set(std::string_view attr, Attr value) override { binding_.attrs.set(attr, std::move(value)); }
  void leave(std::string_view attr) override { left_.emplace_back(attr); }
  void set_result_count(int count) override { result_count_ = count; }
  void give_up() override { given_up_ = true; }

 private:
  void push(Var var) { binding_.operands.push_back(var); }
  bool is_constant(Var var) const { return draft_.type(var).constant() != nullptr; }

  bool steers() const {
    const OperandSpec* spec = binding_.op->operand_spec(binding_.operands.size());
    return spec != nullptr && (spec->steers || spec->indexes >= 0);
  }

  /// The operand that the binding to stay close to has at the next position.
  Var model_operand() const {
    return like_.binding != nullptr ? like_.binding->operand(binding_.operands.size()) : Var{};
  }

  bool needs_guard(Domain domain) {
    // A guard inside a pattern would hide it from its rewrite, and inputs are drawn inside their readers' domains.
    if (domain == Domain::Any || like_.binding != nullptr) return false;
    if (std::ranges::count(draft_.function().body.params, subject_) > 0) return false;
    if (const Tensor* value = subject_type_.constant(); value != nullptr && is_in_domain(*value, domain)) return false;
    return random().chance(domain == Domain::Small ? 0.3 : 0.85);
  }

  void add_exactly(DType dtype, const Shape& shape, double constant_chance, Domain domain) {
    const Var model = model_operand();
    if (!model) return push(draft_.value_of(dtype, shape, constant_chance, domain));
    const Type type = draft_.type(model);
    if (type.has_rank() && type.dtype() == dtype && draft_.sizes(type.shape()) == draft_.sizes(shape))
      return push(model);
    const Tensor* value = type.constant();
    if (value == nullptr) return push(draft_.input(dtype, shape));
    // Repeating a few elements would make weights symmetric, which hides a wrong axis.
    push(is_uniform(*value) ? draft_.constant(refill(*value, dtype, draft_.sizes(shape)))
                            : draft_.value_of(dtype, shape, 1, domain));
  }

  void propose_plainly() {
    const Op& op = *binding_.op;
    const char tie = op.operands[op.subject_operand].tie;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const OperandSpec& spec = op.operands[i];
      const DType dtype = spec.tie != 0 && spec.tie == tie ? subject_type_.dtype() : draw_dtype(spec.dtypes);
      if (std::cmp_equal(i, op.subject_operand)) {
        add_subject(Domain::Any);
      } else if (spec.presence == Presence::Optional && (spec.steers || random().chance(0.5))) {
        skip();
      } else {
        add_broadcast(dtype, subject_type_.shape(), true, Domain::Any);
      }
      if (spec.presence != Presence::Variadic) continue;
      for (int more = random().pick({0, 1, 1, 1, 1, 2}); more > 0; --more) {
        add_broadcast(dtype, subject_type_.shape(), true, Domain::Any);
      }
    }
  }

  void choose_open_attrs() {
    for (const AttrSpec& spec : binding_.op->attrs) {
      if (!spec.generated || binding_.attrs.find(spec.name) != nullptr || std::ranges::count(left_, spec.name) > 0)
        continue;
      if (like_.binding != nullptr && like_.keep_attrs) {
        const Attr* stated = like_.binding->attrs.find(spec.name);
        const bool carries_over = stated != nullptr && kind_of(*stated) == spec.kind && !spec.choices.empty();
        if (carries_over) set(spec.name, *stated);
        if (carries_over || !spec.required) continue;
      }
      if (!spec.required && !random().chance(draft_.swarm.attr_chance)) continue;
      if (!spec.choices.empty()) {
        set(spec.name, random().pick(spec.choices));
      } else if (spec.required && spec.kind == AttrKind::DType) {
        set(spec.name, draw_dtype(kAnyDType));
      }
    }
  }

  Draft& draft_;
  Binding binding_;
  Var subject_;
  Type subject_type_;
  const Likeness& like_;
  Strings left_;
  int result_count_ = 0;
  bool given_up_ = false;
};

bool suits(const Draft& draft, const Op& op, const Type& subject) {
  if (!subject.is_tensor() || !subject.has_rank()) return false;
  if (subject.rank() < op.min_subject_rank || subject.rank() > op.max_subject_rank) return false;
  if (!op.operand_spec(op.subject_operand)->dtypes.contains(subject.dtype())) return false;
  return draft.swarm.missing_kernels || draft.vocabulary.has_kernel(op, subject.dtype());
}

/// The swarm's operators may all be unsuited, so later tries take any.
const Op& draw_op(Draft& draft, int tries) {
  const bool any = draft.swarm.ops.empty() || tries >= kTries / 2;
  return *draft.random.pick(any ? draft.vocabulary.ops : draft.swarm.ops);
}

Var new_subject(Draft& draft, DTypeSet dtypes, int min_rank, int max_rank) {
  const DType usual = draft.swarm.dtypes.front();
  const DType dtype = dtypes.contains(usual) ? usual : draft.draw_dtype(dtypes);
  const Shape shape = draft.draw_shape(min_rank, max_rank);
  const bool constant = draft.swarm.constant_subjects && draft.random.chance(0.85);
  return constant ? draft.value_of(dtype, shape, 1) : draft.input(dtype, shape);
}

Var recent_value(Draft& draft) {
  const Vars& scope = draft.scope();
  if (scope.empty()) return {};
  const Var var = draft.random.chance(0.65) ? scope.back() : draft.random.pick(scope);
  const bool is_leaf_constant = draft.type(var).constant() != nullptr && !draft.swarm.constant_subjects;
  return is_leaf_constant ? scope.back() : var;
}

/// Results of a dtype that only steering may have are of no use here.
bool has_allowed_dtypes(const Draft& draft, const Vars& results) {
  return std::ranges::all_of(
      results, [&](Var var) { return draft.vocabulary.constraints.dtypes.contains(draft.type(var).dtype()); });
}

/// On operands of its own, for a composite whose first operand is too special to be found among the values so far.
std::optional<Vars> add_alone(Draft& draft, const Op& op) {
  std::optional<CompositeUse> use = draw_use(op, draft.random);
  std::optional<Vars> results;
  const bool placed = use && suits(draft, op, use->operands.front()) && draft.attempt([&] {
    Binding binding{.op = &op, .attrs = use->binding.attrs};
    for (const Type& type : use->operands) {
      const size_t index = binding.operands.size();
      const double constant_chance =
          index > 0 && !type.is_none() && looks_like_weight(type, use->operands.front()) ? 0.88 : 0.2;
      binding.operands.push_back(
          type.is_none() ? Var()
          : type.constant() != nullptr
              ? draft.private_constant(*type.constant())
              : draft.value_of(type.dtype(), type.shape(), constant_chance, operand_domain(op, index)));
    }
    for (size_t i = 0; i < use->binding.results.size(); ++i) binding.results.push_back(draft.function().new_var());
    results = draft.place(std::move(binding));
    return results && has_allowed_dtypes(draft, *results);
  });
  return placed ? results : std::nullopt;
}

}  // namespace

Shape draw_broadcast_shape(Draft& draft, const Shape& shape, bool may_widen) {
  Random& random = draft.random;
  Shape own = shape;
  const double kind = random.unit();
  if (kind < 0.15) return {};
  if (kind < 0.27) {
    own.assign(own.size(), 1);
  } else if (kind < 0.5 && !own.empty()) {
    const size_t kept = random.index(own.size());
    own.assign(own.size(), 1);
    own[kept] = shape[kept];
  } else if (kind < 0.65) {
    for (Dim& dim : own) dim = random.chance(0.4) ? Dim(1) : dim;
  }
  if (may_widen && random.chance(0.25)) {
    for (size_t axis = 0; axis < own.size(); ++axis) {
      if (shape[axis].is(1) && random.chance(0.6)) own[axis] = draft.draw_size(0);
    }
    if (own.size() < 6 && random.chance(0.65)) own.insert(own.begin(), random.chance(0.5) ? 1 : draft.draw_size(0));
  } else if (random.chance(0.5)) {
    const auto first = std::ranges::find_if(own, [](const Dim& dim) { return !dim.is(1); });
    own.erase(own.begin(), random.chance(0.6) ? first : own.begin() + random.between(0, std::ssize(own)));
  }
  return own;
}

std::optional<Vars> propose(Draft& draft, const Op& op, Var subject, const Likeness& like) {
  if (!suits(draft, op, draft.type(subject))) return std::nullopt;
  std::optional<Vars> results;
  const bool placed = draft.attempt([&] {
    results = DraftProposal(draft, op, subject, like).place();
    return results && (like.binding != nullptr || has_allowed_dtypes(draft, *results));
  });
  return placed ? results : std::nullopt;
}

std::optional<Vars> add_reader(Draft& draft, Var subject) {
  for (int tries = 0; tries < kTries; ++tries) {
    if (auto results = propose(draft, draw_op(draft, tries), subject)) return results;
  }
  return std::nullopt;
}

Var add_same_type_reader(Draft& draft, Var subject) {
  const Type type = draft.type(subject);
  const auto& unary = draft.vocabulary.unary_ops;
  for (int tries = 0; tries < kTries; ++tries) {
    const Op& op = unary.empty() || draft.random.chance(0.25) ? draw_op(draft, tries) : *draft.random.pick(unary);
    std::optional<Vars> results;
    const int ops_before = draft.op_count();
    const bool kept = draft.attempt([&] {
      results = propose(draft, op, subject);
      return results && draft.op_count() == ops_before + 1 && identical(draft.type(results->front()), type);
    });
    if (kept) return results->front();
  }
  return subject;
}

Var draw_subject(Draft& draft) {
  const Var recent = recent_value(draft);
  return recent ? recent : new_subject(draft, draft.vocabulary.constraints.dtypes, 0, 4);
}

Vars add_operator(Draft& draft) {
  for (int tries = 0; tries < 2 * kTries; ++tries) {
    const Op& op = draw_op(draft, tries);
    std::optional<Vars> results;
    const Var recent = recent_value(draft);
    if (recent && suits(draft, op, draft.type(recent))) {
      results = propose(draft, op, recent);
    } else if (!recent || draft.random.chance(0.12)) {
      draft.attempt([&] {
        const Var fresh =
            new_subject(draft, draft.vocabulary.subject_dtypes(op), op.min_subject_rank, op.max_subject_rank);
        results = propose(draft, op, fresh);
        return results.has_value();
      });
    }
    if (!results && op.composite && op.frequency == Frequency::Rare && draft.random.chance(0.5))
      results = add_alone(draft, op);
    if (results) return *results;
  }
  return {};
}

}  // namespace irvet

// Finding operands for a composite: by its stated shapes and its `draw` lines, else by guesses. The type rule judges.
#include <algorithm>

#include "verifier/composites/body.h"
#include "verifier/composites/composite.h"
#include "verifier/composites/record.h"
#include "verifier/support/limits.h"

namespace irvet {
namespace composite {
namespace {

constexpr int kTriesAroundSubject = 30;
constexpr int kTriesAlone = 400;
constexpr int64_t kMostDrawnElements = 1 << 16;

const ShapePattern* pattern_of(const Composite& definition, const Draw& draw, size_t operand) {
  if (operand < draw.operands.size() && draw.operands[operand].shape) return &*draw.operands[operand].shape;
  return definition.param(operand).shape ? &*definition.param(operand).shape : nullptr;
}

int fixed_rank(const ShapePattern& pattern) {
  return static_cast<int>(
      std::ranges::count(pattern, Sort::Int, [](const ShapeItem& item) { return item.value.sort; }));
}

/// One try. `around` is null if the first operand is drawn too.
class UseDrawer {
 public:
  UseDrawer(const Op& op, Random& random, Proposal* around)
      : op_(op),
        definition_(*op.composite),
        random_(random),
        around_(around),
        draw_(random.pick(definition_.draws)),
        scope_(definition_.empty_scope()) {}

  /// Throws TypeError or PastLimit.
  CompositeUse draw() {
    draw_names();
    if (around_ != nullptr) take_names_from(around_->subject());
    for (const auto& [slot, values] : draw_.choices) scope_.attributes[slot] = random_.pick(values).evaluate(scope_);
    draw_operands();
    if (around_ != nullptr && !identical(operands_[0], around_->subject())) refuse("the subject has another type");

    const int64_t results = std::clamp<int64_t>(fixed(scope_.attributes[definition_.results_slot]), 1, 64);
    CompositeUse use{binding_for(op_, operands_, results), operands_};
    for (size_t i = 0; i < op_.attrs.size(); ++i) {
      if (!is_stated_[i] && std::ranges::count(draw_.choices, i, [](const auto& choice) { return choice.first; }) == 0)
        continue;
      if (std::optional<Attr> value = to_attr(scope_.attributes[i], op_.attrs[i].kind))
        use.binding.attrs.set(op_.attrs[i].name, *std::move(value));
    }
    for (const Type& result : infer_tensor_op(use.binding, use.operands)) {
      if (!result.has_rank()) refuse("the rank of a result is not known");
    }
    return use;
  }

 private:
  [[noreturn]] static void refuse(const std::string& why) { throw TypeError("draw", why); }

  static int64_t fixed(const RuleValue& value) {
    const auto* dim = std::get_if<Dim>(&value);
    if (dim == nullptr || !dim->is_constant()) refuse("a drawn number is not a constant");
    return dim->value();
  }

  int64_t size() { return random_.pick({1, 2, 2, 2, 3, 3, 4}); }

  Shape some_shape(int64_t rank) {
    Shape shape;
    while (std::ssize(shape) < rank) shape.emplace_back(size());
    return shape;
  }

  DType some_dtype(DTypeSet among) {
    const DType usual = around_ != nullptr ? around_->subject().dtype() : DType::F32;
    if (among.contains(usual) && random_.chance(0.8)) return usual;
    if (around_ != nullptr) return around_->draw_dtype(among);
    std::vector<DType> all;
    std::ranges::copy_if(kAllDTypes, std::back_inserter(all), [&](DType dtype) { return among.contains(dtype); });
    return random_.pick(all);
  }

  std::optional<Attr> some_value(const AttrSpec& spec) {
    if (!spec.choices.empty() && (spec.required || random_.chance(0.5))) return random_.pick(spec.choices);
    if (!spec.required) return std::nullopt;
    if (spec.kind == AttrKind::Int) return random_.between(-1, 4);
    if (spec.kind == AttrKind::Float) return random_.pick({0.5, 2.0});
    if (spec.kind == AttrKind::DType) return some_dtype(kNumbers);
    return std::nullopt;
  }

  void draw_names() {
    for (size_t i = 0; i < op_.attrs.size(); ++i) {
      const std::optional<Attr> stated = some_value(op_.attrs[i]);
      is_stated_.push_back(stated.has_value());
      if (const auto& value = stated ? stated : op_.attrs[i].default_value)
        scope_.attributes[i] = to_rule_value(*value);
    }
    const int64_t most = std::min(op_.max_results, op_.min_results + 3);
    scope_.attributes[definition_.results_slot] = Dim(random_.between(op_.min_results, most));
    for (size_t i = 0; i < op_.operands.size(); ++i) {
      if (const auto slot = definition_.params[i].dtype_slot)
        scope_.attributes[*slot] = Attr(some_dtype(op_.operands[i].dtypes));
    }
    for (size_t slot = definition_.first_dim_slot; slot < definition_.first_body_slot; ++slot) {
      const bool is_list = definition_.sorts[slot] == Sort::List;
      scope_.attributes[slot] = is_list ? RuleValue(some_shape(random_.between(0, 2))) : RuleValue(Dim(size()));
    }
  }

  void take_names_from(const Type& subject) {
    if (const auto slot = definition_.params[0].dtype_slot) scope_.attributes[*slot] = Attr(subject.dtype());
    const ShapePattern* pattern = pattern_of(definition_, draw_, 0);
    if (pattern == nullptr) return;
    const int64_t rest = subject.rank() - fixed_rank(*pattern);
    if (rest < 0) refuse("the subject has too few dims");
    auto dim = subject.shape().begin();
    for (const ShapeItem& item : *pattern) {
      const bool is_list = item.value.sort == Sort::List;
      if (item.slot) scope_.attributes[*item.slot] = is_list ? RuleValue(Shape(dim, dim + rest)) : RuleValue(*dim);
      dim += is_list ? rest : 1;
    }
  }

  void draw_operands() {
    const bool is_listed = !draw_.operands.empty();
    const bool is_variadic = op_.operands.back().presence == Presence::Variadic;
    const size_t count = is_listed ? draw_.operands.size() : op_.operands.size() + (is_variadic ? random_.index(3) : 0);
    for (size_t i = 0; i < count; ++i) {
      const DrawnOperand drawn = is_listed ? draw_.operands[i] : DrawnOperand{op_.operand_spec(i)->presence};
      const bool is_left_out = drawn.is_left_out || (drawn.presence == Presence::Optional && random_.chance(0.5));
      operands_.push_back(is_left_out ? Type() : draw_operand(i, drawn));
    }
    while (operands_.size() > 1 && operands_.back().is_none()) operands_.pop_back();
  }

  Type draw_operand(size_t index, const DrawnOperand& drawn) {
    const OperandSpec& spec = *op_.operand_spec(index);
    const auto slot = definition_.param(index).dtype_slot;
    const RuleValue stated = drawn.dtype ? drawn.dtype->evaluate(scope_)
                             : slot      ? scope_.attributes[*slot]
                                         : RuleValue();
    const std::optional<Attr> tied = to_attr(stated, AttrKind::DType);
    const bool is_subject = index == 0 && around_ != nullptr;
    const DType dtype = tied         ? std::get<DType>(*tied)
                        : is_subject ? around_->subject().dtype()
                                     : some_dtype(spec.dtypes);
    const ShapePattern* pattern = pattern_of(definition_, draw_, index);
    const bool guesses_values = spec.steers && !is_float(dtype) && !is_subject;
    Shape shape = pattern != nullptr ? shape_of(*pattern) : guesses_values ? some_shape(1) : guess_shape();
    if (!drawn.contents && !guesses_values) return {dtype, std::move(shape)};

    const std::optional<Sizes> sizes = to_sizes(shape);
    if (!sizes || element_count(*sizes) > kMostDrawnElements) refuse("a drawn constant has no small, fixed shape");
    Sizes elements(element_count(*sizes));
    const RuleValue contents = drawn.contents ? drawn.contents->evaluate(scope_) : Dim(4);
    if (const auto* list = std::get_if<Shape>(&contents)) {
      if (list->size() != elements.size()) refuse("a drawn constant has another number of elements");
      std::ranges::transform(*list, elements.begin(), fixed);
    } else if (drawn.contents && !drawn.is_bound) {
      std::ranges::fill(elements, fixed(contents));
    } else {
      const int64_t bound = std::max<int64_t>(fixed(contents), 1);
      std::ranges::generate(elements, [&] { return random_.between(0, bound - 1); });
    }
    return Type::of(Tensor::from_ints(dtype, *sizes, elements));
  }

  Shape shape_of(const ShapePattern& pattern) const {
    Shape shape;
    for (const ShapeItem& item : pattern) {
      const RuleValue value = item.value.evaluate(scope_);
      if (std::holds_alternative<std::monostate>(value)) refuse("a stated dim has no value");
      for (const Dim& dim : item.value.sort == Sort::List ? std::get<Shape>(value) : Shape{std::get<Dim>(value)}) {
        if ((dim < 0).is_true()) refuse("a stated dim is negative");
        shape.push_back(dim);
      }
    }
    return shape;
  }

  /// Like an operand before it: the same, a row or a matrix that goes with it, or a mix of their dims.
  Shape guess_shape() {
    if (operands_.empty()) return around_ != nullptr ? around_->subject().shape() : some_shape(random_.between(1, 4));
    const Type& other = random_.pick(operands_);
    Shape like = other.is_none() ? Shape() : other.shape();
    const size_t kind = like.empty() ? 4 : random_.weighted(std::array{3.0, 3.0, 3.0, 1.0, 0.5, 2.0});
    if (kind == 0) return like;
    if (kind == 1) return {like.back()};
    if (kind == 2) return {like.back(), size()};
    if (kind == 3) return {random_.pick(like)};
    if (kind == 4) return {};
    random_.shuffle(like);
    for (Dim& dim : like) dim = random_.chance(0.3) ? Dim(size()) : dim;
    return like;
  }

  const Op& op_;
  const Composite& definition_;
  Random& random_;
  Proposal* around_;
  const Draw& draw_;
  Scope scope_;
  /// By attribute.
  std::vector<bool> is_stated_;
  Types operands_;
};

std::optional<CompositeUse> search_use(const Op& op, Random& random, Proposal* around, std::string* fault) {
  const int tries = op.composite->draws.empty() ? 0 : around != nullptr ? kTriesAroundSubject : kTriesAlone;
  for (int i = 0; i < tries; ++i) {
    try {
      return UseDrawer(op, random, around).draw();
    } catch (const TypeError& error) {
      if (fault != nullptr) *fault = error.what();
    } catch (const PastLimit& error) {
      if (fault != nullptr) *fault = error.what();
      break;
    }
  }
  return std::nullopt;
}

void propose(const Op& op, Proposal& p) {
  const std::optional<CompositeUse> use = search_use(op, p.random(), &p, nullptr);
  if (!use) return p.give_up();
  p.add_subject(operand_domain(op, 0));
  for (size_t i = 1; i < use->operands.size(); ++i) {
    const Type& type = use->operands[i];
    if (type.is_none()) {
      p.skip();
    } else if (type.constant() != nullptr) {
      p.add_constant(*type.constant());
    } else if (looks_like_weight(type, p.subject())) {
      p.add_weight(type.dtype(), type.shape(), operand_domain(op, i));
    } else {
      p.add(type.dtype(), type.shape(), operand_domain(op, i));
    }
  }
  for (const AttrSpec& spec : op.attrs) p.leave(spec.name);
  for (const auto& [name, value] : use->binding.attrs) p.set(name, value);
  p.set_result_count(static_cast<int>(use->binding.results.size()));
}

}  // namespace

void set_proposer(Op& op) {
  const Composite& definition = *op.composite;
  if (definition.draws.empty()) op.frequency = Frequency::Never;
  if (op.traits.elementwise) {
    const Domain domain = definition.params[0].domain;
    if (domain != Domain::Any) op.propose = [domain](Proposal& p) { p.add_subject(domain); };
    return;
  }
  const int highest = std::exchange(op.max_subject_rank, 0);
  op.min_subject_rank = highest;
  for (const Draw& draw : definition.draws) {
    const ShapePattern* pattern = pattern_of(definition, draw, 0);
    const int lowest = pattern != nullptr ? fixed_rank(*pattern) : 0;
    op.min_subject_rank = std::min(op.min_subject_rank, lowest);
    const bool is_fixed = pattern != nullptr && lowest == std::ssize(*pattern);
    op.max_subject_rank = std::max({op.max_subject_rank, lowest, is_fixed ? 0 : highest});
  }
  op.propose = [record = op](Proposal& p) { propose(record, p); };
}

}  // namespace composite

std::optional<CompositeUse> draw_use(const Op& composite, Random& random, std::string* fault) {
  return composite::search_use(composite, random, nullptr, fault);
}

Domain operand_domain(const Op& composite, size_t operand) { return composite.composite->param(operand).domain; }

bool looks_like_weight(const Type& operand, const Type& first) {
  return operand.rank() < first.rank() || (operand.rank() <= 2 && !identical(operand, first));
}

}  // namespace irvet

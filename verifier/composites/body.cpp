#include "verifier/composites/body.h"

#include <algorithm>
#include <span>

#include "verifier/composites/composite.h"
#include "verifier/ops/tensor/rules.h"
#include "verifier/support/limits.h"
#include "verifier/text/text.h"

namespace irvet::composite {
namespace {

/// An expression that decides what the body does has no value.
struct Stuck {};

bool has_value(const RuleValue& value) { return !std::holds_alternative<std::monostate>(value); }

/// One use of a composite.
class Frame {
 public:
  Frame(const Binding& binding, Backend& backend, int64_t& fuel)
      : binding_(binding),
        op_(*binding.op),
        definition_(*op_.composite),
        backend_(backend),
        fuel_(fuel),
        scope_(definition_.empty_scope()),
        vars_(definition_.is_list.size()) {}

  HeldList run(const HeldList& operands) {
    const size_t count = std::max<size_t>(binding_.results.size(), op_.min_results);
    bind_signature(operands, count);
    HeldList stated = stated_results(count);
    HeldList results;
    try {
      run(definition_.body);
      for (size_t i = 0; i < definition_.returned.size() && results.size() < count; ++i) {
        add_values(definition_.returned[i], results);
      }
    } catch (const Stuck&) {
      backend_.give_up(op_);
      return stated;
    }
    results.resize(count);
    for (size_t i = 0; i < count; ++i) results[i].type = agreed(results[i].type, stated[i].type, i);
    return results;
  }

 private:
  // The signature.

  void bind_signature(const HeldList& operands, size_t count) {
    for (size_t i = 0; i < op_.attrs.size(); ++i) {
      if (const Attr* value = binding_.find_attr(op_.attrs[i].name)) scope_.attributes[i] = to_rule_value(*value);
    }
    scope_.attributes[definition_.results_slot] = Dim(static_cast<int64_t>(count));
    for (size_t i = 0; i < std::min(operands.size(), definition_.params.size()); ++i) {
      assign(i, {operands.begin() + std::ptrdiff_t(i),
                 definition_.is_list[i] ? operands.end() : operands.begin() + std::ptrdiff_t(i + 1)});
    }
    // A computed dim may use a name that a later operand gives, if the first to have it is left out.
    for (const bool names : {true, false}) {
      for (size_t i = 0; i < operands.size(); ++i) {
        const Type& type = operands[i].type;
        if (type.is_none()) continue;
        const Param& param = definition_.param(i);
        if (names && param.dtype_slot) scope_.attributes[*param.dtype_slot] = Attr(type.dtype());
        if (param.shape) match_shape(i, type, names);
      }
    }
  }

  void match_shape(size_t operand, const Type& type, bool names) {
    const ShapePattern& pattern = *definition_.param(operand).shape;
    const int64_t fixed = std::ranges::count(pattern, Sort::Int, [](const ShapeItem& item) { return item.value.sort; });
    if (type.has_rank()) {
      require_shape(fixed == std::ssize(pattern) ? type.rank() == fixed : type.rank() >= fixed, operand, type);
    }
    int64_t axis = 0;
    for (const ShapeItem& item : pattern) {
      const bool is_list = item.value.sort == Sort::List;
      const int64_t end = axis + (is_list ? type.rank() - fixed : 1);
      if (item.slot.has_value() == names && (type.has_rank() || !is_list)) {
        const Shape dims = type.has_rank() ? ops::dims_between(type.shape(), axis, end) : Shape{Dim::unknown()};
        require_shape(match_item(item, dims), operand, type);
      }
      axis = end;
    }
  }

  Cond match_item(const ShapeItem& item, Shape dims) {
    const bool is_list = item.value.sort == Sort::List;
    const RuleValue value = item.value.evaluate(scope_);
    Cond fits = true;
    if (has_value(value)) {
      const Shape wanted = is_list ? std::get<Shape>(value) : Shape{std::get<Dim>(value)};
      if (wanted.size() != dims.size()) return false;
      for (size_t i = 0; i < dims.size(); ++i) {
        fits = fits && dims[i] == wanted[i];
        dims[i] = ops::better_known(wanted[i], dims[i]);
      }
    }
    if (item.slot) scope_.attributes[*item.slot] = is_list ? RuleValue(std::move(dims)) : RuleValue(dims[0]);
    return fits;
  }

  void require_shape(const Cond& fits, size_t operand, const Type& type) {
    if (fits.is_true()) return;
    require("operand.shape", fits,
            fmt::format("{} is {}, which does not fit {} beside the other operands", op_.operand_spec(operand)->name,
                        type, definition_.param(operand).shape_text));
  }

  void require(std::string_view label, const Cond& condition, const std::string& message) {
    if (condition.is_false()) throw TypeError(label, message);
    if (!condition.is_true()) backend_.assume(op_, {std::string(label), condition, message});
  }

  HeldList stated_results(size_t count) const {
    HeldList results;
    for (size_t i = 0; i < count; ++i) {
      const Result& result = definition_.results[std::min(i, definition_.results.size() - 1)];
      const std::optional<Attr> dtype = to_attr(result.dtype.evaluate(scope_), AttrKind::DType);
      if (!dtype) throw TypeError("composite.result", fmt::format("nothing gives the dtype of result {}", i));
      RuleValue shape = result.shape ? result.shape->evaluate(scope_) : RuleValue();
      results.push_back({has_value(shape) ? Type(std::get<DType>(*dtype), std::get<Shape>(std::move(shape)))
                                          : Type::unranked(std::get<DType>(*dtype))});
    }
    return results;
  }

  /// The body's type, with what only the signature knows.
  static Type agreed(const Type& found, const Type& stated, size_t index) {
    if (found.is_none() || !consistent(found, stated)) {
      throw TypeError("composite.result", fmt::format("its body gives {} for result {}, which is stated as {}",
                                                      found.is_none() ? "nothing" : to_text(found), index, stated));
    }
    if (!stated.has_rank() || found.sizes()) return found;
    if (!found.has_rank()) return stated;
    Shape shape;
    std::ranges::transform(stated.shape(), found.shape(), std::back_inserter(shape), ops::better_known);
    return {found.dtype(), std::move(shape)};
  }

  // Expressions.

  template <class T>
  T known(const Expression& expression) const {
    RuleValue value = expression.evaluate(scope_);
    if (!has_value(value)) throw Stuck();
    return std::get<T>(std::move(value));
  }

  int64_t known_int(const Expression& expression) const {
    const Dim value = known<Dim>(expression);
    if (!value.is_constant()) throw Stuck();
    return value.value();
  }

  void spend(int64_t steps) {
    if (steps > fuel_) throw PastLimit("the body of {} is over the limit of {} steps", op_.name, kMaxCompositeSteps);
    fuel_ -= steps;
  }

  // Statements.

  void assign(size_t var, HeldList values) {
    scope_.types[var] = definition_.is_list[var] ? Type::tuple(types_of(values)) : values.front().type;
    vars_[var] = std::move(values);
  }

  void run(const Statements& statements) {
    for (const Statement& statement : statements) {
      spend(1);
      std::visit([&](const auto& form) { run(form); }, statement.form);
    }
  }

  void run(const Bind& bind) {
    Sizes counts;
    int64_t total = 0;
    for (const Target& target : bind.targets) {
      counts.push_back(target.count ? std::max<int64_t>(known_int(*target.count), 0) : 1);
      spend(counts.back());
      total += counts.back();
    }
    HeldList values;
    if (const auto* step = std::get_if<std::shared_ptr<const Step>>(&bind.value)) {
      if (total > 0) values = apply(**step, total);
    } else {
      add_values(bind.value, values);
    }
    auto next = values.begin();
    for (size_t i = 0; i < counts.size(); next += counts[i++]) {
      const size_t var = bind.targets[i].var;
      HeldList own = bind.appends ? std::move(vars_[var]) : HeldList();
      own.insert(own.end(), next, next + counts[i]);
      assign(var, std::move(own));
    }
  }

  void run(const Let& let) {
    RuleValue value = let.value.evaluate(scope_);
    // An attribute with no value would read as left out.
    if (let.slot < op_.attrs.size() && !has_value(value)) throw Stuck();
    scope_.attributes[let.slot] = std::move(value);
  }

  void run(const Require& rule) {
    require("composite.require", to_cond(rule.condition.evaluate(scope_)), rule.message);
  }

  void run(const Unmodelled& gap) { backend_.refuse_unmodelled("irvet does not model " + gap.message); }

  void run(const Open& open) {
    HeldList values;
    add_values(Read{open.var}, values);
    add_values(open.where, values);
    if (values[0].type.is_none()) return;
    // Where has the same demands: a bool condition, and shapes that broadcast.
    const Types operands{values[1].type, values[0].type, values[0].type};
    const Type both = infer_tensor_op(binding_for(*standard_op("Where"), operands, 1), operands).front();
    require("composite.require", consistent(both, values[0].type), "the condition of 'open' is wider than its value");
    assign(open.var, {backend_.left_open(values[0], values[1])});
  }

  void run(const Exact& exact) {
    if (!scope_.types[exact.var].is_none()) assign(exact.var, {backend_.as_exact(vars_[exact.var].front())});
  }

  void run(const When& when) {
    const Cond condition = to_cond(when.condition.evaluate(scope_));
    if (!condition.is_true() && !condition.is_false()) throw Stuck();
    run(condition.is_true() ? when.then : when.otherwise);
  }

  void run(const For& loop) {
    const int64_t count = known_int(loop.count);
    spend(std::max<int64_t>(count, 0));
    for (int64_t i = 0; i < count; ++i) {
      scope_.attributes[loop.slot] = Dim(i);
      run(loop.body);
    }
  }

  // Operands.

  void add_values(const Operand& operand, HeldList& values) {
    if (const auto* read = std::get_if<Read>(&operand)) {
      const HeldList& held = vars_[read->var];
      if (read->is_spliced) {
        values.insert(values.end(), held.begin(), held.end());
      } else if (read->index) {
        const int64_t index = known_int(*read->index);
        if (index < -std::ssize(held) || index >= std::ssize(held)) throw Stuck();
        values.push_back(held[index < 0 ? index + std::ssize(held) : index]);
      } else {
        values.push_back(held.empty() ? Held() : held.front());
      }
    } else if (const auto* step = std::get_if<std::shared_ptr<const Step>>(&operand)) {
      values.push_back(std::move(apply(**step, 1).front()));
    } else if (const auto* integers = std::get_if<Integers>(&operand)) {
      const auto list = known<Shape>(integers->list);
      const std::optional<Sizes> sizes = to_sizes(list);
      values.push_back(sizes ? backend_.constant(Tensor::list(*sizes)) : backend_.sizes(list, false));
    } else if (const auto* scalar = std::get_if<Number>(&operand); scalar != nullptr && scalar->dtype) {
      values.push_back(number(*scalar, std::get<DType>(known<Attr>(*scalar->dtype))));
    } else {
      values.emplace_back();
    }
  }

  Held number(const Number& scalar, DType dtype) {
    if (const auto* literal = std::get_if<Literal>(&scalar.value)) {
      return literal->kind == Literal::Kind::Number ? backend_.number(dtype, literal->number)
                                                    : backend_.constant(*literal->in(dtype));
    }
    const auto& expression = std::get<Expression>(scalar.value);
    if (expression.sort == Sort::Other) {
      const Attr value = known<Attr>(expression);
      if (const auto* tensor = std::get_if<Tensor>(&value)) return cast(backend_.constant(*tensor), dtype);
      if (kind_of(value) != AttrKind::Float) throw TypeError("composite.require", attr_text(value) + " is no number");
      return backend_.number(dtype, std::get<double>(value));
    }
    const Dim value = known<Dim>(expression);
    if (!value.is_constant()) return cast(backend_.sizes({value}, true), dtype);
    if (is_float(dtype)) return backend_.number(dtype, static_cast<double>(value.value()));
    return backend_.constant(Tensor::from_ints(dtype, {}, Sizes{value.value()}));
  }

  Held cast(const Held& value, DType dtype) {
    if (value.type.dtype() == dtype) return value;
    Binding binding = binding_for(*standard_op("Cast"), {value.type}, 1);
    binding.attrs.set("to", dtype);
    return backend_.apply(binding, {value}).front();
  }

  /// For a number that states none: the dtype of an operand that must have the same, or else of the first.
  static DType dtype_beside(const Op& op, size_t position, const HeldList& operands) {
    const OperandSpec* own = op.operand_spec(position);
    for (const bool tied : {true, false}) {
      for (size_t i = 0; i < operands.size(); ++i) {
        const OperandSpec* other = op.operand_spec(i);
        const bool is_tied = own != nullptr && other != nullptr && own->tie != 0 && own->tie == other->tie;
        if (!operands[i].type.is_none() && (is_tied || !tied)) return operands[i].type.dtype();
      }
    }
    throw TypeError("operand.missing", fmt::format("no operand of {} gives a number its dtype", op.name));
  }

  HeldList operands_of(const Step& step) {
    HeldList operands;
    std::vector<std::pair<size_t, const Number*>> untyped;
    operands.reserve(step.operands.size());
    for (const Operand& operand : step.operands) {
      if (const auto* scalar = std::get_if<Number>(&operand); scalar != nullptr && !scalar->dtype)
        untyped.emplace_back(operands.size(), scalar);
      add_values(operand, operands);
    }
    for (const auto& [position, scalar] : untyped)
      operands[position] = number(*scalar, dtype_beside(*step.op, position, operands));
    while (!operands.empty() && operands.back().type.is_none()) operands.pop_back();
    return operands;
  }

  HeldList apply(const Step& step, size_t count) {
    spend(1);
    const HeldList operands = operands_of(step);
    const Types types = types_of(operands);
    Binding binding = binding_for(*step.op, types, count);
    for (const StepAttr& attr : step.attrs) {
      const RuleValue value = attr.value.evaluate(scope_);
      if (attr.is_forwarded && !has_value(value)) continue;
      std::optional<Attr> fixed = to_attr(value, attr.spec->kind);
      if (!fixed) throw Stuck();
      binding.attrs.set(attr.spec->name, *std::move(fixed));
    }
    const Composite* inner = step.op->composite.get();
    try {
      if (inner == nullptr || !backend_.enters(*inner)) return backend_.apply(binding, operands);
      check_signature(binding, types);
      return Frame(binding, backend_, fuel_).run(operands);
    } catch (const TypeError& fault) {
      if (step.private_op) throw;
      throw TypeError(fault.label(), fmt::format("{} in its body: {}", step.op->name, fault.what()));
    }
  }

  const Binding& binding_;
  const Op& op_;
  const Composite& definition_;
  Backend& backend_;
  int64_t& fuel_;
  Scope scope_;
  /// One that is not a list has at most one value.
  std::vector<HeldList> vars_;
};

}  // namespace

Held Backend::sizes(const Shape& values, bool is_scalar) { return {integers_type(is_scalar, values)}; }

HeldList Backend::apply(const Binding& binding, const HeldList& operands) {
  HeldList results;
  for (Type& type : infer_tensor_op(binding, types_of(operands), constraints_)) results.push_back({std::move(type)});
  return results;
}

void Backend::assume(const Op& /*op*/, Constraint constraint) {
  if (constraints_ != nullptr) constraints_->push_back(std::move(constraint));
}

void Backend::give_up(const Op& op) {
  assume(op, {"composite.open", Cond::unknown(), "what it does depends on something that its types leave open"});
}

void Backend::refuse_unmodelled(const std::string& message) { throw TypeError(kUnmodelled, message); }

Types types_of(const HeldList& values) {
  Types types;
  types.reserve(values.size());
  for (const Held& value : values) types.push_back(value.type);
  return types;
}

Binding binding_for(const Op& op, const Types& operands, size_t results) {
  Binding binding{.op = &op, .operands = Vars(operands.size()), .results = Vars(results, Var{0})};
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i].is_none()) binding.operands[i] = Var{0};
  }
  return binding;
}

HeldList run_body(const Binding& binding, const HeldList& operands, Backend& backend) {
  int64_t fuel = kMaxCompositeSteps;
  return Frame(binding, backend, fuel).run(operands);
}

}  // namespace irvet::composite

// Putting a composite's body in its place.
#include <algorithm>

#include "verifier/check/check.h"
#include "verifier/composites/body.h"
#include "verifier/composites/composite.h"
#include "verifier/ir/dim_expr.h"
#include "verifier/ir/rewrite.h"

namespace irvet {
namespace composite {
namespace {

/// Emits the steps. The types that the body sees have a name of their own for each dim of an operand that is not a
/// constant, so every size that it computes can be read off the operands at run time.
class Emitter final : public Backend {
 public:
  Emitter(Builder& builder, const Op& op) : builder_(builder), op_(op) {}

  Held operand(Var var) {
    const Type type = var ? builder_.type(var) : Type();
    if (!type.is_tensor() && var) give_up(op_);
    if (type.constant() != nullptr || !type.has_rank()) return {type, nullptr, var};
    Shape shape;
    for (const Dim& dim : type.shape()) shape.push_back(dim.is_constant() ? dim : renamed(dim));
    return noted({Type(type.dtype(), std::move(shape)), nullptr, var});
  }

  Held constant(const Tensor& tensor) override { return {Type::of(tensor), nullptr, builder_.constant(tensor)}; }

  Held sizes(const Shape& values, bool is_scalar) override {
    Vars parts;
    for (const Dim& value : values) parts.push_back(computed(value));
    Var list = parts.size() == 1 ? parts[0] : builder_.emit("Concat", parts, {{"axis", int64_t{0}}});
    if (is_scalar) list = builder_.emit("Squeeze", {list});
    return {integers_type(is_scalar, values), nullptr, list};
  }

  HeldList apply(const Binding& binding, const HeldList& operands) override {
    HeldList results = Backend::apply(binding, operands);
    Binding emitted{.op = binding.op, .attrs = binding.attrs};
    for (const Held& operand : operands) emitted.operands.push_back(operand.var);
    for (Held& result : results) {
      result.var = emitted.results.emplace_back(builder_.new_var());
      noted(result);
    }
    builder_.emit(std::move(emitted));
    return results;
  }

  bool enters(const Composite& inner) const override { return inner.is_private; }

  void give_up(const Op& /*op*/) override {
    throw Unsupported("the body of {} depends on something that the types leave open", op_.name);
  }

 private:
  struct Holder {
    Dim dim;
    Var tensor;
    int64_t axis = 0;
  };

  Dim renamed(const Dim& dim) {
    const auto same = std::ranges::find_if(originals_, [&](const Dim& other) { return (dim == other).is_true(); });
    const auto index = same - originals_.begin();
    if (same == originals_.end()) originals_.push_back(dim);
    return Dim::named(fmt::format("dim{}", index));
  }

  Held noted(Held value) {
    for (int64_t axis = 0; value.type.has_rank() && axis < value.type.rank(); ++axis) {
      if (!value.type.dim(axis).is_constant()) holders_.push_back({value.type.dim(axis), value.var, axis});
    }
    return value;
  }

  /// As a vector of one element. No variable if no tensor has that dim.
  Var read_off(const Dim& dim) {
    const auto found = std::ranges::find_if(holders_, [&](const Holder& holder) { return identical(holder.dim, dim); });
    if (found == holders_.end()) return {};
    const Var shape = builder_.emit("Shape", {found->tensor});
    return builder_.emit("Gather", {shape, builder_.list({found->axis})});
  }

  Var computed(const Dim& dim) {
    if (dim.is_constant()) return builder_.list({dim.value()});
    if (dim.is_unknown()) give_up(op_);
    if (const Var whole = read_off(dim)) return whole;
    const auto combined = [&](std::string_view op, Var so_far, Var more) {
      return so_far ? builder_.emit(op, {so_far, more}) : more;
    };
    Var sum = dim.expr()->constant != 0 ? builder_.list({dim.expr()->constant}) : Var{};
    for (const Term& term : dim.expr()->terms) {
      Var product = term.coefficient != 1 ? builder_.list({term.coefficient}) : Var{};
      for (const AtomPtr& factor : term.factors) product = combined("Mul", product, computed(factor));
      sum = combined("Add", sum, product);
    }
    return sum;
  }

  Var computed(const AtomPtr& atom) {
    if (const Var whole = read_off(to_dim(atom))) return whole;
    if (atom->kind == AtomKind::Name || atom->kind == AtomKind::Ite) give_up(op_);
    Var left = computed(atom->left);
    const Var right = computed(atom->right);
    if (atom->kind != AtomKind::Div) return builder_.emit(atom->kind == AtomKind::Min ? "Min" : "Max", {left, right});
    // Div truncates, and a size is rounded down.
    if (!never_negative(atom->left) || !never_negative(atom->right))
      left = builder_.emit("Sub", {left, builder_.emit("Mod", {left, right})});
    return builder_.emit("Div", {left, right});
  }

  Builder& builder_;
  const Op& op_;
  Shape originals_;
  std::vector<Holder> holders_;
};

Vars emit_body(Builder& builder, const Binding& binding) {
  const size_t first_new = builder.function().vars.size();
  Emitter emitter(builder, *binding.op);
  HeldList operands;
  for (const Var operand : binding.operands) operands.push_back(emitter.operand(operand));
  Vars results;
  for (const Held& result : run_body(binding, operands, emitter)) {
    if (result.var.id >= first_new) builder.info(result.var).name = builder.info(binding.results[results.size()]).name;
    results.push_back(result.var);
  }
  return results;
}

}  // namespace
}  // namespace composite

Module expand_composites(const Module& module, const std::function<bool(const Function&, const Binding&)>& selects) {
  bool has_any = false;
  for_each_binding(module, [&](const Binding& binding) { has_any |= binding.op->composite != nullptr; });
  if (!has_any) return module;
  const Module expanded = rewrite(module, [&](Rewriter& rewriter, const Binding& binding) -> std::optional<Vars> {
    if (!binding.op->composite || !selects(rewriter.function(), binding)) return std::nullopt;
    return composite::emit_body(rewriter, binding);
  });
  return expanded.is_copy_of(module) ? module : expand_composites(checked(expanded), selects);
}

bool has_custom_op(const Module& module) {
  bool found = false;
  for_each_binding(module, [&](const Binding& binding) { found = found || is_custom(*binding.op); });
  return found;
}

Module expand_custom_ops(const Module& module) {
  return expand_composites(module, [](const Function&, const Binding& binding) { return is_custom(*binding.op); });
}

}  // namespace irvet

#include "passes/builtin/size_code.h"

#include "verifier/ir/dim_expr.h"
#include "verifier/support/error.h"

namespace irvet {
namespace {

class SizeEmitter {
 public:
  SizeEmitter(Builder& builder, const Vars& sources) : builder_(builder), sources_(sources) {}

  Var emit(const Dim& dim) {
    if (dim.is_constant()) return builder_.list({dim.value()});
    if (dim.is_unknown()) throw Unsupported("an unknown dim cannot be computed");
    if (const Var shown = read_from_source(dim)) return shown;
    Var sum = builder_.list({dim.expr()->constant});
    for (const Term& term : dim.expr()->terms) {
      Var product = builder_.list({term.coefficient});
      for (const AtomPtr& factor : term.factors) product = builder_.emit("Mul", {product, emit(factor)});
      sum = builder_.emit("Add", {sum, product});
    }
    return sum;
  }

 private:
  Var read_from_source(const Dim& dim) {
    for (const Var source : sources_) {
      const Type type = builder_.type(source);
      for (int64_t axis = 0; type.has_rank() && axis < type.rank(); ++axis) {
        if (identical(type.dim(axis), dim))
          return builder_.emit("Shape", {source}, {{"start", axis}, {"end", axis + 1}});
      }
    }
    return {};
  }

  Var emit(const AtomPtr& atom) {
    if (const Var shown = read_from_source(to_dim(atom))) return shown;
    if (atom->kind == AtomKind::Name) throw Unsupported("no tensor in scope shows the size {}", atom->name);
    const Var left = emit(atom->left);
    const Var right = emit(atom->right);
    if (atom->kind == AtomKind::Ite) return builder_.emit("Where", {emit(atom->condition), left, right});
    if (atom->kind != AtomKind::Div) return builder_.emit(atom->kind == AtomKind::Min ? "Min" : "Max", {left, right});
    // Div truncates, and Mod is what rounding down leaves.
    return builder_.emit("Div", {builder_.emit("Sub", {left, builder_.emit("Mod", {left, right})}), right});
  }

  Var emit(const Cond& condition) {
    if (condition.is_unknown()) throw Unsupported("an unknown condition cannot be computed");
    const CondExpr& expr = *condition.expr();
    if (expr.kind == CondKind::And || expr.kind == CondKind::Or) {
      Var whole;
      for (const Cond& part : expr.parts) {
        whole = whole ? builder_.emit(expr.kind == CondKind::And ? "And" : "Or", {whole, emit(part)}) : emit(part);
      }
      return whole;
    }
    const Vars sides{emit(expr.subject), builder_.list({expr.bound})};
    if (expr.kind == CondKind::AtMost) return builder_.emit("LessOrEqual", sides);
    if (expr.kind == CondKind::AtLeast) return builder_.emit("GreaterOrEqual", sides);
    const Var equal = builder_.emit("Equal", sides);
    return expr.kind == CondKind::Equal ? equal : builder_.emit("Not", {equal});
  }

  Builder& builder_;
  const Vars& sources_;
};

}  // namespace

Var emit_size(Builder& builder, const Dim& dim, const Vars& sources) { return SizeEmitter(builder, sources).emit(dim); }

}  // namespace irvet

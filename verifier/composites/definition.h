#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "verifier/ops/op.h"
#include "verifier/ops/proposal.h"
#include "verifier/rules/rule.h"

// A composite as it is parsed. A `var` is a position in a Scope's types, and a `slot` one in its attributes.
namespace irvet {
namespace composite {

struct Step;

struct LeftOut {};
/// `%x`, `%xs...` or `%xs[index]`.
struct Read {
  size_t var = 0;
  bool is_spliced = false;
  std::optional<Expression> index;
};
/// `[2, n]`: an i64 vector.
struct Integers {
  Expression list;
};
/// `f32 {1}`: a scalar. Without a dtype it has that of the operands beside it.
struct Number {
  std::optional<Expression> dtype;
  std::variant<Literal, Expression> value;
};
using Operand = std::variant<LeftOut, Read, Integers, Number, std::shared_ptr<const Step>>;

struct StepAttr {
  const AttrSpec* spec = nullptr;
  Expression value;
  /// It is just an attribute of the composite, so it is left out if that is.
  bool is_forwarded = false;
};

/// An operator with its arguments.
struct Step {
  const Op* op = nullptr;
  /// The record of a private operator, which no registry holds.
  std::shared_ptr<const Op> private_op;
  std::vector<Operand> operands;
  std::vector<StepAttr> attrs;
};

struct Statement;
using Statements = std::vector<Statement>;

/// `%y`, or `%ys[count]` for a list of results.
struct Target {
  size_t var = 0;
  std::optional<Expression> count;
};
/// `%a, %b = value`, or `%ys += value`.
struct Bind {
  std::vector<Target> targets;
  bool appends = false;
  Operand value;
};
struct Let {
  size_t slot = 0;
  Expression value;
};
struct Require {
  Expression condition;
  std::string message;
};
struct Unmodelled {
  std::string message;
};
/// `open %y, condition`: the specification does not fix those elements.
struct Open {
  size_t var = 0;
  Operand where;
};
/// `exact %x`: any value near it would do, so its rounding does not count.
struct Exact {
  size_t var = 0;
};
struct When {
  Expression condition;
  Statements then;
  Statements otherwise;
};
struct For {
  size_t slot = 0;
  Expression count;
  Statements body;
};
struct Statement {
  std::variant<Bind, Let, Require, Unmodelled, Open, Exact, When, For> form;
};

/// One item of a stated shape: an integer, or at most once a list.
struct ShapeItem {
  Expression value;
  /// If it is just a name, which then takes the operand's dim unless it has a value.
  std::optional<size_t> slot;
};
using ShapePattern = std::vector<ShapeItem>;

struct Param {
  /// The slot of its dtype's name, if it has one.
  std::optional<size_t> dtype_slot;
  std::optional<ShapePattern> shape;
  /// The shape as it is written.
  std::string shape_text;
  Domain domain = Domain::Any;
};

struct Result {
  Expression dtype;
  std::optional<Expression> shape;
};

/// One operand of a `draw` line.
struct DrawnOperand {
  Presence presence = Presence::Required;
  bool is_left_out = false;
  /// Without these, the signature's.
  std::optional<Expression> dtype;
  std::optional<ShapePattern> shape;
  /// It is a constant that has this integer everywhere, or these; or, with `is_bound`, any from 0 up to below it.
  std::optional<Expression> contents;
  bool is_bound = false;
};

/// A `draw` line: one way to choose operands and attributes that go together.
struct Draw {
  /// Empty if the signature says enough.
  std::vector<DrawnOperand> operands;
  /// Each slot takes one of the values, in this order.
  std::vector<std::pair<size_t, std::vector<Expression>>> choices;
};

}  // namespace composite

/// The first vars are the operands. The slots are the attributes, `results`, the names of dtypes, the names of dims,
/// and then the body's own.
struct Composite {
  std::vector<composite::Param> params;
  std::vector<composite::Result> results;
  /// Empty for `draw never`.
  std::vector<composite::Draw> draws;
  composite::Statements body;
  std::vector<composite::Operand> returned;

  /// By var.
  std::vector<bool> is_list;
  /// By slot.
  std::vector<Sort> sorts;
  size_t results_slot = 0;
  size_t first_dim_slot = 0;
  size_t first_body_slot = 0;

  /// How deep the composites in its body go.
  int nesting = 0;
  /// It is part of other composites only, and is always expanded with them.
  bool is_private = false;

  const composite::Param& param(size_t operand) const { return params[std::min(operand, params.size() - 1)]; }
  Scope empty_scope() const { return {Types(is_list.size()), std::vector<RuleValue>(sorts.size())}; }
};

}  // namespace irvet

#pragma once

#include <optional>

#include "generators/program/draft.h"
#include "generators/roles.h"

// Small random changes to one binding or one constant. They know no operator and no bug: a rewrite's side conditions
// are whatever these can break.
namespace irvet {

/// Places a tensor operator with one thing changed: an attribute, an operand that steers, the order or number of its
/// operands, or the operator itself. Its operands are variables of the draft, and it has `result_count` results if
/// it can. Gives nothing if no change that was tried is valid.
std::optional<Vars> place_perturbed(Draft& draft, const Binding& binding, size_t result_count);

/// The same with no change but to one attribute or to the number of results, which a careless comparison of two
/// operators overlooks.
std::optional<Vars> place_near_twin(Draft& draft, const Binding& binding);

/// Writes a tensor operator another way that gives the same types, and mostly the same values: with axes counted from
/// the end or listed in another order, operands commuted, or an attribute or operand left to its default.
void respell(Draft& draft, Binding& binding);

/// Places a tensor operator as it is, or nothing if it is not valid.
std::optional<Vars> place_exactly(Draft& draft, Binding binding, size_t result_count);

/// Proposes the operator anew on its own main operand, keeping the other operands where they fit.
std::optional<Vars> place_refitted(Draft& draft, const Binding& binding, bool keep_attrs);

/// A value near the constant: with other elements or another shape, or not a constant at all. `around` is the shape
/// that it is broadcast to, if it is.
Var perturb_constant(Draft& draft, const Tensor& value, const Role& role, const Shape* around = nullptr);

/// A value that a careless comparison takes for this one.
Tensor look_alike(Random& random, const Tensor& value, Domain domain);

/// The same numbers or the same bytes in another of these dtypes. Nothing if there is no other.
std::optional<Tensor> in_another_dtype(Random& random, const Tensor& value, DTypeSet among);

/// With each zero of the other sign. It passes even an exact comparison.
Tensor with_other_zeros(const Tensor& value);

/// The shape with a dim or the rank changed.
Shape perturb_shape(Draft& draft, Shape shape);

}  // namespace irvet

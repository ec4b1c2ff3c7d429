#pragma once

#include <functional>
#include <optional>

#include "verifier/numerics/array.h"
#include "verifier/ops/checks.h"

// The parts that type rules share.
namespace irvet::ops {

Shape unknown_dims(int64_t count);
/// The dims from `begin` up to `end`.
Shape dims_between(const Shape& shape, int64_t begin, int64_t end);
Shape dims_from(const Shape& shape, int64_t begin);
Shape joined(Shape front, const Shape& back);
/// Of two dims that are required to be equal, the one that says more.
Dim better_known(const Dim& a, const Dim& b);

/// Rejects a dim that was worked out from constants and is unknown, which means that it overflowed.
void require_no_overflow(Checks& c, const Dim& result, const Shape& inputs);

/// The operand's dims, which must be `rank` many. They are unknown if its rank is.
Shape shape_of_rank(Checks& c, size_t operand, int64_t rank);
/// Passes an unknown rank.
void require_min_rank(Checks& c, size_t operand, int64_t rank);
/// Passes an operand that is left out, and a vector of one element, which runtimes take for a scalar.
void require_scalar(Checks& c, size_t operand);
/// The attribute `stash_type`, which must be a float.
DType checked_stash_type(Checks& c);

/// The axis counted from the front. It must be in [-rank, rank).
int64_t checked_axis(Checks& c, int64_t axis, int64_t rank);
/// The same for axes that must differ.
Sizes checked_axes(Checks& c, Sizes axes, int64_t rank);

/// The elements of an integer vector, with an unknown dim for each that is not known. None if not even its length is.
std::optional<Shape> list_operand(Checks& c, size_t operand);
/// The same, if all are constants.
std::optional<Sizes> constant_list(Checks& c, size_t operand);

Dim broadcast_dims(Checks& c, const Dim& a, const Dim& b);
Shape broadcast_shapes(Checks& c, const Shape& a, const Shape& b);
/// The operand, if it is there, must broadcast to the target without widening it.
void require_broadcasts_to(Checks& c, size_t operand, const Type& target);

/// The symbolic values of an operand whose sizes are constants.
std::optional<Shape> known_values(const Checks& c, size_t operand);
/// Whether the type is small enough, and of the right dtype, to carry symbolic values.
bool can_carry_values(const Type& type);
/// The result with the symbolic values of operand 0, which it has in the same order.
Type with_same_values(const Checks& c, const Type& result);
/// The result with the symbolic values of operand 0, moved as `move` moves an array of its shape.
Type with_moved_values(const Checks& c, const Type& result, const std::function<Array(const Array&)>& move);
/// The values at the flat positions that the array holds.
Shape values_at(const Shape& values, const Array& positions);
/// An i64 array that holds the flat position of each element, from `first` on.
Array positions_in(const Sizes& shape, int64_t first = 0);
/// What an integer dtype or bool makes of a number. Sizes are taken to fit i32.
Dim wrapped(DType dtype, const Dim& value);

}  // namespace irvet::ops

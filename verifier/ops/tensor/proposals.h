#pragma once

#include <cstdint>
#include <string_view>

#include "verifier/ops/proposal.h"

// The parts that proposers share.
namespace irvet::ops {

/// The axis, now and then counted from the end.
int64_t spelled_axis(Proposal& p, int64_t axis, int64_t rank);
Sizes spelled_axes(Proposal& p, Sizes axes, int64_t rank);

/// Sets the attribute `axis` to one of the subject's, and returns it counted from the front.
int64_t propose_axis(Proposal& p);

/// One or more different axes, mostly in order. None for rank 0.
Sizes draw_axes(Proposal& p, int64_t rank);

/// `count` numbers in [low, high].
Sizes draw_numbers(Proposal& p, int64_t count, int64_t low, int64_t high);

Shape draw_shape(Proposal& p, int64_t rank);

/// A number that divides the size.
int64_t draw_divisor(Proposal& p, int64_t size);

/// i32 or, more often, i64.
DType draw_index_dtype(Proposal& p);

/// Adds a constant vector.
void add_list(Proposal& p, const Sizes& values, DType dtype = DType::I64);

/// Sets a list attribute, or mostly leaves it out if every element is the default.
void set_unless_all(Proposal& p, std::string_view attr, const Sizes& values, int64_t default_element);

}  // namespace irvet::ops

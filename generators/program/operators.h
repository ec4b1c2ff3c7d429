#pragma once

#include <optional>

#include "generators/program/draft.h"

// Growing a draft by tensor operators, from their records.
namespace irvet {

/// A binding to stay close to: its operands are kept where they fit, and its constants lend their values.
struct Likeness {
  /// Its operands are variables of the draft.
  const Binding* binding = nullptr;
  /// Whether attributes that the record leaves open are copied from it, rather than drawn.
  bool keep_attrs = true;
  /// The subject trades places with the operand at this position once the record has proposed.
  std::optional<size_t> subject_position;
};

/// Applies the operator to the subject as its record proposes. Gives nothing, and leaves the draft as it was, if the
/// proposal is refused.
std::optional<Vars> propose(Draft& draft, const Op& op, Var subject, const Likeness& like = {});

/// Applies some operator of the swarm to the subject.
std::optional<Vars> add_reader(Draft& draft, Var subject);

/// Applies some operator that keeps the subject's type. Gives the subject itself if none is found.
Var add_same_type_reader(Draft& draft, Var subject);

/// Adds one operator on a recent value, or on a new input. Gives no results if every try is refused.
Vars add_operator(Draft& draft);

/// A recent value to build on, or a new input.
Var draw_subject(Draft& draft);

/// A shape that broadcasts with this one. With `may_widen`, the result may be larger than it.
Shape draw_broadcast_shape(Draft& draft, const Shape& shape, bool may_widen);

}  // namespace irvet

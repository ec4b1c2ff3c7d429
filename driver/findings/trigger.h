#pragma once

#include <string>

#include "driver/findings/failure.h"

namespace irvet {

/// What tells one bug from another: who fails, how, and on which operators of a shrunk program.
struct Trigger {
  Strings passes;
  /// The property, with those that one fault shows as by turns taken together.
  std::string symptom;
  /// Where a crash happened, or the rule of form that is broken.
  std::string site;
  /// Sorted, and without repeats.
  Strings ops;
  /// What is unusual in the case, such as an attribute, a dtype or a choice of spelling. Sorted. A case that is shrunk
  /// in full has only those that the bug needs.
  Strings marks;

  auto operator<=>(const Trigger&) const = default;

  /// Whether the other is this bug with perhaps more operators or passes around it.
  bool covers(const Trigger& other) const;
  /// Whether this bug needs something unusual, and the other case has none of that.
  bool needs_other_than(const Trigger& other) const;
  /// Of two cases that are shrunk in full: it covers the other, unless each needs something that the other does not.
  /// Two that need a style of names are one, whatever their operators.
  bool is_bug_of(const Trigger& other) const;
  /// Such as `fuse_pad_into_pool-3fa1c2`. It is safe as a file name. Marks count only if they are asked for.
  std::string id(bool with_marks = false) const;
};

/// Whether the program must be shrunk before its trigger is known. A crash that says where it happened needs no more,
/// nor does a clash of names, and a hang is too slow to shrink each time that it recurs.
bool depends_on_program(const Judgement& judgement);

/// The property, with those that one fault shows as by turns taken together.
std::string symptom_of(const std::string& property);

Trigger trigger_of(const Failure& failure);

}  // namespace irvet

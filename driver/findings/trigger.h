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

  auto operator<=>(const Trigger&) const = default;

  /// Whether the other is this bug with perhaps more operators around it.
  bool covers(const Trigger& other) const;
  /// Such as `fuse_pad_into_pool-3fa1c2`. It is safe as a file name.
  std::string id() const;
};

/// Whether the program must be shrunk before its trigger is known. A crash that says where it happened needs no more,
/// and a hang is too slow to shrink each time that it recurs.
bool depends_on_program(const Judgement& judgement);

Trigger trigger_of(const Failure& failure);

}  // namespace irvet

#pragma once

#include <string>

#include "driver/findings/failure.h"

// What makes two failures one bug. The gate compares these by equality, and by nothing else.
namespace irvet {

/// How a pass fails, whatever the program. Shrinking keeps it.
struct Symptom {
  /// With the properties that one fault shows as by turns taken together.
  std::string property;
  /// The rule that is broken, or the exception's type and place, or the signal.
  std::string site;

  bool operator==(const Symptom&) const = default;
  /// Without what a mere tidying of the pass can change: the place of an exception, and the words of a message.
  Symptom kind() const;
};

Symptom symptom_of(const PipelineOutcome& outcome);

/// The property under which a key files a violation of this one, if the violation names no rule of its own.
std::string filed_under(const std::string& property);

struct BugKey {
  Strings passes;
  Symptom symptom;
  /// The operators that the pass changed, or all if there are none or it gave no result. Sorted, and without repeats.
  Strings ops;
  /// What else is unusual in the case, such as an attribute, a dtype or another operator. Sorted. A case that is
  /// shrunk in full has only those that the bug needs.
  Strings marks;

  bool operator==(const BugKey&) const = default;
  bool operator<(const BugKey& other) const;

  uint64_t hash() const;
  /// Such as `fuse_pad_into_pool-3fa1c2`. It is safe as a file name.
  std::string id() const;
};

/// The only mark of a case whose shrinking was cut short, since its own are then mostly chance.
inline constexpr const char* kNotShrunk = "not shrunk";
/// The only mark of a failure that does not show on every run. Its key has no operators either.
inline constexpr const char* kDoesNotRepeat = "does not repeat";

BugKey key_of(const Failure& failure);
BugKey unrepeatable_key(Strings passes, const Symptom& symptom);
inline bool is_unrepeatable(const BugKey& key) { return key.marks == Strings{kDoesNotRepeat}; }

}  // namespace irvet

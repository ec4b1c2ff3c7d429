#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "driver/findings/finding.h"

namespace irvet {

/// What a case did before the change that is under test.
enum class Past : uint8_t { Unknown, Held, FailedAlike };

// Two places where a case may have held. Nobody has looked at such a case, so it may have held by luck.
inline constexpr const char* kOnTheBase = "on the base";
inline constexpr const char* kAsAVariant = "as a variant, when the baseline was written";

/// What a gate tells a campaign. With one, every violation is shrunk until it has a key that was seen before, or can
/// shrink no more.
class Precedent {
 public:
  virtual ~Precedent() = default;

  virtual const std::set<BugKey>& known_keys() const = 0;
  /// Makes the finding a known one, if it is.
  virtual void recognise(Finding& finding) const = 0;
  /// Whether this pipeline held on this given model when the baseline was written.
  virtual bool held_on_model(const Strings& pipeline, const std::string& model) const = 0;
  /// Runs the case on the build before the change. Unknown if there is none, or if it fails in another way there.
  virtual Past on_base(const Failure& failure) const = 0;
  /// Whether it held there only because one wrong rewrite undid another. The fix of either then breaks it.
  virtual bool held_by_luck(const Failure& failure) const = 0;
  /// Whether every key is wanted, as for a new baseline, and not only enough of them to fail the gate.
  virtual bool wants_every_key() const = 0;
};

}  // namespace irvet

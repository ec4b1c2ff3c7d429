#pragma once

#include <optional>
#include <string>

#include "driver/campaign/trial.h"
#include "driver/findings/failure.h"

// A second bug near a known one often has the same key. It shows as a program near the known case that used to hold.
// So the generator perturbs a stored case, and the baseline keeps one bit for each variant: whether it held.
namespace irvet {

/// A digest of about so many variants, and their bits, such as `3fa1c2d4:ffef`.
std::string record_variants(Trial& trial, const Case& test_case, int count);

struct Recheck {
  /// False if this release, or the passes' needs, give other variants than those of the record.
  bool is_possible = true;
  /// The first that held by the record, and now fails on every run.
  std::optional<Failure> broken;
};
Recheck recheck_variants(Trial& trial, const Case& test_case, const std::string& record);

/// Whether the text has the form of a record.
bool is_record_of_variants(const std::string& text);

}  // namespace irvet

#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "driver/findings/difference.h"
#include "driver/findings/trigger.h"

namespace irvet {

/// What the gate makes of a finding. Only a new one fails it.
enum class Standing : uint8_t {
  New,
  Known,  ///< The baseline has it.
  Old,    ///< The build before the change has it too.
};

/// One bug, with all that its folder will hold.
struct Finding {
  Trigger trigger;
  std::string property;
  /// Of the shrunk program, constants aside.
  int ops = 0;
  /// How many cases showed it, and the first of them, or -1 for a saved case.
  int64_t count = 1;
  int64_t first_case = 0;
  /// The report, but for the lines that say where it was found and how to replay it.
  std::string report;
  /// Such as `shrunk from 31 ops to 2`.
  std::string history;
  /// By path within the folder.
  std::map<std::string, std::string> files;
  Difference difference;
  /// Whether a plainer bug has the same trigger but for its marks.
  bool is_variant = false;
  Standing standing = Standing::New;
  /// The baseline's, for a known one.
  std::string reason;
  /// Of its folder, once that is saved.
  std::string path;

  std::string id() const { return trigger.id(is_variant); }
};

/// The size of a case as it first failed.
struct OriginalSize {
  int ops = 0;
  int passes = 0;
};

Finding make_finding(Trial& trial, const ShrunkFailure& reduction, OriginalSize original);

/// Writes `out_folder/ID`, whole or not at all, in place of any that is there. Returns its path. Throws InputError.
std::string save_finding(const Finding& finding, const std::string& out_folder, uint64_t seed);

/// The text of `report.txt`.
std::string full_report(const Finding& finding, const std::string& path, uint64_t seed);

}  // namespace irvet

#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "driver/findings/trigger.h"

namespace irvet {

/// One bug, with all that its folder will hold.
struct Finding {
  Trigger trigger;
  std::string property;
  /// Of the shrunk program, constants aside.
  int ops = 0;
  /// How many cases showed it, and the first of them.
  int64_t count = 1;
  int64_t first_case = 0;
  /// The report, but for the lines that say where it was found and how to replay it.
  std::string report;
  /// Such as `shrunk from 31 ops to 2`.
  std::string history;
  /// By path within the folder.
  std::map<std::string, std::string> files;

  std::string id() const { return trigger.id(); }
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

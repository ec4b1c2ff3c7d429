#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "driver/findings/difference.h"
#include "driver/findings/impact.h"
#include "driver/findings/key.h"

namespace irvet {

/// What the gate makes of a finding. Only a new one fails it.
enum class Standing : uint8_t {
  New,
  Known,  ///< The baseline has it.
  Old,    ///< The build before the change has it too.
};

/// One bug, with all that its folder will hold.
struct Finding {
  BugKey key;
  /// What reports group it by.
  BugKey cause;
  std::string property;
  /// Of the shrunk program, constants aside.
  int ops = 0;
  /// How many cases showed it, and the first of them, or -1 for a saved case.
  int64_t count = 1;
  int64_t first_case = 0;
  /// The report, but for the lines that say where it was found and how to replay it. It is safe to publish.
  std::string report;
  /// The whole of it, if the case holds parts of a given model. The files do then too.
  std::string private_report;
  /// Such as `shrunk from 31 ops to 2`.
  std::string history;
  /// By path within the folder.
  std::map<std::string, std::string> files;
  Difference difference;
  Impact impact;
  Standing standing = Standing::New;
  /// If its case is known to have held, where. It is then new, whatever its key.
  std::string held_on;
  /// The file that its case came from, if it was not generated.
  std::string model;
  /// The id and the reason that the baseline has for it, or an id that keeps it apart from those.
  std::string name;
  std::string reason;
  /// Of its folder, once that is saved.
  std::string path;

  std::string id() const { return name.empty() ? key.id() : name; }
  bool is_private() const { return !private_report.empty(); }
};

/// The size of a case as it first failed.
struct OriginalSize {
  int ops = 0;
  int passes = 0;
};

/// `is_given` says that the case was made from a model of the user's.
Finding make_finding(Trial& trial, const ShrunkFailure& reduction, OriginalSize original, bool is_given);

/// Gives another id to each finding that would share one with an earlier one, or with one of these, unless it is known.
void name_apart(std::vector<Finding>& findings, std::set<std::string> taken);

/// Such as `fuse_pad gives wrong values on MaxPool and Pad`.
std::string title_of(const Finding& finding);

/// In Markdown, for the tracker of the pass: the title, the report, and the script if that is short.
std::string issue_text(const Finding& finding);

enum class Reader : uint8_t { Anyone, Owner };

/// With where it was found and how to replay it. The owner's is the text of `report.txt`.
std::string full_report(const Finding& finding, const std::string& path, uint64_t seed, Reader reader = Reader::Anyone);

}  // namespace irvet

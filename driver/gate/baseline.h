#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "driver/catalog.h"
#include "driver/findings/key.h"

namespace irvet {

struct StoredCase {
  /// Of a case file.
  std::string text;
  /// Which of its variants held, as variants.h writes that. It may be empty.
  std::string variants;
};

/// One key that a known bug has.
struct KnownCase {
  BugKey key;
  /// It has no text if that would give away parts of a user's model.
  StoredCase stored;
  /// The file that it was found in, if it was not generated.
  std::string model;
};

struct KnownBug {
  std::string id;
  std::string reason;
  std::vector<KnownCase> cases;
};

/// A case of a bug that was fixed, which must go on holding.
struct Regression {
  std::string id;
  std::string reason;
  std::string text;
};

inline constexpr int kBaselineVersion = 2;

struct Baseline {
  /// That of the file which it was read from.
  int64_t version = kBaselineVersion;
  std::vector<KnownBug> known;
  std::vector<Regression> regressions;
  /// By pass: a case on which it fires.
  std::map<std::string, std::string> witnesses;
  /// Generated cases on which a pipeline fired and held.
  std::vector<StoredCase> held;
  /// By pipeline: the paths of the given models on which it held.
  std::map<Strings, std::set<std::string>> held_models;
};

/// Empty if there is no such file. Throws InputError, with the line.
Baseline read_baseline(const std::string& path, const OpRegistry& ops);

std::string to_text(const Baseline& baseline);

/// The case of a text that `read_baseline` has checked.
Case stored_case(const std::string& text, const OpRegistry& ops);

}  // namespace irvet

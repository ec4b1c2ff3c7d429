#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/catalog.h"
#include "driver/findings/trigger.h"

namespace irvet {

/// One shape that a known bug takes.
struct KnownCase {
  /// As it was when the case was stored.
  Trigger trigger;
  /// Of a case file.
  std::string text;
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

struct Baseline {
  std::vector<KnownBug> known;
  std::vector<Regression> regressions;
  /// By pass: a case on which it fires.
  std::map<std::string, std::string> witnesses;
};

/// Empty if there is no such file. Throws InputError, with the line.
Baseline read_baseline(const std::string& path, const OpRegistry& ops);

std::string to_text(const Baseline& baseline);

}  // namespace irvet

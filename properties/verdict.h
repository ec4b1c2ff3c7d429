#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "properties/doubts.h"
#include "properties/regions/region.h"
#include "properties/universal.h"
#include "verifier/eval/value.h"

namespace irvet {

/// From the best to the worst, so that the verdict on several checks is the largest.
enum class Verdict : uint8_t { Proved, Tested, Skipped, Inconclusive, ToolError, Violated };

/// `proved`, `tested`, `skipped`, `inconclusive`, `tool_error` or `violated`.
constexpr std::string_view to_text(Verdict verdict) {
  constexpr std::string_view kNames[] = {"proved", "tested", "skipped", "inconclusive", "tool_error", "violated"};
  return kNames[static_cast<int>(verdict)];
}

enum class Seen : uint8_t {
  Settled,  ///< The property holds, and nothing is left to try.
  Sampled,  ///< It held on what was tried.
  Skipped,  ///< The case is outside what the pass or irvet takes.
  Unknown,
  Difference,
  OwnFailure,  ///< irvet failed.
};

/// What one check saw. Checks do not give verdicts: `verdict_of` does.
struct Observation {
  std::string property;
  Seen seen = Seen::Settled;
  /// As in Judgement.
  std::string detail;
  std::string site;
  std::optional<Inputs> inputs;
  bool needs_runtime = false;
  /// Why a difference may not be the pass's fault.
  std::vector<Doubt> doubts;
  int64_t elements = 0;
  int64_t decided = 0;
  std::vector<FailingRegion> where;

  bool convicts() const { return seen == Seen::Difference && doubts.empty(); }
};
using Observations = std::vector<Observation>;

inline Observation difference(std::string property, std::string detail, std::string site = {}) {
  return {std::move(property), Seen::Difference, std::move(detail), std::move(site)};
}

bool any_convicts(const Observations& observations);
void append(Observations& observations, Observations more);

/// A verdict with its grounds.
struct Judgement {
  Verdict verdict = Verdict::Proved;
  /// The property that is violated or was not decided.
  std::string property;
  /// What was seen, for a report. It may have several lines.
  std::string detail;
  /// What stays the same among repeats of one bug: a rule's label, or a crash site. It may be empty.
  std::string site;
  /// The inputs that show a violation, if it takes any.
  std::optional<Inputs> inputs;
  /// The output elements that were compared, and those of them that were decided.
  int64_t elements = 0;
  int64_t decided = 0;
  /// Whether only the target's runtime can tell this: a violation rests on it, or it was spared and so nothing is
  /// known.
  bool needs_runtime = false;
  /// The names of the doubts that kept a difference from convicting, each once.
  Strings doubts;
  /// The properties whose check was made, whatever came of it.
  PropertySet checked;
  /// The regions in which a violation arises, in order, as far as they were looked for and found.
  std::vector<FailingRegion> where;

  bool violated() const { return verdict == Verdict::Violated; }
  bool held() const { return verdict == Verdict::Proved || verdict == Verdict::Tested; }
};

/// The one way from observations to a verdict. A difference is a violation, or with a doubt inconclusive, whatever
/// else held. The grounds are those of the first observation that is as bad as any.
Judgement verdict_of(const Observations& observations);

}  // namespace irvet

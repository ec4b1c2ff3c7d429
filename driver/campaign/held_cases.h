#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "families/spelling.h"
#include "passes/blame.h"

// A gate keeps cases on which a pass fired and held. These choose a few that show it as much as many would.
namespace irvet {

struct HeldCase {
  /// Of a case file.
  std::string text;
  std::vector<uint64_t> features;
};

/// Those of the operators that the passes changed, and the edition.
std::vector<uint64_t> features_of(const PipelineOutcome& outcome, const Spelling& spelling);

/// The held cases of one pipeline: for each feature, the shortest that has it.
class HeldCases {
 public:
  void add(const HeldCase& held);
  void add(const HeldCases& others);
  /// Up to `count` cases, which have most of the features that those in `kept` lack.
  std::vector<HeldCase> choose(size_t count, const std::vector<HeldCase>& kept) const;

 private:
  void offer(uint64_t feature, const std::shared_ptr<const HeldCase>& held);

  std::map<uint64_t, std::shared_ptr<const HeldCase>> shortest_;
};

}  // namespace irvet

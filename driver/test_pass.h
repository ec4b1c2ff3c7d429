#pragma once

#include <string>

#include "driver/campaign/campaign.h"

namespace irvet {

struct PassReport {
  /// Whether `irvet test` would exit 0: there is no finding, the pass fired, and enough of what it did was decided.
  bool held = false;
  /// Each finding's report, with how to replay it; or why the run says nothing.
  std::string text;
};

/// Tests one pass in forked processes, as a unit test would want: quietly, on a fixed seed and 1,000 cases unless the
/// options give a limit. Findings are saved in `irvet-findings`. These variables change that:
///
///     IRVET_SEED, IRVET_CASES, IRVET_OUT
///     IRVET_REPLAY   a finding of this pass: only that is run, in this very process, for a debugger
PassReport test_pass(const PassPtr& pass, CampaignOptions options = {}, Registry registry = {});

struct CaseReport {
  Verdict verdict = Verdict::Proved;
  bool changed = false;
  /// A violation's report, or why the case was not decided.
  std::string text;
};

/// Holds a pass to its contract and the universal properties on one case. A crash or a hang is a violation too.
CaseReport test_pass_on(const PassPtr& pass, Case test_case, TestOptions options = {}, Registry registry = {});

}  // namespace irvet

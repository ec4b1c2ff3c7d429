#pragma once

#include <string>

#include "driver/json.h"
#include "driver/reports/record.h"

// A run's figures for people and for scripts.
namespace irvet {

inline constexpr Verdict kVerdictsInOrder[] = {Verdict::Proved,       Verdict::Tested,  Verdict::Violated,
                                               Verdict::Inconclusive, Verdict::Skipped, Verdict::ToolError};

/// Each new finding's report, the firing table, and the verdicts. A gate's goes to a log, so it quotes nothing of a
/// given model.
std::string summary_text(const RunRecord& record);
Json summary_json(const RunRecord& record);
Json to_json(const Impact& impact);

/// The time, the rate and the findings so far.
std::string progress_text(const CampaignResult& so_far);

// Parts that every kind of report has.

/// Such as `3 new findings, 2 known`.
std::string outcome_line(const RunRecord& record);
/// The cases, the time, the seed and the verdicts.
std::string figures_line(const RunRecord& record);
/// The first line of the report.
std::string headline_of(const Finding& finding);
std::string to_text(const Problem& problem);
/// Without the pass's own words, if they are about a given model.
std::string to_text(const UnmetNeed& unmet, const RunRecord& record);
/// Such as `12`, or `0 (3 only in form)`.
std::string changes_of(const PassTally& pass);

}  // namespace irvet

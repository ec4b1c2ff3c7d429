#pragma once

#include <string>

#include "driver/json.h"
#include "driver/reports/record.h"

// A run's figures for people and for scripts.
namespace irvet {

inline constexpr Verdict kVerdictsInOrder[] = {Verdict::Proved,       Verdict::Tested,  Verdict::Violated,
                                               Verdict::Inconclusive, Verdict::Skipped, Verdict::ToolError};

/// Each new finding's report, the firing table, and the verdicts.
std::string summary_text(const RunRecord& record);
Json::Members summary_json(const RunRecord& record);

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
std::string to_text(const UnmetNeed& unmet);
int64_t findings_of(const CampaignResult& result, const std::string& pass);

}  // namespace irvet

#pragma once

#include <string>

#include "driver/json.h"
#include "properties/judge.h"

// What `irvet check` says of a model's regions.
namespace irvet {

/// The drift of each result, and the regions whose error is largest.
std::string drift_text(const Measurements& measured);
/// Adds `where` for a violation, `drift` and `regions`.
void add_regions(Json& json, const PairJudgement& pair);

/// A page that needs no other file, with each region's error beside its bound.
std::string regions_html(const std::string& title, const std::string& report, const Measurements& measured);

/// Writes each as `region-N/before.ir` and `after.ir`, and gives the command that checks the first.
std::string save_regions(const std::string& folder, const std::vector<FailingRegion>& where, Numerics numerics);

}  // namespace irvet

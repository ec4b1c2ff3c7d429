#include "driver/reports/record.h"

#include <algorithm>

namespace irvet {

std::vector<const Finding*> findings_with(const RunRecord& record, Standing standing) {
  std::vector<const Finding*> found;
  for (const Finding& finding : record.result.findings) {
    if (finding.standing == standing) found.push_back(&finding);
  }
  std::ranges::stable_sort(found, std::greater(), [](const Finding* finding) { return finding->impact.rank(); });
  return found;
}

int64_t findings_of(const CampaignResult& result, const std::string& pass) {
  return std::ranges::count_if(
      result.findings, [&](const Finding& finding) { return std::ranges::count(finding.key.passes, pass) > 0; });
}

}  // namespace irvet

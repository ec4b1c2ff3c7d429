#include "driver/findings/markdown.h"
#include "driver/reports/formats.h"
#include "driver/reports/summary.h"

namespace irvet {

std::string markdown_report(const RunRecord& record) {
  // A job's summary on GitHub holds one megabyte.
  constexpr size_t kMostReports = 30;
  std::string text = fmt::format("## irvet: {}\n\n{}\n\n", outcome_line(record), markdown_text(figures_line(record)));
  for (const Problem& problem : all_problems(record))
    text += fmt::format("- **Failed:** {}\n", markdown_text(to_text(problem)));
  for (const std::string& id : record.fixed) text += fmt::format("- **Fixed:** {}\n", markdown_text(id));
  for (const Finding* known : findings_with(record, Standing::Known))
    text += fmt::format("- Known: {}: {}\n", markdown_text(known->id()), markdown_text(known->reason));
  for (const Finding* old : findings_with(record, Standing::Old))
    text += fmt::format("- On the base too: {}\n", markdown_text(old->id()));
  for (const UnmetNeed& unmet : record.result.unmet_needs)
    text += fmt::format("- Unmet need: {}\n", markdown_text(to_text(unmet, record)));
  for (const std::string& note : record.notes) text += fmt::format("- Note: {}\n", markdown_text(note));
  text += "\n";

  size_t shown = 0;
  for (const Finding* finding : findings_with(record, Standing::New)) {
    text += fmt::format("### {}\n\n", markdown_text(finding->id()));
    text += ++shown <= kMostReports ? code_block(full_report(*finding, finding->path, record.seed))
                                    : markdown_text(headline_of(*finding)) + "\n\n";
  }
  text += "| Pass | Runs | Changed | Undecided | Findings |\n|---|---:|---:|---:|---:|\n";
  for (const PassTally& pass : record.result.passes) {
    text += fmt::format("| {} | {} | {} | {} | {} |\n", markdown_text(pass.name), pass.runs, changes_of(pass),
                        pass.undecided, findings_of(record.result, pass.name));
  }
  return text;
}

}  // namespace irvet

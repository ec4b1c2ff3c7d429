#include <algorithm>

#include "driver/reports/formats.h"
#include "driver/reports/summary.h"
#include "driver/version.h"
#include "verifier/support/process.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: .2rem } h2 { margin-top: 2.2rem; font-size: 1.2rem; overflow-wrap: anywhere }
h3 { margin: 0 0 .6rem; font-size: 1rem } a { color: #1d4ed8 } .quiet, figcaption { color: #5b6675 }
article { border: 1px solid #d5dbe3; border-radius: 8px; padding: 1rem; margin: 1rem 0 }
.tag { border-radius: 4px; padding: .1rem .45rem; font-size: .8rem; background: #e5e9ef }
.new, .failed { background: #fde2df; color: #9f1d12 } .fixed { background: #dcf3e3; color: #14602e }
.pair { display: grid; grid-template-columns: 1fr 1fr; gap: 1rem; margin: .8rem 0 }
figure { margin: 0; padding: .5rem; min-width: 0; border-radius: 6px; background: #fafbfc; text-align: center }
svg { max-width: 100%; height: auto } pre { overflow-x: auto; background: #f5f7fa; padding: .7rem; font-size: 13px }
table { border-collapse: collapse; margin: .8rem 0; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .8rem; border-bottom: 1px solid #e3e7ed; text-align: right }
th:first-child, td:first-child { text-align: left; overflow-wrap: anywhere } summary { cursor: pointer }
label { margin-right: 1rem } #index td, #index th { text-align: left }
body:has(#silent:checked) .finding:not(.silent), body:has(#default:checked) .finding:not(.default),
body:has(#ordinary:checked) .finding:not(.ordinary) { display: none }
</style>
)";

std::string table_row(std::span<const std::string> cells, std::string_view tag = "td") {
  return "<tr>" + join(cells, "", [&](const std::string& cell) { return fmt::format("<{0}>{1}</{0}>", tag, cell); }) +
         "</tr>\n";
}

std::string figure(std::string_view caption, const std::string& dot) {
  const std::optional<Finished> drawn = dot.empty() ? std::nullopt : run_program({.command = {"dot", "-Tsvg"}}, dot);
  const size_t start = drawn ? drawn->output.find("<svg") : std::string::npos;
  const char* excuse =
      dot.empty() ? "There is no program to draw, or it is too large." : "Install Graphviz to see the graphs.";
  return fmt::format(
      "<figure><figcaption>{}</figcaption>{}</figure>\n", caption,
      start != std::string::npos ? drawn->output.substr(start) : fmt::format("<p class=quiet>{}</p>", excuse));
}

/// What the filters go by.
std::string classes_of(const Finding& finding) {
  const Impact& impact = finding.impact;
  return fmt::format("finding{}{}{}", impact.is_silent ? " silent" : "", impact.is_default ? " default" : "",
                     impact.is_ordinary ? " ordinary" : "");
}

std::string index_html(const std::vector<const Finding*>& findings) {
  std::string html = R"(<p>Show only: <label><input type=checkbox id=silent> wrong values with no error</label>
<label><input type=checkbox id=default> under the usual call</label>
<label><input type=checkbox id=ordinary> on ordinary models</label></p>
<table id=index>)" + table_row(Strings{"Finding", "Impact", "Cases"}, "th");
  for (size_t i = 0; i < findings.size(); ++i) {
    const Finding& finding = *findings[i];
    html += fmt::format("<tr class=\"{}\"><td><a href=\"#finding{}\">{}</a></td><td>{}</td><td>{}</td></tr>\n",
                        classes_of(finding), i, xml_text(title_of(finding)), to_text(finding.impact), finding.count);
  }
  return html +
         "</table>\n<p class=quiet>Orange operators are those that the pass removed, added, altered or rewired.</p>\n";
}

std::string finding_html(const RunRecord& record, const Finding& finding, size_t number) {
  constexpr const char* kStandings[] = {"new", "known", "on the base too"};
  const bool is_new = finding.standing == Standing::New;
  const std::string standing = record.is_gate ? kStandings[static_cast<int>(finding.standing)] : "violated";
  std::string html = fmt::format(
      "<article id=\"finding{}\" class=\"{}\"><h3><span class=\"tag{}\">{}</span> {} <span class=quiet>{}, in {} of "
      "the cases</span></h3>\n",
      number, classes_of(finding), is_new ? " new" : "", standing, xml_text(title_of(finding)), xml_text(finding.id()),
      finding.count);
  if (!finding.reason.empty()) html += fmt::format("<p>{}</p>\n", xml_text(finding.reason));
  const Difference& difference = finding.difference;
  if (!finding.is_private()) {
    html += "<div class=pair>" + figure("Before", difference.before_graph) + figure("After", difference.after_graph) +
            "</div>\n";
  }
  if (!difference.values.empty()) {
    html += "<table>" + table_row(Strings{"Element", "Before", "After", "Allowed"}, "th");
    for (std::array<std::string, 4> row : difference.values) {
      std::ranges::transform(row, row.begin(), xml_text);
      html += table_row(row);
    }
    html += "</table>\n";
  }
  return html + fmt::format("<details{}><summary>Report</summary><pre>{}</pre></details></article>\n",
                            is_new && difference.values.empty() ? " open" : "",
                            xml_text(full_report(finding, finding.path, record.seed)));
}

std::string notes_html(const RunRecord& record) {
  std::string html;
  const auto add = [&](std::string_view tag, const std::string& text) {
    html += fmt::format("<p><span class=\"tag {0}\">{0}</span> {1}</p>\n", tag, xml_text(text));
  };
  for (const Problem& problem : all_problems(record)) add("failed", to_text(problem));
  for (const std::string& id : record.fixed) add("fixed", id);
  for (const UnmetNeed& unmet : record.result.unmet_needs) add("skipped", to_text(unmet, record));
  for (const std::string& note : record.notes) add("note", note);
  return html;
}

}  // namespace

std::string_view html_head() { return kHead; }

std::string html_report(const RunRecord& record) {
  std::vector<const Finding*> findings;
  for (const Standing standing : {Standing::New, Standing::Old, Standing::Known})
    std::ranges::copy(findings_with(record, standing), std::back_inserter(findings));

  std::string html = fmt::format(
      "{0}<title>irvet: {1}</title>\n<h1>irvet: {1}</h1>\n<p class=quiet>{2}<br>{3}. <a href=\"#firing\">What each "
      "pass did</a></p>\n{4}",
      kHead, outcome_line(record), xml_text(join(record.subjects, "; ")), xml_text(figures_line(record)),
      notes_html(record));
  if (!findings.empty()) html += index_html(findings);
  for (size_t i = 0; i < findings.size(); ++i) html += finding_html(record, *findings[i], i);

  html += "<h2 id=firing>What each pass did</h2>\n<table>" +
          table_row(Strings{"Pass", "Runs", "Changed", "Undecided", "Findings"}, "th");
  for (const PassTally& pass : record.result.passes) {
    const auto first =
        std::ranges::find(findings, Strings{pass.name}, [](const Finding* each) { return each->key.passes; });
    const std::string name = first == findings.end() ? xml_text(pass.name)
                                                     : fmt::format("<a href=\"#finding{}\">{}</a>",
                                                                   first - findings.begin(), xml_text(pass.name));
    html += table_row(Strings{name, std::to_string(pass.runs), pass.has_fired() ? changes_of(pass) : "never",
                              std::to_string(pass.undecided), std::to_string(findings_of(record.result, pass.name))});
  }
  return html + fmt::format("</table>\n<p class=quiet>irvet {}</p>\n</html>\n", version());
}

}  // namespace irvet

#include "driver/gate/baseline.h"

#include <algorithm>
#include <filesystem>

#include "driver/files/case_file.h"
#include "driver/gate/toml_file.h"

namespace irvet {
namespace {

constexpr int kBaselineVersion = 1;

std::string case_text(const TomlTable& table, const OpRegistry& ops) {
  std::string text = table.required_text("case");
  const CaseFile file = table.at("case", [&] { return parse_case_file(text, "in this case, line", true, ops); });
  if (file.test_case.pipeline.empty()) table.fail("case", "this case names no pipeline");
  return text;
}

Strings sorted(Strings texts) {
  std::ranges::sort(texts);
  return texts;
}

KnownBug read_known(const TomlTable& table, const OpRegistry& ops) {
  table.allow({"id", "reason", "cases"});
  KnownBug bug{table.required_text("id"), table.required_text("reason")};
  for (const TomlTable& shape : table.tables("cases")) {
    shape.allow({"passes", "property", "site", "operators", "marks", "case"});
    const Trigger trigger{shape.texts("passes"), symptom_of(shape.required_text("property")),
                          shape.text("site").value_or(""), sorted(shape.texts("operators")),
                          sorted(shape.texts("marks"))};
    bug.cases.push_back({trigger, case_text(shape, ops)});
  }
  if (bug.cases.empty()) table.fail("cases", "a known finding needs a case, under [[known.cases]]");
  return bug;
}

}  // namespace

Baseline read_baseline(const std::string& path, const OpRegistry& ops) {
  if (!std::filesystem::exists(path)) return {};
  const TomlTable file = TomlTable::read(path, kBaselineVersion);
  file.allow({"version", "known", "regressions", "witnesses"});
  Baseline baseline;
  for (const TomlTable& table : file.tables("known")) baseline.known.push_back(read_known(table, ops));
  for (const TomlTable& table : file.tables("regressions")) {
    table.allow({"id", "reason", "case"});
    baseline.regressions.push_back(
        {table.required_text("id"), table.text("reason").value_or(""), case_text(table, ops)});
  }
  for (const TomlTable& table : file.tables("witnesses")) {
    table.allow({"pass", "case"});
    baseline.witnesses[table.required_text("pass")] = case_text(table, ops);
  }
  return baseline;
}

std::string to_text(const Baseline& baseline) {
  std::string text = fmt::format(
      "# `irvet ci --update-baseline` writes this file. It keeps each reason, and no comment.\nversion = {}\n",
      kBaselineVersion);
  for (const KnownBug& bug : baseline.known) {
    text += fmt::format("\n[[known]]\nid = {}\nreason = {}\n", toml_text(bug.id), toml_text(bug.reason));
    for (const auto& [trigger, source] : bug.cases) {
      text += fmt::format(
          "\n[[known.cases]]\npasses = {}\nproperty = {}\nsite = {}\noperators = {}\nmarks = {}\ncase = {}\n",
          toml_list(trigger.passes), toml_text(trigger.symptom), toml_text(trigger.site), toml_list(trigger.ops),
          toml_list(trigger.marks), toml_text(source));
    }
  }
  for (const Regression& fixed : baseline.regressions) {
    text += fmt::format("\n[[regressions]]\nid = {}\nreason = {}\ncase = {}\n", toml_text(fixed.id),
                        toml_text(fixed.reason), toml_text(fixed.text));
  }
  for (const auto& [pass, source] : baseline.witnesses)
    text += fmt::format("\n[[witnesses]]\npass = {}\ncase = {}\n", toml_text(pass), toml_text(source));
  return text;
}

}  // namespace irvet

#include "driver/gate/baseline.h"

#include <algorithm>
#include <filesystem>

#include "driver/files/case_file.h"
#include "driver/gate/toml_file.h"
#include "driver/gate/variants.h"

namespace irvet {
namespace {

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

StoredCase read_stored(const TomlTable& table, const OpRegistry& ops) {
  const std::string variants = table.text("variants").value_or("");
  if (!variants.empty() && !is_record_of_variants(variants))
    table.fail("variants", "this is not as irvet wrote it; remove the line, and run --update-baseline");
  return {case_text(table, ops), variants};
}

KnownBug read_known(const TomlTable& table, const OpRegistry& ops) {
  table.allow({"id", "reason", "cases"});
  KnownBug bug{table.required_text("id"), table.required_text("reason")};
  for (const TomlTable& form : table.tables("cases")) {
    form.allow({"passes", "property", "site", "operators", "marks", "model", "variants", "case"});
    KnownCase known{.key = {form.texts("passes"),
                            {form.required_text("property"), form.text("site").value_or("")},
                            sorted(form.texts("operators")),
                            sorted(form.texts("marks"))},
                    .model = form.text("model").value_or("")};
    if (form.text("case") || !form.text("model")) known.stored = read_stored(form, ops);
    bug.cases.push_back(std::move(known));
  }
  if (bug.cases.empty()) table.fail("cases", "a known finding needs a case, under [[known.cases]]");
  return bug;
}

std::string lines_of(const StoredCase& stored) {
  const std::string variants =
      stored.variants.empty() ? "" : fmt::format("variants = {}\n", toml_text(stored.variants));
  return stored.text.empty() ? "" : fmt::format("{}case = {}\n", variants, toml_text(stored.text));
}

std::string table_of(const KnownCase& known) {
  const BugKey& key = known.key;
  const bool names_a_model = !known.model.empty() || known.stored.text.empty();
  return fmt::format("\n[[known.cases]]\npasses = {}\nproperty = {}\nsite = {}\noperators = {}\nmarks = {}\n{}{}",
                     toml_list(key.passes), toml_text(key.symptom.property), toml_text(key.symptom.site),
                     toml_list(key.ops), toml_list(key.marks),
                     names_a_model ? fmt::format("model = {}\n", toml_text(known.model)) : "", lines_of(known.stored));
}

}  // namespace

Baseline read_baseline(const std::string& path, const OpRegistry& ops) {
  if (!std::filesystem::exists(path)) return {};
  const TomlTable file = TomlTable::read(path, kBaselineVersion);
  file.allow({"version", "known", "regressions", "witnesses", "held", "held_models"});
  Baseline baseline{.version = file.count("version").value_or(1)};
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
  for (const TomlTable& table : file.tables("held")) {
    table.allow({"variants", "case"});
    baseline.held.push_back(read_stored(table, ops));
  }
  for (const TomlTable& table : file.tables("held_models")) {
    table.allow({"passes", "models"});
    for (const std::string& model : table.texts("models")) baseline.held_models[table.texts("passes")].insert(model);
  }
  return baseline;
}

std::string to_text(const Baseline& baseline) {
  std::string text = fmt::format(
      "# `irvet ci --update-baseline` writes this file. It keeps each reason, and no comment.\nversion = {}\n",
      kBaselineVersion);
  for (const KnownBug& bug : baseline.known) {
    text += fmt::format("\n[[known]]\nid = {}\nreason = {}\n", toml_text(bug.id), toml_text(bug.reason));
    for (const KnownCase& known : bug.cases) text += table_of(known);
  }
  for (const Regression& fixed : baseline.regressions) {
    text += fmt::format("\n[[regressions]]\nid = {}\nreason = {}\ncase = {}\n", toml_text(fixed.id),
                        toml_text(fixed.reason), toml_text(fixed.text));
  }
  for (const auto& [pass, source] : baseline.witnesses)
    text += fmt::format("\n[[witnesses]]\npass = {}\ncase = {}\n", toml_text(pass), toml_text(source));
  for (const auto& [pipeline, models] : baseline.held_models) {
    text += fmt::format("\n[[held_models]]\npasses = {}\nmodels = {}\n", toml_list(pipeline),
                        toml_list({models.begin(), models.end()}));
  }
  for (const StoredCase& held : baseline.held) text += "\n[[held]]\n" + lines_of(held);
  return text;
}

Case stored_case(const std::string& text, const OpRegistry& ops) {
  return parse_case_file(text, "a stored case", true, ops).test_case;
}

}  // namespace irvet

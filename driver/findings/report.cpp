#include "driver/findings/report.h"

#include <algorithm>
#include <cctype>

#include "driver/version.h"
#include "families/own_program.h"
#include "properties/regions/regions.h"
#include "properties/values/divergence.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

constexpr int64_t kShownElements = 24;
constexpr int kShownOps = 40;
constexpr int kObviousOps = 3;

/// The text's lines, indented, with the label beside the first.
std::string labelled(std::string_view label, std::string_view text) {
  const size_t width = label.empty() ? 0 : 8;
  std::string lines;
  for (std::string& line : split(text, '\n')) {
    if (line.empty()) continue;
    // A target's message may hold control characters, which a terminal would obey.
    std::ranges::replace_if(line, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
    lines += "  " + fmt::format("{:8}", lines.empty() ? label : "").substr(0, width) + line + "\n";
  }
  return lines;
}

std::string program_text(const Module& program, bool types) {
  if (count_ops(program) > kShownOps) return fmt::format("({} operators)", count_ops(program));
  return to_text(program, {.types = types, .max_elements = kShownElements});
}

std::string inputs_text(const Module& program, const Inputs& inputs) {
  const Function& main = program.main();
  const Strings names = printed_names(main);
  std::string text;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) text += names[main.body.params[i].id] + " = " + to_text(*inputs[i], kShownElements) + "\n";
  }
  return text;
}

std::string listed(const Strings& names) {
  constexpr size_t kShownNames = 6;
  const auto last = std::span(names).last(std::min(names.size(), kShownNames));
  return (last.size() < names.size() ? fmt::format("({} more), ", names.size() - last.size()) : "") +
         join(last, ", ", [](const std::string& name) { return name; });
}

std::string place_text(const FailingRegion& region) {
  return labelled("where", listed(region.nodes.empty() ? region.values : region.nodes)) +
         labelled("changed", listed(region.weights));
}

/// Of each failing region, and the two programs of the first.
std::string where_text(const std::vector<FailingRegion>& where) {
  std::string text;
  for (const FailingRegion& region : where) {
    text += place_text(region);
    if (&region == &where.front()) {
      text += labelled("before", program_text(region.before, false));
      text += labelled("after", program_text(region.after, false));
    }
    text += labelled(" ", region.detail);
  }
  return text;
}

std::string headline(const PipelineOutcome& outcome) {
  const std::string& property = outcome.judgement.property;
  if (outcome.blamed.empty()) return fmt::format("VIOLATED {}: the target fails with no pass at all\n", property);
  if (outcome.culprit == Culprit::Pass && outcome.blamed.size() > 1) {
    return fmt::format("VIOLATED {}: passes {} together\n", property, join(outcome.blamed, ", "));
  }
  return fmt::format("VIOLATED {}: {}\n", property, culprit_text(outcome));
}

std::string spelling_line(const Target& target, const Source& source, Spelling spelling) {
  const Family& family = target.family();
  const Editions* editions = family.language().spellings.editions;
  if (editions == nullptr) return "";
  // The case's edition is only a wish, which lowering may have raised.
  const int edition = editions->in(family.nearest_spelling(source));
  spelling.choices.erase(editions->key);
  const std::string others = spelling.choices.empty() ? "" : " " + to_text(spelling);
  return labelled(family.info().name, fmt::format("{}={}{}", editions->key, edition, others));
}

}  // namespace

const Source* result_source(const PipelineOutcome& outcome) {
  return outcome.after ? outcome.after->source() : outcome.unlifted.get();
}

std::optional<std::string> printed_pair(const Target& target, const Module& original, const Source* result,
                                        const Judgement& judgement) {
  const auto printed = [&](const Source& source) { return target.family().printed(source, target.context()); };
  const auto shown = [](const std::string& text) {
    constexpr size_t kShownCharacters = 6000;
    return text.size() <= kShownCharacters ? text : fmt::format("({} lines)", std::ranges::count(text, '\n'));
  };
  // The IR's report can say where in a larger program the fault is.
  const bool is_native = target.family().info().is_native;
  if (is_native && count_ops(original) > kObviousOps * 4) return std::nullopt;
  const std::optional<std::string> before = printed(*original.source());
  if (!before) return std::nullopt;
  std::string report = judgement.inputs ? labelled("input", inputs_text(original, *judgement.inputs)) : "";
  report += labelled("before", shown(*before));
  if (result != nullptr) report += labelled("after", shown(printed(*result).value_or("")));
  report += labelled("", judgement.detail);
  if (!is_native && has_op(original, OpKind::Opaque) && !is_own_program(original))
    report += labelled("", "irvet cannot lift this module, so the target's own checker and runtime judged it");
  return report;
}

std::string pair_report(const Module& before, const std::optional<Module>& after, const Judgement& judgement,
                        Numerics numerics) {
  std::string report;
  if (judgement.inputs) report += labelled("input", inputs_text(before, *judgement.inputs));
  if (!judgement.where.empty() && count_ops(before) > kShownOps) {
    const bool is_cut_off = judgement.detail.ends_with(kMoreRegions);
    return report + where_text(judgement.where) + (is_cut_off ? labelled("", kMoreRegions) : "");
  }
  const bool about_types = !judgement.inputs || judgement.property == Property::kSameShapes;
  report += labelled("before", program_text(before, about_types));
  if (after) report += labelled("after", program_text(*after, about_types));
  report += labelled("", judgement.detail);

  if (!judgement.where.empty() && count_ops(before) > kObviousOps) {
    for (const FailingRegion& region : judgement.where) report += place_text(region);
  } else if (after && !about_types && count_ops(before) > kObviousOps) {
    if (const auto where = first_divergence(before, *after, *judgement.inputs, numerics)) {
      report += labelled("", "the programs first part at " + *where);
    }
  }
  return report;
}

Target* target_at_fault(Catalog& catalog, const Failure& failure) {
  const Strings& blamed = failure.outcome.blamed;
  return catalog.target_of(blamed.empty() ? failure.test_case.pipeline.front() : blamed.back());
}

std::string violation_report(Trial& trial, const Failure& failure) {
  const PipelineOutcome& outcome = failure.outcome;
  const Case& test_case = failure.test_case;
  std::string report = headline(outcome);
  const Target* target = target_at_fault(trial.catalog(), failure);
  const bool is_written = target != nullptr && target->family().wrote(outcome.before);
  const std::optional<std::string> printed =
      is_written ? printed_pair(*target, outcome.before, result_source(outcome), outcome.judgement) : std::nullopt;
  report += printed
                ? *printed
                : pair_report(outcome.before, outcome.after, outcome.judgement, trial.numerics_of(test_case.pipeline));
  if (test_case.pipeline.size() > 1) report += labelled("passes", join(test_case.pipeline, ", "));
  if (is_written) report += spelling_line(*target, *outcome.before.source(), test_case.spelling);
  return report +
         labelled("version", fmt::format("{}irvet {}", target != nullptr ? target->version() + ", " : "", version()));
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./:").find(c) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return "'" + join(split(text, '\''), "'\\''") + "'";
}

}  // namespace irvet

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>

#include "driver/commands/common_flags.h"
#include "driver/files/model.h"
#include "driver/findings/report.h"
#include "driver/reports/regions.h"
#include "driver/terminal.h"
#include "families/own_program.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/files.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

std::string headline(const Judgement& judgement) {
  if (judgement.violated()) return fmt::format("VIOLATED {}\n", judgement.property);
  if (judgement.verdict == Verdict::Proved) return "proved: the programs are the same but for names\n";
  if (!judgement.held()) return fmt::format("INCONCLUSIVE {}: {}\n", judgement.property, judgement.detail);
  return fmt::format("tested: no difference was found{}{}\n", judgement.detail.empty() ? "" : "; ", judgement.detail);
}

/// Says what is proved of a pair that held.
void add_proofs(const Coverage& covered, const JudgeOptions& options, Output& output) {
  const auto add = [&](const char* key, bool is_proved) {
    output.json[key] = to_text(is_proved ? Verdict::Proved : Verdict::Tested);
  };
  if (options.checks(Property::kSameShapes)) {
    const std::string& exception = covered.empty_tokens;
    if (covered.shapes_proved)
      output.text += fmt::format("  the shapes are proved to be the same at all sizes{}\n",
                                 exception.empty() ? "" : " but one kind");
    if (!exception.empty()) {
      output.text += fmt::format(
          "  they differ if a row of indices is empty, which --all-sizes counts as a violation\n  {}\n", exception);
      output.json["empty_tokens"] = exception;
    }
    add("shapes", covered.shapes_proved);
  }
  if (!options.checks(Property::kSameValues)) return;
  if (covered.values_proved) {
    output.text += fmt::format("  the values are proved to be the same for all inputs{}\n",
                               options.inputs.ranges.empty() ? "" : " in the given ranges");
  }
  add("values", covered.values_proved);
}

void add_coverage(const PairJudgement& pair, const JudgeOptions& options, bool should_load, Output& output) {
  const Coverage& covered = pair.covered;
  Strings parts{fmt::format("{} sets of inputs", covered.runs)};
  if (covered.runs_by_regions > 0) parts.front() += fmt::format(" ({} region by region)", covered.runs_by_regions);
  Json sizes = Json::object();
  for (const auto& [name, values] : covered.sizes) {
    const int64_t least = *values.begin();
    const int64_t most = *values.rbegin();
    parts.push_back(least == most ? fmt::format("{}={}", name, least)
                                  : fmt::format("{} from {} to {}", name, least, most));
    sizes[name] = values;
  }
  Strings assumed = covered.assumed;
  for (const auto& [name, range] : options.inputs.ranges)
    assumed.push_back(fmt::format("{} is from {:g} to {:g}", name, range.low, range.high));
  Strings unchecked;
  if (should_load && pair.judgement.held() && options.checks(Property::kRuns) &&
      !pair.judgement.checked.contains(Property::kRuns))
    unchecked.emplace_back(Property::kRuns);

  output.json["covered"] = {{"runs", covered.runs},
                            {"runs_by_regions", covered.runs_by_regions},
                            {"cut_short", covered.cut_short},
                            {"sizes", sizes},
                            {"branches_not_taken", covered.branches_not_taken},
                            {"assumed", assumed},
                            {"checked", pair.judgement.checked.names()},
                            {"unchecked", unchecked}};
  if (pair.judgement.violated()) return;
  if (!covered.branches_not_taken.empty()) parts.push_back("but not " + join(covered.branches_not_taken, ", nor "));
  if (covered.runs > 0) output.text += fmt::format("  covered: {}\n", join(parts, ", "));
  if (!covered.cut_short.empty()) output.text += fmt::format("  cut short: {}\n", covered.cut_short);
  if (!assumed.empty()) output.text += fmt::format("  assumed: {}\n", join(assumed, "; "));
  if (!unchecked.empty()) {
    output.text += fmt::format("  not checked: that the result loads and runs, since {}\n",
                               options.runtime == nullptr ? "its runtime is not installed"
                                                          : options.runtime->name() + " does not take the original");
  }
}

bool are_of_two_families(const Module& before, const Module& after) {
  return before.source() != nullptr && after.source() != nullptr && before.source()->format != after.source()->format;
}

/// An exporter names the inputs and results in its own way, so they are matched by their places.
Module with_names_of(const Module& original, const Module& exported) {
  const Function& model = original.main();
  Function main = exported.main();
  if (main.body.params.size() == model.body.params.size()) {
    for (size_t i = 0; i < main.body.params.size(); ++i)
      main.vars[main.body.params[i].id].name = model.vars[model.body.params[i].id].name;
  }
  if (main.body.results.size() == model.body.results.size()) main.result_names = model.result_names;
  return exported.with_function(std::move(main)).with_source(exported.shared_source());
}

/// Shows how far the judge has come, and keeps its time.
class CheckProgress {
 public:
  explicit CheckProgress(std::optional<double> seconds) : seconds_(seconds) {}

  void watch(JudgeOptions& options) {
    options.on_inputs = [this](int64_t done) {
      inputs_ = done + 1;
      if (status_.is_due()) status_.show(fmt::format("comparing values on inputs {}", inputs_));
    };
    options.on_region = [this](int64_t done) {
      if (status_.is_due()) status_.show(fmt::format("comparing values on inputs {}, at operator {}", inputs_, done));
    };
    if (seconds_)
      options.is_out_of_time = [this] { return Clock::now() - start_ >= std::chrono::duration<double>(*seconds_); };
  }

 private:
  using Clock = std::chrono::steady_clock;
  std::optional<double> seconds_;
  Clock::time_point start_ = Clock::now();
  StatusLine status_;
  int64_t inputs_ = 0;
};

class CheckCommand : public Command {
 public:
  Help help() const override { return {"check", "Judge whether one program is a correct transformation of another"}; }

  void declare(CLI::App& app) override {
    app.add_option("BEFORE", before_path_, "The original")->required();
    app.add_option("AFTER", after_path_, "What was made of it")->required();
    add_number(app, "--seed", seed_, "For generated inputs. Default: 0");
    add_number(app, "--runs", runs_,
               "How many sets of inputs to draw before the search. Default: 12, or 3 for a large model");
    app.add_flag("--all-sizes", all_sizes_,
                 "Cover inputs of indices with empty rows too, such as a sentence of no tokens");
    add_number(app, "--time", seconds_, "Try no more inputs after so many seconds");
    app.add_option("--html", html_, "Write the error of each region beside its bound, as one HTML file");
    app.add_option("--out", out_, "A folder in which to save each failing region as a small pair of programs");
    contract_.declare(app);
    shapes_.declare(app);
    inputs_.declare(app);
    ranges_.declare(app);
    declare_worker_flags(app, workers_);
  }

  Output run(bool /*json*/) override {
    Catalog catalog = new_catalog();
    CheckProgress progress(seconds_);
    const TestOptions test = contract_.options(registry());
    Case before = load_model(before_path_, catalog).test_case;
    UncheckedModel after = load_unchecked_model(after_path_, catalog);
    if (are_of_two_families(before.program, after.program))
      after.program = with_names_of(before.program, after.program);
    inputs_.add_to(before, catalog);

    JudgeOptions options{test.numerics.value_or(Numerics::Rounding), test.waived};
    if (!all_sizes_) options.waived.emplace(kEmptyTokens);
    options.solver = test.solver;
    options.inputs = {Search::Thorough, ranges_.ranges({&before, 1}), shapes_.sizes(before.program),
                      before.inputs.size()};
    options.measures = true;
    progress.watch(options);
    const bool should_load = use_runtime(catalog, before.program, after.program, options);

    PairJudgement pair;
    if (after.error) {
      pair.judgement = verdict_of({difference(Property::kWellFormed, to_text(*after.error))});
    } else {
      pair = judge_pair(before.program, after.program, with_drawn_inputs(before, options.inputs), options);
    }
    const Judgement& judgement = pair.judgement;
    Output output{exit_code(judgement.verdict), headline(judgement), {{"verdict", to_text(judgement.verdict)}}};
    if (judgement.violated())
      output.text += report_of(catalog, before.program, after.program, judgement, options.numerics);
    if (judgement.held()) add_proofs(pair.covered, options, output);
    if (judgement.elements > 0 && !judgement.violated())
      output.text += fmt::format("  {} of {} compared elements were decided\n", judgement.decided, judgement.elements);
    add_coverage(pair, options, should_load, output);
    if (!judgement.held()) output.json["property"] = judgement.property;
    output.json.update({{"detail", judgement.detail},
                        {"doubts", judgement.doubts},
                        {"elements", judgement.elements},
                        {"decided", judgement.decided}});
    output.text += drift_text(pair.covered.measured);
    add_regions(output.json, pair);
    if (!out_.empty() && judgement.violated() && !judgement.where.empty())
      output.text += fmt::format("  repeat  {}\n", save_regions(out_, judgement.where, options.numerics));
    if (!html_.empty())
      write_file(html_, regions_html(before_path_ + " and " + after_path_, output.text, pair.covered.measured));
    return output;
  }

 private:
  std::vector<Inputs> with_drawn_inputs(const Case& model, const InputOptions& limits) const {
    const auto count = static_cast<int>(runs_.value_or(runs_for(model.program)));
    Random random(seed_.value_or(0));
    std::vector<Inputs> all = model.inputs;
    try {
      std::ranges::move(generate_inputs(model.program, random, count, limits.sizes, limits.ranges),
                        std::back_inserter(all));
    } catch (const Unsupported& gap) {
      fmt::print(stderr, "irvet: no inputs can be generated: {}\n", gap.what());
    }
    return all;
  }

  static std::string report_of(Catalog& catalog, const Module& before, const Module& after, const Judgement& judgement,
                               Numerics numerics) {
    // The IR has only the outline of such a program.
    const bool is_outline = (is_own_program(before) || is_own_program(after)) && before.source() != nullptr &&
                            !are_of_two_families(before, after);
    const Family* family = is_outline ? find_family(before.source()->format) : nullptr;
    const Target* target = family != nullptr ? tools_target(catalog, *family) : nullptr;
    const auto printed = target != nullptr ? printed_pair(*target, before, after.source(), judgement) : std::nullopt;
    return printed ? *printed : pair_report(before, after, judgement, numerics);
  }

  /// The pair gets the runtime and the tools that a pass of its family would. Says whether the result is to be loaded.
  static bool use_runtime(Catalog& catalog, const Module& before, const Module& after, JudgeOptions& options) {
    const auto is_foreign = [](const Module& program) {
      return program.source() != nullptr || has_op(program, OpKind::Opaque);
    };
    const Family* family = before.source() != nullptr ? find_family(before.source()->format) : &default_family();
    if (family == nullptr || (!is_foreign(before) && !is_foreign(after))) return false;
    // No runtime takes both programs of a pair from two families, so the evaluator alone judges it.
    if (are_of_two_families(before, after)) return false;
    if (const Target* target = tools_target(catalog, *family)) {
      options.runtime = target->runtime();
      options.tools = target->tools();
    }
    if (options.runtime != nullptr && options.runtime->is_slow()) {
      // It is asked only where the evaluator cannot tell, or sees a difference.
      options.runtime_use = RuntimeUse::Comparing;
      return false;
    }
    return after.source() != nullptr;
  }

  std::string before_path_;
  std::string after_path_;
  std::string html_;
  std::string out_;
  std::optional<double> seconds_;
  std::optional<uint64_t> seed_;
  std::optional<int64_t> runs_;
  ContractFlags contract_;
  ShapeFlags shapes_;
  InputFlags inputs_;
  RangeFlags ranges_;
  bool all_sizes_ = false;
};

}  // namespace

CommandPtr check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace irvet

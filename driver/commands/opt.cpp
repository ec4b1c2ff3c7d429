#include <CLI/CLI.hpp>

#include "driver/catalog.h"
#include "driver/commands/common_flags.h"
#include "driver/files/model.h"
#include "driver/terminal.h"
#include "passes/instruments.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/files.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"
#include "verifier/text/lexer.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

/// The name of the Sequential that holds the passes of `--passes`.
constexpr const char* kPipelineName = "pipeline";

void tell(const std::string& text) { fmt::print(stderr, "{}", text); }
void warn(const std::string& warning) { tell(fmt::format("irvet: warning: {}\n", warning)); }

class Progress : public Instrument {
 public:
  void before(const PassInfo& pass, const Module& /*input*/) override { status_.show("running " + pass.name); }
  void exit() override { status_.clear(); }

 private:
  StatusLine status_;
};

/// The passes that the lists name. With `allows_all`, the word `all` is kept as it is.
PassNames pass_names(Catalog& catalog, const Strings& lists, bool allows_all = false) {
  PassNames names;
  for (const std::string& list : lists) {
    const Strings found = allows_all && list == "all" ? Strings{list} : names_of(catalog.find(catalog.pipeline(list)));
    names.insert(found.begin(), found.end());
  }
  return names;
}

/// Whose fault an exception was. One that is no pass's fault is thrown again.
PipelineOutcome outcome_of(const Reproducer::Failure& failure, Catalog& catalog) {
  Judgement judgement{Verdict::Violated, Property::kNoCrash};
  try {
    std::rethrow_exception(failure.error);
  } catch (const PipelineFailure& broken) {
    return broken.outcome;
  } catch (const PassFailure& reported) {
    judgement = {Verdict::Violated, reported.property, reported.what()};
  } catch (const InputError&) {
    throw;
  } catch (const Unsupported&) {
    throw;
  } catch (const std::exception& error) {
    if (catalog.find(failure.pass)->is_foreign()) throw;
    judgement.detail = error.what();
  }
  return {.judgement = std::move(judgement), .culprit = Culprit::Pass, .blamed = {failure.pass}};
}

class OptCommand : public Command {
 public:
  Help help() const override { return {"opt", "Run a pipeline on a model, with its contracts checked"}; }

  void declare(CLI::App& app) override {
    app.add_option("MODEL", model_path_, "The model to transform")->required();
    app.add_option("--passes", passes_, "The pipeline")->required();
    app.add_option("-o,--out", out_,
                   fmt::format("Where to write the result, as {} or as text. Default: text on stdout",
                               default_family().info().extension));
    add_number(app, "--opt-level", opt_level_, "Skip passes of a higher level. Default: 2");
    add_repeatable(app, "--require", required_, "Run these passes of the pipeline whatever their level");
    add_repeatable(app, "--disable", disabled_, "Skip these passes");
    add_repeatable(app, "--config", settings_, "A setting, as KEY=VALUE");
    app.add_flag("--timing", timing_, "Show the time that each pass took");
    app.add_flag("--counts", counts_, "Show how often each pass ran, and the operators that it added and removed");
    add_repeatable(app, "--print-before", print_before_, "Show the program before these passes, or before all");
    add_repeatable(app, "--print-after", print_after_, "Show the program after these passes, or after all");
    app.add_flag("--print-changes", print_changes_, "Show the program after each pass that changed it");
    app.add_option("--reproducer", reproducer_path_, "On a failure, write a case file here for irvet replay");
    declare_worker_flags(app, workers_);
  }

  Output run(bool /*json*/) override {
    Catalog catalog = new_catalog();
    const Case model = load_model(model_path_, catalog).test_case;
    const Passes passes = catalog.find(catalog.pipeline(passes_));
    PassContext context(context_options(catalog, passes));
    if (const auto gap = check_order(context.schedule(passes), context, &model.program)) warn(*gap);

    Module result;
    try {
      context.with([&] { result = context.run(*sequential(kPipelineName, passes), model.program); });
    } catch (const std::exception&) {
      if (!failure_) throw;
    }
    Output output = failure_ ? failed(outcome_of(*failure_, catalog), model) : succeeded(model, result);
    add_measurements(output);
    return output;
  }

 private:
  ContextOptions context_options(Catalog& catalog, const Passes& passes) {
    const Printer::When when{pass_names(catalog, print_before_, true), pass_names(catalog, print_after_, true),
                             print_changes_};
    const auto reproducer =
        std::make_shared<Reproducer>([this](const Reproducer::Failure& failure) { failure_ = failure; });
    return {
        .opt_level = static_cast<int>(std::min<int64_t>(opt_level_.value_or(ContextOptions().opt_level), INT32_MAX)),
        .required = pass_names(catalog, required_),
        .disabled = pass_names(catalog, disabled_),
        .instruments = {reproducer, std::make_shared<Printer>(when, tell), timing_tree_, pass_counts_,
                        std::make_shared<Progress>()},
        .config = parse_config(settings_, config_keys(passes)),
        .known_passes = passes,
        .warn = warn};
  }

  Output succeeded(const Case& model, const Module& result) const {
    Output output{.json = {{"ops_before", count_ops(model.program)}, {"ops_after", count_ops(result)}}};
    if (out_.empty()) {
      output.text = to_file_text(result);
      output.json["program"] = output.text;
      return output;
    }
    save_model(out_, result, model.spelling);
    output.text = fmt::format("from {} ops to {}; written to {}\n", count_ops(model.program), count_ops(result), out_);
    output.json["path"] = out_;
    return output;
  }

  Output failed(const PipelineOutcome& outcome, const Case& model) const {
    const Judgement& judgement = outcome.judgement;
    Output output{outcome.culprit == Culprit::Input ? ExitCode::BadInput : ExitCode::Violated,
                  fmt::format("VIOLATED {}: the fault of {}\n", judgement.property, culprit_text(outcome)),
                  {{"property", judgement.property},
                   {"culprit", culprit_text(outcome)},
                   {"passes", outcome.blamed},
                   {"detail", judgement.detail}}};
    for (const std::string& line : split(judgement.detail, '\n')) output.text += "  " + line + "\n";
    if (reproducer_path_.empty()) return output;
    write_file(reproducer_path_, reproducer_text(outcome, model));
    output.text += fmt::format("  the case is in {}\n", reproducer_path_);
    output.json["reproducer"] = reproducer_path_;
    return output;
  }

  /// The failing pass alone if it is at fault, and otherwise all that led to it.
  std::string reproducer_text(const PipelineOutcome& outcome, const Case& model) const {
    const bool alone = outcome.culprit == Culprit::Pass;
    const Case reproducer{.program = alone ? failure_->input : failure_->pipeline_input,
                          .pipeline = alone ? Strings{failure_->pass} : failure_->pipeline,
                          .spelling = model.spelling};
    std::string text = to_text(CaseFile{.test_case = reproducer, .ops_texts = registry().ops_texts});
    for (const std::string& setting : settings_) text += fmt::format("# It ran with --config {}\n", in_quotes(setting));
    return text;
  }

  void add_measurements(Output& output) const {
    if (timing_) tell(timing_tree_->render());
    if (counts_) tell(pass_counts_->render());
    Json runs = Json::array();
    for (const TimingTree::Entry& entry : timing_tree_->entries()) {
      if (entry.depth > 0) runs.push_back({{"name", entry.name}, {"seconds", entry.seconds}});
    }
    output.json["runs"] = runs;
  }

  std::string model_path_;
  std::string passes_;
  std::string out_;
  std::optional<int64_t> opt_level_;
  Strings required_;
  Strings disabled_;
  Strings settings_;
  bool timing_ = false;
  bool counts_ = false;
  Strings print_before_;
  Strings print_after_;
  bool print_changes_ = false;
  std::string reproducer_path_;

  std::shared_ptr<TimingTree> timing_tree_ = std::make_shared<TimingTree>();
  std::shared_ptr<Counts> pass_counts_ = std::make_shared<Counts>();
  std::optional<Reproducer::Failure> failure_;
};

}  // namespace

CommandPtr opt_command() { return std::make_unique<OptCommand>(); }

}  // namespace irvet

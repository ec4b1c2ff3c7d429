#include <unistd.h>

#include <CLI/CLI.hpp>
#include <filesystem>

#include "driver/campaign/stop.h"
#include "driver/commands/common_flags.h"
#include "driver/files/model.h"
#include "driver/findings/own_shrink.h"
#include "driver/findings/report.h"
#include "generators/inputs.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/files.h"
#include "verifier/support/process.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

/// Runs the command on a file, silently. The path is an argument, never part of the script.
Exit run_predicate(const std::string& command, const std::string& path) {
  const std::optional<Finished> run = run_program({.command = {"/bin/sh", "-c", command + " \"$1\"", "sh", path}});
  if (!run) throw InputError("cannot run the predicate: there is no shell");
  return run->exit;
}

/// A file beside the output that is gone when the command ends.
struct ScratchFile {
  std::string path;
  ~ScratchFile() { std::remove(path.c_str()); }
};

class ShrinkCommand : public Command {
 public:
  Help help() const override { return {"shrink", "Reduce a model for as long as it makes passes or a command fail"}; }

  void declare(CLI::App& app) override {
    app.add_option("MODEL", model_path_, "The model that fails")->required();
    app.add_option("--passes", passes_, "A pipeline that violates a property on it");
    app.add_option("--predicate", predicate_,
                   "A shell command that is given a model's path and fails: it exits with the same status as on MODEL, "
                   "which is not 0");
    app.add_option("-o,--out", out_,
                   fmt::format("Where the smallest model so far is kept. Default: shrunk{} or shrunk.ir",
                               default_family().info().extension));
    add_number(app, "--time", seconds_, "Stop after so many seconds");
    contract_.declare(app);
    shapes_.declare(app);
    inputs_.declare(app);
    declare_worker_flags(app, workers_);
  }

  Output run(bool /*json*/) override {
    if (passes_.empty() == predicate_.empty()) throw InputError("give either --passes or --predicate");
    Catalog catalog = new_catalog();
    if (!passes_.empty()) catalog.pipeline(passes_);
    Case model = load_model(model_path_, catalog).test_case;
    const Source* source = model.program.source();
    const Family* family = source != nullptr ? find_family(source->format) : nullptr;
    if (family != nullptr && !family->info().is_native && tools_target(catalog, *family)->own_programs() == nullptr)
      family = nullptr;
    const std::string extension = family != nullptr ? family->info().extension : ".ir";
    if (out_.empty()) out_ = "shrunk" + extension;
    if (fs::exists(out_) && fs::equivalent(out_, model_path_))
      throw InputError("{} is the model itself; name another file with -o", out_);
    inputs_.add_to(model, catalog);
    Random random(0);
    for (Inputs& inputs : generate_inputs(model.program, random, 3, shapes_.sizes(model.program)))
      model.inputs.push_back(std::move(inputs));

    const StopSignal stop(seconds_);
    int shown_ops = count_ops(model.program);
    const auto keep = [&](const Case& best) {
      save_model(out_, best.program, best.spelling, &catalog);
      if (std::exchange(shown_ops, count_ops(best.program)) != count_ops(best.program))
        fmt::print(stderr, "irvet: {:.1f} s, {} ops\n", stop.elapsed(), shown_ops);
    };
    const ShrinkOptions options{
        .max_attempts = INT64_MAX, .should_stop = [&] { return stop.is_due(); }, .on_progress = keep};
    Output output;
    const Shrunk shrunk = passes_.empty() ? under_predicate(catalog, model, extension, options)
                                          : under_passes(catalog, model, options, output);
    keep(shrunk.smallest);

    output.text += fmt::format("shrunk from {} ops to {}{}; written to {}\n", count_ops(model.program), shown_ops,
                               shrunk.finished ? "" : ", and stopped early", out_);
    output.json.update({{"original_ops", count_ops(model.program)},
                        {"ops", shown_ops},
                        {"finished", shrunk.finished},
                        {"path", out_}});
    return output;
  }

 private:
  Shrunk under_passes(Catalog& catalog, Case model, const ShrinkOptions& options, Output& output) const {
    TestOptions test = contract_.options(registry());
    test.inputs.sizes = shapes_.sizes(model.program);
    Trial trial(catalog, test, Guard::Isolate);
    model.pipeline = catalog.pipeline(passes_);
    const Failure failure{model, trial.run(model, {.search = Search::Thorough})};
    const Judgement& judgement = failure.outcome.judgement;
    if (!judgement.violated()) {
      throw InputError("{} does not fail on {}, so there is nothing to shrink (the verdict is {})", passes_,
                       model_path_, to_text(judgement.verdict));
    }
    const ShrunkFailure reduction = reduce(trial, isolate_passes(trial, failure, options.should_stop), options);
    output.text = violation_report(trial, reduction.smallest);
    output.json = {{"passes", reduction.smallest.outcome.blamed}, {"property", judgement.property}};
    return {.smallest = reduction.smallest.test_case, .finished = reduction.finished};
  }

  Shrunk under_predicate(Catalog& catalog, const Case& model, const std::string& extension,
                         ShrinkOptions options) const {
    const ScratchFile scratch{fmt::format("{}.{}.candidate{}", out_, getpid(), extension)};
    const auto status_on = [&](const Case& candidate) {
      save_model(scratch.path, candidate.program, candidate.spelling, &catalog);
      return run_predicate(predicate_, scratch.path);
    };
    const Exit failure = status_on(model);
    if (failure.code() == 0) throw InputError("the predicate exits 0 on {}; it must fail there", model_path_);
    constexpr int kCannotExecute = 126;
    constexpr int kNotFound = 127;
    if (failure.code() == kCannotExecute || failure.code() == kNotFound) {
      throw InputError("the predicate cannot be run: {}", predicate_);
    }
    const auto still_fails = [&](const Case& candidate) {
      try {
        return status_on(candidate) == failure;
      } catch (const Unsupported&) {
        return false;
      }
    };
    options.spelling = extension != ".ir";
    return shrink_any(catalog, model, still_fails, options);
  }

  std::string model_path_;
  std::string passes_;
  std::string predicate_;
  std::string out_;
  std::optional<double> seconds_;
  ContractFlags contract_;
  ShapeFlags shapes_;
  InputFlags inputs_;
};

}  // namespace

CommandPtr shrink_command() { return std::make_unique<ShrinkCommand>(); }

}  // namespace irvet

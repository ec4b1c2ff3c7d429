#include <CLI/CLI.hpp>
#include <iostream>
#include <numeric>

#include "driver/commands/common_flags.h"
#include "driver/debugger.h"
#include "driver/files/inputs.h"
#include "driver/files/model.h"
#include "driver/terminal.h"
#include "generators/inputs.h"
#include "properties/values/comparison.h"
#include "verifier/support/files.h"
#include "verifier/support/property.h"
#include "verifier/text/lexer.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

/// A run that is not done ends the command.
void require_done(const Evaluation& evaluation) {
  if (evaluation.status == EvalStatus::Unsupported || evaluation.status == EvalStatus::Undecided)
    throw Unsupported(evaluation.message);
  if (!evaluation.done()) throw InputError("the program does not run: {}", evaluation.message);
}

/// What each file of outputs holds: a container whole, or else one tensor of a result.
std::pair<Values, Types> as_files(const Function& main, const Evaluation& evaluation) {
  std::pair<Values, Types> files;
  for (size_t i = 0; i < evaluation.results.size(); ++i) {
    const Type& type = main.type(main.body.results[i]);
    const Evaluation one{.results = {evaluation.results[i]}};
    for (const Value& value : type.is_container() ? one.results : evaluation_of(one.tensors()).results) {
      files.first.push_back(value);
      files.second.push_back(type);
    }
  }
  return files;
}

class EvalCommand : public Command {
 public:
  Help help() const override { return {"eval", "Run a program on the reference evaluator"}; }

  void declare(CLI::App& app) override {
    app.add_option("MODEL", model_path_, "The program")->required();
    app.add_option("--outputs", outputs_folder_, "A folder for output_N.pb");
    app.add_option("--expect", expect_folder_, "A folder of output_N.pb to judge against the derived tolerance");
    app.add_flag("--debug", debug_, "Pause at each debug, with a prompt");
    app.add_flag("--scalar", scalar_, "Use the plain scalar path, and not SIMD");
    add_number(app, "--fuel", fuel_, "How many bindings and iterations may run. Default: 20000000");
    add_number(app, "--seed", seed_, "For generated inputs. Default: 0");
    inputs_.declare(app);
    shapes_.declare(app);
    declare_worker_flags(app, workers_);
  }

  Output run(bool json) override {
    Catalog catalog = new_catalog();
    const Case model = load_model(model_path_, catalog).test_case;
    const Function& main = model.program.main();
    const Types params = main.types(main.body.params);
    if (inputs_.paths().size() == 1 && std::ranges::any_of(params, &Type::is_container)) {
      containers_ = load_values(inputs_.paths().front(), "input", params);
      Inputs tensors;
      for (const Value& value : containers_)
        tensors.push_back(value.kind() == ValueKind::Tensor ? std::optional(value.array().mid) : std::nullopt);
      return run_on(model, tensors, outputs_folder_, json);
    }
    const std::vector<Inputs> sets = choose_inputs(model, catalog);
    if (sets.size() == 1) return run_on(model, sets.front(), outputs_folder_, json);
    if (!expect_folder_.empty()) throw InputError("--expect is for one set of inputs, and {} are given", sets.size());
    Output all;
    Json runs = Json::array();
    for (const Inputs& inputs : sets) {
      const std::string name = fmt::format("test_data_set_{}", runs.size());
      const Output one = run_on(model, inputs, outputs_folder_.empty() ? "" : outputs_folder_ + "/" + name, json);
      all.text += fmt::format("{}:\n{}", name, one.text);
      runs.push_back(one.json);
    }
    all.json = {{"runs", runs}};
    return all;
  }

 private:
  Output run_on(const Case& model, const Inputs& inputs, const std::string& outputs_folder, bool json) const {
    EvalOptions options{.arithmetic = {.simd = !scalar_}, .containers = containers_};
    options.fuel = fuel_.value_or(options.fuel);
    Debugger debugger(model.program, std::cin, json ? std::cerr : std::cout);
    StatusLine status;
    int64_t values = 0;
    if (debug_) {
      debugger.attach(options);
    } else {
      options.on_value = [&](const Function&, Var, Array&) {
        if (++values; status.is_due()) status.show(fmt::format("{} values computed", values));
      };
    }
    try {
      const Evaluation evaluation = evaluate(model.program, inputs, options);
      require_done(evaluation);
      Output output = report(model.program, evaluation, outputs_folder);
      if (!expect_folder_.empty()) judge_expected(model.program, inputs, output);
      return output;
    } catch (const Debugger::Quit&) {
      return {.json = {{"quit", true}}};
    }
  }

  std::vector<Inputs> choose_inputs(const Case& model, Catalog& catalog) const {
    if (inputs_.is_given()) return inputs_.inputs(model.program, catalog);
    if (!model.inputs.empty()) return {model.inputs.front()};
    Random random(seed_.value_or(0));
    return generate_inputs(model.program, random, 1, shapes_.sizes(model.program));
  }

  static Output report(const Module& program, const Evaluation& evaluation, const std::string& outputs_folder) {
    const Strings& names = program.main().result_names;
    Output output;
    Json results = Json::array();
    for (size_t i = 0; i < evaluation.results.size(); ++i) {
      const std::string name = i < names.size() ? word_or_quoted(names[i]) : fmt::format("result {}", i);
      output.text += fmt::format("{} = {}\n", name, to_text(evaluation.results[i]));
      results.emplace_back(to_text(evaluation.results[i]));
    }
    output.json = {{"results", results}, {"effects", evaluation.effects.size()}};
    if (outputs_folder.empty()) return output;
    const auto [values, types] = as_files(program.main(), evaluation);
    const TensorFormat& format = *default_family().tensor_format();
    for (size_t i = 0; i < values.size(); ++i) {
      write_file(fmt::format("{}/output_{}{}", outputs_folder, i, format.extension),
                 format.write_value(i < names.size() ? names[i] : "", values[i], types[i]));
    }
    return output;
  }

  void judge_expected(const Module& program, const Inputs& inputs, Output& output) const {
    Evaluation bounds =
        evaluate(program, inputs, {.arithmetic = {.bounds = Numerics::Rounding}, .containers = containers_});
    require_done(bounds);
    const Function& main = program.main();
    const Evaluation given{.results = load_values(expect_folder_, "output", main.types(main.body.results))};
    bounds.effects.clear();
    const RunComparison comparison = compare_runs(bounds, given);
    const int64_t elements = std::accumulate(comparison.elements.begin(), comparison.elements.end(), int64_t{0});
    const int64_t decided = std::accumulate(comparison.decided.begin(), comparison.decided.end(), int64_t{0});
    Observation seen{Property::kSameValues, decided == 0 && elements > 0 ? Seen::Unknown : Seen::Sampled};
    if (comparison.differs()) seen = difference(comparison.property, comparison.detail);
    if (comparison.borderline) seen.doubts = {Doubt::SmallDifference};
    const Verdict verdict = verdict_of({seen}).verdict;

    output.code = exit_code(verdict);
    output.text += fmt::format("{}: {} of {} elements were decided\n", to_text(verdict), decided, elements);
    if (comparison.differs()) output.text += comparison.detail + "\n";
    output.json.update(
        {{"verdict", to_text(verdict)}, {"detail", comparison.detail}, {"elements", elements}, {"decided", decided}});
  }

  std::string model_path_;
  InputFlags inputs_;
  Values containers_;
  std::string outputs_folder_;
  std::string expect_folder_;
  bool debug_ = false;
  bool scalar_ = false;
  std::optional<int64_t> fuel_;
  std::optional<uint64_t> seed_;
  ShapeFlags shapes_;
};

}  // namespace

CommandPtr eval_command() { return std::make_unique<EvalCommand>(); }

}  // namespace irvet

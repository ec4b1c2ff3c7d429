#include "driver/commands/common_flags.h"
#include "driver/files/model.h"
#include "driver/findings/report.h"
#include "generators/inputs.h"
#include "properties/judge_shapes.h"
#include "verifier/ir/analysis.h"

namespace irvet {
namespace {

std::string headline(const Judgement& judgement) {
  if (judgement.violated()) return fmt::format("VIOLATED {}\n", judgement.property);
  if (judgement.verdict == Verdict::Proved) return "proved: the programs are the same but for names\n";
  if (!judgement.held()) return fmt::format("INCONCLUSIVE {}: {}\n", judgement.property, judgement.detail);
  return fmt::format("tested: no difference was found{}{}\n", judgement.detail.empty() ? "" : "; ", judgement.detail);
}

/// Of a pair that held, whose verdict is that of its values.
bool shapes_are_proved(const Module& before, const Module& after, const Judgement& whole, const JudgeOptions& options) {
  if (whole.verdict == Verdict::Proved) return true;
  return judge_shapes(before, checked(after), options.solver).judgement.verdict == Verdict::Proved;
}

class CheckCommand : public Command {
 public:
  Help help() const override {
    return {"check", "Judge whether one program is a correct transformation of another",
            "irvet check model.onnx optimized.onnx\n  irvet check model.onnx half.onnx --numerics f16"};
  }

  Flags flags() override {
    return Flags{{"BEFORE", &before_path_, "The original", true},
                 {"AFTER", &after_path_, "What was made of it", true},
                 {"--seed", &seed_, "For generated inputs. Default: 0"},
                 {"--runs", &runs_, "How many sets of inputs to generate. Default: 12, or 3 for a large model"}} +
           contract_.flags() + shapes_.flags() + worker_flags(workers_);
  }

  Output run(bool /*json*/) override {
    const TestOptions test = contract_.options();
    const Case before = load_model(before_path_).test_case;
    const UncheckedModel after = load_unchecked_model(after_path_);
    JudgeOptions options{test.numerics.value_or(Numerics::Rounding), test.waived};
    options.solver = test.solver;
    const std::shared_ptr<Target> target = runtime_target(before.program, after.program);
    if (target) options.runtime = target->runtime();

    const Judgement judgement = after.error
                                    ? Judgement{Verdict::Violated, "well-formed", to_text(*after.error)}
                                    : judge_pair(before.program, after.program, inputs(before), options).judgement;
    Output output{exit_code(judgement.verdict), headline(judgement), {{"verdict", to_text(judgement.verdict)}}};
    if (judgement.violated()) output.text += pair_report(before.program, after.program, judgement, options.numerics);
    if (judgement.held() && !options.waived.contains("same-shapes")) {
      const bool proved = shapes_are_proved(before.program, after.program, judgement, options);
      if (proved) output.text += "  the shapes are proved to be the same at all sizes\n";
      output.json.emplace_back("shapes", to_text(proved ? Verdict::Proved : Verdict::Tested));
    }
    if (judgement.elements > 0)
      output.text += fmt::format("  {} of {} compared elements were decided\n", judgement.decided, judgement.elements);
    if (!judgement.held()) output.json.emplace_back("property", judgement.property);
    output.json.insert(
        output.json.end(),
        {{"detail", judgement.detail}, {"elements", judgement.elements}, {"decided", judgement.decided}});
    return output;
  }

 private:
  std::vector<Inputs> inputs(const Case& model) const {
    constexpr int kLargeModelOps = 30;
    const auto count = static_cast<int>(runs_.value_or(count_ops(model.program) < kLargeModelOps ? 12 : 3));
    Random random(seed_.value_or(0));
    std::vector<Inputs> all = model.inputs;
    try {
      for (Inputs& generated : generate_inputs(model.program, random, count, shapes_.sizes(model.program)))
        all.push_back(std::move(generated));
    } catch (const Unsupported& gap) {
      fmt::print(stderr, "irvet: no inputs can be generated: {}\n", gap.what());
    }
    return all;
  }

  /// Values behind an operator that irvet does not model can only be compared on a runtime.
  std::shared_ptr<Target> runtime_target(const Module& before, const Module& after) const {
    if (!has_op(before, OpKind::Opaque) && !has_op(after, OpKind::Opaque)) return nullptr;
    try {
      return open_target("ort", workers_);
    } catch (const InputError& missing) {
      fmt::print(stderr, "irvet: some operators are not modelled, and {}\n", missing.what());
      return nullptr;
    }
  }

  std::string before_path_;
  std::string after_path_;
  std::optional<uint64_t> seed_;
  std::optional<int64_t> runs_;
  ContractFlags contract_;
  ShapeFlags shapes_;
  WorkerOptions workers_;
};

}  // namespace

CommandPtr check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace irvet

#include "driver/commands/common_flags.h"
#include "driver/files/model.h"
#include "driver/findings/report.h"
#include "driver/terminal.h"
#include "generators/inputs.h"
#include "verifier/ir/analysis.h"

namespace irvet {
namespace {

std::string headline(const Judgement& judgement) {
  if (judgement.violated()) return fmt::format("VIOLATED {}\n", judgement.property);
  if (judgement.verdict == Verdict::Proved) return "proved: the programs are the same but for names\n";
  if (!judgement.held()) return fmt::format("INCONCLUSIVE {}: {}\n", judgement.property, judgement.detail);
  return fmt::format("tested: no difference was found{}{}\n", judgement.detail.empty() ? "" : "; ", judgement.detail);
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
                 {"--runs", &runs_, "How many sets of inputs to generate. Default: 12, or 3 for a large model"},
                 {"--all-sizes", &all_sizes_,
                  "Cover inputs of indices with empty rows too, such as a sentence of no tokens"}} +
           contract_.flags() + shapes_.flags() + worker_flags(workers_);
  }

  Output run(bool /*json*/) override {
    Catalog catalog = new_catalog();
    StatusLine status;
    const TestOptions test = contract_.options(registry());
    const Case before = load_model(before_path_, catalog).test_case;
    const UncheckedModel after = is_saved_by_tvm(after_path_)
                                     ? UncheckedModel{load_model(after_path_, catalog).test_case.program}
                                     : load_unchecked_model(after_path_, registry().ops);
    JudgeOptions options{test.numerics.value_or(Numerics::Rounding), test.waived};
    if (!all_sizes_) options.waived.emplace(kEmptyTokens);
    options.solver = test.solver;
    options.runtime = runtime_for(catalog, before.program, after.program);
    // A slow runtime is asked only where the evaluator cannot tell, or sees a difference.
    if (options.runtime != nullptr && options.runtime->is_slow()) options.runtime_use = RuntimeUse::Comparing;
    options.on_inputs = [&](size_t done, size_t of) {
      status.show(fmt::format("comparing values on inputs {} of {}", done + 1, of));
    };

    const PairJudgement pair = after.error ? PairJudgement{{Verdict::Violated, "well-formed", to_text(*after.error)}}
                                           : judge_pair(before.program, after.program, inputs(before), options);
    const Judgement& judgement = pair.judgement;
    Output output{exit_code(judgement.verdict), headline(judgement), {{"verdict", to_text(judgement.verdict)}}};
    if (judgement.violated()) output.text += pair_report(before.program, after.program, judgement, options.numerics);
    if (judgement.held() && !options.waived.contains("same-shapes")) {
      const bool proved = pair.shapes.verdict == Verdict::Proved;
      const std::string& exception = pair.shapes.detail;
      if (proved)
        output.text += fmt::format("  the shapes are proved to be the same at all sizes{}\n",
                                   exception.empty() ? "" : " but one kind");
      if (!exception.empty()) {
        output.text += fmt::format(
            "  they differ if a row of indices is empty, which --all-sizes counts as a violation\n  {}\n", exception);
        output.json.emplace_back("empty_tokens", exception);
      }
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
    const auto count = static_cast<int>(runs_.value_or(runs_for(model.program)));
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
  static Runtime* runtime_for(Catalog& catalog, const Module& before, const Module& after) {
    if (before.source() != nullptr && before.source()->format != "onnx") return catalog.target("tvm").runtime();
    if (!has_op(before, OpKind::Opaque) && !has_op(after, OpKind::Opaque)) return nullptr;
    try {
      return catalog.target("ort").runtime();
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
  bool all_sizes_ = false;
};

}  // namespace

CommandPtr check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace irvet

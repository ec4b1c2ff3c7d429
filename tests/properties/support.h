#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>

#include "generators/inputs.h"
#include "properties/judge.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/ops/op.h"
#include "verifier/text/text.h"

namespace irvet {

/// A program whose body gives `%y`.
inline std::string taking(const std::string& params, const std::string& body) {
  return fmt::format("func @main({}) {{\n{}\n return %y }}", params, body);
}

inline std::string with_x(const std::string& body) { return taking("%x: f32[2,2]", body); }

inline std::vector<Inputs> inputs_of(const Module& program, const Ranges& ranges = {}) {
  Random random(1);
  return generate_inputs(program, random, 12, {}, ranges);
}

inline PairJudgement judge_texts(const std::string& before, const std::string& after,
                                 const JudgeOptions& options = {}) {
  const Module original = parse_checked(before);
  return judge_pair(original, parse_module(after), inputs_of(original, options.inputs.ranges), options);
}

/// The verdict, or the property that is violated.
inline std::string outcome_of(const Judgement& judgement) {
  return judgement.violated() ? judgement.property : std::string(to_text(judgement.verdict));
}

inline std::string judged(const std::string& before, const std::string& after, const JudgeOptions& options = {}) {
  return outcome_of(judge_texts(before, after, options).judgement);
}

inline JudgeOptions thorough(JudgeOptions options = {}) {
  options.inputs.search = Search::Thorough;
  return options;
}

/// Runs programs on our evaluator, with some operators, opaque or not, run as others. One that is run as "" has no
/// kernel.
class OddRuntime : public Runtime {
 public:
  OddRuntime(std::initializer_list<std::pair<const std::string, std::string>> runs_as = {}) : runs_as_(runs_as) {}

  bool is_steady = true;

  std::string name() override { return "odd 1.0"; }

  std::vector<RuntimeResult> run(const Module& program, const std::vector<Inputs>& inputs) override {
    Function main = program.main();
    bool has_kernels = true;
    edit_each_binding(main.body, [&](Binding& binding) {
      const auto other =
          runs_as_.find(binding.kind() == OpKind::Opaque ? binding.attr<std::string>("name") : binding.name());
      if (other == runs_as_.end()) return;
      has_kernels &= !other->second.empty();
      if (has_kernels) binding = {standard_op(other->second), binding.operands, {}, binding.results};
    });
    if (!has_kernels) return {{"no kernel"}};
    const Module runnable = program.with_function(std::move(main));
    const Evaluation run = evaluate(runnable, inputs.front());
    return {{run.message, run.tensors(), is_steady}};
  }

 private:
  std::map<std::string, std::string> runs_as_;
};

/// A format's tools that say what they are told to.
class ScriptedTools : public FormatTools {
 public:
  /// By the bytes of a program's source.
  std::map<std::string, std::vector<Refusal>> refused;
  std::map<std::string, Type> inferred;
  bool rejects = false;

  std::vector<Refusal> refusals(const Module& program) override { return refused[program.source()->bytes.copy()]; }
  std::map<std::string, Type> inferred_types(const Module& /*program*/) override { return inferred; }
  bool rejects_types(const Module& /*program*/) override { return rejects; }
};

inline Module written_as(const std::string& bytes, const Module& program, Types stated_results = {}) {
  return program.with_source(std::make_shared<const Source>(Source{"test", bytes, {}, std::move(stated_results)}));
}

}  // namespace irvet

#include "verifier/proofs/prove.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "driver/commands/command.h"
#include "driver/findings/report.h"
#include "passes/builtin/simplify.h"
#include "verifier/support/files.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

constexpr int64_t kMaxRank = 8;

Strings dtype_names(DTypeSet dtypes) {
  Strings names;
  for (const DType dtype : kAllDTypes) {
    if (dtypes.contains(dtype)) names.emplace_back(to_text(dtype));
  }
  return names;
}

std::string coverage(const RuleProof& proof) {
  Strings parts{"all sizes", fmt::format("ranks up to {}", proof.max_rank)};
  parts.insert(parts.end(), proof.limits.begin(), proof.limits.end());
  parts.push_back(proof.dtypes == kAnyDType ? "every dtype" : join(dtype_names(proof.dtypes), " "));
  return join(parts, ", ");
}

std::string rule_text(const Rule& rule, const RuleProof& proof) {
  const std::string title = fmt::format("{} ({})", rule.name, to_text(rule.licence));
  if (const std::optional<Counterexample>& witness = proof.witness) {
    const Judgement judgement{Verdict::Violated, witness->property, witness->difference, "", witness->inputs};
    return fmt::format("VIOLATED {}: rule {}\n{}", witness->property, title,
                       pair_report(witness->before, witness->after, judgement, rule.licence));
  }
  std::string text = fmt::format("{} {}\n", to_text(proof.verdict), title);
  if (proof.shapes_proved) {
    const std::string values =
        proof.value_methods.empty() ? "" : ", and values by " + join(proof.value_methods, " and by ");
    text += fmt::format("  proved  shapes and dtypes{}\n  for     {}\n", values, coverage(proof));
  }
  if (!proof.gap.empty()) text += fmt::format("  open    {}\n", proof.gap);
  return text + fmt::format("  tested  on {} programs\n", proof.tests);
}

Json witness_json(const Counterexample& witness) {
  Strings inputs;
  for (const std::optional<Tensor>& input : witness.inputs) inputs.push_back(to_text(*input));
  return {{"before", to_file_text(witness.before)},
          {"after", to_file_text(witness.after)},
          {"inputs", inputs},
          {"difference", witness.difference}};
}

Json rule_json(const Rule& rule, const RuleProof& proof) {
  Json members{{"name", rule.name}, {"licence", to_text(rule.licence)}, {"verdict", to_text(proof.verdict)}};
  if (proof.witness) {
    members.update({{"property", proof.witness->property}, {"witness", witness_json(*proof.witness)}});
    return members;
  }
  members.update({{"shapes_proved", proof.shapes_proved},
                  {"values_proved_by", proof.value_methods},
                  {"max_rank", proof.max_rank},
                  {"dtypes", dtype_names(proof.dtypes)},
                  {"limits", proof.limits},
                  {"reason", proof.gap},
                  {"tests", proof.tests}});
  return members;
}

class ProveCommand : public Command {
 public:
  Help help() const override { return {"prove", "Prove or refute rewrite rules"}; }

  void declare(CLI::App& app) override {
    app.add_option("RULES", paths_, "Files of rules. Default: those of the pass simplify");
    add_repeatable(app, "--rule", wanted_, "Only the rule of this name");
    add_number(app, "--max-rank", max_rank_,
               "Prove up to this rank. Default: up to 4, as far as a few seconds a rule reach");
    add_number(app, "--tests", tests_, "How many random programs each rule is also run on. Default: 100");
    add_number(app, "--seed", seed_, "For those programs. Default: 0");
    app.add_option("--dump-smt", dump_folder_, "A folder for each solver query, as SMT-LIB");
  }

  Output run(bool /*json*/) override {
    if (max_rank_ && (*max_rank_ < 1 || *max_rank_ > kMaxRank))
      throw InputError("--max-rank must be from 1 to {}", kMaxRank);
    ProveOptions options{.max_rank = max_rank_, .seed = seed_.value_or(0), .solver = {dump_folder_}};
    options.tests = tests_.value_or(options.tests);

    Output output;
    Json results = Json::array();
    std::vector<RuleVerdict> verdicts;
    for (const Rule& rule : rules()) {
      fmt::print(stderr, "irvet: proving {}\n", rule.name);
      const RuleProof proof = prove(rule, options);
      output.text += rule_text(rule, proof);
      results.push_back(rule_json(rule, proof));
      verdicts.push_back(proof.verdict);
    }

    Json counts = Json::object();
    Strings summary;
    for (const RuleVerdict verdict :
         {RuleVerdict::Proved, RuleVerdict::Tested, RuleVerdict::Inconclusive, RuleVerdict::Refuted}) {
      const auto count = std::ranges::count(verdicts, verdict);
      counts[to_text(verdict)] = count;
      summary.push_back(fmt::format("{} {}", count, to_text(verdict)));
    }
    output.text += join(summary, ", ") + "\n";
    output.json = {{"verdicts", counts}, {"rules", results}};
    const RuleVerdict worst = std::ranges::max(verdicts);
    if (worst == RuleVerdict::Inconclusive) output.code = ExitCode::Undecided;
    if (worst == RuleVerdict::Refuted) output.code = ExitCode::Violated;
    return output;
  }

 private:
  Rules rules() const {
    Rules all = paths_.empty() ? builtin_rules() : Rules();
    for (const std::string& path : paths_)
      std::ranges::move(parse_rules(read_file(path), path), std::back_inserter(all));
    for (const std::string& name : wanted_) require_rule(all, name);
    if (!wanted_.empty())
      std::erase_if(all, [&](const Rule& rule) { return std::ranges::count(wanted_, rule.name) == 0; });
    return all;
  }

  Strings paths_;
  Strings wanted_;
  std::optional<int64_t> max_rank_;
  std::optional<int64_t> tests_;
  std::optional<uint64_t> seed_;
  std::string dump_folder_;
};

}  // namespace

CommandPtr prove_command() { return std::make_unique<ProveCommand>(); }

}  // namespace irvet

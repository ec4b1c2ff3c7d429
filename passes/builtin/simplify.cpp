#include "passes/builtin/simplify.h"

#include <algorithm>

#include "passes/builtin/common.h"
#include "verifier/rules/matcher.h"
#include "verifier/support/embedded_file.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

Contract contract_of(Numerics numerics) {
  return {.preserves = named_conditions(), .numerics = numerics, .idempotent = true};
}

PassInfo info_of(std::string name, std::string summary, const Rules& rules) {
  const bool rounds = std::ranges::count(rules, Numerics::Rounding, &Rule::licence) > 0;
  ConfigKeys config{{name + ".disable", "Rules to leave out, separated by commas", std::string()},
                    {name + ".exact", "Leave out the rules that may round differently", false}};
  return {.name = std::move(name),
          .summary = std::move(summary),
          .contract = contract_of(rounds ? Numerics::Rounding : Numerics::Exact),
          .opt_level = 1,
          .config = std::move(config)};
}

class RulePass : public Pass {
 public:
  RulePass(PassInfo info, Rules rules) : Pass(std::move(info)), rules_(std::move(rules)) {}

  const Contract& contract(const PassContext& context) const override {
    return exact_only(context) ? exact_contract_ : info().contract;
  }

  Module transform(const Module& module, PassContext& context) const override {
    const std::vector<const Rule*> rules = enabled_rules(context);
    // Rules that settle apply a few times for each operator.
    int64_t firings_left = 100 + 20 * int64_t{count_ops(module)};
    Module current = module;
    while (true) {
      const Rewritten step = apply_rules(current, rules);
      if (step.firings.empty()) return current;
      for (const auto& [rule, count] : step.firings) firings_left -= count;
      if (firings_left < 0) {
        const std::string names = join(step.firings, ", ", [](const auto& firing) { return firing.first; });
        throw PassFailure(Property::kTerminates, "these rules never stop applying: " + names, names);
      }
      const Module swept = without_dead_code(step.module);
      Inference typed = infer_types(swept);
      // Sound rules too can reveal that a binding would fail if it were reached, and no typed program can say that.
      if (typed.error) return step.is_suspect ? swept : current;
      current = std::move(typed.module);
    }
  }

 private:
  bool exact_only(const PassContext& context) const { return context.config<bool>(info().config[1]); }

  std::vector<const Rule*> enabled_rules(const PassContext& context) const {
    const Strings disabled = split(context.config<std::string>(info().config[0]), ',');
    for (const std::string& name : disabled) {
      if (!name.empty()) require_rule(rules_, name);
    }
    const Numerics loosest = exact_only(context) ? Numerics::Exact : Numerics::Rounding;
    std::vector<const Rule*> enabled;
    for (const Rule& rule : rules_) {
      if (rule.licence <= loosest && std::ranges::count(disabled, rule.name) == 0) enabled.push_back(&rule);
    }
    return enabled;
  }

  Rules rules_;
  Contract exact_contract_ = contract_of(Numerics::Exact);
};

Rules parse_builtin_rules() {
  Rules rules;
  for (const EmbeddedFile& file : rule_files()) {
    std::ranges::move(parse_rules(file.text, file.path), std::back_inserter(rules));
  }
  return rules;
}

}  // namespace

const Rules& builtin_rules() {
  static const Rules rules = parse_builtin_rules();
  return rules;
}

PassPtr rule_pass(std::string name, Rules rules, std::string summary) {
  PassInfo info = info_of(std::move(name), std::move(summary), rules);
  return std::make_shared<const RulePass>(std::move(info), std::move(rules));
}

PassPtr simplify_pass() {
  return rule_pass("simplify", builtin_rules(),
                   "Rewrite algebra, casts, clips, transposes, reshapes and slices by named rules");
}

}  // namespace irvet

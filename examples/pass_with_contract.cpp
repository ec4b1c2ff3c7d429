// A pass of your own, with a contract. irvet tests it on generated programs, and tells a right one from a wrong one.
#include <fmt/core.h>

#include "driver/campaign/campaign.h"
#include "verifier/ir/rewrite.h"

using namespace irvet;

namespace {

/// `a - b` as `a + -b`.
std::optional<Vars> expand(Rewriter& rewriter, const Binding& sub) {
  if (!sub.is("Sub") || !is_float(rewriter.type(sub.result()).dtype())) return std::nullopt;
  return Vars{rewriter.emit("Add", {sub.operand(0), rewriter.emit("Neg", {sub.operand(1)})})};
}

/// It overlooks `x - x`.
std::optional<Vars> expand_most(Rewriter& rewriter, const Binding& sub) {
  return sub.operand(0) == sub.operand(1) ? std::nullopt : expand(rewriter, sub);
}

bool has_no_float_sub(const Module& module) {
  bool found = false;
  for (const auto& function : module.functions()) {
    for_each_binding(function->body, [&](const Binding& binding) {
      found |= binding.is("Sub") && is_float(function->type(binding.result()).dtype());
    });
  }
  return !found;
}

CampaignResult test(const Rewriter::Rule& rule) {
  const Contract contract{.needs = conditions({"static-shapes"}),
                          .ensures = {predicate("no-float-sub", has_no_float_sub)},
                          .preserves = conditions({"static-shapes", "no-control-flow"}),
                          .numerics = Numerics::Exact,
                          .idempotent = true};
  const auto transform = [&](const Function& function, const Module& module, PassContext&) {
    return rewrite(module, function, rule);
  };
  Catalog catalog({function_pass("expand-sub", transform, contract)});
  return run_campaign(catalog, catalog.suite("expand-sub"), {.seed = 1, .cases = 3000, .stop_at_first = true});
}

}  // namespace

int main() {
  const CampaignResult right = test(expand);
  fmt::print("the right pass changed {} of {} programs, with {} findings\n", right.passes.front().changed, right.cases,
             right.findings.size());
  const CampaignResult wrong = test(expand_most);
  if (!right.findings.empty() || right.passes.front().changed == 0 || wrong.findings.empty()) return 1;
  fmt::print("the wrong one:\n{}", wrong.findings.front().report);
  return wrong.findings.front().property == "no-float-sub" ? 0 : 1;
}

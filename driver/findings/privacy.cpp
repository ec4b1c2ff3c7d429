#include "driver/findings/privacy.h"

#include <algorithm>
#include <cmath>

#include "generators/roles.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

/// Such as 0, -2, 0.5 or 1e-06.
bool is_round(const Tensor& tensor, int64_t index) {
  const double value = std::abs(tensor.as_double(index));
  if (!is_float(tensor.dtype())) return value <= 2;
  const std::string text = element_text(tensor, index);
  return std::ranges::count_if(text.substr(0, text.find('e')), [](char c) { return c >= '1' && c <= '9'; }) <= 1;
}

bool is_plain(const Tensor& tensor) {
  // A large tensor of round numbers is what a pruned or ternary weight looks like.
  constexpr int64_t kMostMixed = 16;
  bool is_uniform = true;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const bool counts_up = std::abs(tensor.as_double(i)) == static_cast<double>(i + 1);
    is_uniform = is_uniform && (counts_up || tensor.as_double(i) == tensor.as_double(0));
    if ((!counts_up && !is_round(tensor, i)) || (!is_uniform && tensor.size() > kMostMixed)) return false;
  }
  return true;
}

bool has_plain_constants(const Function& function) {
  const std::vector<Role> roles = find_roles(function);
  bool plain = std::ranges::all_of(
      function.vars, [](const VarInfo& var) { return !var.default_value || is_plain(*var.default_value); });
  for_each_binding(function.body, [&](const Binding& binding) {
    for (const auto& [name, attr] : binding.attrs) {
      const auto* tensor = std::get_if<Tensor>(&attr);
      if (tensor == nullptr) continue;
      const bool is_of_shapes = is_int(tensor->dtype()) && roles[binding.result().id].steers;
      plain = plain && (is_of_shapes || is_plain(*tensor));
    }
  });
  return plain;
}

}  // namespace

bool holds_only_plain_values(const Case& test_case) {
  const Module& program = test_case.program;
  const auto has_plain_inputs = [](const Inputs& inputs) {
    return std::ranges::all_of(inputs, [](const auto& input) { return !input || is_plain(*input); });
  };
  // An opaque operator carries its node's own bytes.
  return program.source() == nullptr && !has_op(program, OpKind::Opaque) &&
         std::ranges::all_of(test_case.inputs, has_plain_inputs) &&
         std::ranges::all_of(program.functions(), [](const auto& function) { return has_plain_constants(*function); });
}

void make_private(Finding& finding) {
  std::string report = finding.report.substr(0, finding.report.find('\n') + 1);
  if (!finding.key.symptom.site.empty()) report += fmt::format("  site    {}\n", finding.key.symptom.site);
  if (!finding.key.ops.empty()) report += fmt::format("  ops     {}\n", join(finding.key.ops, ", "));
  report += "  the case holds parts of a given model, so the rest is only in report.txt in the finding's folder\n";
  finding.private_report = std::exchange(finding.report, std::move(report));
  finding.difference = {};
}

}  // namespace irvet

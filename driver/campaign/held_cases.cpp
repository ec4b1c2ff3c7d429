#include "driver/campaign/held_cases.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "driver/findings/difference.h"
#include "families/family.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/hash.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

/// Numbers by their kinds, since there are too many lists to keep a case for each.
std::string kinds_of_numbers(const std::vector<double>& numbers) {
  std::set<std::string> kinds;
  for (const double number : numbers)
    kinds.insert(number < 0 ? "negative" : number == 0 ? "0" : number < 1 ? "fraction" : number == 1 ? "1" : "large");
  return fmt::format("{}{}", join(kinds, " ", std::identity()), std::ranges::is_sorted(numbers) ? " sorted" : "");
}

std::string kind_of_attr(const Attr& attr) {
  if (const auto* list = std::get_if<Sizes>(&attr)) return kinds_of_numbers({list->begin(), list->end()});
  if (const auto* number = std::get_if<double>(&attr)) return kinds_of_numbers({*number});
  return attr_text(attr, 1);
}

Strings operand_features(const Function& function, Var operand, const Binding* source, int uses) {
  const Type& type = function.type(operand);
  const bool has_default = function.vars[operand.id].default_value != nullptr;
  Strings features{source != nullptr ? source->name() : has_default ? "default" : "input", uses > 1 ? "shared" : "own"};
  if (!type.has_rank()) return features;
  features.insert(features.end(), {std::string(to_text(type.dtype())), fmt::format("rank {}", type.rank())});
  for (const Dim& dim : type.shape())
    features.emplace_back(!dim.is_constant() ? "symbolic" : dim.is(0) ? "empty" : dim.is(1) ? "unit" : "sized");
  if (const Tensor* constant = type.constant()) features.push_back(kinds_of_numbers(constant->to_doubles()));
  if (source != nullptr && source->kind() == OpKind::Tensor) {
    for (const auto& [name, value] : source->attrs) features.push_back("source " + name + kind_of_attr(value));
  }
  return features;
}

}  // namespace

std::vector<uint64_t> features_of(const PipelineOutcome& outcome, const Spelling& spelling) {
  const std::set<const Binding*> touched = touched_bindings(outcome.before, outcome.after.value_or(outcome.before));
  std::set<uint64_t> features{hash_combine(0, edition_of(outcome.before, spelling))};
  for (const auto& function : outcome.before.functions()) {
    const std::vector<const Binding*> sources = find_definitions(*function);
    const std::vector<int> uses = count_uses(*function);
    for_each_binding(function->body, [&](const Binding& binding) {
      if (!touched.contains(&binding)) return;
      const auto add = [&](size_t part, const std::string& what) {
        features.insert(hash_combine(hash_combine(hash_text(binding.name()), part), hash_text(what)));
      };
      add(0, fmt::format("{} to {}", binding.operands.size(), binding.results.size()));
      for (const auto& [name, value] : binding.attrs) add(0, name + kind_of_attr(value));
      for (const Var result : binding.results) add(0, uses[result.id] > 1 ? "shared" : "own");
      for (size_t i = 0; i < binding.operands.size(); ++i) {
        const Var operand = binding.operands[i];
        if (!operand) continue;
        for (const std::string& what : operand_features(*function, operand, sources[operand.id], uses[operand.id]))
          add(i + 1, what);
      }
    });
  }
  return {features.begin(), features.end()};
}

void HeldCases::offer(uint64_t feature, const std::shared_ptr<const HeldCase>& held) {
  std::shared_ptr<const HeldCase>& shortest = shortest_[feature];
  if (!shortest || held->text.size() < shortest->text.size()) shortest = held;
}

void HeldCases::add(const HeldCase& held) {
  const auto shared = std::make_shared<const HeldCase>(held);
  for (const uint64_t feature : held.features) offer(feature, shared);
}

void HeldCases::add(const HeldCases& others) {
  for (const auto& [feature, held] : others.shortest_) offer(feature, held);
}

std::vector<HeldCase> HeldCases::choose(size_t count, const std::vector<HeldCase>& kept) const {
  std::set<uint64_t> covered;
  for (const HeldCase& held : kept) covered.insert(held.features.begin(), held.features.end());
  std::vector<HeldCase> chosen;
  while (chosen.size() < count) {
    const HeldCase* best = nullptr;
    double best_worth = 0;
    for (const auto& [feature, held] : shortest_) {
      if (covered.contains(feature)) continue;
      const auto gain = std::ranges::count_if(held->features, [&](uint64_t each) { return !covered.contains(each); });
      const double worth = static_cast<double>(gain) / std::sqrt(static_cast<double>(held->text.size()));
      if (worth > best_worth) std::tie(best, best_worth) = std::pair(held.get(), worth);
    }
    if (best == nullptr) break;
    covered.insert(best->features.begin(), best->features.end());
    chosen.push_back(*best);
  }
  return chosen;
}

}  // namespace irvet

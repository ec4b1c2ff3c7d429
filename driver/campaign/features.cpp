#include "driver/campaign/features.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "families/own_program.h"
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

const char* kind_of_dim(const Dim& dim) {
  if (!dim.is_constant()) return "symbolic";
  if (dim.value() < 8) return dim.is(0) ? "empty" : dim.is(1) ? "unit" : "sized";
  return dim.value() % 8 == 0 ? "aligned" : "large";
}

Strings operand_features(const Function& function, Var operand, const Binding* source, int uses, Feeders feeders) {
  const Type& type = function.type(operand);
  const bool has_default = function.vars[operand.id].default_value != nullptr;
  Strings features{has_default ? "default" : "input", uses > 1 ? "shared" : "own"};
  if (source != nullptr)
    features.front() = feeders == Feeders::ByName || source->kind() == OpKind::Const ? source->name() : "computed";
  if (!type.has_rank()) return features;
  features.insert(features.end(), {std::string(to_text(type.dtype())), fmt::format("rank {}", type.rank())});
  for (const Dim& dim : type.shape()) features.emplace_back(kind_of_dim(dim));
  if (const Tensor* constant = type.constant()) features.push_back(kinds_of_numbers(constant->to_doubles()));
  if (source != nullptr && source->kind() == OpKind::Tensor && feeders == Feeders::ByName) {
    for (const auto& [name, value] : source->attrs) features.push_back("source " + name + kind_of_attr(value));
  }
  return features;
}

}  // namespace

std::set<uint64_t> features_of(const Module& program, const std::set<const Binding*>& operators, Feeders feeders) {
  std::set<uint64_t> features;
  for (const auto& function : program.functions()) {
    const std::vector<const Binding*> sources = find_definitions(*function);
    const std::vector<int> uses = count_uses(*function);
    for_each_binding(function->body, [&](const Binding& binding) {
      if (!operators.contains(&binding)) return;
      const auto add = [&](size_t part, const std::string& what) {
        features.insert(hash_combine(hash_combine(hash_text(binding.name()), part), hash_text(what)));
      };
      add(0, fmt::format("{} to {}", binding.operands.size(), binding.results.size()));
      for (const auto& [name, value] : binding.attrs) add(0, name + kind_of_attr(value));
      for (const Var result : binding.results) add(0, uses[result.id] > 1 ? "shared" : "own");
      for (size_t i = 0; i < binding.operands.size(); ++i) {
        const Var operand = binding.operands[i];
        if (!operand) continue;
        for (const std::string& what :
             operand_features(*function, operand, sources[operand.id], uses[operand.id], feeders))
          add(i + 1, what);
      }
    });
  }
  return features;
}

std::set<uint64_t> own_features(const Module& before, const Module& after) {
  std::map<std::string, int> growth;
  for (const Binding& step : before.main().body.bindings) --growth[operator_of(step)];
  for (const Binding& step : after.main().body.bindings) ++growth[operator_of(step)];
  const bool has_lost_any = std::ranges::any_of(growth, [](const auto& entry) { return entry.second < 0; });
  std::set<uint64_t> features;
  uint64_t earlier = 0;
  for (const Binding& step : before.main().body.bindings) {
    if (has_lost_any && growth[operator_of(step)] >= 0) continue;
    const uint64_t name = hash_text(operator_of(step));
    features.insert(hash_combine(std::exchange(earlier, name), name));
    for (const std::string& mark : split(step.attr<std::string>("node"), ','))
      features.insert(hash_combine(name, hash_text(mark)));
    for (const auto& [made, count] : growth) {
      if (count > 0) features.insert(hash_combine(~name, hash_text(made)));
    }
  }
  return features;
}

}  // namespace irvet

#include "properties/search/survey.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "verifier/ir/analysis.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

constexpr int64_t kSmallestTable = 8;
constexpr size_t kMostChanges = 16;

/// Calls `visit` with each binding that indexes a table, the position of its indices, and the table.
void for_each_lookup(const Module& program,
                     const std::function<void(const Function&, const Binding&, size_t, Var)>& visit) {
  for (const auto& function : program.functions()) {
    for_each_binding(function->body, [&](const Binding& binding) {
      for (size_t i = 0; binding.kind() == OpKind::Tensor && i < binding.operands.size(); ++i) {
        const OperandSpec& spec = *binding.op->operand_spec(i);
        if (binding.operands[i] && spec.indexes >= 0) visit(*function, binding, i, binding.operand(spec.indexes));
      }
      if (binding.is("Slice")) visit(*function, binding, 2, binding.operand(0));
    });
  }
}

/// The constants, and the values that a run gives to what is indexed or sliced.
std::vector<Tensor> tables_of(const Pair& pair, const Module& program, const Inputs& inputs, Survey& costs) {
  // A step of the evaluator, and a call of the runtime, cost as much as so many elements.
  constexpr int64_t kStep = 200;
  constexpr int64_t kCall = 100'000;
  std::set<std::pair<const Function*, Var>> wanted;
  for_each_lookup(program, [&](const Function& function, const Binding&, size_t, Var table) {
    if (function.type(table).constant() == nullptr) wanted.emplace(&function, table);
  });
  std::vector<Tensor> tables;
  for_each_binding(program, [&](const Binding& binding) {
    if (binding.kind() == OpKind::Const) tables.push_back(binding.attr<Tensor>("value"));
    if (binding.kind() == OpKind::Opaque) costs.work += kCall;
  });
  const auto watch = [&](const Function& function, Var var, const Array& array) {
    costs.work += array.size();
    costs.weights += function.type(var).constant() != nullptr ? array.size() : 0;
    costs.largest_tensor = std::max(costs.largest_tensor, array.size());
    if (wanted.erase({&function, var}) > 0) tables.push_back(array.mid);
  };
  const int64_t steps = pair.runner.concrete(program, inputs, {.on_value = watch}).steps;
  costs.steps = std::max(costs.steps, steps);
  costs.work += kStep * steps;
  std::erase_if(tables, [](const Tensor& table) { return table.size() < kSmallestTable; });
  return tables;
}

/// The offsets at which two tables of one shape differ, by how much.
using Changes = std::vector<std::pair<double, int64_t>>;

/// Nothing if they differ in many.
std::optional<Changes> few_changes(const Tensor& was, const Tensor& now) {
  constexpr int64_t kTrial = 256;
  const double tolerance = !is_float(was.dtype()) ? 0 : was.dtype() == now.dtype() ? 1e-6 : 1e-2;
  const double underflow = was.dtype() == now.dtype() ? 0 : 1e-6;
  std::vector<std::pair<double, int64_t>> changes;
  for (int64_t i = 0; i < was.size(); ++i) {
    // A stride that is coprime with the size spreads the first trials over the whole table.
    const int64_t at = was.size() % 1'000'003 == 0 ? i : i * 1'000'003 % was.size();
    const double a = was.as_double(at);
    const double b = now.as_double(at);
    if (a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) < tolerance * std::abs(a) + underflow) continue;
    changes.emplace_back(std::isnan(a - b) ? INFINITY : std::abs(a - b), at);
    if (std::ssize(changes) > std::max(i, std::min(kTrial, was.size())) * 15 / 16) return std::nullopt;
  }
  return changes;
}

}  // namespace

Survey survey(const Pair& pair, const Inputs& inputs) {
  Survey found;
  std::vector<Tensor> was = tables_of(pair, pair.before, inputs, found);
  std::vector<Tensor> now;
  if (const auto matched = inputs_for(pair.after, pair.before, inputs))
    now = tables_of(pair, pair.after, *matched, found);
  found.work /= 2;
  found.weights /= 2;

  std::multimap<uint64_t, Tensor> originals;
  for (const Tensor& table : was) originals.emplace(table.hash(), table);
  std::erase_if(now, [&](const Tensor& table) {
    const auto [first, last] = originals.equal_range(table.hash());
    return std::any_of(first, last, [&](const auto& entry) { return entry.second.digest() == table.digest(); });
  });
  const auto note = [&](int64_t coordinate) {
    if (std::ranges::count(found.changed_coordinates, coordinate) == 0) found.changed_coordinates.push_back(coordinate);
  };
  for (const Tensor& table : now) {
    std::vector<Changes> versions;
    for (const Tensor& original : was) {
      if (original.shape() != table.shape() || found.changed_coordinates.size() >= 4 * kMostChanges) continue;
      if (std::optional<Changes> changes = few_changes(original, table)) versions.push_back(std::move(*changes));
      if (!versions.empty() && versions.back().empty()) break;
    }
    // It is only a rounded copy.
    if (!versions.empty() && versions.back().empty()) continue;
    for (Changes& changes : versions) {
      std::ranges::sort(changes, std::greater());
      // The first change is the one that the smallest sizes reach.
      if (changes.size() > kMostChanges)
        changes[kMostChanges - 1] = std::ranges::min(changes, {}, &std::pair<double, int64_t>::second);
      changes.resize(std::min(changes.size(), kMostChanges));
      const Sizes strides = strides_of(table.shape());
      for (const auto& [distance, offset] : changes) {
        for (int64_t axis = 0; axis < table.rank(); ++axis) note(offset / strides[axis] % table.shape()[axis]);
      }
    }
  }

  for_each_lookup(pair.before, [&](const Function& function, const Binding& binding, size_t operand, Var) {
    if (function.type(binding.operand(operand)).constant() != nullptr) return;
    for (const int64_t coordinate : found.changed_coordinates) {
      if (found.turns.size() < kMostChanges)
        found.turns.push_back({&binding, false, operand, std::nullopt, static_cast<Number>(coordinate)});
    }
  });
  return found;
}

}  // namespace irvet

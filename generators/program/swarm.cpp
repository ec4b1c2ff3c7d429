#include "generators/program/swarm.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "generators/generator.h"
#include "verifier/composites/composite.h"

namespace irvet {
namespace {

constexpr std::array<std::pair<Feature, double>, 13> kFeatureChances{{
    {Feature::NamedSizes, 0.14},
    {Feature::UnknownDims, 0.12},
    {Feature::Defaults, 0.1},
    {Feature::DeadCode, 0.12},
    {Feature::Tuples, 0.12},
    {Feature::Lets, 0.12},
    {Feature::Ifs, 0.15},
    {Feature::Loops, 0.1},
    {Feature::Calls, 0.12},
    {Feature::Closures, 0.12},
    {Feature::Recursion, 0.4},
    {Feature::DataTypes, 0.08},
    {Feature::Effects, 0.1},
}};

/// Multiples of 8, which kernels and layouts ask for, and sizes just past where a fast path or a narrow type ends.
constexpr std::array<int64_t, 20> kLargeSizes{8, 8, 8,  16, 16, 16, 24,  32,  32,  64,
                                              7, 9, 12, 17, 33, 65, 100, 128, 257, 320};

bool is_unary(const Op& op) {
  return op.traits.elementwise && op.operands.size() == 1 && op.operands[0].presence == Presence::Required;
}

/// How much two records look alike.
int likeness(const Op& a, const Op& b) {
  int score = 0;
  if (a.traits.elementwise == b.traits.elementwise) score += 4;
  if (a.traits.moves_data == b.traits.moves_data) score += 2;
  if (a.min_subject_rank == b.min_subject_rank) ++score;
  const auto takes = [](const Op& op, size_t index) { return op.operand_spec(index) != nullptr; };
  for (size_t i = 1; i < 3; ++i) {
    if (takes(a, i) != takes(b, i)) continue;
    if (!takes(a, i) || a.operand_spec(i)->steers == b.operand_spec(i)->steers) score += i == 1 ? 3 : 1;
  }
  if (a.traits.elementwise) return score;
  for (const AttrSpec& attr : a.attrs) score += attr.generated && b.find_attr(attr.name) != nullptr ? 2 : 0;
  return score;
}

std::vector<const Op*> find_siblings(const Op& op, const std::vector<const Op*>& all) {
  std::vector<const Op*> others;
  std::ranges::copy_if(all, std::back_inserter(others), [&](const Op* other) { return other != &op; });
  int best = 0;
  for (const Op* other : others) best = std::max(best, likeness(op, *other));
  std::erase_if(others, [&](const Op* other) { return likeness(op, *other) < best - 1; });
  return others;
}

/// Optimizers mostly rewrite layout, arithmetic and operators with weights. The many unary functions are much alike.
int weight_of(const Op& op) {
  if (op.traits.moves_data) return 3;
  if (is_unary(op)) return op.attrs.empty() || !op.attrs[0].required ? 1 : 5;
  return 2;
}

}  // namespace

Vocabulary::Vocabulary(Constraints limits, const OpRegistry& all) : constraints(std::move(limits)), registry(all) {
  std::vector<const Op*> allowed;
  for (const Op* op : registry.all()) {
    if (op->kind != OpKind::Tensor || op->operands.empty() || constraints.forbidden_ops.contains(op->name)) continue;
    const bool is_vendors = !op->domain().empty() && !is_custom(*op);
    if (op->frequency == Frequency::Never || (is_vendors && !constraints.domains.contains(op->domain()))) continue;
    if (op->traits.data_dependent_shape && !constraints.allows(Feature::UnknownDims)) continue;
    if (!subject_dtypes(*op).empty()) (op->frequency == Frequency::Rare ? rare_ops : allowed).push_back(op);
  }
  if (allowed.empty()) allowed = std::exchange(rare_ops, {});
  if (allowed.empty()) throw Unsupported("the constraints leave no operator to generate");
  for (const Op* op : allowed) {
    ops.insert(ops.end(), weight_of(*op), op);
    if (is_unary(*op)) unary_ops.push_back(op);
    siblings[op] = find_siblings(*op, allowed);
  }
  allowed.insert(allowed.end(), rare_ops.begin(), rare_ops.end());
  for (const Op* op : rare_ops) siblings[op] = find_siblings(*op, allowed);
  for (const auto& [name, dtype] : constraints.unwanted_kernels) {
    if (const Op* op = registry.find(name)) missing_kernels[op] = missing_kernels[op] | DTypeSet{dtype};
  }
}

bool Vocabulary::has_kernel(const Op& op, DType dtype) const {
  const auto missing = missing_kernels.find(&op);
  return missing == missing_kernels.end() || !missing->second.contains(dtype);
}

DTypeSet Vocabulary::subject_dtypes(const Op& op) const {
  return op.operand_spec(op.subject_operand)->dtypes & constraints.dtypes;
}

DType draw_common_dtype(Random& random, DTypeSet among) {
  // In the order of DType.
  std::array<double, kAllDTypes.size()> weights{3, 2, 0.7, 6, 6, 2.5, 0.5, 0.7, 0.5, 8, 1.5, 10, 6};
  for (const DType dtype : kAllDTypes) {
    if (!among.contains(dtype)) weights[static_cast<size_t>(dtype)] = 0;
  }
  return kAllDTypes[random.weighted(weights)];
}

Swarm::Swarm(Random& random, const Vocabulary& vocabulary) {
  const Constraints& constraints = vocabulary.constraints;
  for (int count = random.pick({0, 0, 2, 3, 5, 8, 16}); count > 0; --count) ops.push_back(random.pick(vocabulary.ops));
  if (!vocabulary.rare_ops.empty() && random.chance(constraints.share_of_rare_ops)) {
    while (ops.size() < 2) ops.push_back(random.pick(vocabulary.ops));
    const size_t copies = ops.size() / 2;
    for (int count = random.pick({1, 2}); count > 0; --count)
      ops.insert(ops.end(), copies, random.pick(vocabulary.rare_ops));
  }

  const bool plain = constraints.dtypes.contains(DType::F32) && random.chance(0.6);
  dtypes.push_back(plain ? DType::F32 : draw_common_dtype(random, constraints.dtypes));
  for (int count = random.pick({0, 1, 2}); count > 0; --count)
    dtypes.push_back(draw_common_dtype(random, constraints.dtypes));

  for (int count = random.pick({1, 2, 2, 3, 4}); count > 0; --count)
    sizes.push_back(random.pick({2, 2, 2, 3, 3, 3, 4, 4, 5, 6}));
  if (random.chance(0.03)) sizes.push_back(8);
  if (random.chance(0.08)) large_size = random.pick(kLargeSizes);

  for (const auto& [feature, chance] : kFeatureChances) {
    if (random.chance(chance) && constraints.allows(feature)) features |= 1U << static_cast<int>(feature);
  }
  empty_tensors = random.chance(0.06);
  extreme_values = random.chance(0.15);
  exact_values = random.chance(0.25);
  constant_subjects = random.chance(0.2);
  missing_kernels = random.chance(0.02);
  attr_chance = random.pick({0.15, 0.4, 0.7});
}

void Swarm::take_numbers(Random& random, std::vector<double> given) {
  constexpr double kLargest = 512;
  numbers = std::move(given);
  if (numbers.empty()) return;
  const double number = random.pick(numbers);
  if (number < 2 || number > kLargest || number != std::floor(number) || random.chance(0.4)) return;
  const auto size = static_cast<int64_t>(number);
  large_size = random.pick({size, size, size + 1, 2 * size});
}

void Swarm::lean_towards(Random& random, const Vocabulary& vocabulary, std::string_view text) {
  std::vector<const Op*> named;
  for (const auto& [op, alike] : vocabulary.siblings) {
    if (names_operator(text, op->bare_name())) named.push_back(op);
  }
  if (named.empty()) return;
  std::ranges::sort(named, {}, &Op::name);
  ops = std::move(named);
  for (int count = random.pick({0, 1, 2}); count > 0; --count) ops.push_back(random.pick(vocabulary.ops));
}

}  // namespace irvet

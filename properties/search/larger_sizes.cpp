#include "properties/search/larger_sizes.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "properties/same_shapes.h"
#include "verifier/ir/analysis.h"
#include "verifier/solver/size_search.h"

namespace irvet {
namespace {

/// Larger than any unrolling or tile, and a multiple of none.
constexpr int64_t kRealistic = 67;

class SizeChooser {
 public:
  SizeChooser(const Module& program, const SizeMap& base, const SizeMap& fixed, int64_t most_work)
      : typed_(infer_types(name_unknown_sizes(program))), base_(base), fixed_(fixed), most_work_(most_work) {
    for (const Constraint& constraint : typed_.constraints) {
      if (!constraint.condition.is_unknown()) valid_.push_back(constraint.condition);
    }
    for (const auto& [name, size] : base) {
      if (!fixed.contains(name) && !typed_.error) names_.push_back(name);
    }
  }

  const Strings& names() const { return names_; }

  /// The first valid sizes at which these names are at least so large. A model may want a multiple of its strides.
  std::optional<SizeMap> from(const Strings& names, int64_t least) const {
    for (const int64_t multiple : {1, 2, 4, 8, 16, 32, 64, 3, 7, 14}) {
      const int64_t size = (least + multiple - 1) / multiple * multiple;
      SizeMap sizes = base_;
      for (const std::string& name : names) sizes[name] = size;
      if (!is_affordable(sizes)) {
        for (const std::string& name : names_) sizes[name] = std::ranges::count(names, name) > 0 ? size : 1;
        return is_affordable(sizes) && all_hold(valid_, sizes) ? std::optional(sizes) : std::nullopt;
      }
      if (all_hold(valid_, sizes)) return sizes;
      // Sizes that are equal are often so because they must be.
      for (auto& [name, value] : sizes) {
        if (base_.at(name) == base_.at(names.front()) && !fixed_.contains(name)) value = size;
      }
      if (all_hold(valid_, sizes) && is_affordable(sizes)) return sizes;
    }
    return std::nullopt;
  }

 private:
  bool is_affordable(const SizeMap& sizes) const {
    double work = 0;
    for (const VarInfo& var : typed_.module.main().vars) {
      if (!var.type.has_rank() || var.type.constant() != nullptr) continue;
      double count = 1;
      for (const Dim& stated : var.type.shape()) {
        const Dim dim = stated.substitute(sizes);
        // A dim that is not known is most likely one of the free ones.
        count *= static_cast<double>(dim.is_constant() ? dim.value() : std::ranges::max(sizes | std::views::values));
      }
      work += count;
    }
    return work <= static_cast<double>(most_work_);
  }

  Inference typed_;
  const SizeMap& base_;
  const SizeMap& fixed_;
  int64_t most_work_;
  Conds valid_;
  Strings names_;
};

}  // namespace

Candidates larger_sizes(const Pair& pair, const SizeMap& base, const Sizes& wanted, const Sizes& mentioned,
                        int64_t most_work) {
  constexpr size_t kMostNames = 8;
  constexpr size_t kMostTries = 24;
  if (base.empty()) return {};
  const SizeChooser chooser(pair.before, base, pair.options.inputs.sizes, most_work);
  std::vector<Strings> groups;
  for (const std::string& name : chooser.names() | std::views::reverse | std::views::take(kMostNames))
    groups.push_back({name});
  if (groups.size() > 1) groups.push_back(chooser.names());

  std::set<SizeMap> chosen;
  Candidates candidates;
  // The first so many of a list at which each group is valid.
  const auto add = [&](const Sizes& sizes, int64_t beyond, int count) {
    for (const Strings& group : groups) {
      int added = 0;
      for (const int64_t size : sizes | std::views::take(kMostTries)) {
        const std::optional<SizeMap> found = added < count ? chooser.from(group, size + beyond) : std::nullopt;
        if (!found || !chosen.insert(*found).second) continue;
        ++added;
        candidates.push_back([&pair, found] { return inputs_at(pair.before, *found, pair.options.inputs.ranges); });
      }
    }
  };
  Sizes reached = wanted;
  std::ranges::sort(reached, std::greater());
  add(reached, 1, 2);
  Sizes beyond_all = mentioned;
  std::erase_if(beyond_all, [](int64_t size) { return size < kRealistic; });
  beyond_all.push_back(kRealistic - 1);
  add(beyond_all, 1, 1);
  add({kRealistic, kRealistic / 4}, 0, 1);
  add(mentioned, 1, 4);
  add(mentioned, 0, 2);
  return candidates;
}

Candidates other_sizes(const Pair& pair, const Inputs& failing) {
  constexpr int64_t kUsual[] = {1, 2, 8, 16, 32, 64, 96, 128, 224, 256, 288, 320, 384, 512, 576, 640, 1024, 4096};
  constexpr int64_t kMostWork = 1 << 24;
  constexpr size_t kMostNames = 4;
  const Function& main = pair.before.main();
  SizeMap least = bind_sizes(name_unknown_sizes(pair.before).main(), failing);
  for (auto& [name, size] : least) size = pair.options.inputs.sizes.contains(name) ? size : 1;
  const SizeChooser chooser(pair.before, least, pair.options.inputs.sizes, kMostWork);
  std::vector<Strings> groups;
  for (const std::string& name : chooser.names() | std::views::take(kMostNames)) groups.push_back({name});
  if (groups.size() > 1) groups.push_back(chooser.names());

  std::set<SizeMap> chosen;
  Candidates candidates;
  for (const int64_t size : kUsual) {
    for (const Strings& group : groups) {
      const std::optional<SizeMap> sizes = chooser.from(group, size);
      if (!sizes || !chosen.insert(*sizes).second) continue;
      candidates.push_back([&pair, &main, failing, sizes] {
        std::optional<Inputs> inputs = inputs_at(pair.before, *sizes, pair.options.inputs.ranges);
        for (size_t i = 0; inputs && i < failing.size(); ++i) {
          if (main.type(main.body.params[i]).sizes()) (*inputs)[i] = failing[i];
        }
        return inputs;
      });
    }
  }
  return candidates;
}

}  // namespace irvet

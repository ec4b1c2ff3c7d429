#include "properties/search/larger_sizes.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "properties/same_shapes.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/dim_expr.h"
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
    for (const VarInfo& var : typed_.module.main().vars) {
      for (const Dim& dim : var.type.has_rank() ? var.type.shape() : Shape()) note_if_sum(dim);
    }
  }

  const Strings& names() const { return names_; }

  /// The first valid sizes at which these names are at least so large. A model may want a multiple of its strides.
  /// There are several if only a run can tell which of them the model takes.
  std::vector<SizeMap> from(const Strings& names, int64_t least) const {
    for (const int64_t multiple : {1, 2, 4, 8, 16, 32, 64, 3, 7, 14}) {
      const int64_t size = (least + multiple - 1) / multiple * multiple;
      SizeMap sizes = base_;
      for (const std::string& name : names) sizes[name] = size;
      if (!is_affordable(sizes)) {
        for (const std::string& name : names_) sizes[name] = std::ranges::count(names, name) > 0 ? size : 1;
        return usable_forms(sizes);
      }
      if (std::vector<SizeMap> forms = usable_forms(sizes); !forms.empty()) return forms;
      // Sizes that are equal are often so because they must be.
      for (auto& [name, value] : sizes) {
        if (base_.at(name) == base_.at(names.front()) && !fixed_.contains(name)) value = size;
      }
      if (std::vector<SizeMap> forms = usable_forms(sizes); !forms.empty()) return forms;
    }
    return {};
  }

  /// These sizes, and the same with one of them made a sum of others, as a mask is as long as a cache and the new
  /// tokens together.
  std::vector<SizeMap> usable_forms(const SizeMap& sizes) const {
    std::vector<SizeMap> forms{sizes};
    for (const Dim& sum : sums_) {
      std::set<std::string> parts;
      sum.collect_names(parts);
      const Dim total = sum.substitute(sizes);
      for (const std::string& name : names_ | std::views::reverse) {
        if (total.is_constant() && !parts.contains(name) && total.value() != sizes.at(name))
          forms.emplace_back(sizes)[name] = total.value();
      }
    }
    std::erase_if(forms, [&](const SizeMap& form) { return !all_hold(valid_, form) || !is_affordable(form); });
    return forms;
  }

 private:
  void note_if_sum(const Dim& dim) {
    constexpr size_t kMostSums = 2;
    if (dim.is_constant() || dim.is_unknown() || sums_.size() == kMostSums) return;
    const auto is_one_size = [](const Term& term) {
      return term.coefficient == 1 && term.factors.size() == 1 && term.factors[0]->kind == AtomKind::Name;
    };
    const DimExpr& sum = *dim.expr();
    if (std::ssize(sum.terms) + (sum.constant > 0 ? 1 : 0) > 1 && std::ranges::all_of(sum.terms, is_one_size) &&
        std::ranges::none_of(sums_, [&](const Dim& known) { return identical(known, dim); }))
      sums_.push_back(dim);
  }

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
  /// Dims of the program that add sizes up.
  Shape sums_;
};

Strings but_the_batch(const Module& program, Strings names) {
  const Type& first = program.main().type(program.main().body.params.front());
  if (first.has_rank() && first.rank() > 1) std::erase(names, first.dim(0).name().value_or(""));
  return names;
}

/// At the first of these sizes at which the original runs. The last is not tried.
std::optional<Inputs> inputs_that_run(const Pair& pair, const std::vector<SizeMap>& forms) {
  for (const SizeMap& sizes : forms) {
    std::optional<Inputs> inputs = inputs_at(pair.before, sizes, pair.options.inputs.ranges);
    if (&sizes == &forms.back() || (inputs && pair.runner.concrete(pair.before, *inputs).status != EvalStatus::Failed))
      return inputs;
  }
  return std::nullopt;
}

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
  const auto add = [&](std::span<const Strings> among, const Sizes& sizes, int64_t beyond, int count) {
    for (const Strings& group : among) {
      int added = 0;
      for (const int64_t size : sizes | std::views::take(kMostTries)) {
        const std::vector<SizeMap> found = added < count ? chooser.from(group, size + beyond) : std::vector<SizeMap>();
        if (found.empty() || !chosen.insert(found.front()).second) continue;
        ++added;
        candidates.push_back([&pair, found] { return inputs_that_run(pair, found); });
      }
    }
  };
  Sizes reached = wanted;
  std::ranges::sort(reached, std::greater());
  add(groups, reached, 1, 2);
  // A large model affords few runs, too few for each of many sizes to have its turn.
  if (chooser.names().size() > 2) add(std::array{but_the_batch(pair.before, chooser.names())}, {kRealistic / 4}, 0, 1);
  Sizes beyond_all = mentioned;
  std::erase_if(beyond_all, [](int64_t size) { return size < kRealistic; });
  beyond_all.push_back(kRealistic - 1);
  add(groups, beyond_all, 1, 1);
  add(groups, {kRealistic, kRealistic / 4}, 0, 1);
  add(groups, mentioned, 1, 4);
  add(groups, mentioned, 0, 2);
  return candidates;
}

std::optional<Inputs> at_tied_sizes(const Pair& pair, const Inputs& failing) {
  const SizeMap sizes = bind_sizes(name_unknown_sizes(pair.before).main(), failing);
  std::vector<SizeMap> forms =
      SizeChooser(pair.before, sizes, pair.options.inputs.sizes, INT64_MAX).usable_forms(sizes);
  std::erase(forms, sizes);
  return inputs_that_run(pair, forms);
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
      const std::vector<SizeMap> sizes = chooser.from(group, size);
      if (sizes.empty() || !chosen.insert(sizes.front()).second) continue;
      candidates.push_back([&pair, &main, failing, sizes] {
        std::optional<Inputs> inputs = inputs_that_run(pair, sizes);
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

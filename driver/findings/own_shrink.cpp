#include "driver/findings/own_shrink.h"

#include <algorithm>
#include <set>

#include "driver/files/model.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

class OwnShrinker {
 public:
  OwnShrinker(OwnPrograms& family, const Case& failing, const std::function<bool(const Case&)>& still_fails,
              const ShrinkOptions& options)
      : family_(family), still_fails_(still_fails), options_(options), shrunk_{failing} {}

  /// It goes on from the step that last succeeded, until a whole round has failed.
  Shrunk run() {
    while (drop_passes()) {
    }
    size_t next = 0;
    for (size_t fruitless = 0, steps = 1; fruitless < steps && shrunk_.finished;) {
      const Case& best = shrunk_.smallest;
      const int ops = count_ops(best.program);
      SmallerPrograms some = family_.smaller(best.program, best.pipeline.empty() ? "" : best.pipeline.front(),
                                             options_.structure_only, next);
      steps = some.steps;
      const auto taken = std::ranges::find_if(
          some.by_step, [&](const auto& step) { return accepts({step.second, {}, best.pipeline}); });
      if (taken == some.by_step.end()) {
        fruitless += some.next - std::min(next, some.next);
        next = some.next < steps ? some.next : 0;
        continue;
      }
      const bool is_shorter = count_ops(best.program) < ops;
      next = is_shorter ? 0 : taken->first;
      fruitless = 0;
      while (is_shorter && drop_passes()) {
      }
    }
    return shrunk_;
  }

 private:
  bool drop_passes() {
    const size_t count = shrunk_.smallest.pipeline.size();
    for (size_t run = count / 2; run > 0; run /= 2) {
      for (size_t start = 0; start < count; start += run) {
        Case fewer = shrunk_.smallest;
        fewer.pipeline.erase(fewer.pipeline.begin() + static_cast<ptrdiff_t>(start),
                             fewer.pipeline.begin() + static_cast<ptrdiff_t>(std::min(count, start + run)));
        if (accepts(std::move(fewer))) return true;
      }
    }
    return false;
  }

  bool accepts(Case candidate) {
    const int64_t most = options_.max_attempts == INT64_MAX ? INT64_MAX : options_.structure_only ? 150 : 600;
    if (shrunk_.attempts >= most || (options_.should_stop && options_.should_stop())) shrunk_.finished = false;
    if (!shrunk_.finished) return false;
    if (!tried_.emplace(candidate.pipeline, hash_text(candidate.program.source()->bytes)).second) return false;
    ++shrunk_.attempts;
    if (!still_fails_(candidate)) return false;
    shrunk_.smallest = std::move(candidate);
    if (options_.on_progress) options_.on_progress(shrunk_.smallest);
    return true;
  }

  OwnPrograms& family_;
  const std::function<bool(const Case&)>& still_fails_;
  const ShrinkOptions& options_;
  Shrunk shrunk_;
  std::set<std::pair<Strings, uint64_t>> tried_;
};

}  // namespace

OwnPrograms& own_programs_of(Catalog& catalog, const Case& test_case) {
  const Target* target = test_case.pipeline.empty()
                             ? tools_target(catalog, *find_family(test_case.program.source()->format))
                             : catalog.target_of(test_case.pipeline.front());
  ensure(target != nullptr && target->own_programs() != nullptr, "an own program is run by its own family");
  return *target->own_programs();
}

Shrunk shrink_any(Catalog& catalog, const Case& failing, const std::function<bool(const Case&)>& still_fails,
                  const ShrinkOptions& options) {
  if (!is_own_program(failing.program)) return shrink(failing, still_fails, options);
  return OwnShrinker(own_programs_of(catalog, failing), failing, still_fails, options).run();
}

}  // namespace irvet

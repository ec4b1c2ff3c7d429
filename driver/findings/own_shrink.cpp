#include "driver/findings/own_shrink.h"

#include <algorithm>

#include "driver/files/model.h"
#include "verifier/ir/analysis.h"

namespace irvet {
namespace {

/// With fewer passes first, and then with a smaller program.
std::vector<Case> smaller_cases(OwnPrograms& family, const Case& best, bool structure_only) {
  std::vector<Case> cases;
  const size_t count = best.pipeline.size();
  for (size_t run = count / 2; run > 0; run /= 2) {
    for (size_t start = 0; start < count; start += run) {
      Strings& pipeline = cases.emplace_back(best).pipeline;
      pipeline.erase(pipeline.begin() + static_cast<ptrdiff_t>(start),
                     pipeline.begin() + static_cast<ptrdiff_t>(std::min(count, start + run)));
    }
  }
  for (Module& program : family.smaller(best.program, count == 0 ? "" : best.pipeline.front(), structure_only))
    cases.push_back({std::move(program), {}, best.pipeline});
  return cases;
}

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
  const int64_t most_attempts = options.max_attempts == INT64_MAX ? INT64_MAX : options.structure_only ? 150 : 600;
  OwnPrograms& family = own_programs_of(catalog, failing);

  Shrunk shrunk{failing};
  std::vector<Case> cases = smaller_cases(family, failing, options.structure_only);
  // It goes on from where it last succeeded, until a whole round has failed.
  for (size_t next = 0, fruitless = 0; fruitless < cases.size();) {
    if (shrunk.attempts++ >= most_attempts || (options.should_stop && options.should_stop())) {
      shrunk.finished = false;
      break;
    }
    next %= cases.size();
    if (!still_fails(cases[next])) {
      ++next;
      ++fruitless;
      continue;
    }
    const bool is_shorter = cases[next].pipeline != shrunk.smallest.pipeline ||
                            count_ops(cases[next].program) < count_ops(shrunk.smallest.program);
    shrunk.smallest = std::move(cases[next]);
    if (options.on_progress) options.on_progress(shrunk.smallest);
    cases = smaller_cases(family, shrunk.smallest, options.structure_only);
    fruitless = 0;
    if (is_shorter) next = 0;
  }
  return shrunk;
}

}  // namespace irvet

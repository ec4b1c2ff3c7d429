#pragma once

#include <cstdint>
#include <vector>

#include "properties/pair.h"
#include "properties/search/landmarks.h"

namespace irvet {

/// One run of both programs, watched for what a search needs to know.
struct Survey {
  /// What a run of the original takes, in elements and steps.
  int64_t work = 0;
  /// The part of that which is constants, and so does not grow with the sizes.
  int64_t weights = 0;
  int64_t steps = 0;
  int64_t largest_tensor = 0;
  /// Of the elements in which a constant or a table that is indexed differs from its like in the other program, if
  /// those are few. The largest differences come first.
  std::vector<int64_t> changed_coordinates;
  /// Where an index reaches one of them.
  std::vector<Turn> turns;
};

Survey survey(const Pair& pair, const Inputs& inputs);

}  // namespace irvet

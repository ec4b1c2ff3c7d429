#pragma once

#include <optional>

#include "properties/pair.h"

namespace irvet {

/// Of two programs that have as many results: settled for all sizes, or sampled if only a run can tell. It leaves the
/// pair its boundary inputs.
Observation observe_shapes(Pair& pair);

/// Both programs typed over the original's sizes, with its unknown ones named, as the solver takes them.
std::pair<Inference, Inference> over_one_set_of_sizes(const Module& before, const Module& after);

/// Nothing if they cannot be made, or are too large to run.
std::optional<Inputs> inputs_at(const Module& program, const SizeMap& sizes, const Ranges& ranges);

/// Whether the runtime and our evaluator both run the program, to results of different shapes.
bool runtime_gives_other_shapes(Runtime& runtime, const Module& program, const Inputs& inputs);

}  // namespace irvet

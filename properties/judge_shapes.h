#pragma once

#include <vector>

#include "properties/judge.h"

namespace irvet {

struct ShapeJudgement {
  /// Proved for all sizes; tested if only a run can tell; violated; or inconclusive.
  Judgement judgement;
  /// Inputs at sizes where a dim or a constraint changes its behaviour, at which values should be compared too.
  std::vector<Inputs> boundary_inputs;
};

/// `same-shapes` of two typed programs that have as many results. With `has_tokens`, an input of indices is taken
/// to have at least one in each row, and the detail says if that mattered.
ShapeJudgement judge_shapes(const Module& before, const Module& after, const SolverOptions& options,
                            bool has_tokens = false);

/// Whether the runtime and our evaluator both run the program, to results of different shapes.
bool runtime_gives_other_shapes(Runtime& runtime, const Module& program, const Inputs& inputs);

}  // namespace irvet

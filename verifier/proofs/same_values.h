#pragma once

#include <optional>
#include <vector>

#include "verifier/check/check.h"
#include "verifier/solver/smt.h"

namespace irvet {

/// The least and the greatest value of a parameter, as scalars of its dtype.
using ValueLimits = std::optional<std::pair<Tensor, Tensor>>;

struct ValueQuestion {
  /// For each parameter of the result, the position of the original's that it is.
  std::vector<size_t> arguments;
  /// By the original's parameters. The proof may assume the first, and a suspect keeps to the second.
  std::vector<ValueLimits> assumed;
  std::vector<ValueLimits> tried;
  /// Whether 0 and -0 differ, and any other bit.
  bool is_exact = false;
  /// A run has shown that some bit differs, so only suspects are sought.
  bool is_refuted = false;
};

/// What one parameter holds at some element.
struct SuspectElement {
  size_t param = 0;
  /// Nothing for any element.
  std::optional<int64_t> offset;
  Tensor value;
};
using Suspect = std::vector<SuspectElement>;

struct ValueAnswer {
  /// At all sizes and values, over bit-vectors and IEEE floats.
  bool is_proved = false;
  /// Inputs on which the formulas differ. Only a run can tell whether the programs do, and by more than they may.
  std::vector<Suspect> suspects;
};

/// Cuts away what two programs share, and asks Z3 about the rest, if that works element by element or moves data. The
/// programs are as for `same_shapes`. The work is bounded, and the same on every machine.
ValueAnswer same_values(const Inference& before, const Inference& after, const ValueQuestion& question,
                        const SolverOptions& options = {});

}  // namespace irvet

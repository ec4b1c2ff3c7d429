#pragma once

#include <optional>
#include <string>

#include "verifier/eval/evaluate.h"

namespace irvet {

/// A bounded run of a quantized program that follows another program's run wherever rounding leaves a choice.
///
/// One level that rounds the other way changes many in the next layer, so plain bounds soon say nothing. Here each
/// quantizer whose levels the other run has too, within the bounds, goes on from those. That is still a correct run of
/// the original, and its radii start afresh at every layer.
struct AnchoredRun {
  Evaluation bounds;
  /// The concrete run of the other program.
  Evaluation actual;
  /// Describes a quantized value that both programs have and use alike, but that differs beyond its bounds. The run
  /// went on from the other program's value there, so `bounds` does not show the difference.
  std::optional<std::string> parting;
};

bool has_quantizers(const Module& program);

/// Both programs have quantizers. Nothing if a run does not finish, or if the programs part in a way that may be
/// harmless.
std::optional<AnchoredRun> anchored_run(const Module& before, const Inputs& inputs, const Module& after,
                                        const Inputs& after_inputs, EvalOptions bounded, EvalOptions concrete);

}  // namespace irvet

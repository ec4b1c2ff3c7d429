#pragma once

#include <memory>
#include <optional>
#include <string>

#include "properties/judge.h"
#include "verifier/eval/evaluate.h"

namespace irvet {

class Cuts;

/// Both programs, run on one set of inputs.
struct PairRun {
  /// The bounded run of the original. The others mean nothing unless it is done.
  Evaluation bounds;
  /// The result's, on the evaluator or else on the runtime.
  Evaluation actual;
  /// The original's concrete run, if the numerics are exact.
  std::optional<Evaluation> exact;
  /// As in AnchoredRun.
  std::optional<std::string> parting;
  /// Whether all of the result ran on the runtime, and whether any part of either program did.
  bool is_on_runtime = false;
  bool used_runtime = false;
};

/// Runs the programs of a pair, with the runtime's help where the evaluator cannot.
class Runner {
 public:
  Runner(const Module& before, const Module& after, const JudgeOptions& options);
  ~Runner();

  /// An operator's sensitivity is measured on few samples, and on many only to confirm a difference.
  enum class Samples : uint8_t { Few = 3, Many = 24 };
  PairRun run(const Inputs& inputs, const Inputs& matched, Samples samples, const EvalOptions& watch = {});

  /// One of the two programs by itself.
  Evaluation concrete(const Module& program, const Inputs& inputs, EvalOptions options = {}) const;
  Evaluation bounded(const Module& program, const Inputs& inputs, EvalOptions options = {}) const;

  bool has_opaque() const { return has_opaque_; }
  /// Whether the result is run on the runtime, since it has gained an operator whose values only a kernel can tell.
  bool asks_kernels() const { return asks_kernels_; }
  /// Whether there is a runtime that could tell more, and it may not be used.
  bool spares_runtime() const { return options_.runtime != nullptr && runtime_ == nullptr; }
  /// Null if neither program has an operator that the evaluator cannot run.
  const Cuts* cuts() const { return cuts_.get(); }

 private:
  ArithmeticOptions bounding() const { return {.bounds = options_.numerics, .wide_sums = true}; }
  void run_on_runtime(const Inputs& inputs, const Inputs& matched, PairRun& run) const;

  const Module& before_;
  const Module& after_;
  const JudgeOptions& options_;
  bool has_opaque_;
  bool are_quantized_;
  /// Null unless it may compute values.
  Runtime* runtime_ = nullptr;
  bool asks_kernels_ = false;
  bool cuts_original_ = false;
  std::unique_ptr<Cuts> cuts_;
};

}  // namespace irvet

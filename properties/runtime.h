#pragma once

#include <string>
#include <vector>

#include "verifier/eval/value.h"

namespace irvet {

struct RuntimeResult {
  /// Why the program did not load or run. Empty if it did.
  std::string error;
  std::vector<Tensor> outputs;
};

/// A target's own way to run programs, with its optimizations off.
class Runtime {
 public:
  virtual ~Runtime() = default;
  /// With its version, for reports.
  virtual std::string name() = 0;
  /// A result for each set of inputs. A crash or hang is an error. Throws Unsupported if the runtime is not there,
  /// or cannot be given such inputs.
  virtual std::vector<RuntimeResult> run(const Module& program, const std::vector<Inputs>& inputs) = 0;
};

}  // namespace irvet

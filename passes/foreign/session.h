#pragma once

#include <string>
#include <vector>

#include "passes/foreign/target.h"
#include "passes/foreign/worker.h"

namespace irvet {

/// What an adapter says of its target. Passes have the target's own names.
struct TargetDescription {
  std::string version;
  std::vector<PassInfo> passes;
  Strings group;
  Strings default_pipeline;
  /// Whether it runs any set of passes as one unit.
  bool runs_sets = false;
  /// Of a run with no pass.
  Contract control;
  /// Whether its results may have operators that it adds to ONNX's own domain.
  bool extends_onnx = false;
  /// Whether its passes are Python, and so may depend on the hash seed.
  bool in_python = false;
  Constraints constraints;
  /// Empty if the environment has none.
  std::string runtime_name;
};

/// The requests that a worker answers. python/irvet/worker/service.py is the other side.
class Session : public Runtime {
 public:
  /// Throws as `open_target` does.
  Session(const std::string& target, const WorkerOptions& options);

  const TargetDescription& description() const { return description_; }

  /// As Pass::transform.
  Module apply(const Strings& passes, const Module& module);
  /// With the target's own names for the passes.
  std::string repro_script(const ReproRequest& request);

  std::string name() override { return description_.runtime_name; }
  std::vector<RuntimeResult> run(const Module& program, const std::vector<Inputs>& inputs) override;

 private:
  RuntimeResult run(std::string_view model, const Strings& names, const Inputs& inputs, double timeout);

  Worker& worker_for(const Strings& passes, const std::shared_ptr<const Source>& source);

  std::string target_;
  WorkerOptions options_;
  Worker worker_;
  /// Has another hash seed, and takes the second of two like calls in a row: the one that checks `deterministic`.
  std::unique_ptr<Worker> twin_;
  Strings last_passes_;
  std::weak_ptr<const Source> last_source_;
  TargetDescription description_;
};

}  // namespace irvet

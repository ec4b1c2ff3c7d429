#pragma once

#include <deque>
#include <string>
#include <vector>

#include "passes/foreign/onnx_tools.h"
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
  /// What the target's usual call adds to the contracts of its passes.
  Contract of_default;
  /// Whether its results may have operators that it adds to ONNX's own domain.
  bool extends_onnx = false;
  /// Whether its passes are Python, and so may depend on the hash seed.
  bool in_python = false;
  Constraints constraints;
  /// Empty if the environment has none.
  std::string runtime_name;
  std::string format;
  /// Whether a run with no pass rewrites some programs.
  bool control_rewrites = false;
  /// The only operators that such a run may remove from live, straight-line code, if that is known.
  std::optional<Strings> control_removes;
};

/// The requests that a worker answers. python/irvet/worker/service.py is the other side.
class Session : public Runtime {
 public:
  /// Throws as `open_target` does.
  Session(const std::string& target, const WorkerOptions& options);

  const TargetDescription& description() const { return description_; }

  /// As Pass::transform. What the target does with no pass at all is not the passes' doing, so if they add nothing to
  /// that, the module comes back untouched. With `by_form`, another spelling is something.
  Module apply(const Strings& passes, const Module& module, bool by_form = false);

  // As in Target, with the target's own names for the passes.
  Module spell(const Module& program, const Spelling& spelling);
  Module load(const std::string& bytes);
  std::pair<std::string, std::string> print_and_save(const Source& source);
  std::string pack(const NamedTensors& tensors);
  NamedTensors unpack(std::string_view file);
  std::string repro_script(const ReproRequest& request);

  std::string name() override { return description_.runtime_name; }
  bool is_slow() const override { return is_relax(); }
  std::vector<RuntimeResult> run(const Module& program, const std::vector<Inputs>& inputs) override;

  /// Null for another format.
  OnnxTools* onnx_tools() { return is_relax() ? nullptr : &onnx_tools_; }

 private:
  using SourcePtr = std::shared_ptr<const Source>;

  bool is_relax() const;
  /// The module's own if it is in the target's format, without a copy.
  SourcePtr source_of(const Module& module) const;
  /// Nothing if the program comes back as it went.
  std::optional<Module> transform(Worker& worker, const Strings& passes, const Module& module, const SourcePtr& source,
                                  double timeout, bool again);
  bool control_gives(const Module& result, const Module& module, const SourcePtr& source, double timeout, bool by_form);
  Holds check(const std::string& condition, const Module& module);
  RuntimeResult run(std::string_view model, const Strings& names, const Inputs& inputs, double timeout);

  std::string target_;
  WorkerOptions options_;
  Worker worker_;
  OnnxTools onnx_tools_;
  /// Has another hash seed, and takes the second of two like calls in a row: the one that checks `deterministic`.
  std::unique_ptr<Worker> twin_;
  Strings last_passes_;
  std::weak_ptr<const Source> last_source_;
  /// The last program that ran with no pass, and its result, unless that failed.
  std::pair<SourcePtr, std::optional<Module>> control_;
  /// For the last few programs: the target's own conditions that they break.
  std::deque<std::pair<SourcePtr, Strings>> unmet_;
  TargetDescription description_;
};

}  // namespace irvet

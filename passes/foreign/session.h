#pragma once

#include <deque>
#include <string>
#include <vector>

#include "passes/foreign/description.h"
#include "passes/foreign/own_session.h"
#include "passes/foreign/target.h"
#include "passes/foreign/worker.h"

namespace irvet {

/// The requests that a worker answers. python/irvet/worker/service.py is the other side.
class Session : public Runtime {
 public:
  /// Throws as `open_target` does.
  Session(const std::string& target, const WorkerOptions& options, OpRegistry ops = standard_ops());
  ~Session() override;

  const TargetDescription& description() const { return description_; }
  const Family& family() const { return *family_; }
  const FamilyContext& context() const { return context_; }
  /// Null if the family has none.
  FormatTools* tools() const { return tools_.get(); }
  /// Null if the family has none.
  OwnPrograms* open_own_programs(OwnSession::OwnName own_name);

  /// As Pass::transform. What the target does with no pass at all is not the passes' doing, so if they add nothing to
  /// that, the module comes back untouched. With `by_form`, another spelling is something.
  Module apply(const Strings& passes, const Module& module, bool by_form = false);

  // As in Target, with the target's own names for the passes.
  std::string pack(const NamedTensors& tensors);
  NamedTensors unpack(std::string_view file);
  std::string repro_script(const ReproRequest& request);

  std::string name() override { return description_.runtime_name; }
  bool is_slow() const override { return description_.has_slow_runtime; }
  std::vector<RuntimeResult> run(const Module& program, const std::vector<Inputs>& inputs) override;
  /// `verb` is `run`, or `run_reference` for the second implementation.
  std::vector<RuntimeResult> run(const char* verb, const Module& program, const std::vector<Inputs>& inputs);
  std::vector<Sighting> compare(const Module& before, const Module& after, const Comparing& comparing) override;
  std::optional<Module> as_given(const Module& before, const Module& after) override;

 private:
  /// Nothing if the program comes back as it went.
  std::optional<Module> transform(Worker& worker, const Strings& passes, const Module& module, const SourcePtr& source,
                                  double timeout, bool again);
  bool control_gives(const Module& result, const Module& module, const SourcePtr& source, double timeout, bool by_form);
  Holds check(const std::string& condition, const Module& module);
  RuntimeResult run(const char* verb, const Source& source, const Strings& names, const Inputs& inputs, double timeout);

  std::string target_;
  WorkerOptions options_;
  Worker worker_;
  std::unique_ptr<Link> link_;
  OpRegistry ops_;
  FamilyContext context_;
  /// Null for a native family.
  std::unique_ptr<Family> hosted_;
  const Family* family_ = nullptr;
  std::unique_ptr<FormatTools> tools_;
  std::optional<OwnSession> own_;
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

#pragma once

#include <map>
#include <string>

#include "driver/campaign/guard.h"
#include "driver/catalog.h"
#include "generators/case.h"
#include "passes/blame.h"
#include "passes/foreign/shortcuts.h"

namespace irvet {

/// The dear checks that one run of a case makes.
struct Effort {
  /// For `deterministic`.
  bool rerun = true;
  RuntimeUse runtime = RuntimeUse::Full;
  Shortcuts shortcuts;
  /// What a search finds is put among the case's inputs, so only its first run needs one.
  Search search = Search::None;
  /// As in InputOptions.
  size_t given_inputs = 0;
};

/// The least that can show this violation again. A difference that the evaluator sees, or a hang, then goes
/// unconfirmed.
Effort effort_to_repeat(const Judgement& violation);

/// The megabytes that a pass may take on this program.
double pass_memory_for(const WorkerOptions& options, const Module& program);

/// Runs cases: finds their passes, spells the program for a foreign one, and judges.
class Trial {
 public:
  Trial(Catalog& catalog, TestOptions options, Guard guard = Guard::None)
      : catalog_(catalog), options_(std::move(options)), guard_(guard) {}

  /// A set of passes that is at fault is blamed by the names of its members.
  PipelineOutcome run(const Case& test_case, Effort effort = {});

  /// The case with its program as the first pass will see it. For a foreign pass that is the export, lifted again, so
  /// that a gap in the exporter is never the pass's fault. Throws Unsupported.
  Case spelled(const Case& test_case);

  /// Whether the runtime of one of these passes is too slow to use on every case.
  bool has_slow_runtime(const Strings& pipeline);

  /// The loosest numerics that these passes are held to.
  Numerics numerics_of(const Strings& pipeline);

  Catalog& catalog() { return catalog_; }
  const TestOptions& options() const { return options_; }

 private:
  PassPtr find(const std::string& name, const Module& program);

  Catalog& catalog_;
  TestOptions options_;
  Guard guard_;
  std::map<std::string, PassPtr> guarded_;
};

}  // namespace irvet

#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "driver/campaign/messages.h"
#include "driver/campaign/rewrites.h"

namespace irvet {

/// Finds a job's seeds. It leaves out those in which it has seen everything in earlier cases. The planner hears of
/// cases in their order and would refuse just those, so what it keeps does not depend on which job ran which case.
class Scout {
 public:
  explicit Scout(Catalog& catalog) : catalog_(catalog) {}

  /// A case that held, as it was drawn, with what the pipeline made of it.
  struct Sighting {
    const Case& drawn;
    const PipelineOutcome& outcome;
    const Strings& pipeline;
    bool fired = false;
  };
  std::vector<Seed> seeds_in(const Task& task, const Sighting& sighting);

 private:
  bool is_new(const Seed& seed, int64_t index);
  Module program_at(const Operators& place, const Sighting& sighting);

  Catalog& catalog_;
  /// By pipeline and by feature or branch: the first case that had it.
  std::map<Strings, std::unordered_map<uint64_t, int64_t>> first_seen_;
};

/// Whether the passes may do something with the program. They are not judged.
bool may_fire(const Passes& passes, const Module& program);

}  // namespace irvet

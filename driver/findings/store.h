#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "driver/findings/finding.h"

namespace irvet {

/// Keeps the folders of a run's findings up to date while it goes on. Each changes by one rename, so it is whole at
/// every moment, and any file that a user has put in it stays.
class FindingStore {
 public:
  FindingStore(std::string folder, uint64_t seed) : folder_(std::move(folder)), seed_(seed) {}

  /// Saves each finding but the known ones, if it has changed, and sets its path. Then removes those that this store
  /// had made and that have given way to others. Throws InputError.
  void save(std::vector<Finding>& findings);
  /// The same while the run goes on. A failure is left for the last `save` to report.
  void try_to_save(std::vector<Finding> findings);

 private:
  struct Saved {
    std::string report;
    /// Whether the folder is from an earlier run.
    bool was_there = false;
  };

  std::string folder_;
  uint64_t seed_;
  /// By id.
  std::map<std::string, Saved> saved_;
};

/// Removes a finding's folder, unless a user has put a file in it.
void remove_finding(const std::string& folder);

}  // namespace irvet

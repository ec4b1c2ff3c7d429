#pragma once

#include <optional>
#include <string>

#include "driver/findings/finding.h"
#include "driver/gate/config.h"

namespace irvet {

/// The build before a change: an interpreter that has the old target, an irvet program that has the old passes, or a
/// checkout that has the old `FILE.py`.
class BaseBuild {
 public:
  /// Throws InputError if the path is none of those.
  BaseBuild(const std::string& path, const GateConfig& config, const Catalog& current);

  /// Whether the finding's case fails there, in the same passes and the same way.
  bool has(const Finding& finding);

 private:
  bool program_has(const Finding& finding) const;

  std::string path_;
  const GateConfig& config_;
  /// None for a program.
  std::optional<Catalog> catalog_;
  bool is_checkout_ = false;
};

}  // namespace irvet

#pragma once

#include <string>

#include "driver/campaign/settings.h"
#include "driver/commands/command.h"
#include "passes/blame.h"
#include "passes/foreign/target.h"

// Flags that several commands share.
namespace irvet {

/// `--python`, `--pass-timeout` and `--pass-memory`.
Flags worker_flags(WorkerOptions& options);

/// `--numerics`, `--waive` and `--dump-smt`.
class ContractFlags {
 public:
  Flags flags();
  /// Throws InputError for an unknown kind or property.
  TestOptions options(const Registry& registry) const;

  std::string numerics;
  Strings waived;
  std::string dump_folder;
};

/// `--shape`.
class ShapeFlags {
 public:
  Flags flags();
  /// The values that the flags give to the program's free sizes. Throws InputError if they do not fit it.
  SizeMap sizes(const Module& program) const;

 private:
  Strings shapes_;
};

Flags operator+(Flags a, const Flags& b);

}  // namespace irvet

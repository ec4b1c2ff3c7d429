#pragma once

#include <span>
#include <string>

#include "driver/campaign/settings.h"
#include "driver/commands/command.h"
#include "passes/blame.h"
#include "passes/foreign/target.h"

// Flags that several commands share.
namespace irvet {

/// `--python`, `--pass-timeout` and `--pass-memory`.
void declare_worker_flags(CLI::App& app, WorkerOptions& options);

/// `--numerics`, `--waive` and `--dump-smt`.
class ContractFlags {
 public:
  void declare(CLI::App& app);
  /// Throws InputError for an unknown kind or property.
  TestOptions options(const Registry& registry) const;

  std::string numerics;
  Strings waived;
  std::string dump_folder;
};

/// `--shape`.
class ShapeFlags {
 public:
  void declare(CLI::App& app);
  /// The values that the flags give to the program's free sizes. Throws InputError if they do not fit it.
  SizeMap sizes(const Module& program) const;

 private:
  Strings shapes_;
};

/// `--inputs`.
class InputFlags {
 public:
  void declare(CLI::App& app);
  bool is_given() const { return !paths_.empty(); }
  const Strings& paths() const { return paths_; }
  /// Throws InputError if they do not fit the program.
  std::vector<Inputs> inputs(const Module& program, Catalog& catalog) const;
  /// Puts them before the model's own.
  void add_to(Case& model, Catalog& catalog) const;

 private:
  Strings paths_;
};

/// `--range`.
class RangeFlags {
 public:
  void declare(CLI::App& app);
  /// Throws InputError unless each names an input of some model, and holds all that is given for it.
  Ranges ranges(std::span<const Case> models) const;

 private:
  Strings ranges_;
};

}  // namespace irvet

#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "driver/campaign/precedent.h"
#include "driver/gate/config.h"
#include "driver/gate/renames.h"
#include "verifier/support/process.h"

namespace irvet {

/// The build before a change: a checkout, an interpreter that has the old target, or an irvet program that has the old
/// passes. It answers only for passes whose code it is shown to have its own copy of.
class BaseBuild {
 public:
  /// Throws InputError if the path is none of those.
  BaseBuild(const std::string& path, const GateConfig& config, Catalog& current, TestOptions options);
  ~BaseBuild();
  BaseBuild(const BaseBuild&) = delete;
  BaseBuild& operator=(const BaseBuild&) = delete;

  /// Starts the base's copy of each pass, under its old name. Throws InputError if it would run the new code for a pass
  /// of the user's, or for every pass.
  void open(const std::set<std::string>& passes, const Renames& renames);
  /// On the passes that it cannot answer for.
  const Strings& notes() const { return notes_; }

  Past run(const Failure& failure);

 private:
  enum class Kind : uint8_t { Checkout, Interpreter, Program };
  enum class Copy : uint8_t { Own, Missing, Shared };
  struct Answer {
    Copy copy = Copy::Own;
    std::string why;
  };

  Answer copy_in_workers(const std::string& pass);
  Answer copy_in_program(const std::string& pass) const;
  std::optional<Finished> replay_in_program(const Case& test_case, bool is_foreign) const;
  Past run_in_program(const Failure& failure, const Case& test_case) const;

  std::string path_;
  const GateConfig& config_;
  Catalog& current_;
  TestOptions options_;
  Kind kind_ = Kind::Checkout;
  /// Whether the new checkout lies within the base's.
  bool holds_head_ = false;
  /// Has the module that steers the base's imports.
  std::filesystem::path scratch_;
  WorkerOptions workers_;
  /// None for a program.
  std::optional<Catalog> catalog_;
  std::optional<Trial> trial_;
  Renames old_names_;
  /// By target, or by pass if it has none.
  std::map<std::string, Answer> copies_;
  Strings notes_;
};

}  // namespace irvet

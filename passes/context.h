#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "passes/pass.h"

namespace irvet {

class Referee;

/// Watches the passes of a context. Each phase goes through the instruments in list order. An instrument whose `before`
/// has returned gets exactly one of `after` and `failed` for that pass.
class Instrument {
 public:
  virtual ~Instrument() = default;

  virtual void enter() {}
  virtual void exit() {}
  /// One false skips the pass. Every instrument is asked, unless the context requires the pass.
  virtual bool should_run(const PassInfo& /*pass*/, const Module& /*input*/) { return true; }
  virtual void before(const PassInfo& /*pass*/, const Module& /*input*/) {}
  virtual void after(const PassInfo& /*pass*/, const Module& /*input*/, const Module& /*output*/) {}
  /// The pass or another instrument threw, or a contract was broken. Enclosing passes fail in turn, innermost first.
  /// The error goes on to the caller, whatever this throws.
  virtual void failed(const PassInfo& /*pass*/, const Module& /*input*/, const std::exception_ptr& /*error*/) {}
};
using Instruments = std::vector<std::shared_ptr<Instrument>>;

struct ContextOptions {
  /// A Sequential skips passes of a higher level.
  int opt_level = 2;
  /// These run whatever their level, and no instrument is asked.
  std::set<std::string, std::less<>> required;
  /// A Sequential skips these, even if they are required.
  std::set<std::string, std::less<>> disabled;
  Instruments instruments;
  Config config;
  /// Passes besides the built-in ones that `PassInfo::required` may name, and whose settings `config` may hold.
  Passes known_passes;
  /// Takes what passes have to warn of. Without it they are silent.
  std::function<void(const std::string&)> warn;
};

/// The settings of the built-in passes and of these, at any depth.
ConfigKeys config_keys(const Passes& known_passes = {});

/// Selects, configures, instruments and checks passes. Each thread has a stack of contexts over a default one, and a
/// nested context inherits nothing.
class PassContext {
 public:
  PassContext() = default;
  /// Throws InputError for a setting that no known pass has, or that has the wrong type.
  explicit PassContext(ContextOptions options);
  PassContext(const PassContext&) = delete;
  PassContext& operator=(const PassContext&) = delete;

  static PassContext& current();

  const ContextOptions& options() const { return options_; }
  /// The setting's value, or its default.
  template <class T>
  const T& config(const ConfigKey& key) const {
    const auto found = options_.config.find(key.name);
    return std::get<T>(found == options_.config.end() ? key.default_value : found->second);
  }

  /// Enters the instruments, runs the body with this as the current context, and exits them. If an `enter` throws,
  /// those already entered are exited in reverse; if an `exit` throws, the rest are not. Either empties the list.
  /// Of several exceptions, the first reaches the caller.
  void with(const std::function<void()>& body);

  /// Exits the instruments, and enters these in their place.
  void override_instruments(Instruments instruments);

  /// Runs a pass between the instruments' callbacks, whatever its level, and gives the result typed. Throws InputError
  /// if the program is invalid, and PipelineFailure if a contract is broken or a pass returns an invalid program.
  /// An exception of a pass or an instrument reaches the caller as it is.
  Module run(const Pass& pass, const Module& module);

  /// What a Sequential of these passes runs: each that is selected, after those that it requires.
  /// Throws InputError for a required name that is not known.
  Passes schedule(const Passes& passes) const;

 private:
  friend class Referee;
  void enter_instruments();
  void exit_instruments();
  bool should_run(const Pass& pass, const Module& module) const;
  Module invoke(const Pass& pass, const Module& module, Referee& referee);

  ContextOptions options_;
};

}  // namespace irvet

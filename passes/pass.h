#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "families/pass_failure.h"
#include "families/runtime.h"
#include "passes/config.h"
#include "properties/contract.h"
#include "verifier/support/error.h"

namespace irvet {

class PassContext;

struct PassInfo {
  std::string name;
  std::string summary;
  Contract contract;
  /// A Sequential skips it below this level.
  int opt_level = 0;
  /// Passes that a Sequential runs before it, by name.
  Strings required;
  /// The settings that it reads from its context.
  ConfigKeys config;
  /// Its work is on names, order or spelling, so any change at all counts as firing.
  bool changes_form = false;
  /// Passes that a campaign puts before it, unless they are there, to meet its needs or give it something to do.
  Strings prepared_by;
  /// What a case with it costs, beside one with a plain pass of its group. A campaign spends fewer on a dear one.
  double cost = 1;
  /// Operators that it looks for or makes. A campaign leans towards them, as it does towards those in its name.
  Strings mentions;
  /// Its target writes every model in a way of its own, so another spelling is not the pass's doing.
  bool always_respells = false;
  /// The share of its cases whose program its family draws itself. See families/own_program.h.
  double own_share = 0;
};

class Pass;
using PassPtr = std::shared_ptr<const Pass>;
using Passes = std::vector<PassPtr>;

/// A function from program to program. Built-in and foreign passes are alike to everything above this.
class Pass {
 public:
  explicit Pass(PassInfo info) : info_(std::move(info)) {}
  virtual ~Pass() = default;

  const PassInfo& info() const { return info_; }
  const std::string& name() const { return info_.name; }

  /// The bare transformation of a valid, typed program, with no instruments and no checks. The result need not be
  /// typed, but its stated types must not be stale. Unsupported means a gap of irvet's; any other exception is a crash.
  virtual Module transform(const Module& module, PassContext& context) const = 0;

  /// Runs it in the thread's current context, with instruments and with contracts checked. See PassContext::run.
  Module operator()(const Module& module) const;

  /// For a pass whose settings change what it promises.
  virtual const Contract& contract(const PassContext& /*context*/) const { return info_.contract; }
  /// A foreign pass reports its faults as PassFailure, so any other exception from it is irvet's own.
  virtual bool is_foreign() const { return false; }
  /// The passes that a Sequential owns. Empty for any other pass.
  virtual Passes children() const { return {}; }
  /// The target's runtime, for a foreign pass that has one.
  virtual Runtime* runtime() const { return nullptr; }
  /// Those of the target's format, for a foreign pass that has any.
  virtual FormatTools* tools() const { return nullptr; }

 private:
  PassInfo info_;
};

using ModuleTransform = std::function<Module(const Module&, PassContext&)>;
/// Returns nothing to keep the function as it is.
using FunctionTransform = std::function<std::optional<Function>(const Function&, const Module&, PassContext&)>;

PassPtr module_pass(PassInfo info, ModuleTransform transform);
PassPtr module_pass(std::string name, ModuleTransform transform, Contract contract = {});

/// A pass that transforms each function by itself.
PassPtr function_pass(PassInfo info, FunctionTransform transform);
PassPtr function_pass(std::string name, FunctionTransform transform, Contract contract = {});

/// The same pass, held to another contract.
PassPtr with_contract(const PassPtr& pass, Contract contract);

/// Runs the passes that its context selects, in order. With no contract it needs and ensures nothing, and is as loose
/// as its loosest pass.
PassPtr sequential(std::string name, Passes passes, std::optional<Contract> contract = {}, int opt_level = 0);

}  // namespace irvet

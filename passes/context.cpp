#include "passes/context.h"

#include <utility>

#include "passes/builtin/builtin.h"
#include "passes/referee.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

/// The top of the thread's stack, whose links are the frames of `with`.
PassContext*& innermost_context() {
  thread_local PassContext default_context;
  thread_local PassContext* innermost = &default_context;
  return innermost;
}

/// Runs a step that may throw while an earlier exception may be on its way to the caller.
void keep_first_error(std::exception_ptr& first, const std::function<void()>& step) {
  try {
    step();
  } catch (...) {
    if (!first) first = std::current_exception();
  }
}

void collect_keys(const Passes& passes, ConfigKeys& keys) {
  for (const PassPtr& pass : passes) {
    keys.insert(keys.end(), pass->info().config.begin(), pass->info().config.end());
    collect_keys(pass->children(), keys);
  }
}

PassPtr find_required(const std::string& name, const Pass& by, const Passes& known_passes) {
  Strings names;
  for (const Passes* passes : {&known_passes, &builtin_passes()}) {
    for (const PassPtr& pass : *passes) {
      if (pass->name() == name) return pass;
      names.push_back(pass->name());
    }
  }
  throw InputError("{} requires the unknown pass '{}'{}", by.name(), name, did_you_mean(name, names));
}

}  // namespace

ConfigKeys config_keys(const Passes& known_passes) {
  ConfigKeys keys;
  collect_keys(builtin_passes(), keys);
  collect_keys(known_passes, keys);
  return keys;
}

PassContext::PassContext(ContextOptions options) : options_(std::move(options)) {
  check_config(options_.config, config_keys(options_.known_passes));
}

PassContext& PassContext::current() { return *innermost_context(); }

void PassContext::with(const std::function<void()>& body) {
  enter_instruments();
  PassContext* const outer = std::exchange(innermost_context(), this);
  std::exception_ptr error;
  keep_first_error(error, body);
  innermost_context() = outer;
  keep_first_error(error, [&] { exit_instruments(); });
  if (error) std::rethrow_exception(error);
}

void PassContext::override_instruments(Instruments instruments) {
  exit_instruments();
  options_.instruments = std::move(instruments);
  enter_instruments();
}

void PassContext::enter_instruments() {
  const Instruments instruments = options_.instruments;
  size_t entered = 0;
  std::exception_ptr error;
  keep_first_error(error, [&] {
    for (; entered < instruments.size(); ++entered) instruments[entered]->enter();
  });
  if (!error) return;
  options_.instruments.clear();
  while (entered-- > 0) keep_first_error(error, [&] { instruments[entered]->exit(); });
  std::rethrow_exception(error);
}

void PassContext::exit_instruments() {
  try {
    for (const auto& instrument : Instruments(options_.instruments)) instrument->exit();
  } catch (...) {
    options_.instruments.clear();
    throw;
  }
}

Module PassContext::run(const Pass& pass, const Module& module) {
  const Module typed = checked(module);
  Referee referee(*this, typed);
  return invoke(pass, typed, referee);
}

Passes PassContext::schedule(const Passes& passes) const {
  Passes scheduled;
  for (const PassPtr& pass : passes) {
    if (options_.disabled.contains(pass->name())) continue;
    if (pass->info().opt_level > options_.opt_level && !options_.required.contains(pass->name())) continue;
    for (const std::string& name : pass->info().required) {
      scheduled.push_back(find_required(name, *pass, options_.known_passes));
    }
    scheduled.push_back(pass);
  }
  return scheduled;
}

bool PassContext::should_run(const Pass& pass, const Module& module) const {
  if (options_.required.contains(pass.name())) return true;
  bool wanted = true;
  for (const auto& instrument : Instruments(options_.instruments)) {
    wanted = instrument->should_run(pass.info(), module) && wanted;
  }
  return wanted;
}

Module PassContext::invoke(const Pass& pass, const Module& module, Referee& referee) {
  if (options_.instruments.empty()) return referee.supervise(pass, module);
  if (!should_run(pass, module)) return module;
  // A copy, since a pass or a callback may override the list.
  const Instruments instruments = options_.instruments;
  size_t started = 0;
  size_t finished = 0;
  try {
    for (; started < instruments.size(); ++started) instruments[started]->before(pass.info(), module);
    Module output = referee.supervise(pass, module);
    while (finished < started) instruments[finished++]->after(pass.info(), module, output);
    return output;
  } catch (...) {
    std::exception_ptr error = std::current_exception();
    for (; finished < started; ++finished) {
      keep_first_error(error, [&] { instruments[finished]->failed(pass.info(), module, error); });
    }
    throw;
  }
}

}  // namespace irvet

#include "passes/foreign/session.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "families/custom_ops.h"
#include "families/hosted/family.h"
#include "passes/foreign/memory_watch.h"
#include "passes/foreign/request.h"
#include "passes/foreign/shortcuts.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

using nlohmann::json;

constexpr double kDefaultTimeout = 5;

/// Two seconds more for each whole megabyte, and for each hundred values.
double default_timeout(const Module& module, const Source& source) {
  const size_t steps = source.size() / 1'000'000 + module.main().vars.size() / 100;
  return kDefaultTimeout + 2 * static_cast<double>(steps);
}

/// Adds the files that a source refers to. The source is the request's first part, and nothing is added after this.
void add_files(const Source& source, json& header, std::vector<std::string_view>& parts) {
  for (const auto& [name, bytes] : source.files) {
    header["files"].push_back(name);
    parts.push_back(bytes);
  }
}

Tensor tensor_in(const WorkerReply& reply, size_t position) {
  const json& listed = reply.header.at("outputs").at(position);
  return Tensor::from_bytes(parse_dtype(listed.value("dtype", "")).value(), listed.at("shape").get<Sizes>(),
                            reply.parts[position]);
}

/// Whether an operator is gone that no call would remove for nothing. This spares most runs of the control.
bool is_beyond_control(const Module& before, const Module& after, const Strings& control_removes) {
  const Function& main = before.main();
  const std::vector<int> uses = count_uses(main);
  const auto is_live = [&](const Binding& binding) {
    return binding.blocks.empty() && !binding.results.empty() && uses[binding.result().id] > 0;
  };
  if (before.functions().size() > 1 || !std::ranges::all_of(main.body.bindings, is_live)) return false;
  std::map<std::string, int> gone;
  for_each_binding(before,
                   [&](const Binding& binding) { gone[binding.name()] += binding.kind() == OpKind::Tensor ? 1 : 0; });
  for_each_binding(after, [&](const Binding& binding) { --gone[binding.name()]; });
  return std::ranges::any_of(gone, [&](const auto& entry) {
    return entry.second > 0 && std::ranges::count(control_removes, entry.first) == 0;
  });
}

InputError not_installed(const std::string& target, const std::string& python, const std::string& module) {
  const auto known = std::ranges::find(known_targets(), target, &TargetInfo::name);
  const std::string command = known != known_targets().end() ? known->install_command : "pip install " + module;
  return {"{} needs the module '{}', which {} lacks; run `{}` there, or give another --python", target, module, python,
          command};
}

}  // namespace

Session::Session(const std::string& target, const WorkerOptions& options, OpRegistry ops)
    : target_(target),
      options_(options),
      worker_(options, target),
      link_(std::make_unique<PatientLink>(worker_)),
      ops_(std::move(ops)),
      context_{&ops_, [this] { return link_.get(); }} {
  json reply;
  try {
    reply = ask(worker_, {{"verb", "describe"}}, {}).header;
  } catch (const PassFailure& failure) {
    throw InputError("cannot load {}: {}", target, failure.site);
  }
  if (reply.contains("missing")) throw not_installed(target, worker_.python(), reply.at("missing"));
  const json& family = reply.at("family");
  if (family.contains("extension"))
    hosted_ = hosted_family({family.at("name"), family.at("extension"), target}, read_language(family, ops_));
  family_ = hosted_ ? hosted_.get() : find_family(family.value("name", ""));
  ensure(family_ != nullptr, "a family that the worker does not describe is native");
  tools_ = family_->tools(*link_);
  Conditions own;
  for (const auto& [name, summary] : reply.at("conditions").items()) {
    own.push_back({name, summary, [this, name = name](const Module& module) { return check(name, module); }});
    // Whether one holds depends on the spelling, so drawing programs again would not help.
    if (hosted_) own.back().steer = [](Constraints&) {};
  }
  description_ = read_description(reply, own, constraints_of(family_->language(), ops_));
}

Session::~Session() = default;

OwnPrograms* Session::open_own_programs(OwnSession::OwnName own_name) {
  if (description_.has_own_programs)
    own_.emplace(worker_, family_->info().name, ops_, std::move(own_name), description_.cases_at_once);
  return own_ ? &*own_ : nullptr;
}

std::vector<Sighting> Session::compare(const Module& before, const Module& after, const Comparing& comparing) {
  constexpr double kRunsOfAComparison = 4;
  if (!own_ || before.source() == nullptr) return {};
  return own_->compare(before, after, comparing, kRunsOfAComparison * default_timeout(before, *before.source()));
}

std::optional<Module> Session::as_given(const Module& before, const Module& after) {
  return own_ ? own_->as_given(before, after) : std::nullopt;
}

std::optional<Module> Session::transform(Worker& worker, const Strings& passes, const Module& module,
                                         const SourcePtr& source, double timeout, bool again) {
  json header{{"verb", "apply"}, {"passes", passes}, {"again", again}, {"rehearses", ShortcutScope::taken().rehearses}};
  std::vector<std::string_view> parts{source->bytes};
  add_files(*source, header, parts);
  WorkerReply reply = ask(worker, header, std::move(parts), timeout,
                          options_.pass_memory.value_or(default_pass_memory(source->size())));
  if (reply.header.contains("crash")) {
    throw PassFailure(Property::kNoCrash, reply.header.value("crash", "") + worker.printed(), reply.header.at("site"));
  }
  // The library that the pass is written for may have done no more than save the model in its own way.
  const bool is_idle = reply.header.value("idle", false);
  std::optional<Module> result = family_->lift_result({module, *source, passes}, std::move(reply), context_);
  if (result && is_idle && is_same_program(module, *result)) return std::nullopt;
  return result;
}

bool Session::control_gives(const Module& result, const Module& module, const SourcePtr& source, double timeout,
                            bool by_form) {
  if (!by_form && (!description_.control_rewrites || is_same_program(module, result))) return false;
  if (description_.control_removes && is_beyond_control(module, result, *description_.control_removes)) return false;
  if (control_.first != source) {
    control_ = {source, std::nullopt};
    try {
      control_.second = transform(worker_, {}, module, source, timeout, false).value_or(module.with_source(source));
    } catch (const PassFailure&) {
      return false;
    }
  }
  const std::optional<Module>& control = control_.second;
  if (!control) return false;
  return by_form ? control->source()->same_files(*result.source())
                 : !check_well_formed(*control) && is_same_program(*control, result);
}

Module Session::apply(const Strings& passes, const Module& module, bool by_form) {
  const SourcePtr source = family_->source_of(module);
  const Shortcuts shortcuts = ShortcutScope::taken();
  const double usual = description_.slowness * default_timeout(module, *source);
  const double timeout = shortcuts.timeout(options_.pass_timeout.value_or(usual));
  const bool again = last_source_.lock() == source && last_passes_ == passes;
  last_source_ = again ? nullptr : source;
  last_passes_ = passes;
  const bool on_twin = again && description_.in_python && !options_.servers.contains(target_);
  if (on_twin && !twin_) {
    twin_ = std::make_unique<Worker>(options_, target_, 1);
    ask(*twin_, {{"verb", "describe"}}, {});
  }
  // A pass that keeps state between calls would pass if the two workers went in step.
  if (on_twin) transform(*twin_, passes, module, source, timeout, again);
  const std::optional<Module> result = transform(on_twin ? *twin_ : worker_, passes, module, source, timeout, again);
  const bool has_control =
      description_.runs_sets && !shortcuts.no_control && !passes.empty() && passes != Strings{"default"};
  return !result || (has_control && control_gives(*result, module, source, timeout, by_form)) ? module : *result;
}

Holds Session::check(const std::string& condition, const Module& module) {
  constexpr size_t kKept = 4;
  const SourcePtr source = family_->source_of(module);
  auto known = std::ranges::find(unmet_, source, &decltype(unmet_)::value_type::first);
  if (known == unmet_.end()) {
    json header{{"verb", "unmet"}};
    std::vector<std::string_view> parts{source->bytes};
    add_files(*source, header, parts);
    unmet_.emplace_front(source, ask(worker_, header, std::move(parts)).header.at("unmet"));
    unmet_.resize(std::min(unmet_.size(), kKept));
    known = unmet_.begin();
  }
  return std::ranges::count(known->second, condition) == 0 ? Holds() : Holds{Verdict::Violated, "that does not hold"};
}

std::string Session::pack(const NamedTensors& tensors) {
  json listed = json::array();
  Strings elements;
  for (const auto& [name, tensor] : tensors) {
    listed.push_back(described(name, tensor));
    elements.push_back(tensor.to_bytes());
  }
  return ask(worker_, {{"verb", "pack"}, {"tensors", listed}}, {elements.begin(), elements.end()}).parts.at(0).copy();
}

NamedTensors Session::unpack(std::string_view file) {
  const WorkerReply reply = ask(worker_, {{"verb", "unpack"}}, {file});
  NamedTensors tensors;
  for (size_t i = 0; i < reply.parts.size(); ++i)
    tensors.emplace_back(reply.header.at("names").at(i), tensor_in(reply, i));
  return tensors;
}

std::string Session::repro_script(const ReproRequest& request) {
  const double megabytes = options_.pass_memory.value_or(default_pass_memory(0));
  constexpr size_t kLargestInlined = 1 << 14;
  Strings names;
  std::vector<std::string_view> parts;
  const bool is_small =
      std::ranges::all_of(request.files, [](const auto& file) { return file.second.size() <= kLargestInlined; });
  if (is_small) {
    for (const auto& [name, bytes] : request.files) {
      names.push_back(name);
      parts.emplace_back(bytes);
    }
  }
  const json header{
      {"verb", "repro"},
      {"beside", names},
      {"megabytes", request.site == MemoryWatch::kSite ? megabytes : 0},
      {"passes", request.passes},
      {"property", request.property},
      {"detail", request.detail},
      {"numerics", to_text(request.numerics)},
      {"timeout",
       request.property == Property::kTerminates ? options_.pass_timeout.value_or(kDefaultTimeout) : kPatientTimeout}};
  return ask(worker_, header, std::move(parts)).parts.at(0).copy();
}

std::vector<RuntimeResult> Session::run(const Module& program, const std::vector<Inputs>& inputs) {
  return run("run", program, inputs);
}

std::vector<RuntimeResult> Session::run(const char* verb, const Module& program, const std::vector<Inputs>& inputs) {
  // Compiling takes far longer than any pass.
  const double slack = is_slow() ? 6 : 1;
  const SourcePtr source = family_->source_of(as_runtimes_know_it(program));
  const Strings names = family_->input_names(program);
  std::vector<RuntimeResult> results;
  results.reserve(inputs.size());
  for (const Inputs& set : inputs)
    results.push_back(run(verb, *source, names, set, slack * default_timeout(program, *source)));
  return results;
}

RuntimeResult Session::run(const char* verb, const Source& source, const Strings& names, const Inputs& inputs,
                           double timeout) {
  json listed = json::array();
  std::vector<Bytes> elements;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    listed.push_back(described(names.at(i), *inputs[i]));
    elements.push_back(inputs[i]->bytes());
  }
  std::vector<std::string_view> parts{source.bytes};
  parts.insert(parts.end(), elements.begin(), elements.end());
  json header{{"verb", verb}, {"inputs", listed}};
  add_files(source, header, parts);

  WorkerReply reply;
  try {
    reply = ask(worker_, header, std::move(parts), timeout);
  } catch (const PassFailure& failure) {
    return {.error = failure.what(), .crash_site = failure.property == Property::kNoCrash ? failure.site : ""};
  }
  RuntimeResult result{.error = reply.header.value("error", ""), .is_steady = reply.header.value("steady", true)};
  for (size_t i = 0; i < reply.parts.size(); ++i) result.outputs.push_back(tensor_in(reply, i));
  return result;
}

}  // namespace irvet

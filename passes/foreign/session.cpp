#include "passes/foreign/session.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "passes/foreign/memory_watch.h"
#include "passes/foreign/onnx_format.h"
#include "passes/foreign/relax_format.h"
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
double default_timeout(const Module& module, const std::string& bytes) {
  const size_t steps = bytes.size() / 1'000'000 + module.main().vars.size() / 100;
  return kDefaultTimeout + 2 * static_cast<double>(steps);
}

/// Lists a tensor for a request, whose parts must then hold its elements.
json described(const std::string& name, const Tensor& tensor) {
  return {{"name", name}, {"dtype", to_text(tensor.dtype())}, {"shape", tensor.shape()}};
}

Tensor tensor_in(const WorkerReply& reply, size_t position) {
  const json& listed = reply.header.at("outputs").at(position);
  return Tensor::from_bytes(parse_dtype(listed.value("dtype", "")).value(), listed.at("shape").get<Sizes>(),
                            reply.parts[position]);
}

/// `own` has the conditions that the worker checks. Any other is one of irvet's named ones.
Contract read_contract(const json& spec, const Conditions& own) {
  const auto listed = [&](const char* key) {
    Conditions found;
    for (const std::string name : spec.at(key)) {
      const auto known = std::ranges::find(own, name, &Condition::name);
      found.push_back(known != own.end() ? *known : condition(name));
    }
    return found;
  };
  const auto waives = spec.at("waives").get<Strings>();
  return {listed("needs"),
          listed("ensures"),
          listed("preserves"),
          numerics_named(spec.value("numerics", "")),
          {waives.begin(), waives.end()},
          spec.at("idempotent")};
}

TargetDescription read_description(const json& reply, const Conditions& own) {
  const bool is_relax = reply.at("format") == kRelaxFormat;
  TargetDescription description{.version = reply.at("version"),
                                .default_pipeline = reply.at("default_pipeline").get<Strings>(),
                                .runs_sets = reply.at("runs_sets"),
                                .control = read_contract(reply.at("control"), own),
                                .of_default = read_contract(reply.at("default"), own),
                                .extends_onnx = reply.at("extends_onnx"),
                                .in_python = reply.at("in_python"),
                                .constraints = is_relax ? relax_constraints(reply.at("operators")) : onnx_constraints(),
                                .runtime_name = reply.at("runtime"),
                                .format = reply.at("format"),
                                .control_rewrites = reply.at("control_rewrites")};
  description.constraints.newest_opset = reply.at("newest_opset");
  if (const json& removed = reply.at("control_removes"); !removed.is_null())
    description.control_removes = removed.get<Strings>();
  for (const json& spec : reply.at("passes")) {
    description.passes.push_back({.name = spec.at("name"),
                                  .summary = spec.at("summary"),
                                  .contract = read_contract(spec, own),
                                  .changes_form = spec.at("changes_form"),
                                  .prepared_by = spec.at("requires"),
                                  .cost = spec.at("cost"),
                                  .mentions = spec.at("mentions"),
                                  .always_respells = description.runs_sets});
    if (spec.at("in_group")) description.group.push_back(spec.at("name"));
  }
  for (const json& kernel : reply.at("missing_kernels")) {
    description.constraints.unwanted_kernels.emplace(kernel.at(0),
                                                     parse_dtype(kernel.at(1).get<std::string>()).value());
  }
  for (const json& choice : reply.at("spellings"))
    description.constraints.spellings.push_back({choice.at(0), choice.at(1), choice.at(2)});
  return description;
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

Session::Session(const std::string& target, const WorkerOptions& options)
    : target_(target), options_(options), worker_(options, target), onnx_tools_(worker_) {
  json reply;
  try {
    reply = ask(worker_, {{"verb", "describe"}}, {}).header;
  } catch (const PassFailure& failure) {
    throw InputError("cannot load {}: {}", target, failure.site);
  }
  if (reply.contains("missing")) throw not_installed(target, worker_.python(), reply.at("missing"));
  Conditions own;
  for (const auto& [name, summary] : reply.at("conditions").items()) {
    own.push_back({name, summary, [this, name = name](const Module& module) { return check(name, module); }});
    // Whether one holds depends on the spelling, so drawing programs again would not help.
    if (reply.at("format") == kRelaxFormat) own.back().steer = [](Constraints&) {};
  }
  description_ = read_description(reply, own);
}

bool Session::is_relax() const { return description_.format == kRelaxFormat; }

Session::SourcePtr Session::source_of(const Module& module) const {
  if (module.source() != nullptr && module.source()->format == description_.format) return module.shared_source();
  return is_relax() ? relax_source(module, {}) : std::make_shared<const Source>(Source{"onnx", export_onnx(module)});
}

Module Session::spell(const Module& program, const Spelling& spelling) {
  if (program.source() != nullptr && program.source()->format == description_.format) return program;
  if (!is_relax()) return spelled_in_onnx(program, spelling);
  const SourcePtr source = relax_source(program, spelling);
  const Strings texts = ask(worker_, {{"verb", "lift"}}, {source->bytes}).parts;
  Module lifted = lift_relax(texts.at(0), texts.at(1), source);
  if (has_op(lifted, OpKind::Opaque)) throw Unsupported("irvet cannot lift what it built in Relax");
  return lifted;
}

Module Session::load(const std::string& bytes) {
  const SourcePtr source = saved_relax_source(bytes);
  try {
    const Strings texts = ask(worker_, {{"verb", "lift"}}, {source->bytes}).parts;
    return lift_relax(texts.at(0), texts.at(1), source);
  } catch (const PassFailure& failure) {
    throw InputError("{} cannot load it: {}", description_.version, failure.what());
  }
}

std::optional<Module> Session::transform(Worker& worker, const Strings& passes, const Module& module,
                                         const SourcePtr& source, double timeout, bool again) {
  WorkerReply reply = ask(worker, {{"verb", "apply"}, {"passes", passes}, {"again", again}}, {source->bytes}, timeout,
                          options_.pass_memory.value_or(default_pass_memory(source->bytes.size())));
  if (reply.header.contains("crash")) {
    throw PassFailure(Property::kNoCrash, reply.header.value("crash", "") + worker.printed(), reply.header.at("site"));
  }
  if (reply.header.contains("malformed")) {
    PassFailure failure(Property::kWellFormed, reply.header.value("malformed", ""), reply.header.at("site"));
    failure.output = relax_source_after(*source, passes);
    throw PassFailure(std::move(failure));
  }
  if (reply.parts.empty()) return std::nullopt;
  if (is_relax()) return lift_relax(reply.parts.at(0), reply.parts.at(1), relax_source_after(*source, passes));
  // Types behind an opaque node matter only if the original has one too. Otherwise all of the result is run at once.
  Module result =
      lift_onnx_result(std::move(reply.parts.front()),
                       description_.extends_onnx ? OnnxDialect::Extended : OnnxDialect::Standard, onnx_tools_,
                       /*observes_types=*/has_op(module, OpKind::Opaque));
  // The library that the pass is written for has only saved the model in its own way.
  if (reply.header.value("idle", false) && is_same_program(module, result)) return std::nullopt;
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
  return by_form ? control->source()->bytes == result.source()->bytes
                 : !check_well_formed(*control) && is_same_program(*control, result);
}

Module Session::apply(const Strings& passes, const Module& module, bool by_form) {
  const SourcePtr source = source_of(module);
  const Shortcuts shortcuts = ShortcutScope::taken();
  const double timeout = shortcuts.timeout(options_.pass_timeout.value_or(default_timeout(module, source->bytes)));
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
  const SourcePtr source = source_of(module);
  auto known = std::ranges::find(unmet_, source, &decltype(unmet_)::value_type::first);
  if (known == unmet_.end()) {
    unmet_.emplace_front(source, ask(worker_, {{"verb", "unmet"}}, {source->bytes}).header.at("unmet"));
    unmet_.resize(std::min(unmet_.size(), kKept));
    known = unmet_.begin();
  }
  return std::ranges::count(known->second, condition) == 0 ? Holds() : Holds{Verdict::Violated, "that does not hold"};
}

std::pair<std::string, std::string> Session::print_and_save(const Source& source) {
  try {
    const Strings texts = ask(worker_, {{"verb", "show"}}, {source.bytes}).parts;
    return {texts.at(0), texts.at(1)};
  } catch (const PassFailure& failure) {
    return {fmt::format("({} cannot print it: {})", description_.version, failure.site), ""};
  }
}

std::string Session::pack(const NamedTensors& tensors) {
  json listed = json::array();
  Strings elements;
  for (const auto& [name, tensor] : tensors) {
    listed.push_back(described(name, tensor));
    elements.push_back(tensor.to_bytes());
  }
  return ask(worker_, {{"verb", "pack"}, {"tensors", listed}}, {elements.begin(), elements.end()}).parts.at(0);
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
  const json header{
      {"verb", "repro"},
      {"megabytes", request.site == MemoryWatch::kSite ? megabytes : 0},
      {"passes", request.passes},
      {"property", request.property},
      {"detail", request.detail},
      {"numerics", to_text(request.numerics)},
      {"timeout",
       request.property == Property::kTerminates ? options_.pass_timeout.value_or(kDefaultTimeout) : kPatientTimeout}};
  return ask(worker_, header, {}).parts.at(0);
}

std::vector<RuntimeResult> Session::run(const Module& program, const std::vector<Inputs>& inputs) {
  // Compiling takes far longer than any pass.
  const double slack = is_slow() ? 6 : 1;
  const SourcePtr source = source_of(program);
  const Strings names = onnx_input_names(program);
  std::vector<RuntimeResult> results;
  results.reserve(inputs.size());
  for (const Inputs& set : inputs)
    results.push_back(run(source->bytes, names, set, slack * default_timeout(program, source->bytes)));
  return results;
}

RuntimeResult Session::run(std::string_view model, const Strings& names, const Inputs& inputs, double timeout) {
  json listed = json::array();
  Strings elements;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    listed.push_back(described(names.at(i), *inputs[i]));
    elements.push_back(inputs[i]->to_bytes());
  }
  std::vector<std::string_view> parts{model};
  parts.insert(parts.end(), elements.begin(), elements.end());

  WorkerReply reply;
  try {
    reply = ask(worker_, {{"verb", "run"}, {"inputs", listed}}, std::move(parts), timeout);
  } catch (const PassFailure& failure) {
    return {failure.what()};
  }
  RuntimeResult result{.error = reply.header.value("error", ""), .is_steady = reply.header.value("steady", true)};
  for (size_t i = 0; i < reply.parts.size(); ++i) result.outputs.push_back(tensor_in(reply, i));
  return result;
}

}  // namespace irvet

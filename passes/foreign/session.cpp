#include "passes/foreign/session.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "verifier/onnx/onnx.h"

namespace irvet {
namespace {

using nlohmann::json;

constexpr double kDefaultTimeout = 5;
/// For work that is not under test, such as importing the target.
constexpr double kPatientTimeout = 300;

struct Reply {
  json header;
  Strings parts;
};

Reply ask(Worker& worker, const json& header, std::vector<std::string_view> parts, double timeout) {
  const std::string text = header.dump(-1, ' ', false, json::error_handler_t::replace);
  parts.insert(parts.begin(), text);
  Strings frame = worker.call(parts, timeout);
  Reply reply{json::parse(frame.front())};
  reply.parts.assign(std::make_move_iterator(frame.begin() + 1), std::make_move_iterator(frame.end()));
  if (reply.header.contains("internal"))
    throw InternalError("the worker failed: {}", reply.header.value("internal", ""));
  if (reply.header.contains("unsupported")) throw Unsupported(reply.header.value("unsupported", ""));
  return reply;
}

/// Two seconds more for each whole megabyte, and for each hundred values.
double default_timeout(const Module& module, const std::string& bytes) {
  const size_t steps = bytes.size() / 1'000'000 + module.main().vars.size() / 100;
  return kDefaultTimeout + 2 * static_cast<double>(steps);
}

/// The module's own bytes if it has them, without a copy.
std::shared_ptr<const Source> as_onnx(const Module& module) {
  if (module.source() != nullptr && module.source()->format == "onnx") return module.shared_source();
  return std::make_shared<const Source>(Source{"onnx", export_onnx(module)});
}

Contract read_contract(const json& spec) {
  const auto waives = spec.at("waives").get<Strings>();
  return {.numerics = parse_numerics(spec.value("numerics", "")).value(), .waives = {waives.begin(), waives.end()}};
}

TargetDescription read_description(const json& reply) {
  TargetDescription description{.version = reply.at("version"),
                                .default_pipeline = reply.at("default_pipeline").get<Strings>(),
                                .runs_sets = reply.at("runs_sets"),
                                .control = read_contract(reply.at("control")),
                                .extends_onnx = reply.at("extends_onnx"),
                                .in_python = reply.at("in_python"),
                                .constraints = onnx_constraints(),
                                .runtime_name = reply.at("runtime")};
  for (const json& spec : reply.at("passes")) {
    description.passes.push_back({spec.at("name"), spec.at("summary"), read_contract(spec)});
    if (spec.at("in_group")) description.group.push_back(spec.at("name"));
  }
  for (const json& kernel : reply.at("missing_kernels")) {
    description.constraints.unwanted_kernels.emplace(kernel.at(0),
                                                     parse_dtype(kernel.at(1).get<std::string>()).value());
  }
  return description;
}

InputError not_installed(const std::string& target, const std::string& python, const std::string& module) {
  const auto known = std::ranges::find(known_targets(), target, &TargetInfo::name);
  const std::string command = known != known_targets().end() ? known->install_command : "pip install " + module;
  return {"{} needs the module '{}', which {} lacks; run `{}` there, or give another --python", target, module, python,
          command};
}

Module lift(std::string bytes, OnnxDialect dialect) {
  const auto malformed = [](const std::string& message, std::string site, std::shared_ptr<const Source> output) {
    PassFailure failure("well-formed", message, std::move(site));
    failure.output = std::move(output);
    return failure;
  };
  OnnxImport lifted;
  try {
    // ONNX looks for the external data of a model in memory in the current folder.
    lifted = import_onnx(std::move(bytes), ".", dialect);
  } catch (const InputError& error) {
    throw malformed(fmt::format("its result is {}", error.what()), "onnx.model", nullptr);
  }
  if (lifted.error) throw malformed(to_text(*lifted.error), lifted.error->label, lifted.module.shared_source());
  return lifted.module;
}

}  // namespace

Session::Session(const std::string& target, const WorkerOptions& options)
    : target_(target),
      options_{options.python.empty() ? default_python() : options.python, options.pass_timeout},
      worker_(options_.python, target, 0) {
  json reply;
  try {
    reply = ask(worker_, {{"verb", "describe"}}, {}, kPatientTimeout).header;
  } catch (const PassFailure& failure) {
    throw InputError("cannot load {}: {}", target, failure.site);
  }
  if (reply.contains("usage")) throw InputError(reply.value("usage", ""));
  if (reply.contains("missing")) throw not_installed(target, options_.python, reply.at("missing"));
  description_ = read_description(reply);
}

Worker& Session::worker_for(const Strings& passes, const std::shared_ptr<const Source>& source) {
  const bool is_repeat = description_.in_python && last_source_.lock() == source && last_passes_ == passes;
  last_source_ = is_repeat ? nullptr : source;
  last_passes_ = passes;
  if (is_repeat && !twin_) {
    twin_ = std::make_unique<Worker>(options_.python, target_, 1);
    ask(*twin_, {{"verb", "describe"}}, {}, kPatientTimeout);
  }
  return is_repeat ? *twin_ : worker_;
}

Module Session::apply(const Strings& passes, const Module& module) {
  const std::shared_ptr<const Source> source = as_onnx(module);
  const double timeout = options_.pass_timeout.value_or(default_timeout(module, source->bytes));
  Worker& worker = worker_for(passes, source);
  const json request{{"verb", "apply"}, {"passes", passes}};
  // A pass that keeps state between calls would pass if the two workers went in step.
  if (&worker == twin_.get()) ask(worker, request, {source->bytes}, timeout);
  Reply reply = ask(worker, request, {source->bytes}, timeout);
  if (reply.header.contains("crash")) {
    throw PassFailure("no-crash", reply.header.value("crash", "") + worker.printed(), reply.header.at("site"));
  }
  if (reply.parts.empty()) return module;
  return lift(std::move(reply.parts.front()),
              description_.extends_onnx ? OnnxDialect::Extended : OnnxDialect::Standard);
}

std::string Session::repro_script(const ReproRequest& request) {
  const json header{{"verb", "repro"},
                    {"passes", request.passes},
                    {"property", request.property},
                    {"detail", request.detail},
                    {"numerics", to_text(request.numerics)},
                    {"timeout", request.property == "terminates" ? options_.pass_timeout.value_or(kDefaultTimeout)
                                                                 : kPatientTimeout}};
  return ask(worker_, header, {}, kPatientTimeout).parts.at(0);
}

std::vector<RuntimeResult> Session::run(const Module& program, const std::vector<Inputs>& inputs) {
  const std::shared_ptr<const Source> source = as_onnx(program);
  const Strings names = onnx_input_names(program);
  std::vector<RuntimeResult> results;
  results.reserve(inputs.size());
  for (const Inputs& set : inputs)
    results.push_back(run(source->bytes, names, set, default_timeout(program, source->bytes)));
  return results;
}

RuntimeResult Session::run(std::string_view model, const Strings& names, const Inputs& inputs, double timeout) {
  json described = json::array();
  Strings elements;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    described.push_back({{"name", names.at(i)}, {"dtype", to_text(inputs[i]->dtype())}, {"shape", inputs[i]->shape()}});
    elements.push_back(inputs[i]->to_bytes());
  }
  std::vector<std::string_view> parts{model};
  parts.insert(parts.end(), elements.begin(), elements.end());

  Reply reply;
  try {
    reply = ask(worker_, {{"verb", "run"}, {"inputs", described}}, std::move(parts), timeout);
  } catch (const PassFailure& failure) {
    return {failure.what()};
  }
  RuntimeResult result{reply.header.value("error", "")};
  for (size_t i = 0; i < reply.parts.size(); ++i) {
    const json& output = reply.header.at("outputs").at(i);
    const DType dtype = parse_dtype(output.value("dtype", "")).value();
    result.outputs.push_back(Tensor::from_bytes(dtype, output.at("shape").get<Sizes>(), reply.parts[i]));
  }
  return result;
}

}  // namespace irvet

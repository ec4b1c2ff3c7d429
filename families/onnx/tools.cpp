#include "families/onnx/tools.h"

#include <nlohmann/json.hpp>

#include "families/custom_ops.h"
#include "families/link.h"
#include "families/onnx/model_file.h"
#include "families/pass_failure.h"
#include "verifier/composites/composite.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/limits.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

Bytes bytes_for_tools(const Module& program) {
  const Source* source = program.source();
  if (source == nullptr || source->format != "onnx") return export_onnx(program);
  if (source->size() > kMaxLoadedBytes) return without_weights(*source);
  return source->files.empty() ? source->bytes : as_one_file(*source);
}

/// No tool has a user's operator, so they get its body. The checker passes over one that has a domain, and so gets the
/// model as it is.
Module as_tools_know_it(std::string_view verb, const Module& program) {
  bool is_unknown = false;
  for_each_binding(program, [&](const Binding& binding) {
    is_unknown |= is_custom(*binding.op) && (verb != "check" || binding.op->domain().empty());
  });
  return is_unknown ? as_runtimes_know_it(program) : program;
}

/// The header of the reply. A tool that crashes on a model says nothing about it.
nlohmann::json ask_about(Link& worker, const char* verb, const Module& program) {
  const Bytes model = bytes_for_tools(as_tools_know_it(verb, program));
  try {
    return worker.ask({{"verb", verb}}, {model}).header;
  } catch (const PassFailure& failure) {
    return {{"crash", failure.what()}};
  }
}

NamedTypes types_in(const nlohmann::json& header) {
  NamedTypes types;
  const nlohmann::json listed = header.value("types", nlohmann::json::object());
  for (const auto& [name, type] : listed.items()) {
    const DType dtype = parse_dtype(type.value("dtype", "")).value();
    Shape shape;
    for (const nlohmann::json& dim : type.at("shape")) {
      shape.push_back(dim.is_number()   ? Dim(dim.get<int64_t>())
                      : dim.is_string() ? Dim::named(dim.get<std::string>())
                                        : Dim::unknown());
    }
    types[name] = type.at("shape").is_null() ? Type::unranked(dtype) : Type(dtype, std::move(shape));
  }
  return types;
}

}  // namespace

std::vector<Refusal> OnnxTools::refusals(const Module& program) {
  std::vector<Refusal> refusals;
  for (const char* verb : {"load", "check"}) {
    const nlohmann::json header = ask_about(worker_, verb, program);
    if (header.contains("crash")) {
      refusals.push_back(std::string_view(verb) == "load" ? Refusal{Property::kRuns, "ONNX Runtime", header.at("crash")}
                                                          : Refusal{Property::kWellTyped, "onnx", header.at("crash")});
    }
    for (const nlohmann::json& each : header.value("refusals", nlohmann::json::array()))
      refusals.push_back({each.at("property"), each.at("tool"), each.at("reason")});
  }
  return refusals;
}

NamedTypes OnnxTools::inferred_types(const Module& program) { return types_in(ask_about(worker_, "infer", program)); }

NamedTypes OnnxTools::observed_types(const Module& program) { return types_in(ask_about(worker_, "observe", program)); }

bool OnnxTools::needs_runtimes_operators(const Module& program) {
  return ask_about(worker_, "check", program).value("extended", false);
}

bool OnnxTools::rejects_types(const Module& program) {
  // With every type stated, so that inference objects even where no result shows it.
  Module stated = program;
  if (const Source* source = program.source(); source != nullptr && !has_op(program, OpKind::Opaque)) {
    OnnxSpelling spelling = import_onnx(*source).spelling;
    spelling.value_info = true;
    stated = program.with_source(std::make_shared<const Source>(Source{"onnx", export_onnx(program, spelling)}));
  }
  return ask_about(worker_, "infer_strictly", stated).value("rejected", true);
}

}  // namespace irvet

#include "driver/files/model.h"

#include <algorithm>
#include <filesystem>

#include "driver/files/inputs.h"
#include "driver/files/reading.h"
#include "families/onnx/onnx.h"
#include "passes/foreign/onnx_format.h"
#include "properties/well_typed.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/files.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

bool is_onnx(const std::string& path) { return extension_of(path) == ".onnx"; }

/// The file that a MODEL stands for. A finding's folder is a model too.
std::string model_file(const std::string& path) {
  if (!fs::is_directory(path)) return path;
  for (const char* name : {"model.onnx", "case.ir"}) {
    if (fs::exists(fs::path(path) / name)) return fs::path(path) / name;
  }
  throw InputError("the folder {} has no model.onnx or case.ir", path);
}

/// Null where there is no interpreter to ask.
using ToolsSource = std::function<OnnxTools*()>;

ToolsSource tools_of(Catalog& catalog) {
  return [&catalog] {
    const Target* plain = plain_target(catalog);
    return plain != nullptr ? plain->onnx_tools() : nullptr;
  };
}

OnnxImport import_file(const std::string& path, const ToolsSource& tools) {
  std::string bytes = read_nonempty(path);
  return naming(path, [&] {
    return lift_onnx(std::move(bytes), fs::absolute(path).parent_path(), OnnxDialect::Standard, tools, true);
  });
}

Module typed_as_written(const Module& program, const ToolsSource& tools) {
  if (const auto fault = check_well_formed(program)) throw InputError(to_text(*fault));
  Inference inference = infer_types(program);
  if (inference.error) inference = infer_types_as_written(program, tools());
  if (inference.error) throw InputError(to_text(*inference.error));
  return inference.module;
}

CaseFile load_with(const std::string& path, const OpRegistry& ops, const ToolsSource& tools) {
  const std::string file = model_file(path);
  if (!is_onnx(file)) return parse_case_file(read_nonempty(file), file, /*check=*/true, ops);

  const OnnxImport imported = import_file(file, tools);
  if (imported.error) throw InputError("{}: {}", file, to_text(*imported.error));
  Case model{.program = naming(file, [&] { return typed_as_written(imported.module, tools); }),
             .spelling = imported.spelling};
  if (file != path) model.inputs = load_data_sets(path, model.program);
  return {std::move(model)};
}

UncheckedModel load_unchecked_with(const std::string& path, const OpRegistry& ops, const ToolsSource& tools) {
  const std::string file = model_file(path);
  if (!is_onnx(file)) return {parse_case_file(read_nonempty(file), file, /*check=*/false, ops).test_case.program};
  const OnnxImport imported = import_file(file, tools);
  return {imported.module, imported.error};
}

}  // namespace

bool is_saved_by_tvm(const std::string& path) { return extension_of(path) == ".json"; }

int runs_for(const Module& program) {
  constexpr int kLargeModelOps = 30;
  return count_ops(program) < kLargeModelOps ? 12 : 3;
}

CaseFile load_model(const std::string& path, Catalog& catalog) {
  if (!is_saved_by_tvm(path)) return load_with(path, catalog.registry().ops, tools_of(catalog));
  std::string bytes = read_nonempty(path);
  const Target& tvm = catalog.target("tvm");
  return {{.program = naming(path, [&] { return tvm.load(std::move(bytes)); })}};
}

CaseFile load_model(const std::string& path, const OpRegistry& ops) {
  return load_with(path, ops, [] { return nullptr; });
}

UncheckedModel load_unchecked_model(const std::string& path, Catalog& catalog) {
  if (is_saved_by_tvm(path)) return {load_model(path, catalog).test_case.program};
  return load_unchecked_with(path, catalog.registry().ops, tools_of(catalog));
}

UncheckedModel load_unchecked_model(const std::string& path) {
  return load_unchecked_with(path, standard_ops(), [] { return nullptr; });
}

const Target* plain_target(Catalog& catalog) {
  try {
    return &catalog.target(kPlainTarget);
  } catch (const InputError&) {
    if (!catalog.worker_options().python.empty()) throw;
    return nullptr;
  }
}

void save_model(const std::string& path, const Module& program, const Spelling& spelling) {
  write_file(path, is_onnx(path) ? onnx_bytes(program, spelling) : to_file_text(program));
}

Strings param_names(const Module& program) {
  const Function& main = program.main();
  Strings names;
  for (const Var param : main.body.params) names.push_back(main.vars[param.id].name);
  return names;
}

std::vector<std::pair<std::string, std::string>> tensor_files(const std::string& prefix, const Strings& names,
                                                              const Inputs& tensors) {
  std::vector<std::pair<std::string, std::string>> files;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!tensors[i]) continue;
    files.emplace_back(fmt::format("{}_{}.pb", prefix, files.size()),
                       export_onnx_tensor(i < names.size() ? names[i] : "", *tensors[i]));
  }
  return files;
}

}  // namespace irvet

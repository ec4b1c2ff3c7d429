#include "driver/files/model.h"

#include <algorithm>
#include <filesystem>

#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/onnx/onnx.h"
#include "verifier/support/files.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

/// What `read` gives, with the path put before any complaint.
template <class Read>
auto naming(const std::string& path, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError("{}: {}", path, error.what());
  }
}

std::string extension_of(const std::string& path) {
  std::string extension = fs::path(path).extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  return extension;
}

bool is_onnx(const std::string& path) { return extension_of(path) == ".onnx"; }

/// The file that a MODEL stands for. A finding's folder is a model too.
std::string model_file(const std::string& path) {
  if (!fs::is_directory(path)) return path;
  for (const char* name : {"model.onnx", "case.ir"}) {
    if (fs::exists(fs::path(path) / name)) return fs::path(path) / name;
  }
  throw InputError("the folder {} has no model.onnx or case.ir", path);
}

std::string read_nonempty(const std::string& path) {
  std::string bytes = read_file(path);
  if (bytes.empty()) throw InputError("{} is empty", path);
  return bytes;
}

OnnxImport import_file(const std::string& path) {
  std::string bytes = read_nonempty(path);
  return naming(path, [&] { return import_onnx(std::move(bytes), fs::absolute(path).parent_path()); });
}

NamedTensors load_tensors(const std::string& folder, std::string_view prefix) {
  if (!fs::is_directory(folder)) throw InputError("cannot read {}: it is not a folder", folder);
  NamedTensors tensors;
  while (true) {
    const std::string path = fs::path(folder) / fmt::format("{}_{}.pb", prefix, tensors.size());
    if (!fs::exists(path)) return tensors;
    const std::string bytes = read_nonempty(path);
    tensors.push_back(naming(path, [&] { return import_onnx_tensor(bytes); }));
  }
}

/// By position, the tensors skip parameters that have a default unless there are enough for all.
Inputs by_position(const NamedTensors& tensors, const Function& main) {
  const Vars& params = main.body.params;
  Inputs inputs(std::max(params.size(), tensors.size()));
  auto next = tensors.begin();
  for (size_t i = 0; i < inputs.size() && next != tensors.end(); ++i) {
    if (tensors.size() >= params.size() || !main.vars[params[i].id].default_value) inputs[i] = (next++)->second;
  }
  return inputs;
}

}  // namespace

bool is_saved_by_tvm(const std::string& path) { return extension_of(path) == ".json"; }

int runs_for(const Module& program) {
  constexpr int kLargeModelOps = 30;
  return count_ops(program) < kLargeModelOps ? 12 : 3;
}

CaseFile load_model(const std::string& path, Catalog& catalog) {
  if (!is_saved_by_tvm(path)) return load_model(path, catalog.registry().ops);
  std::string bytes = read_nonempty(path);
  const Target& tvm = catalog.target("tvm");
  return {{.program = naming(path, [&] { return tvm.load(std::move(bytes)); })}};
}

CaseFile load_model(const std::string& path, const OpRegistry& ops) {
  const std::string file = model_file(path);
  if (!is_onnx(file)) return parse_case_file(read_nonempty(file), file, /*check=*/true, ops);

  const OnnxImport imported = import_file(file);
  if (imported.error) throw InputError("{}: {}", file, to_text(*imported.error));
  Case model{.program = naming(file, [&] { return checked(imported.module); }), .spelling = imported.spelling};
  while (file != path) {
    const fs::path folder = fs::path(path) / fmt::format("test_data_set_{}", model.inputs.size());
    if (!fs::exists(folder)) break;
    model.inputs.push_back(load_inputs(folder, model.program));
  }
  return {std::move(model)};
}

UncheckedModel load_unchecked_model(const std::string& path, const OpRegistry& ops) {
  const std::string file = model_file(path);
  if (!is_onnx(file)) return {parse_case_file(read_nonempty(file), file, /*check=*/false, ops).test_case.program};
  const OnnxImport imported = import_file(file);
  return {imported.module, imported.error};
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

Inputs load_inputs(const std::string& folder, const Module& program) {
  const NamedTensors tensors = load_tensors(folder, "input");
  const Strings names = param_names(program);
  Inputs inputs(names.size());
  for (const auto& [name, tensor] : tensors) {
    const size_t index = std::ranges::find(names, name) - names.begin();
    if (name.empty() || index == names.size() || inputs[index]) {
      inputs = by_position(tensors, program.main());
      break;
    }
    inputs[index] = tensor;
  }
  naming(folder, [&] { return bind_sizes(program.main(), inputs); });
  return inputs;
}

std::vector<Tensor> load_outputs(const std::string& folder) {
  std::vector<Tensor> outputs;
  for (auto& [name, tensor] : load_tensors(folder, "output")) outputs.push_back(std::move(tensor));
  return outputs;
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

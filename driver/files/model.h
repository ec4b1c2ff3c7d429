#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/catalog.h"
#include "driver/files/case_file.h"

// The files that users give as a MODEL: `.ir`, `.onnx`, or a folder in ONNX's test layout.
// Every fault is an InputError that names the file.
namespace irvet {

/// A valid, typed program, with whatever inputs, pipeline and spelling come with it.
CaseFile load_model(const std::string& path, const OpRegistry& ops = standard_ops());
/// The same, or a module in TVM's JSON. What only ONNX's own tools know of a model is asked of a worker.
CaseFile load_model(const std::string& path, Catalog& catalog);

/// How many sets of inputs to generate for a given model. A small one is cheap to run on every profile of inputs.
int runs_for(const Module& program);

struct UncheckedModel {
  Module program;
  /// A breach of ONNX's rules that the program cannot show.
  std::optional<Diagnostic> error;
};

/// A program that may be invalid, such as the output of a pass.
UncheckedModel load_unchecked_model(const std::string& path);
UncheckedModel load_unchecked_model(const std::string& path, Catalog& catalog);

/// For ONNX's tools. Null if there is no interpreter, and none was asked for.
const Target* plain_target(Catalog& catalog);

/// Whether the path ends in `.json`, as a module that TVM saved does.
bool is_saved_by_tvm(const std::string& path);

/// Writes ONNX if the path ends in `.onnx`, and the text form otherwise.
void save_model(const std::string& path, const Module& program, const Spelling& spelling = {});

/// Files in ONNX's test layout, by name: `PREFIX_N.pb`, such as `input_0.pb`. Tensors that are left out get no file.
std::vector<std::pair<std::string, std::string>> tensor_files(const std::string& prefix, const Strings& names,
                                                              const Inputs& tensors);

Strings param_names(const Module& program);

}  // namespace irvet

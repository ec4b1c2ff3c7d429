#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/catalog.h"
#include "driver/files/case_file.h"

// The files that users give as a MODEL: `.ir`, a family's file, or a folder with one and its test data.
// Every fault is an InputError that names the file.
namespace irvet {

/// A valid, typed program, with whatever inputs, pipeline and spelling come with it.
CaseFile load_model(const std::string& path, const OpRegistry& ops = standard_ops());
/// The same, or a file of a hosted family. What only a family's own tools know of a model is asked of a worker.
CaseFile load_model(const std::string& path, Catalog& catalog);

struct CaseText {
  std::string path;
  std::string text;
};
/// That of a finding's folder, or of a case file.
CaseText read_finding(const std::string& path);

/// How many sets of inputs to generate for a given model. A small one is cheap to run on every profile of inputs.
int runs_for(const Module& program);

struct UncheckedModel {
  Module program;
  /// A breach of its family's rules that the program cannot show.
  std::optional<Diagnostic> error;
};

/// A program that may be invalid, such as the output of a pass.
UncheckedModel load_unchecked_model(const std::string& path);
UncheckedModel load_unchecked_model(const std::string& path, Catalog& catalog);

/// The target that has a family's tools. Null if a native family finds no interpreter, and none was asked for.
const Target* tools_target(Catalog& catalog, const Family& family);

/// The programs in a file, or in a folder of such files, of a family that has own programs. Nothing for any other path.
std::optional<std::vector<Module>> load_own_seeds(const std::string& path, Catalog& catalog);

/// Writes a family's file if the path has its ending, and the text form otherwise. A hosted one takes a catalog.
void save_model(const std::string& path, const Module& program, const Spelling& spelling = {},
                Catalog* catalog = nullptr);

/// The default family's files of tensors, by name: `PREFIX_N` and its ending. Tensors that are left out get no file.
std::vector<std::pair<std::string, std::string>> tensor_files(const std::string& prefix, const Strings& names,
                                                              const Inputs& tensors);

Strings param_names(const Module& program);

}  // namespace irvet

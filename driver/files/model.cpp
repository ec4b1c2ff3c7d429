#include "driver/files/model.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "driver/files/inputs.h"
#include "driver/files/reading.h"
#include "properties/well_typed.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/files.h"
#include "verifier/support/mapped_file.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

/// Null for the text form.
const Family* family_of_file(const std::string& path) {
  const auto found =
      std::ranges::find(families(), extension_of(path), [](const Family* family) { return family->info().extension; });
  return found == families().end() ? nullptr : *found;
}

Bytes map_model(const std::string& path) {
  Bytes bytes = map_file(path);
  if (bytes.empty()) throw InputError("{} is empty", path);
  if (bytes.view().starts_with("version https://git-lfs"))
    throw InputError("{} is a Git LFS pointer, and not the model; run `git lfs pull`", path);
  return bytes;
}

/// Null for the text form. An ending that is some family's own settles it.
const Family* family_that_reads(const std::string& path, const Bytes& bytes) {
  const Family* own = family_of_file(path);
  const std::string extension = extension_of(path);
  if (own != nullptr || extension == ".ir") return own;
  const auto found =
      std::ranges::find_if(families(), [&](const Family* each) { return each->claims(extension, bytes); });
  return found == families().end() ? nullptr : *found;
}

/// The file that a MODEL stands for. A finding's folder is a model too.
std::string model_file(const std::string& path) {
  if (!fs::is_directory(path)) return path;
  const std::string model = "model" + default_family().info().extension;
  for (const std::string& name : {model, std::string("case.ir")}) {
    if (fs::exists(fs::path(path) / name)) return fs::path(path) / name;
  }
  throw InputError("the folder {} has no {} or case.ir", path, model);
}

/// Reads with the tools that a catalog can start, or with none.
class ModelReader {
 public:
  explicit ModelReader(const OpRegistry& ops, Catalog* catalog = nullptr) : ops_(ops), catalog_(catalog) {}

  CaseFile checked(const std::string& path) const {
    const std::string file = model_file(path);
    const Bytes bytes = map_model(file);
    const Family* family = family_that_reads(file, bytes);
    if (family == nullptr) return parse_case_file(bytes, file, /*check=*/true, ops_);

    const Lifted lifted = lift(*family, file, bytes);
    if (lifted.error) throw InputError("{}: {}", file, to_text(*lifted.error));
    Case model{.program = naming(file, [&] { return typed_as_written(*family, lifted.program); }),
               .spelling = lifted.spelling};
    if (file != path) model.inputs = load_data_sets(path, model.program);
    return {std::move(model)};
  }

  UncheckedModel unchecked(const std::string& path) const {
    const std::string file = model_file(path);
    const Bytes bytes = map_model(file);
    const Family* family = family_that_reads(file, bytes);
    if (family == nullptr) return {parse_case_file(bytes, file, /*check=*/false, ops_).test_case.program};
    const Lifted lifted = lift(*family, file, bytes);
    return {lifted.program, lifted.error};
  }

 private:
  const Target* tools_of(const Family& family) const {
    return catalog_ != nullptr ? tools_target(*catalog_, family) : nullptr;
  }

  Lifted lift(const Family& family, const std::string& file, const Bytes& bytes) const {
    const FamilyContext context{&ops_, [&] {
                                  const Target* tools = tools_of(family);
                                  return tools != nullptr ? tools->context().worker() : nullptr;
                                }};
    return naming(file, [&] {
      return family.read(family.converted(extension_of(file), bytes, context), fs::absolute(file).parent_path(),
                         context);
    });
  }

  Module typed_as_written(const Family& family, const Module& program) const {
    if (const auto fault = check_well_formed(program)) throw InputError(to_text(*fault));
    Inference inference = infer_types(program);
    if (inference.error) {
      const Target* tools = tools_of(family);
      inference = infer_types_as_written(program, tools != nullptr ? tools->tools() : nullptr);
    }
    if (inference.error) throw InputError(to_text(*inference.error));
    return inference.module;
  }

  const OpRegistry& ops_;
  Catalog* catalog_;
};

}  // namespace

CaseText read_finding(const std::string& path) {
  const std::string file = model_file(path);
  if (family_of_file(file) != nullptr) throw InputError("{} names no pipeline, so it is not a finding", path);
  return {file, read_nonempty(file)};
}

int runs_for(const Module& program) {
  constexpr int kLargeModelOps = 30;
  return count_ops(program) < kLargeModelOps ? 12 : 3;
}

CaseFile load_model(const std::string& path, Catalog& catalog) {
  return ModelReader(catalog.registry().ops, &catalog).checked(path);
}

CaseFile load_model(const std::string& path, const OpRegistry& ops) { return ModelReader(ops).checked(path); }

UncheckedModel load_unchecked_model(const std::string& path, Catalog& catalog) {
  return ModelReader(catalog.registry().ops, &catalog).unchecked(path);
}

UncheckedModel load_unchecked_model(const std::string& path) { return ModelReader(standard_ops()).unchecked(path); }

const Target* tools_target(Catalog& catalog, const Family& family) {
  // A hosted family's targets are slow to start, and each can do what the others can.
  if (const Target* open = family.info().is_native ? nullptr : catalog.open_target_of(family.info().name)) return open;
  std::exception_ptr first_error;
  for (const std::string& name : split(family.info().tools_target, ' ')) {
    try {
      return &catalog.target(name);
    } catch (const InputError&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (!family.info().is_native || !catalog.worker_options().python.empty()) std::rethrow_exception(first_error);
  return nullptr;
}

std::optional<std::vector<Module>> load_own_seeds(const std::string& path, Catalog& catalog) {
  std::set<std::string> files{path};
  if (fs::is_directory(path)) {
    for (const auto& entry : fs::recursive_directory_iterator(path)) files.insert(entry.path());
  }
  std::optional<std::vector<Module>> seeds;
  for (const std::string& file : files) {
    const Family* family = family_of_file(file);
    if (family == nullptr || family->info().is_native || fs::is_directory(file)) continue;
    const Target* tools = file == path ? tools_target(catalog, *family) : catalog.open_target_of(family->info().name);
    if (tools == nullptr || tools->own_programs() == nullptr) continue;
    if (!seeds) seeds.emplace();
    const Bytes bytes = file == path ? map_model(file) : map_file(file);
    std::ranges::move(naming(file, [&] { return tools->own_programs()->seeds_in(bytes); }), std::back_inserter(*seeds));
  }
  if (seeds && seeds->empty()) throw InputError("{} has no program that irvet can run, and so start from", path);
  return seeds;
}

void save_model(const std::string& path, const Module& program, const Spelling& spelling, Catalog* catalog) {
  const Family* family = family_of_file(path);
  if (family != nullptr && family->info().is_native)
    return write_file(path, family->saved(*family->source_of(program, spelling), {}));
  const Target* tools = family != nullptr && catalog != nullptr ? tools_target(*catalog, *family) : nullptr;
  if (tools == nullptr || tools->own_programs() == nullptr) return write_file(path, to_file_text(program));
  write_file(path, tools->family().saved(*tools->family().source_of(program, spelling), tools->context()));
}

Strings param_names(const Module& program) {
  const Function& main = program.main();
  Strings names;
  for (const Var param : main.body.params) names.push_back(main.vars[param.id].name);
  return names;
}

std::vector<std::pair<std::string, std::string>> tensor_files(const std::string& prefix, const Strings& names,
                                                              const Inputs& tensors) {
  const TensorFormat& format = *default_family().tensor_format();
  std::vector<std::pair<std::string, std::string>> files;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!tensors[i]) continue;
    files.emplace_back(fmt::format("{}_{}{}", prefix, files.size(), format.extension),
                       format.write(i < names.size() ? names[i] : "", *tensors[i]));
  }
  return files;
}

}  // namespace irvet

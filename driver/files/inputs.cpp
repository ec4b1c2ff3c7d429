#include "driver/files/inputs.h"

#include <cstring>

#include "driver/files/model.h"
#include "driver/files/reading.h"
#include "generators/values.h"
#include "verifier/eval/evaluate.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

using Paths = std::vector<std::filesystem::path>;

/// Those whose names start and end so, with numbers in their order: `input_2` before `input_10`.
Paths entries_of(const std::string& folder, std::string_view start, std::string_view extension) {
  std::error_code error;
  Paths paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(start) && !name.starts_with('.') && extension_of(name) == extension)
      paths.push_back(entry.path());
  }
  if (error) throw InputError("cannot read {}: {}", folder, error.message());
  std::ranges::sort(paths, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return paths;
}

const std::string& tensor_extension() { return default_family().tensor_format()->extension; }

std::pair<std::string, Tensor> read_tensor_proto(const std::string& path) {
  const std::string bytes = read_nonempty(path);
  return naming(path, [&] { return default_family().tensor_format()->read(bytes); });
}

bool is_numbered(const std::string& name) {
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  const std::string start = name.substr(0, digits);
  return name.empty() || (digits < name.size() && (start == "arr_" || start == "input_" || start.empty()));
}

/// NumPy saves f64 and i64 unless it is told otherwise, so floats are rounded, and whole numbers are taken if they fit.
Tensor in_dtype_of(const VarInfo& param, const Tensor& given) {
  if (!param.type.is_tensor() || param.type.dtype() == given.dtype()) return given;
  const DType dtype = param.type.dtype();
  const std::vector<Number> values = numbers_of(given);
  const auto is_lost = [&](Number value) {
    const Number held = nearest_in(dtype, value);
    return is_float(dtype) ? std::isinf(held) && !std::isinf(value) : held != value;
  };
  if (const auto lost = std::ranges::find_if(values, is_lost); lost != values.end())
    throw InputError("the input for {} has {}, which is no {}", param.name, element_text(given, lost - values.begin()),
                     dtype);
  return tensor_of(dtype, given.shape(), values);
}

/// By position, the tensors skip parameters that have a default unless there are enough for all.
Inputs by_position(const NamedTensors& tensors, const Function& main) {
  const Vars& params = main.body.params;
  Inputs inputs(std::max(params.size(), tensors.size()));
  auto next = tensors.begin();
  for (size_t i = 0; i < inputs.size() && next != tensors.end(); ++i) {
    if (tensors.size() >= params.size() || !main.vars[params[i].id].default_value) inputs[i] = (next++)->second;
  }
  if (next != tensors.end())
    throw InputError("{} inputs are given, which is more than need one and fewer than all", tensors.size());
  return inputs;
}

/// `names_bind` if a name that the model lacks is a mistake. Tensors in a model's test data have names that mean
/// nothing.
Inputs matched(const NamedTensors& tensors, const Module& program, bool names_bind) {
  const Function& main = program.main();
  const Strings names = param_names(program);
  Inputs inputs(names.size());
  for (const auto& [name, tensor] : tensors) {
    const size_t index = std::ranges::find(names, name) - names.begin();
    if (name.empty() || index == names.size() || inputs[index]) {
      if (names_bind && !is_numbered(name))
        throw InputError("the model has no input '{}'{}", name, did_you_mean(name, names));
      inputs = by_position(tensors, main);
      break;
    }
    inputs[index] = tensor;
  }
  for (size_t i = 0; i < std::min(inputs.size(), names.size()); ++i) {
    if (inputs[i]) inputs[i] = in_dtype_of(main.vars[main.body.params[i].id], *inputs[i]);
  }
  bind_sizes(main, inputs);
  return inputs;
}

Inputs load_protos(const std::string& place, const Paths& paths, const Module& program) {
  NamedTensors tensors;
  for (const auto& path : paths) {
    tensors.push_back(read_tensor_proto(path));
    if (tensors.back().first.empty()) tensors.back().first = path.stem();
  }
  return naming(place, [&] { return matched(tensors, program, /*names_bind=*/false); });
}

Inputs load_arrays(const std::string& place, const Paths& paths, const Module& program, Catalog& catalog) {
  NamedTensors tensors;
  for (const auto& path : paths) {
    const std::string bytes = read_nonempty(path);
    for (auto& [name, tensor] : naming(path, [&] { return catalog.target(kPlainTarget).unpack(bytes); }))
      tensors.emplace_back(name.empty() ? path.stem().string() : name, std::move(tensor));
  }
  // One array can only be the one input.
  return naming(place, [&] { return matched(tensors, program, /*names_bind=*/tensors.size() > 1); });
}

}  // namespace

std::vector<Inputs> load_inputs(const std::string& path, const Module& program, Catalog& catalog) {
  if (!std::filesystem::is_directory(path))
    return {extension_of(path) == tensor_extension() ? load_protos(path, {path}, program)
                                                     : load_arrays(path, {path}, program, catalog)};
  std::vector<Inputs> sets = load_data_sets(path, program);
  for (const auto& archive : entries_of(path, "", ".npz"))
    sets.push_back(load_arrays(archive, {archive}, program, catalog));
  if (const Paths arrays = entries_of(path, "", ".npy"); !arrays.empty())
    sets.push_back(load_arrays(path, arrays, program, catalog));
  Paths protos = entries_of(path, "input_", tensor_extension());
  if (protos.empty()) protos = entries_of(path, "", tensor_extension());
  std::erase_if(protos, [](const auto& proto) { return proto.filename().string().starts_with("output_"); });
  if (!protos.empty() || (sets.empty() && program.main().body.params.empty()))
    sets.push_back(load_protos(path, protos, program));
  if (sets.empty()) throw InputError("{} has no .npz, .npy or {} file", path, tensor_extension());
  return sets;
}

std::vector<Inputs> load_data_sets(const std::string& folder, const Module& program) {
  std::vector<Inputs> sets;
  for (const auto& set : entries_of(folder, "test_data_set_", ""))
    sets.push_back(load_protos(set, entries_of(set, "input_", tensor_extension()), program));
  return sets;
}

Values load_values(const std::string& folder, const std::string& prefix, const Types& types) {
  const Paths paths = entries_of(folder, prefix + "_", tensor_extension());
  if (paths.size() != types.size())
    throw InputError("{} has {} {}s, but the program has {}", folder, paths.size(), prefix, types.size());
  Values values;
  for (const Type& type : types) {
    const std::string path = paths[values.size()];
    const std::string bytes = read_file(path);
    values.push_back(naming(path, [&] { return default_family().tensor_format()->read_value(bytes, type); }));
  }
  return values;
}

}  // namespace irvet

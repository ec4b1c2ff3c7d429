#include "driver/commands/common_flags.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <filesystem>

#include "driver/files/inputs.h"
#include "driver/files/model.h"
#include "generators/values.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

Sizes parse_sizes(const std::string& text, const std::string& flag) {
  Sizes sizes;
  for (const std::string& part : split(text, 'x')) {
    int64_t size = 0;
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), size);
    if (error != std::errc() || *end != '\0' || size < 0)
      throw InputError("--shape {}: expected NAME=1x3x224x224", flag);
    sizes.push_back(size);
  }
  return sizes;
}

Range parse_range(const std::string& text, const std::string& flag) {
  const Strings ends = split(text, ':');
  const auto read = [&](const std::string& end, Number if_left_out) {
    char* rest = nullptr;
    const Number value = std::strtold(end.c_str(), &rest);
    if (*rest != '\0' || std::isnan(value)) throw InputError("--range {}: '{}' is not a number", flag, end);
    return end.empty() ? if_left_out : value;
  };
  if (ends.size() != 2) throw InputError("--range {}: expected NAME=LOW:HIGH", flag);
  return {read(ends[0], -INFINITY), read(ends[1], INFINITY)};
}

/// With ends that are values of the dtype, so that 0.1 is in a range up to 0.1.
Range in_dtype(Range range, DType dtype) {
  if (is_float(dtype)) return {nearest_in(dtype, range.low), nearest_in(dtype, range.high)};
  return {std::max(std::ceil(range.low), nearest_in(dtype, -INFINITY)),
          std::min(std::floor(range.high), nearest_in(dtype, INFINITY))};
}

}  // namespace

void declare_worker_flags(CLI::App& app, WorkerOptions& options) {
  app.add_option("--python", options.python,
                 "The interpreter that has the target. Default: the one beside irvet, else python3");
  app.add_option_function<std::string>(
      "--opt",
      [&options](const std::string& tool) {
        // A worker may run in another folder.
        options.tool = tool.find('/') == std::string::npos ? tool : std::filesystem::absolute(tool).string();
      },
      "Your compiler's *-opt program, whose passes are to be tested");
  add_number(app, "--pass-timeout", options.pass_timeout,
             "Seconds that a pass may take. Default: 5, and more for a large model");
  add_number(app, "--pass-memory", options.pass_memory,
             "Megabytes that a pass may take. Default: 2000, and more for a large model");
}

void ContractFlags::declare(CLI::App& app) {
  app.add_option("--numerics", numerics, "How far values may move: exact, rounding, f16, bf16 or int8");
  add_repeatable(app, "--waive", waived, "A property not to check");
  app.add_option("--dump-smt", dump_folder, "A folder for each solver query, as SMT-LIB");
}

TestOptions ContractFlags::options(const Registry& registry) const {
  TestOptions options = test_options(numerics, waived, registry);
  options.solver = {dump_folder};
  return options;
}

void ShapeFlags::declare(CLI::App& app) {
  add_repeatable(app, "--shape", shapes_, "NAME=1x3x224x224: the shape of a generated input. Or NAME=4: a named size");
}

SizeMap ShapeFlags::sizes(const Module& program) const {
  const Module named = name_unknown_sizes(program);
  const Strings inputs = param_names(program);
  SizeMap sizes;
  for (const std::string& flag : shapes_) {
    const std::string name = flag.substr(0, flag.rfind('='));
    const Sizes given = parse_sizes(flag.substr(std::min(name.size() + 1, flag.size())), flag);
    const size_t index = std::ranges::find(inputs, name) - inputs.begin();
    const bool is_size = index == inputs.size() && size_names(program).contains(name);
    if (index == inputs.size() && !is_size) {
      throw InputError("--shape {}: the model has no input '{}'{}", flag, name, did_you_mean(name, inputs));
    }
    const Type type =
        is_size ? Type(DType::I64, {Dim::named(name)}) : named.main().type(named.main().body.params[index]);
    bool fits = type.has_rank() && type.rank() == std::ssize(given);
    for (int64_t axis = 0; fits && axis < type.rank(); ++axis) {
      if (const auto size = type.dim(axis).name()) sizes.emplace(*size, given[axis]);
      fits = type.dim(axis).substitute(sizes).is(given[axis]);
    }
    if (!fits) throw InputError("--shape {}: that does not fit {}", flag, to_text(type.substitute(sizes).shape()));
  }
  return sizes;
}

void InputFlags::declare(CLI::App& app) {
  add_repeatable(app, "--inputs", paths_, "Inputs of your own: an .npz file, or a folder of .npy or .pb files");
}

std::vector<Inputs> InputFlags::inputs(const Module& program, Catalog& catalog) const {
  std::vector<Inputs> all;
  for (const std::string& path : paths_)
    std::ranges::move(load_inputs(path, program, catalog), std::back_inserter(all));
  return all;
}

void InputFlags::add_to(Case& model, Catalog& catalog) const {
  const std::vector<Inputs> given = inputs(model.program, catalog);
  model.inputs.insert(model.inputs.begin(), given.begin(), given.end());
}

void RangeFlags::declare(CLI::App& app) {
  add_repeatable(app, "--range", ranges_, "NAME=LOW:HIGH: the values that an input may take");
}

Ranges RangeFlags::ranges(std::span<const Case> models) const {
  Ranges ranges;
  for (const std::string& flag : ranges_) {
    const std::string name = flag.substr(0, flag.rfind('='));
    const Range stated = parse_range(flag.substr(std::min(name.size() + 1, flag.size())), flag);
    if (ranges.contains(name)) throw InputError("--range {}: {} has a range already", flag, name);
    Strings known;
    for (const Case& model : models) {
      const Function& main = model.program.main();
      for (const Var param : main.body.params) {
        known.push_back(main.vars[param.id].name);
        if (known.back() != name || !main.type(param).is_tensor()) continue;
        const Range range = ranges[name] = in_dtype(stated, main.type(param).dtype());
        if (range.low > range.high) throw InputError("--range {}: it holds no {}", flag, main.type(param).dtype());
      }
      if (!std::ranges::all_of(model.inputs, [&](const Inputs& given) { return are_in_ranges(main, given, ranges); }))
        throw InputError("--range {}: a given input is outside it", flag);
    }
    if (!ranges.contains(name))
      throw InputError("--range {}: no model has an input '{}'{}", flag, name, did_you_mean(name, known));
  }
  return ranges;
}

}  // namespace irvet

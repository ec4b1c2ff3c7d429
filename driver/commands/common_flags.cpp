#include "driver/commands/common_flags.h"

#include <algorithm>
#include <charconv>

#include "driver/files/model.h"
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

}  // namespace

Flags operator+(Flags a, const Flags& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Flags worker_flags(WorkerOptions& options) {
  return {
      {"--python", &options.python, "The interpreter that has the target. Default: the one beside irvet, else python3"},
      {"--pass-timeout", &options.pass_timeout, "Seconds that a pass may take. Default: 5, and more for a large model"},
      {"--pass-memory", &options.pass_memory,
       "Megabytes that a pass may take. Default: 2000, and more for a large model"}};
}

Flags ContractFlags::flags() {
  return {{"--numerics", &numerics, "How far values may move: exact, rounding, f16, bf16 or int8"},
          {"--waive", &waived, "A property not to check"},
          {"--dump-smt", &dump_folder, "A folder for each solver query, as SMT-LIB"}};
}

TestOptions ContractFlags::options(const Registry& registry) const {
  TestOptions options = test_options(numerics, waived, registry);
  options.solver = {dump_folder};
  return options;
}

Flags ShapeFlags::flags() {
  return {{"--shape", &shapes_, "NAME=1x3x224x224: the shape of a generated input. Or NAME=4: a named size"}};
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

}  // namespace irvet

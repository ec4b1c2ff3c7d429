#include "generators/inputs.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>
#include <utility>

#include "generators/constraints.h"
#include "generators/values.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/solver/same_shapes.h"

namespace irvet {
namespace {

/// Larger programs are not run just to try their inputs.
constexpr int kMaxOpsToTry = 40;

/// Ends a trial run early.
class BadRun : public Error {
  using Error::Error;
};

Profile draw_profile(Random& random, int run) {
  if (run == 0) return Profile::Normal;
  if (run == 1) return Profile::Dyadic;
  if (run == 2) {
    return random.pick({Profile::Special, Profile::Special, Profile::Special, Profile::Large, Profile::Large,
                        Profile::Tiny, Profile::Positive, Profile::Negative});
  }
  constexpr std::array kLater{Profile::Positive, Profile::Tiny,   Profile::Large, Profile::Special,
                              Profile::Negative, Profile::Normal, Profile::Dyadic};
  return kLater[(run - 3) % kLater.size()];
}

/// Ones, then sometimes padding. The first of each row stays, since attention over nothing means nothing.
Tensor draw_mask(Random& random, DType dtype, const Sizes& shape, int run) {
  const int64_t width = shape.empty() ? 1 : shape.back();
  Sizes values(element_count(shape), 1);
  for (auto row = values.begin(); run > 0 && row != values.end(); row += width) {
    std::fill(row + random.between(1, width), row + width, 0);
  }
  return Tensor::from_ints(dtype, shape, values);
}

bool has_zero(const Tensor& tensor) { return !is_in_domain(tensor, Domain::NonZero); }

/// The divisor of an integer division, unless it is a constant with no 0.
Var doubtful_divisor(const Function& function, const Binding& binding) {
  if (!binding.is("Div") && !binding.is("Mod")) return {};
  const Type& type = function.type(binding.operand(1));
  const bool may_be_zero = type.constant() == nullptr || has_zero(*type.constant());
  return type.is_tensor() && is_int(type.dtype()) && may_be_zero ? binding.operand(1) : Var{};
}

/// Whether the type checker has seen enough of a value to know that it suits its role.
bool is_known_to_fit(const Type& type, const Role& role) {
  if (role.tables.empty()) return !role.steers || type.constant() != nullptr || type.values();
  if (type.constant() == nullptr || !to_sizes(role.tables)) return false;
  const int64_t size = std::ranges::min(to_sizes(role.tables).value());
  return std::ranges::all_of(type.constant()->to_ints(), [&](int64_t index) { return index >= -size && index < size; });
}

bool holds_at(const std::vector<Constraint>& constraints, const SizeMap& sizes) {
  return std::ranges::none_of(constraints,
                              [&](const Constraint& open) { return open.condition.substitute(sizes).is_false(); });
}

/// Early tries are small and mostly distinct. Later ones take the sizes that real models need, such as an image's.
int64_t draw_size(Random& random, int tries, int64_t common) {
  if (tries < 24) return random.chance(0.12) ? 1 : random.between(2, tries < 12 ? 4 : 6);
  return random.chance(0.5) ? common : random.between(1, 3);
}

/// The size that an image needs was perhaps drawn for its batch too.
SizeMap with_small_batches(SizeMap sizes, const std::vector<Constraint>& constraints, const SizeMap& given) {
  constexpr int64_t kLeastLarge = 16;
  for (auto& [name, size] : sizes) {
    if (size < kLeastLarge || given.contains(name)) continue;
    const int64_t drawn = std::exchange(size, 2);
    if (!holds_at(constraints, sizes)) size = drawn;
  }
  return sizes;
}

/// At the very end of the range of f32, sound rewrites overflow. A search goes there if a constant gives it a reason.
Tensor short_of_overflow(const Tensor& tensor) {
  constexpr double kLargest = 1e30;
  if (tensor.dtype() != DType::F32 && tensor.dtype() != DType::BF16) return tensor;
  std::vector<double> values = tensor.to_doubles();
  for (double& value : values) value = std::isinf(value) ? value : std::clamp(value, -kLargest, kLargest);
  return Tensor::from_doubles(tensor.dtype(), tensor.shape(), values);
}

/// With a value from the range in place of each that is outside it.
Tensor confined(const Tensor& tensor, const Range& range, Random& random) {
  std::vector<Number> values = numbers_of(tensor);
  const Number low = std::max<Number>(range.low, lowest_value(tensor.dtype()));
  const Number high = std::min<Number>(range.high, highest_value(tensor.dtype()));
  for (Number& value : values) {
    if (range.contains(value)) continue;
    if (std::isfinite(range.low) && std::isfinite(range.high)) {
      value = low + (high - low + (is_float(tensor.dtype()) ? 0 : 1)) * random.unit();
    } else {
      value = std::isfinite(range.low) ? low + std::abs(value) : high - std::abs(value);
    }
    value = std::clamp(is_float(tensor.dtype()) ? value : std::floor(value), low, high);
  }
  return tensor_of(tensor.dtype(), tensor.shape(), values);
}

}  // namespace

bool Range::contains(const Tensor& tensor) const {
  return std::ranges::all_of(numbers_of(tensor), [&](Number value) { return contains(value); });
}

bool are_in_ranges(const Function& main, const Inputs& inputs, const Ranges& ranges) {
  for (size_t i = 0; !ranges.empty() && i < inputs.size(); ++i) {
    const auto range = ranges.find(main.vars[main.body.params[i].id].name);
    if (inputs[i] && range != ranges.end() && !range->second.contains(*inputs[i])) return false;
  }
  return true;
}

bool is_mask(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return name.find("mask") != std::string::npos;
}

int64_t table_size(const Role& role, const SizeMap& sizes) {
  int64_t smallest = std::numeric_limits<int64_t>::max();
  for (const Dim& dim : role.tables) {
    const Dim known = dim.substitute(sizes);
    smallest = std::min(smallest, known.is_constant() ? known.value() : 1);
  }
  return std::max<int64_t>(smallest, 1);
}

SizeMap draw_valid_sizes(const Module& program, Random& random, const SizeMap& given) {
  const Module named = name_unknown_sizes(program);
  const std::set<std::string> names = size_names(named);
  SizeMap sizes = given;
  if (std::ranges::all_of(names, [&](const std::string& name) { return given.contains(name); })) return sizes;

  constexpr std::array<int64_t, 22> kCommon{2,  3,  4,  5,  6,  7,   8,   9,   10,  12,  16,
                                            24, 28, 32, 64, 96, 128, 224, 256, 299, 384, 512};
  constexpr int kTriesEach = 24;
  const std::vector<Constraint> constraints = infer_types(named).constraints;
  SizeMap first;
  for (int tries = 0; tries < kTriesEach * std::ssize(kCommon); ++tries) {
    for (const std::string& name : names) {
      if (!given.contains(name)) sizes[name] = draw_size(random, tries, kCommon[tries / kTriesEach]);
    }
    if (holds_at(constraints, sizes)) return with_small_batches(std::move(sizes), constraints, given);
    if (tries == 0) first = sizes;
  }
  return first;
}

InputSource::InputSource(Module program, std::map<std::string, Tensor> pinned)
    : program_(std::move(program)), pinned_(std::move(pinned)), roles_(find_roles(program_.main())) {
  const Function& main = program_.main();
  for (const Var param : main.body.params) {
    if (!main.type(param).is_tensor()) {
      throw Unsupported("cannot make an input of type {} for parameter '{}'", to_text(main.type(param)),
                        main.vars[param.id].name);
    }
  }
  for_each_definition(main.body, [&](Var var) {
    const Type& type = main.type(var);
    always_runs_ = always_runs_ && !has_unknown_dims(type) && is_known_to_fit(type, roles_[var.id]);
  });
  for (const auto& function : program_.functions()) {
    for_each_binding(function->body, [&](const Binding& binding) {
      if (doubtful_divisor(*function, binding)) may_divide_by_zero_ = true;
      // Its body may use them as indices.
      const auto is_integer = [&](Var var) { return var && is_int(function->type(var).dtype()); };
      if (binding.op->composite && std::ranges::any_of(binding.operands, is_integer)) always_runs_ = false;
    });
  }
  const bool may_repeat =
      program_.functions().size() > 1 || has_op(program_, OpKind::Loop) || has_op(program_, OpKind::Apply);
  if (may_repeat || may_divide_by_zero_ || has_op(program_, OpKind::Container)) always_runs_ = false;
}

Inputs InputSource::draw(Random& random, int run, const SizeMap& sizes) const {
  const Function& main = program_.main();
  const Profile profile = draw_profile(random, run);
  Inputs inputs;
  for (const Var param : main.body.params) {
    const VarInfo& info = main.vars[param.id];
    const Role& role = roles_[param.id];
    const DType dtype = info.type.dtype();
    // A parameter of unknown rank is most likely to suit its readers as a matrix.
    const Sizes shape =
        info.type.substitute(sizes).sizes().value_or(info.default_value ? info.default_value->shape() : Sizes{2, 2});
    if (info.default_value && (run == 0 || !random.chance(role.steers ? 0.3 : 0.8))) {
      inputs.emplace_back();
    } else if (const auto pin = pinned_.find(info.name); pin != pinned_.end()) {
      inputs.emplace_back(pin->second);
    } else if (!role.tables.empty()) {
      const int64_t last = std::min<double>(static_cast<double>(table_size(role, sizes) - 1), highest_value(dtype));
      inputs.emplace_back(draw_between(random, dtype, shape, 0, last));
    } else if (role.steers) {
      inputs.emplace_back(draw_between(random, dtype, shape, role.names_axes ? 0 : 1, role.names_axes ? 1 : 3));
    } else if (is_mask(info.name)) {
      inputs.emplace_back(draw_mask(random, dtype, shape, run));
    } else {
      // A float outside its domain only leaves elements undecided, and the edge of a domain is worth a visit.
      const bool strays = is_float(dtype) && run > 0 && random.chance(0.35);
      inputs.emplace_back(draw_tensor(random, dtype, shape, profile, strays ? Domain::Any : role.domain));
    }
  }
  return inputs;
}

bool InputSource::runs(const Inputs& inputs, const RunLimits& limits) const {
  const Function& main = program_.main();
  EvalOptions options{.fuel = limits.fuel + 20 * static_cast<int64_t>(main.vars.size())};
  options.on_value = [&](const Function&, Var, const Array& value) {
    if (value.size() > limits.elements) throw BadRun("a tensor is too large");
  };
  if (may_divide_by_zero_) {
    options.on_step = [](const Pause& pause) {
      const Var divisor = doubtful_divisor(pause.function, pause.binding);
      if (divisor && has_zero((*pause.stack.back().values)[divisor.id].array().mid))
        throw BadRun("an integer is divided by 0");
    };
  }
  try {
    const EvalStatus status = evaluate(program_, inputs, options).status;
    return status == EvalStatus::Done || status == EvalStatus::Unsupported;
  } catch (const BadRun&) {
    return false;
  }
}

std::vector<Inputs> generate_inputs(const Module& program, Random& random, int count, const SizeMap& sizes,
                                    const Ranges& ranges) {
  constexpr int kTries = 12;
  const InputSource source(checked(name_unknown_sizes(program)));
  const bool tries_runs = !source.always_runs() && count_ops(program) <= kMaxOpsToTry;
  const Function& main = program.main();
  const auto draw = [&](int run) {
    SizeMap drawn = draw_valid_sizes(program, random, sizes);
    // A large model may get no other run, and along a size of 1 there is nothing to mix up.
    const bool wants_room = run == 0 && count_ops(program) > kMaxOpsToTry;
    const auto is_narrow = [&](const auto& size) { return size.second == 1 && !sizes.contains(size.first); };
    for (int tries = 0; wants_room && tries < 3 && std::ranges::any_of(drawn, is_narrow); ++tries)
      drawn = draw_valid_sizes(program, random, sizes);
    Inputs inputs = source.draw(random, run, drawn);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto range = ranges.find(main.vars[main.body.params[i].id].name);
      if (inputs[i]) inputs[i] = short_of_overflow(*inputs[i]);
      if (inputs[i] && range != ranges.end()) inputs[i] = confined(*inputs[i], range->second, random);
    }
    return inputs;
  };
  std::vector<Inputs> runs;
  for (int run = 0; run < count; ++run) {
    const Inputs first = draw(run);
    Inputs inputs = first;
    for (int tries = 0; tries_runs && !source.runs(inputs); ++tries) {
      inputs = tries < kTries ? draw(run) : first;
      if (tries == kTries) break;
    }
    runs.push_back(std::move(inputs));
  }
  return runs;
}

}  // namespace irvet

#include "properties/values/node_call.h"

#include <algorithm>

#include "generators/values.h"
#include "verifier/ir/equality.h"
#include "verifier/numerics/balls.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

Tensor centre_of(const Array& array) { return is_float(array.dtype) ? decided_value(array) : array.mid; }

double largest_magnitude(const Array& array) {
  double largest = 0;
  for (int64_t i = 0; i < array.size(); ++i) {
    if (std::isfinite(array.mid.as_double(i))) largest = std::max(largest, std::abs(array.mid.as_double(i)));
  }
  return largest;
}

/// Another value that a correct run could have given the operand.
Tensor moved(const Array& operand, const ArithmeticOptions& arithmetic, int sample, Random& random) {
  const DType dtype = operand.dtype;
  // The operator may have products inside, whose operands this budget lets a pass quantize.
  const double step = arithmetic.bounds == Numerics::Int8 && is_float(dtype) ? largest_magnitude(operand) / 127 : 0;
  if (!operand.radius) return operand.mid;
  const Balls balls(operand);
  std::vector<Number> values = numbers_of(operand.mid);
  for (int64_t i = 0; i < operand.size(); ++i) {
    const double sign = random.chance(0.5) ? 1 : -1;
    if (!balls[i].is_decided()) {
      if (!is_float(dtype)) throw Undecided("an operator that is not modelled reads an integer that is left open");
      values[i] = sample % 2 == 0 ? NAN : sign * 1000 * random.unit();
    } else if (!is_float(dtype)) {
      values[i] += sign * std::floor(balls[i].reach());
    } else if (std::isfinite(values[i])) {
      const Number shift = sign * (balls[i].reach() + step) * (1 + random.unit()) / 2;
      values[i] = std::clamp<Number>(values[i] + shift, lowest_value(dtype), highest_value(dtype));
    }
  }
  return tensor_of(dtype, operand.shape(), values);
}

/// Unlike the mean, it is not moved by a masked element.
double median_magnitude(const Tensor& tensor) {
  std::vector<double> sizes = tensor.to_doubles();
  std::erase_if(sizes, [](double value) { return !std::isfinite(value); });
  if (sizes.empty()) return 0;
  const auto middle = sizes.begin() + (std::ssize(sizes) - 1) / 2;
  std::ranges::nth_element(sizes, middle, {}, [](double value) { return std::abs(value); });
  return std::abs(*middle);
}

/// The kernel's own rounding cannot be seen, so it is taken to be a few units of the numbers that it works with.
Array with_own_rounding(const Tensor& value, const NodeCall& call, const ArithmeticOptions& arithmetic) {
  Array array = Arithmetic(arithmetic).leaf(value);
  const bool is_coarse = std::ranges::any_of(call.operands(), [](const Array& each) { return each.lineage.coarse; });
  array.lineage = {.coarse = array.lineage.coarse || is_coarse};
  if (!is_float(value.dtype())) return array;
  const auto like = std::ranges::find_if(
      call.operands(), [&](const Array& each) { return is_float(each.dtype) && each.shape() == value.shape(); });
  const double unit = Precision::of(value.dtype(), arithmetic).unit;
  const double typical = median_magnitude(value);
  for (int64_t i = 0; i < value.size(); ++i) {
    const double operand = like != call.operands().end() ? std::abs(like->mid.as_double(i)) : 0;
    const double size = std::abs(value.as_double(i)) + typical + (std::isfinite(operand) ? operand : 0);
    if (std::isfinite(size)) set_radius(array, i, Balls(array).radius(i) + 2 * unit * size);
  }
  return array;
}

void widen_to(Array& array, const Tensor& centre, const Tensor& sample) {
  if (sample.shape() != centre.shape()) throw Undecided("rounding could change the shape of an operator's result");
  for (int64_t i = 0; i < centre.size(); ++i) {
    if (number_at(centre, i) == number_at(sample, i)) continue;
    const double distance = std::abs(sample.as_double(i) - centre.as_double(i));
    // One level of a quantizer is a small step, but another index is anything.
    const bool is_step = is_float(centre.dtype()) || (centre.dtype() != DType::Bool && bit_width(centre.dtype()) == 8);
    const double radius = is_step && !std::isnan(distance) ? distance / 2 : kUndecided;
    set_radius(array, i, std::max(Balls(array).radius(i), radius));
  }
}

}  // namespace

NodeCall::NodeCall(const Module& program, const Function& function, const Binding& binding, const Values& operands,
                   std::vector<size_t> wanted, std::optional<uint16_t> seed)
    : program_(program) {
  const Block& body = program.main().body;
  is_whole_ = program.source() != nullptr && !seed && body.bindings.size() == 1 && &binding == &body.bindings.front() &&
              binding.operands == body.params && binding.results == body.results;
  Binding seeded = binding;
  if (seed) seeded.attrs.set("seed", int64_t{*seed});
  const Vars results = add(function, seeded, operands);
  for (const size_t position : wanted) {
    main_.body.results.push_back(results[position]);
    key_ = hash_combine(key_, position);
  }
}

Value NodeCall::deferred(const Function& function, const Binding& binding, Values operands, size_t result) {
  operands.emplace_back(Array{DType::I64, Tensor::list({static_cast<int64_t>(result)})});
  return Value::closure({&function, &binding}, std::move(operands));
}

Vars NodeCall::add(const Function& function, Binding binding, const Values& operands) {
  constexpr int64_t kLargestSetting = 64;
  constexpr size_t kMostValues = 2000;
  constexpr int64_t kMostElements = 1 << 22;
  key_ = hash_combine(key_, hash_operation(binding));
  for (size_t i = 0; i < binding.operands.size(); ++i) {
    Var& operand = binding.operands[i];
    if (!operand) continue;
    const Value& value = operands[i];
    if (value.kind() == ValueKind::Closure && value.code().lambda != nullptr &&
        value.code().lambda->kind() == OpKind::Opaque) {
      const int64_t result = value.fields().back().array().mid.as_int(0);
      main_.new_var();
      operand = add(*value.code().function, *value.code().lambda, value.fields())[result];
      if (main_.vars.size() > kMostValues || elements() > kMostElements)
        throw Unsupported("a value of a type that irvet lacks takes too much work");
      key_ = hash_combine(key_, result);
      continue;
    }
    if (value.kind() != ValueKind::Tensor)
      throw Unsupported("an operator that is not modelled reads {}", to_text(value));
    const Array& array = operands_.emplace_back(value.array());
    const bool is_constant = function.type(operand).constant() != nullptr;
    is_setting_.push_back(is_constant && (array.size() <= kLargestSetting || !kFloats.contains(array.dtype)));
    if (is_setting_.back()) {
      const Tensor setting = centre_of(array);
      operand = main_.new_var(Type::of(setting));
      main_.body.bindings.push_back({.op = standard_op("const"), .attrs = {{"value", setting}}, .results = {operand}});
    } else {
      // With no dim stated, one session of the runtime serves all sizes. But a fused kernel may want its weights'.
      const Shape open(array.rank(), Dim::unknown());
      operand = main_.new_var(Type(array.dtype, is_constant ? function.type(operand).shape() : open));
      main_.body.params.push_back(operand);
    }
  }
  for (Var& result : binding.results) result = main_.new_var(Type::opaque());
  return main_.body.bindings.emplace_back(std::move(binding)).results;
}

int64_t NodeCall::elements() const {
  int64_t count = 0;
  for (const Array& operand : operands_) count += operand.size();
  return count;
}

std::vector<Tensor> NodeCall::centre() const {
  std::vector<Tensor> tensors;
  for (const Array& operand : operands_) tensors.push_back(centre_of(operand));
  return tensors;
}

std::vector<RuntimeResult> NodeCall::run(Runtime& runtime,
                                         const std::vector<std::vector<Tensor>>& operand_lists) const {
  std::vector<Inputs> inputs;
  for (const std::vector<Tensor>& operands : operand_lists) {
    Inputs& set = inputs.emplace_back();
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!is_setting_[i]) set.emplace_back(operands[i]);
    }
  }
  std::vector<RuntimeResult> results = runtime.run(is_whole_ ? program_ : Module(main_), inputs);
  for (const RuntimeResult& result : results) {
    if (result.error.empty() && result.outputs.size() != main_.body.results.size())
      throw Unsupported("{} gives {} results for {}", runtime.name(), result.outputs.size(), main_.body.results.size());
  }
  return results;
}

std::optional<std::vector<Array>> measure(const NodeCall& call, Runtime& runtime, const ArithmeticOptions& arithmetic,
                                          int samples, bool is_seeded) {
  Random random(call.key());
  const RuntimeResult centre = call.run(runtime, {call.centre()}).front();
  if (!centre.error.empty()) return std::nullopt;
  // A kernel may leave a sum over nothing unwritten, and what lies there can be the same in two runs.
  const bool reads_nothing = std::ranges::any_of(call.operands(), [&](const Array& each) {
    return each.size() == 0 && !call.is_setting(&each - call.operands().data());
  });
  std::vector<Array> results;
  for (const Tensor& value : centre.outputs) {
    const bool is_open = reads_nothing || (!centre.is_steady && !is_seeded);
    results.push_back(is_open ? Arithmetic(arithmetic).unspecified(value.dtype(), value.shape())
                              : with_own_rounding(value, call, arithmetic));
  }
  // A weight is sent again with each sample, and its many elements average out sooner.
  constexpr int64_t kMostSent = 20'000'000;
  constexpr int64_t kFewestSamples = 3;
  const int64_t sent = call.elements() + 1;
  for (int sample = 0; sample < std::min<int64_t>(samples, std::max(kFewestSamples, kMostSent / sent)); ++sample) {
    std::vector<Tensor> operands = call.centre();
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!call.is_setting(i)) operands[i] = moved(call.operands()[i], arithmetic, sample, random);
    }
    const RuntimeResult other = call.run(runtime, {std::move(operands)}).front();
    if (!other.error.empty()) throw Undecided("rounding could make an operator fail: {}", other.error);
    for (size_t i = 0; i < results.size(); ++i) widen_to(results[i], centre.outputs[i], other.outputs[i]);
  }
  return results;
}

}  // namespace irvet

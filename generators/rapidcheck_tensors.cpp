// Tensors as RapidCheck values.
#include <rapidcheck/Random.h>
#include <rapidcheck/seq/Create.h>
#include <rapidcheck/seq/Transform.h>
#include <rapidcheck/shrinkable/Create.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "generators/rapidcheck.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

/// Mostly ordinary elements. In some tensors a few, or many, are special or are random bits.
Tensor any_elements(Random& random, DType dtype, const Sizes& shape) {
  const double rarity = random.pick({0.0, 0.02, 0.2, 0.9});
  const Profile profile = random.pick({Profile::Normal, Profile::Normal, Profile::Dyadic, Profile::Large});
  std::vector<Number> numbers = numbers_of(draw_tensor(random, dtype, shape, profile));
  for (Number& number : numbers) {
    if (dtype == DType::Bool || !random.chance(rarity)) continue;
    std::string bytes(bit_width(dtype) / 8, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random.next());
    const Number special = random.pick<Number>({0.0, -0.0, 1, INFINITY, -INFINITY, NAN, lowest_value(dtype)});
    number = random.chance(0.5) ? special : number_at(Tensor::from_bytes(dtype, {}, bytes), 0);
  }
  return tensor_of(dtype, shape, numbers);
}

/// Smaller is simpler: 0, then whole numbers by size, then fractions by their digits, infinities, and NaN.
std::tuple<int, Number, bool> complexity(Number number) {
  constexpr int kNotFinite = 1 << 20;
  if (!std::isfinite(number)) return {kNotFinite + (std::isnan(number) ? 1 : 0), 0, number < 0};
  int digits = 0;
  for (Number scaled = number; scaled != std::trunc(scaled); scaled *= 2) ++digits;
  return {digits, std::abs(number), std::signbit(number)};
}

std::vector<Number> simpler_numbers(Number number, DType dtype) {
  std::vector<Number> all{0, 1, -number, 0.5, INFINITY, highest_value(dtype), std::trunc(number), number * 2};
  // Towards zero by a half, a quarter and so on, so that a threshold is found by bisection.
  for (int shift = 1; shift <= bit_width(dtype); ++shift)
    all.push_back(std::trunc(number - std::ldexp(number, -shift)));
  for (Number& candidate : all) candidate = nearest_in(dtype, candidate);
  std::erase_if(all, [&](Number candidate) { return complexity(candidate) >= complexity(number); });
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

/// Runs of elements become 0, from all of them down to two; then each becomes simpler alone.
rc::Seq<Tensor> with_simpler_elements(const Tensor& tensor) {
  std::vector<std::pair<int64_t, int64_t>> runs;
  for (int64_t length = tensor.size(); length > 1; length /= 2) {
    for (int64_t start = 0; start < tensor.size(); start += length)
      runs.emplace_back(start, std::min(start + length, tensor.size()));
  }
  const auto zeroed = [tensor](std::pair<int64_t, int64_t> run) -> rc::Maybe<Tensor> {
    std::vector<Number> numbers = numbers_of(tensor);
    std::fill(numbers.begin() + run.first, numbers.begin() + run.second, 0);
    const Tensor result = tensor_of(tensor.dtype(), tensor.shape(), numbers);
    return result == tensor ? rc::Nothing : rc::Maybe(result);
  };
  const auto simpler_at = [tensor](int64_t index) {
    return rc::seq::map(rc::seq::fromContainer(simpler_numbers(number_at(tensor, index), tensor.dtype())),
                        [tensor, index](Number number) {
                          return with_element(tensor, index, tensor_of(tensor.dtype(), {}, {&number, 1}));
                        });
  };
  return rc::seq::concat(rc::seq::mapMaybe(rc::seq::fromContainer(std::move(runs)), zeroed),
                         rc::seq::mapcat(rc::seq::range<int64_t>(0, tensor.size()), simpler_at));
}

Tensor without_slice(const Tensor& tensor, size_t axis, int64_t slice) {
  const int64_t stride = strides_of(tensor.shape())[axis];
  std::vector<Number> kept;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (i / stride % tensor.shape()[axis] != slice) kept.push_back(number_at(tensor, i));
  }
  Sizes shape = tensor.shape();
  --shape[axis];
  return tensor_of(tensor.dtype(), shape, kept);
}

/// In the plainest dtype, or with an axis or a slice fewer.
std::vector<Tensor> with_simpler_type(const Tensor& tensor, DType plainest) {
  std::vector<Tensor> all;
  if (tensor.dtype() != plainest) all.push_back(tensor_of(plainest, tensor.shape(), numbers_of(tensor)));
  for (size_t axis = 0; axis < tensor.shape().size(); ++axis) {
    Sizes shape = tensor.shape();
    shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
    std::vector<Number> numbers = numbers_of(tensor);
    numbers.resize(element_count(shape));
    all.push_back(tensor_of(tensor.dtype(), shape, numbers));
    for (int64_t slice = 0; slice < tensor.shape()[axis]; ++slice) all.push_back(without_slice(tensor, axis, slice));
  }
  return all;
}

}  // namespace

rc::Gen<Tensor> arbitrary_tensors(DTypeSet dtypes) {
  std::vector<DType> choices;
  std::ranges::copy_if(kAllDTypes, std::back_inserter(choices), [&](DType dtype) { return dtypes.contains(dtype); });
  if (choices.empty()) throw InputError("arbitrary_tensors needs at least one dtype");
  const DType plainest = dtypes.contains(DType::F32) ? DType::F32 : choices.front();
  return [choices, plainest](const rc::Random& source, int size) {
    Random random(rc::Random(source).next());
    Sizes shape(random.index(std::min(5, 2 + size / 20)));
    for (int64_t& dim : shape) dim = random.chance(0.05) ? 0 : random.between(1, 2 + size / 25);
    return rc::shrinkable::shrinkRecur(any_elements(random, random.pick(choices), shape), [plainest](const Tensor& x) {
      return rc::seq::concat(rc::seq::fromContainer(with_simpler_type(x, plainest)), with_simpler_elements(x));
    });
  };
}

rc::Gen<Tensor> arbitrary_tensors(DType dtype, Sizes shape, std::optional<Profile> profile) {
  return [dtype, shape = std::move(shape), profile](const rc::Random& source, int /*size*/) {
    Random random(rc::Random(source).next());
    return rc::shrinkable::shrinkRecur(
        profile ? draw_tensor(random, dtype, shape, *profile) : any_elements(random, dtype, shape),
        [](const Tensor& x) { return with_simpler_elements(x); });
  };
}

void showValue(const Tensor& tensor, std::ostream& out) { out << to_text(tensor); }

}  // namespace irvet

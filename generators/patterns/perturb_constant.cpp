#include <algorithm>
#include <array>
#include <limits>

#include "generators/patterns/perturb.h"
#include "generators/program/operators.h"
#include "generators/values.h"

namespace irvet {
namespace {

Tensor map_elements(const Tensor& value, const std::function<double(double)>& map) {
  std::vector<double> elements = value.to_doubles();
  std::ranges::transform(elements, elements.begin(), map);
  return Tensor::from_doubles(value.dtype(), value.shape(), elements);
}

/// Close enough to pass a sloppy comparison with the value that a rewrite looks for.
Tensor near_miss(Random& random, const Tensor& value) {
  const double sign = random.chance(0.5) ? 1 : -1;
  if (!is_float(value.dtype())) return map_elements(value, [&](double x) { return x + sign; });
  const double step = sign * random.pick({0.3, 1e-2, 1e-3, 1e-4, 2e-5, 8e-6, 4e-6});
  const double from_zero = step * random.pick({1.0, 1e-3, 1e-6});
  return map_elements(value, [&](double x) { return x == 0 ? from_zero : x * (1 + step); });
}

Tensor with_odd_element(Random& random, const Tensor& value, Domain domain) {
  return with_element(value, random.between(0, value.size() - 1),
                      draw_uniform(random, value.dtype(), {}, random.chance(0.3), domain));
}

Tensor change_elements(Draft& draft, const Tensor& value, Domain domain) {
  Random& random = draft.random;
  const DType dtype = value.dtype();
  // An integer over 0 has no meaning, but a float at the edge of its domain has.
  if (is_float(dtype) && random.chance(0.25)) domain = Domain::Any;
  if (!draft.swarm.numbers.empty() && random.chance(0.4)) {
    const Tensor named =
        Tensor::filled(dtype, value.shape(), static_cast<double>(nearest_in(dtype, random.pick(draft.swarm.numbers))));
    if (is_in_domain(named, domain)) return random.chance(0.3) && is_float(dtype) ? near_miss(random, named) : named;
  }
  const bool has_zero = is_float(dtype) && std::ranges::count(value.to_doubles(), 0.0) > 0;
  switch (random.weighted(std::array{3.0, 2.0, 2.5, 1.5, 2.0, has_zero ? 2.5 : 0.0, value.size() > 1 ? 2.0 : 0.0})) {
    case 0:
      return draw_uniform(random, dtype, value.shape(), false, domain);
    case 1:
      return draw_uniform(random, dtype, value.shape(), true, domain);
    case 2:
      return near_miss(random, value);
    case 3:
      return map_elements(value, [](double x) { return -x; });
    case 4:
      return draw_tensor(
          random, dtype, value.shape(),
          random.pick({Profile::Normal, Profile::Normal, Profile::Dyadic, Profile::Large, Profile::Tiny}), domain);
    case 5:
      return with_other_zeros(value);
    default:
      return with_odd_element(random, value, domain);
  }
}

Tensor change_indices(Draft& draft, const Tensor& value, const Role& role) {
  Random& random = draft.random;
  const Sizes tables = draft.sizes(role.tables);
  const int64_t size = std::max<int64_t>(std::ranges::min(tables), 1);
  Sizes indices = value.to_ints();
  switch (random.index(5)) {
    case 0:
      for (int64_t& index : indices) index = index >= 0 && random.chance(0.7) ? index - size : index;
      break;
    case 1:
      random.shuffle(indices);
      break;
    case 2:
      return refill(value, value.dtype() == DType::I64 ? DType::I32 : DType::I64, value.shape());
    case 3:
      return draw_between(random, value.dtype(), draft.sizes(perturb_shape(draft, to_shape(value.shape()))), 0,
                          size - 1);
    default:
      return draw_between(random, value.dtype(), value.shape(), random.chance(0.5) ? -size : 0, size - 1);
  }
  return Tensor::from_ints(value.dtype(), value.shape(), indices);
}

Tensor change_shape(Draft& draft, const Tensor& value, Domain domain, const Shape* around) {
  Random& random = draft.random;
  Sizes shape =
      around != nullptr && random.chance(0.6) ? draft.sizes(draw_broadcast_shape(draft, *around, true)) : value.shape();
  if (shape == value.shape()) shape = draft.sizes(perturb_shape(draft, to_shape(value.shape())));
  if (element_count(shape) == value.size()) return value.reshaped(shape);
  if (!is_uniform(value) || random.chance(0.2))
    return draw_tensor(random, value.dtype(), shape, Profile::Normal, domain);
  const Tensor filled = refill(value, value.dtype(), shape);
  // A rewrite that was written for a scalar may look at one element only.
  return filled.size() > 1 && random.chance(0.4) ? with_odd_element(random, filled, domain) : filled;
}

/// The same value, known only to a pass that folds constants first.
Var compute(Draft& draft, const Tensor& value) {
  if (is_uniform(value) && draft.random.chance(0.5)) {
    return draft.emit("ConstantOfShape", {draft.list(value.shape())}, {{"value", refill(value, value.dtype(), {1})}});
  }
  if (draft.random.chance(0.5)) return draft.emit("Identity", {draft.private_constant(value)});
  const DType other = is_float(value.dtype()) ? draft.draw_dtype(kFloats) : DType::I32;
  return draft.emit("Cast", {draft.private_constant(refill(value, other, value.shape()))}, {{"to", value.dtype()}});
}

Var hide_constant(Draft& draft, const Tensor& value, const Role& role) {
  const double kind = draft.random.unit();
  if (kind < 0.45) return draft.input_with_default(value);
  if (kind < 0.75)
    return role.is_data() ? draft.input(value.dtype(), to_shape(value.shape())) : draft.pinned_input(value);
  Var computed;
  const bool placed = draft.attempt([&] { return static_cast<bool>(computed = compute(draft, value)); });
  return placed ? computed : draft.private_constant(value);
}

}  // namespace

Shape perturb_shape(Draft& draft, Shape shape) {
  Random& random = draft.random;
  const auto ones = [&](int64_t most) { return Shape(random.between(1, most), Dim(1)); };
  switch (shape.empty() ? random.index(2) : random.index(8)) {
    case 0: {
      const Shape lead = ones(shape.size() < 2 ? 6 - std::ssize(shape) : 2);
      shape.insert(shape.begin(), lead.begin(), lead.end());
      break;
    }
    case 1:
      shape.insert(shape.begin(), draft.draw_size(0));
      if (random.chance(0.3)) shape.push_back(random.chance(0.5) ? 1 : draft.draw_size(0));
      break;
    case 2:
      shape.erase(shape.begin(), shape.begin() + random.between(1, std::ssize(shape)));
      break;
    case 3:
      shape[random.index(shape.size())] = 1;
      break;
    case 4:
      shape[random.index(shape.size())] = std::max(draft.large_size(), random.chance(0.2) ? 0 : draft.draw_size(2));
      break;
    case 5:
      random.shuffle(shape);
      break;
    case 6:
      if (shape.back().is(1)) {
        shape.pop_back();
      } else {
        shape.push_back(1);
      }
      break;
    default:
      return draw_broadcast_shape(draft, shape, true);
  }
  return shape;
}

Tensor with_other_zeros(const Tensor& value) {
  return map_elements(value, [](double x) { return x == 0 ? -x : x; });
}

std::optional<Tensor> in_another_dtype(Random& random, const Tensor& value, DTypeSet among) {
  const DType own = value.dtype();
  const bool keeps_bytes = own != DType::Bool && random.chance(0.5);
  std::vector<DType> others;
  for (const DType dtype : kAllDTypes) {
    // Bytes that become floats may be NaNs, and decide nothing.
    const bool fits = !keeps_bytes || (bit_width(dtype) == bit_width(own) && is_int(dtype));
    if (dtype != own && among.contains(dtype) && fits) others.push_back(dtype);
  }
  if (others.empty()) return std::nullopt;
  const DType dtype = random.pick(others);
  return keeps_bytes ? Tensor::from_bytes(dtype, value.shape(), value.to_bytes())
                     : tensor_of(dtype, value.shape(), numbers_of(value));
}

Tensor look_alike(Random& random, const Tensor& value, Domain domain) {
  const bool has_zero = is_float(value.dtype()) && std::ranges::count(value.to_doubles(), 0.0) > 0;
  if (has_zero && random.chance(0.5)) return with_other_zeros(value);
  if (value.size() < 2 || random.chance(0.3)) return near_miss(random, value);
  if (random.chance(0.5)) return with_odd_element(random, value, domain);
  Sizes shape = value.shape();
  shape.insert(random.chance(0.5) ? shape.begin() : shape.end(), 1);
  return value.reshaped(shape);
}

Var perturb_constant(Draft& draft, const Tensor& value, const Role& role, const Shape* around) {
  const double kind = draft.random.unit();
  // Other values for an operand that steers are its reader's to find, since only some are valid.
  if (kind < 0.2 || role.steers) return hide_constant(draft, value, role);
  if (!role.tables.empty()) return draft.private_constant(change_indices(draft, value, role));
  return draft.constant(kind < 0.5 ? change_shape(draft, value, role.domain, around)
                                   : change_elements(draft, value, role.domain));
}

}  // namespace irvet

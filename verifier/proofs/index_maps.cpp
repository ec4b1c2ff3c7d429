#include "verifier/proofs/index_maps.h"

#include <algorithm>
#include <numeric>

#include "verifier/ops/op.h"
#include "verifier/ops/tensor/kernels.h"

namespace irvet {
namespace {

Shape transposed(const Binding& binding, const Shape& coordinates) {
  Sizes reversed(coordinates.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Sizes perm = binding.attr_or("perm", reversed);
  Shape source(coordinates.size());
  for (size_t axis = 0; axis < perm.size(); ++axis) source[perm[axis]] = coordinates[axis];
  return source;
}

Shape without_axes(const Shape& coordinates, const Sizes& axes) {
  Shape kept;
  for (int64_t axis = 0; axis < std::ssize(coordinates); ++axis) {
    if (std::ranges::count(axes, axis) == 0) kept.push_back(coordinates[axis]);
  }
  return kept;
}

Shape with_zeros_at(const Shape& coordinates, const Sizes& axes, int64_t rank) {
  Shape widened;
  auto next = coordinates.begin();
  for (int64_t axis = 0; axis < rank; ++axis) widened.push_back(std::ranges::count(axes, axis) > 0 ? Dim(0) : *next++);
  return widened;
}

}  // namespace

Shape Index::coordinates_in(const Shape& shape) const {
  if (coordinates) return *coordinates;
  Shape places(shape.size());
  Dim rest = *offset;
  for (size_t axis = shape.size(); axis-- > 0;) {
    places[axis] = axis == 0 ? rest : floor_mod(rest, shape[axis]);
    rest = floor_div(rest, shape[axis]);
  }
  return places;
}

Dim Index::offset_in(const Shape& shape) const {
  if (offset) return *offset;
  Dim sum = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) sum = sum * shape[axis] + (*coordinates)[axis];
  return sum;
}

Index broadcast_index(const Index& index, const Shape& result, const Shape& operand) {
  if (std::ranges::equal(result, operand, [](const Dim& a, const Dim& b) { return identical(a, b); })) return index;
  const Shape outer = index.coordinates_in(result);
  Shape inner(operand.size());
  for (size_t back = 1; back <= std::min(result.size(), operand.size()); ++back) {
    const Dim& dim = operand[operand.size() - back];
    const Dim& place = outer[outer.size() - back];
    inner[inner.size() - back] =
        identical(dim, result[result.size() - back]) ? place : if_then_else(dim == 1, 0, place);
  }
  return {std::move(inner)};
}

bool can_trace(const Binding& binding) {
  constexpr std::string_view kMapped[] = {"CastLike", "Concat",    "Expand",   "Flatten", "Gather",
                                          "Pad",      "Reshape",   "Slice",    "Split",   "Squeeze",
                                          "Tile",     "Transpose", "Unsqueeze"};
  if (binding.is("Pad") && binding.attr<std::string>("mode") != "constant") return false;
  return binding.op->traits.elementwise || std::ranges::count(kMapped, binding.name()) > 0;
}

Element ElementTracer::at(Var var, const Index& index) {
  // An element is a tree, in which a shared value counts once for each use.
  constexpr int kMostSteps = 1000;
  if (++steps_ > kMostSteps) throw Unsupported("an element takes over {} steps", kMostSteps);
  const Type& type = flow_.type(var);
  if (const Binding* binding = flow_.operation(var))
    return binding->op->traits.moves_data ? moved(*binding, var, index) : elementwise(*binding, type, index);
  if (std::optional<Tensor> known = flow_.element(var, index))
    return {.dtype = type.dtype(), .constant = std::move(known)};
  reads_.push_back({var, index});
  return {.dtype = type.dtype(), .read = reads_.size() - 1};
}

Element ElementTracer::only_element(Var var) {
  return var ? at(var, {Shape(flow_.type(var).shape().size()), 0}) : Element();
}

Element ElementTracer::elementwise(const Binding& binding, const Type& result, const Index& index) {
  const bool is_cast_like = binding.is("CastLike");
  if (!binding.op->traits.elementwise && !is_cast_like) {
    throw Unsupported("{} neither moves elements nor computes them one by one", binding.name());
  }
  Element element{.dtype = result.dtype(), .operation = &binding};
  for (size_t i = 0; i < (is_cast_like ? 1 : binding.operands.size()); ++i) {
    const Var operand = binding.operands[i];
    const bool is_bound = !operand || (i > 0 && binding.is("Clip"));
    element.operands.push_back(is_bound
                                   ? only_element(operand)
                                   : at(operand, broadcast_index(index, result.shape(), flow_.type(operand).shape())));
  }
  return element;
}

Element ElementTracer::moved(const Binding& binding, Var var, const Index& index) {
  const Type& result = flow_.type(var);
  const Var x = binding.operands.front();
  const Type& source = flow_.type(x);
  if (binding.is("Identity") || binding.is("Expand"))
    return at(x, broadcast_index(index, result.shape(), source.shape()));
  Index reshaped{.offset = index.offset_in(result.shape())};
  if (binding.is("Reshape") || binding.is("Flatten")) return at(x, reshaped);

  Shape coordinates = index.coordinates_in(result.shape());
  if (binding.is("Squeeze") || binding.is("Unsqueeze")) {
    if (index.coordinates && binding.operand(1)) {
      const Sizes units = axes(binding.operands[1], std::max(source.rank(), result.rank()), 0);
      reshaped.coordinates =
          binding.is("Squeeze") ? with_zeros_at(coordinates, units, source.rank()) : without_axes(coordinates, units);
    }
    return at(x, reshaped);
  }
  if (binding.is("Transpose")) return at(x, {transposed(binding, coordinates)});
  if (binding.is("Slice")) return at(x, {sliced(binding, std::move(coordinates))});
  if (binding.is("Gather")) return at(x, {gathered(binding, coordinates)});
  if (binding.is("Split")) return at(x, {unsplit(binding, var, std::move(coordinates))});
  if (binding.is("Concat")) return concatenated(binding, std::move(coordinates));
  if (binding.is("Pad")) return padded(binding, std::move(coordinates));
  if (!binding.is("Tile")) throw Unsupported("{} has no index map", binding.name());
  std::ranges::transform(coordinates, source.shape(), coordinates.begin(), floor_mod);
  return at(x, {std::move(coordinates)});
}

Shape ElementTracer::sliced(const Binding& binding, Shape coordinates) const {
  const Type& source = flow_.type(binding.operands[0]);
  const Shape starts = list(binding.operands[1]);
  const Sizes which = axes(binding.operand(3), source.rank(), starts.size());
  const Shape steps = binding.operand(4) ? list(binding.operand(4)) : Shape(starts.size(), 1);
  for (size_t i = 0; i < which.size(); ++i) {
    const Dim& size = source.dim(which[i]);
    const Dim start = if_then_else(starts[i] < 0, starts[i] + size, starts[i]);
    const Dim first = min(max(start, 0), if_then_else(steps[i] > 0, size, size - 1));
    coordinates[which[i]] = first + steps[i] * coordinates[which[i]];
  }
  return coordinates;
}

Shape ElementTracer::gathered(const Binding& binding, const Shape& coordinates) const {
  const Type& table = flow_.type(binding.operands[0]);
  const Type& indices = flow_.type(binding.operands[1]);
  const int64_t axis = ops::from_front(binding.attr<int64_t>("axis"), table.rank());
  const auto first = coordinates.begin() + axis;
  const Dim offset = Index{Shape(first, first + indices.rank())}.offset_in(indices.shape());
  const Shape rows = list(binding.operands[1]);
  if (rows.empty()) throw Unsupported("Gather takes no row");
  Dim row = rows.front();
  for (int64_t i = 1; i < std::ssize(rows); ++i) row = if_then_else(offset == i, rows[i], row);
  Shape source(coordinates.begin(), first);
  source.push_back(if_then_else(row < 0, row + table.dim(axis), row));
  source.insert(source.end(), first + indices.rank(), coordinates.end());
  return source;
}

Shape ElementTracer::unsplit(const Binding& binding, Var part, Shape coordinates) const {
  const int64_t axis = ops::from_front(binding.attr<int64_t>("axis"), std::ssize(coordinates));
  for (auto earlier = binding.results.begin(); *earlier != part; ++earlier)
    coordinates[axis] = coordinates[axis] + flow_.type(*earlier).dim(axis);
  return coordinates;
}

Element ElementTracer::concatenated(const Binding& binding, Shape coordinates) {
  const int64_t axis = ops::from_front(binding.attr<int64_t>("axis"), std::ssize(coordinates));
  size_t part = 0;
  for (; part + 1 < binding.operands.size(); ++part) {
    const Dim& size = flow_.type(binding.operands[part]).dim(axis);
    if (decide_(coordinates[axis] < size)) break;
    coordinates[axis] = coordinates[axis] - size;
  }
  return at(binding.operands[part], {std::move(coordinates)});
}

Element ElementTracer::padded(const Binding& binding, Shape coordinates) {
  const Type& source = flow_.type(binding.operands[0]);
  const Shape pads = list(binding.operands[1]);
  const Sizes which = axes(binding.operand(3), source.rank(), source.rank());
  Cond inside = true;
  for (size_t i = 0; i < which.size(); ++i) {
    Dim& place = coordinates[which[i]];
    place = place - pads[i];
    inside = inside && place >= 0 && place < source.dim(which[i]);
  }
  if (decide_(inside)) return at(binding.operands[0], {std::move(coordinates)});
  if (binding.attr<std::string>("mode") != "constant")
    throw Unsupported("padding that copies elements has no index map");
  if (binding.operand(2)) return only_element(binding.operand(2));
  return {.dtype = source.dtype(), .constant = Tensor::scalar(source.dtype(), 0)};
}

Shape ElementTracer::list(Var var) const {
  const std::optional<Shape> values = flow_.type(var).values();
  if (!values) throw Unsupported("%{} steers an operator, and depends on data", flow_.name(var));
  return *values;
}

Sizes ElementTracer::axes(Var var, int64_t rank, size_t count) const {
  Sizes first(count);
  std::iota(first.begin(), first.end(), 0);
  std::optional<Sizes> which = var ? to_sizes(list(var)) : first;
  if (!which) throw Unsupported("an axis depends on sizes");
  for (int64_t& axis : *which) axis = ops::from_front(axis, rank);
  return *which;
}

}  // namespace irvet

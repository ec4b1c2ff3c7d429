// Operators that move elements in a pattern that does not depend on data.
#include <algorithm>
#include <limits>
#include <utility>

#include "verifier/ops/tensor/family.h"

namespace irvet::ops {
namespace {

Sizes permutation(const Binding& binding, int64_t rank) {
  Sizes reversed = counting(0, rank);
  std::ranges::reverse(reversed);
  return binding.attr_or("perm", std::move(reversed));
}

Types infer_transpose(Checks& c) {
  const Type x = c.type(0);
  if (!x.has_rank() && c.binding().find_attr("perm") == nullptr) return {x};
  const Sizes perm = permutation(c.binding(), x.rank());
  const Shape input = x.has_rank() ? x.shape() : unknown_dims(std::ssize(perm));
  c.require("transpose.perm", std::ranges::is_permutation(perm, counting(0, std::ssize(input))),
            "perm does not name each axis of {} once", x);
  Shape shape;
  for (const int64_t axis : perm) shape.push_back(input[axis]);
  const Type result(x.dtype(), std::move(shape));
  return {with_moved_values(c, result, [&](const Array& from) { return transpose(from, perm); })};
}

void propose_transpose(Proposal& p) {
  p.add_subject();
  if (p.subject().rank() == 0 || p.random().chance(0.15)) return;
  Sizes perm = counting(0, p.subject().rank());
  p.random().shuffle(perm);
  p.set("perm", perm);
}

Op transpose_op() {
  return {.name = "Transpose",
          .summary = "Permutes the axes",
          .operands = {operand("data", kAnyOrPacked)},
          .attrs = {optional_attr("perm", AttrKind::Ints)},
          .traits = {.moves_data = true},
          .infer = infer_transpose,
          .kernel =
              [](KernelCall& call) { return Arrays{transpose(call[0], permutation(call.binding(), call[0].rank()))}; },
          .propose = propose_transpose};
}

Type with_concatenated_values(const Checks& c, const Type& result, int64_t axis) {
  if (!can_carry_values(result)) return result;
  Shape values;
  Arrays parts;
  for (size_t i = 0; i < c.operand_count(); ++i) {
    const std::optional<Sizes> sizes = c.type(i).sizes();
    if (!sizes) return result;
    parts.push_back(positions_in(*sizes, std::ssize(values)));
    values = joined(std::move(values), known_values(c, i).value_or(unknown_dims(parts.back().size())));
  }
  return result.with_values(values_at(values, concat(parts, axis)));
}

Types infer_concat(Checks& c) {
  size_t ranked = 0;
  while (ranked < c.operand_count() && !c.type(ranked).has_rank()) ++ranked;
  if (ranked == c.operand_count()) return {c.type(0)};
  const Type first = c.type(ranked);
  const int64_t axis = checked_axis(c, c.attr<int64_t>("axis"), first.rank());
  Shape shape = first.shape();
  for (size_t i = 0; i < c.operand_count(); ++i) {
    if (i == ranked) continue;
    const Shape part = shape_of_rank(c, i, first.rank());
    for (int64_t other = 0; other < first.rank(); ++other) {
      if (other == axis) continue;
      c.require("concat.dims", part[other] == shape[other], "axis {} is {} in one operand and {} in another", other,
                shape[other], part[other]);
      shape[other] = better_known(shape[other], part[other]);
    }
    shape[axis] = shape[axis] + part[axis];
  }
  return {with_concatenated_values(c, Type(first.dtype(), std::move(shape)), axis)};
}

Arrays concatenated(KernelCall& call) {
  Arrays parts;
  for (size_t i = 0; i < call.operand_count(); ++i) parts.push_back(call[i]);
  return {concat(parts, from_front(call.attr<int64_t>("axis"), call[0].rank()))};
}

void propose_concat(Proposal& p) {
  const int64_t axis = propose_axis(p);
  const size_t count = p.random().pick({1, 2, 2, 2, 2, 3, 3, 4});
  const size_t subject_at = p.random().index(count);
  for (size_t i = 0; i < count; ++i) {
    if (i == subject_at) {
      p.add_subject();
      continue;
    }
    Shape shape = p.subject().shape();
    if (p.random().chance(0.5)) shape[axis] = p.draw_size(0);
    p.add(p.subject().dtype(), shape);
  }
}

Op concat_op() {
  return {.name = "Concat",
          .summary = "Joins tensors along an axis",
          .operands = {variadic(operand("inputs"))},
          .attrs = {required_attr("axis", AttrKind::Int)},
          .traits = {.moves_data = true},
          .infer = infer_concat,
          .kernel = concatenated,
          .propose = propose_concat,
          .min_subject_rank = 1};
}

constexpr int kMaxSplitParts = 1 << 16;

Shape split_lengths(Checks& c, const Dim& whole) {
  const auto results = std::ssize(c.binding().results);
  c.require("split.either", c.has(1) != (c.binding().find_attr("num_outputs") != nullptr),
            "exactly one of split and num_outputs must be given");
  if (!c.has(1)) {
    const int64_t count = c.attr<int64_t>("num_outputs");
    c.require("split.count", count >= 1 && count <= kMaxSplitParts && (results == 0 || results == count),
              "num_outputs is {}, but there are {} results", count, results);
    Shape lengths(count, ceil_div(whole, count));
    lengths.back() = whole - lengths.front() * (count - 1);
    c.require("split.negative", lengths.back() >= 0, "a part would have the length {}", lengths.back());
    return lengths;
  }
  const Shape lengths = list_operand(c, 1).value_or(unknown_dims(std::max<int64_t>(results, 1)));
  c.require("split.count", !lengths.empty() && (results == 0 || results == std::ssize(lengths)),
            "split has {} lengths, but there are {} results", lengths.size(), results);
  Dim sum = 0;
  for (const Dim& length : lengths) {
    c.require("split.negative", length >= 0, "a part would have the length {}", length);
    sum = sum + length;
  }
  require_no_overflow(c, sum, lengths);
  c.require("split.sum", sum == whole, "the lengths add up to {}, not {}", sum, whole);
  return lengths;
}

Types infer_split(Checks& c) {
  const Type x = c.type(0);
  if (!x.has_rank()) return Types(split_lengths(c, Dim::unknown()).size(), x);
  const int64_t axis = checked_axis(c, c.attr<int64_t>("axis"), x.rank());
  Types parts;
  Dim start = 0;
  for (const Dim& length : split_lengths(c, x.dim(axis))) {
    Shape shape = x.shape();
    shape[axis] = length;
    parts.emplace_back(x.dtype(), std::move(shape));
    if ((start + length <= x.dim(axis)).is_true() && start.is_constant()) {
      parts.back() = with_moved_values(
          c, parts.back(), [&](const Array& from) { return slice(from, axis, start.value(), length.value()); });
    }
    start = start + length;
  }
  return parts;
}

Arrays split_parts(KernelCall& call) {
  const int64_t axis = from_front(call.attr<int64_t>("axis"), call[0].rank());
  Arrays parts;
  int64_t start = 0;
  for (size_t i = 0; i < call.result_count(); ++i) {
    parts.push_back(slice(call[0], axis, start, call.result_shape(i)[axis]));
    start += parts.back().shape()[axis];
  }
  return parts;
}

void propose_split(Proposal& p) {
  const Dim whole = p.subject().dim(propose_axis(p));
  const int count = p.random().pick({1, 2, 2, 2, 3});
  p.add_subject();
  p.set_result_count(count);
  if (p.size(whole) >= count && p.random().chance(0.4)) return p.set("num_outputs", count);
  Shape lengths;
  Dim rest = whole;
  while (std::ssize(lengths) < count - 1) {
    const int64_t most = p.size(rest);
    lengths.emplace_back(most >= 2 && p.random().chance(0.8) ? p.random().between(1, most - 1) : 0);
    rest = rest - lengths.back();
  }
  lengths.push_back(rest);
  p.random().shuffle(lengths);
  p.add_sizes(lengths);
}

Op split_op() {
  return {.name = "Split",
          .summary = "Cuts a tensor into parts along an axis",
          .operands = {operand("input"), optional(steering("split"))},
          .attrs = {int_attr("axis", 0), optional_attr("num_outputs", AttrKind::Int)},
          .max_results = kMaxSplitParts,
          .traits = {.moves_data = true},
          .infer = infer_split,
          .kernel = split_parts,
          .propose = propose_split,
          .min_subject_rank = 1};
}

Types infer_tile(Checks& c) {
  const Type x = c.type(0);
  const std::optional<Shape> repeats = list_operand(c, 1);
  if (!repeats) return {x.has_rank() ? Type(x.dtype(), unknown_dims(x.rank())) : x};
  Shape shape = shape_of_rank(c, 0, std::ssize(*repeats));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    c.require("tile.negative", (*repeats)[axis] >= 0, "repeats holds {}", (*repeats)[axis]);
    shape[axis] = shape[axis] * (*repeats)[axis];
  }
  return {Type(x.dtype(), std::move(shape))};
}

Arrays tile(KernelCall& call) {
  const Array& x = call[0];
  const Sizes repeats = call.ints(1);
  Sizes spaced;
  Sizes repeated;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    spaced.insert(spaced.end(), {1, x.shape()[axis]});
    repeated.insert(repeated.end(), {repeats[axis], x.shape()[axis]});
  }
  return {reshape(broadcast_to(reshape(x, spaced), repeated), call.result_shape())};
}

Op tile_op() {
  return {.name = "Tile",
          .summary = "Repeats a tensor along each axis",
          .operands = {operand("input"), steering("repeats")},
          .traits = {.moves_data = true},
          .infer = infer_tile,
          .kernel = tile,
          .propose =
              [](Proposal& p) {
                Sizes repeats(p.subject().rank(), 1);
                for (const int64_t axis : draw_axes(p, p.subject().rank())) {
                  repeats[axis] = p.random().pick({0, 1, 1, 2, 2, 2, 2, 2, 3, 3});
                }
                p.add_subject();
                add_list(p, repeats);
              },
          .max_subject_rank = 4};
}

Arrays trilu(KernelCall& call) {
  const Array& x = call[0];
  const int64_t diagonal = call.has(1) ? call.ints(1)[0] : 0;
  const bool upper = is_set(call.binding(), "upper");
  const int64_t rows = x.shape()[x.rank() - 2];
  const int64_t columns = x.shape().back();
  Sizes kept = counting(0, rows * columns);
  for (int64_t& position : kept) {
    const int64_t offset = position % columns - position / columns;
    if (upper ? offset < diagonal : offset > diagonal) position = -1;
  }
  const Array zero = call.math.scalar(x.dtype, 0);
  return {reshape(take(reshape(x, {x.size() / (rows * columns), rows * columns}), 1, kept, &zero), x.shape())};
}

Op trilu_op() {
  return {.name = "Trilu",
          .summary = "Keeps the upper or lower triangle of matrices",
          .operands = {operand("input"), optional(steering("k"))},
          .attrs = {flag("upper", true)},
          .infer =
              [](Checks& c) {
                require_min_rank(c, 0, 2);
                require_scalar(c, 1);
                return Types{c.type(0)};
              },
          .kernel = trilu,
          .propose =
              [](Proposal& p) {
                p.add_subject();
                if (p.random().chance(0.6))
                  p.add_constant(Tensor::scalar(DType::I64, p.random().pick({-5, -1, 0, 1, 2})));
              },
          .min_subject_rank = 2};
}

Dim checked_block_size(Checks& c) {
  const int64_t size = c.attr<int64_t>("blocksize");
  c.require("blocks.size", size >= 1 && size <= std::numeric_limits<int32_t>::max(), "blocksize is {}", size);
  return size;
}

Dim exact_quotient(Checks& c, const Dim& dim, const Dim& divisor) {
  c.require("blocks.divides", floor_mod(dim, divisor) == 0, "the dim {} does not divide by {}", dim, divisor);
  return floor_div(dim, divisor);
}

Types infer_depth_to_space(Checks& c) {
  const Dim block = checked_block_size(c);
  const Shape x = shape_of_rank(c, 0, 4);
  return {Type(c.type(0).dtype(), {x[0], exact_quotient(c, x[1], block * block), x[2] * block, x[3] * block})};
}

Types infer_space_to_depth(Checks& c) {
  const Dim block = checked_block_size(c);
  const Shape x = shape_of_rank(c, 0, 4);
  return {Type(c.type(0).dtype(),
               {x[0], x[1] * block * block, exact_quotient(c, x[2], block), exact_quotient(c, x[3], block)})};
}

Arrays depth_to_space(KernelCall& call) {
  const int64_t block = call.attr<int64_t>("blocksize");
  const Sizes& x = call[0].shape();
  const int64_t depth = x[1] / (block * block);
  const Array moved =
      call.attr<std::string>("mode") == "DCR"
          ? transpose(reshape(call[0], {x[0], block, block, depth, x[2], x[3]}), Sizes{0, 3, 4, 1, 5, 2})
          : transpose(reshape(call[0], {x[0], depth, block, block, x[2], x[3]}), Sizes{0, 1, 4, 2, 5, 3});
  return {reshape(moved, call.result_shape())};
}

Arrays space_to_depth(KernelCall& call) {
  const int64_t block = call.attr<int64_t>("blocksize");
  const Sizes& x = call[0].shape();
  const Array blocks = reshape(call[0], {x[0], x[1], x[2] / block, block, x[3] / block, block});
  const Sizes perm = call.attr<std::string>("mode") == "DCR" ? Sizes{0, 3, 5, 1, 2, 4} : Sizes{0, 1, 3, 5, 2, 4};
  return {reshape(transpose(blocks, perm), call.result_shape())};
}

void propose_blocks(Proposal& p, bool fits_two) {
  if (!fits_two && p.random().chance(0.7)) return p.give_up();
  p.add_subject();
  p.set("blocksize", fits_two ? 2 : 1);
}

void propose_depth_to_space(Proposal& p) { propose_blocks(p, p.size(p.subject().dim(1)) % 4 == 0); }

void propose_space_to_depth(Proposal& p) {
  // Few targets have the opset that brought the mode.
  if (p.random().chance(0.95)) p.leave("mode");
  propose_blocks(p, p.size(p.subject().dim(2)) % 2 == 0 && p.size(p.subject().dim(3)) % 2 == 0);
}

Op block_op(const char* name, const char* summary, Types (*infer)(Checks&), Arrays (*kernel)(KernelCall&),
            void (*propose)(Proposal&)) {
  return {.name = name,
          .summary = summary,
          .operands = {operand("input")},
          .attrs = {required_attr("blocksize", AttrKind::Int), string_attr("mode", {"DCR", "CRD"})},
          .traits = {.moves_data = true},
          .infer = infer,
          .kernel = kernel,
          .propose = propose,
          .min_subject_rank = 4,
          .max_subject_rank = 4};
}

}  // namespace

std::vector<Op> layout_ops() {
  return {
      transpose_op(),
      concat_op(),
      split_op(),
      tile_op(),
      trilu_op(),
      block_op("DepthToSpace", "Moves channels into spatial blocks", infer_depth_to_space, depth_to_space,
               propose_depth_to_space),
      block_op("SpaceToDepth", "Moves spatial blocks into channels", infer_space_to_depth, space_to_depth,
               propose_space_to_depth),
  };
}

}  // namespace irvet::ops

// Operators that read or write elements at indices.
#include <algorithm>
#include <utility>

#include "verifier/ops/tensor/family.h"

namespace irvet::ops {
namespace {

/// Checks the indices of operand 1, as far as they are known. They index `dims` in turn.
void require_indices_within(Checks& c, const Shape& dims) {
  const auto require_within = [&](const Dim& index, const Dim& dim) {
    c.require("index.range", index >= -dim && index < dim, "index {} is out of range for a dim of {}", index, dim);
  };
  if (dims.empty()) return;
  if (const Tensor* constant = c.constant(1)) {
    // The bound of a negative index is that of its complement, so one index for each dim stands for all.
    const auto reach = [](int64_t index) { return index < 0 ? ~index : index; };
    const Tensor widened = constant->widened();
    const std::span<const int64_t> indices = widened.lanes<int64_t>();
    for (size_t axis = 0; axis < std::min(dims.size(), indices.size()); ++axis) {
      int64_t farthest = 0;
      for (size_t i = axis; i < indices.size(); i += dims.size()) {
        if (reach(indices[i]) > reach(farthest)) farthest = indices[i];
      }
      require_within(farthest, dims[axis]);
    }
  } else if (const std::optional<Shape> values = c.values(1)) {
    for (size_t i = 0; i < values->size(); ++i) require_within((*values)[i], dims[i % dims.size()]);
  }
}

Sizes decided_indices(Sizes indices, int64_t size) {
  for (int64_t& index : indices) index = checked_index(index, size);
  return indices;
}

int64_t draw_index(Proposal& p, int64_t size) { return spelled_axis(p, p.random().between(0, size - 1), size); }

Types infer_gather(Checks& c) {
  const Type x = c.type(0);
  const Type indices = c.type(1);
  if (!x.has_rank()) return {x};
  const int64_t axis = checked_axis(c, c.attr<int64_t>("axis"), x.rank());
  require_indices_within(c, {x.dim(axis)});
  if (!indices.has_rank()) return {Type::unranked(x.dtype())};
  const Shape front = joined(dims_between(x.shape(), 0, axis), indices.shape());
  const Type result(x.dtype(), joined(front, dims_from(x.shape(), axis + 1)));
  const std::optional<Sizes> picked = to_sizes(c.values(1).value_or(unknown_dims(1)));
  if (!picked) return {result};
  return {with_moved_values(
      c, result, [&](const Array& from) { return take(from, axis, decided_indices(*picked, from.shape()[axis])); })};
}

Arrays gather_kernel(KernelCall& call) {
  const int64_t axis = from_front(call.attr<int64_t>("axis"), call[0].rank());
  return {reshape(take(call[0], axis, decided_indices(call.ints(1), call[0].shape()[axis])), call.result_shape())};
}

void propose_gather(Proposal& p) {
  const int64_t size = p.size(p.subject().dim(propose_axis(p)));
  if (size == 0) return p.give_up();
  Sizes shape = *to_sizes(draw_shape(p, p.random().pick({0, 0, 1, 1, 1, 2})));
  Sizes indices(element_count(shape));
  for (int64_t& index : indices) index = draw_index(p, size);
  if (p.random().chance(0.15)) {
    shape = {size};
    indices = counting(0, size);
  }
  p.add_subject();
  p.add_constant(Tensor::from_ints(draw_index_dtype(p), shape, indices));
}

Op gather_op() {
  return {.name = "Gather",
          .summary = "Picks slices along an axis",
          .operands = {operand("data", kAnyOrPacked), indices_operand()},
          .attrs = {int_attr("axis", 0)},
          .traits = {.moves_data = true},
          .infer = infer_gather,
          .kernel = gather_kernel,
          .propose = propose_gather,
          .min_subject_rank = 1,
          .max_subject_rank = 4};
}

/// Checks the indices of GatherElements or ScatterElements, and gives a type with their shape and the data's dtype.
Type indexed_elements(Checks& c) {
  const Type x = c.type(0);
  if (!x.has_rank()) return c.type(1).with_dtype(x.dtype());
  const int64_t axis = checked_axis(c, c.attr<int64_t>("axis"), x.rank());
  Shape shape = shape_of_rank(c, 1, x.rank());
  for (int64_t other = 0; other < x.rank(); ++other) {
    c.require("elements.dims", other == axis || shape[other] <= x.dim(other), "the indices {} outgrow {} on axis {}",
              c.type(1), x, other);
  }
  require_indices_within(c, {x.dim(axis)});
  return Type(x.dtype(), std::move(shape));
}

Sizes element_positions(KernelCall& call) {
  const int64_t axis = from_front(call.attr<int64_t>("axis"), call[0].rank());
  return positions_along(call[0].shape(), axis, decided_value(call[1]));
}

/// Adds the subject and indices that mostly do not repeat along the axis. Returns their shape, or none on giving up.
std::optional<Sizes> propose_elements(Proposal& p) {
  Random& random = p.random();
  const int64_t axis = propose_axis(p);
  Sizes shape;
  for (const Dim& dim : p.subject().shape()) shape.push_back(p.size(dim));
  const int64_t size = shape[axis];
  if (size == 0) {
    p.give_up();
    return std::nullopt;
  }
  for (int64_t& dim : shape) dim = dim > 1 && random.chance(0.25) ? dim - 1 : dim;
  shape[axis] = random.between(1, random.chance(0.2) ? size + 1 : size);
  const int64_t inner = strides_of(shape)[axis];
  const Sizes shifts = draw_numbers(p, inner, 0, size - 1);
  Sizes indices = counting(0, element_count(shape));
  for (int64_t& index : indices) {
    index = spelled_axis(p, (index / inner % shape[axis] + shifts[index % inner]) % size, size);
  }
  p.add_subject();
  p.add_constant(Tensor::from_ints(draw_index_dtype(p), shape, indices));
  return shape;
}

Op gather_elements_op() {
  return {.name = "GatherElements",
          .summary = "Picks an element along an axis for each index",
          .operands = {operand("data"), indices_operand()},
          .attrs = {int_attr("axis", 0)},
          .traits = {.moves_data = true},
          .infer = [](Checks& c) { return Types{indexed_elements(c)}; },
          .kernel = [](KernelCall& call) { return Arrays{gather(call[0], call[1].shape(), element_positions(call))}; },
          .propose = propose_elements,
          .min_subject_rank = 1};
}

/// Checks the index tuples of GatherND or ScatterND, and gives the type of the slices that they address.
Type indexed_slices(Checks& c, int64_t batch, int64_t min_length) {
  const Type x = c.type(0);
  const Type indices = c.type(1);
  require_min_rank(c, 0, 1);
  require_min_rank(c, 1, 1);
  if (!x.has_rank() || !indices.has_rank()) return Type::unranked(x.dtype());
  c.require("tuples.batch-dims", batch >= 0 && batch < std::min(x.rank(), indices.rank()),
            "batch_dims is {} for {} and {}", batch, x, indices);
  for (int64_t axis = 0; axis < batch; ++axis) {
    c.require("tuples.batch", x.dim(axis) == indices.dim(axis), "{} and {} differ on axis {}", x, indices, axis);
  }
  const Dim& length = indices.dim(-1);
  c.require("tuples.length", length >= min_length && length <= x.rank() - batch, "tuples of {} cannot index {}", length,
            x);
  if (!length.is_constant()) return Type::unranked(x.dtype());
  const int64_t end = batch + length.value();
  require_indices_within(c, dims_between(x.shape(), batch, end));
  return Type(x.dtype(), joined(dims_between(indices.shape(), 0, indices.rank() - 1), dims_from(x.shape(), end)));
}

/// The data as rows, and the row that each index tuple addresses.
struct Rows {
  Array table;
  Sizes addressed;
};

Rows addressed_rows(KernelCall& call, int64_t batch) {
  const std::span<const int64_t> shape = call[0].shape();
  const std::span<const int64_t> tuples = std::span(call[1].shape()).first(call[1].rank() - 1);
  const int64_t length = call[1].shape().back();
  const int64_t per_batch = element_count(tuples.subspan(batch));
  const Sizes indices = call.ints(1);
  Sizes rows = counting(0, element_count(tuples));
  for (int64_t& row : rows) {
    const int64_t first = row * length;
    row /= per_batch;
    for (int64_t i = 0; i < length; ++i)
      row = row * shape[batch + i] + checked_index(indices[first + i], shape[batch + i]);
  }
  const Sizes table{element_count(shape.first(batch + length)), element_count(shape.subspan(batch + length))};
  return {reshape(call[0], table), std::move(rows)};
}

/// Adds the subject and index tuples. Returns the shape of the slices that they address, or none on giving up.
std::optional<Shape> propose_tuples(Proposal& p, int64_t batch) {
  const Shape input = p.subject().shape();
  const int64_t length = p.random().between(1, std::ssize(input) - batch);
  Sizes sizes;
  for (const Dim& dim : dims_between(input, 0, batch + length)) sizes.push_back(p.size(dim));
  if (element_count(sizes) == 0) {
    p.give_up();
    return std::nullopt;
  }
  Sizes tuples(sizes.begin(), sizes.begin() + batch);
  for (int extra = p.random().pick({0, 1, 1, 1, 2}); extra > 0; --extra) tuples.push_back(p.random().between(1, 3));
  Sizes indices(element_count(tuples) * length);
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = draw_index(p, sizes[batch + i % length]);
  const Shape slices = joined(to_shape(tuples), dims_from(input, batch + length));
  tuples.push_back(length);
  p.add_subject();
  p.add_constant(Tensor::from_ints(DType::I64, tuples, indices));
  return slices;
}

Op gather_nd_op() {
  return {.name = "GatherND",
          .summary = "Picks a slice for each tuple of indices",
          .operands = {operand("data"), indices_operand()},
          .attrs = {int_attr("batch_dims", 0)},
          .traits = {.moves_data = true},
          .infer = [](Checks& c) { return Types{indexed_slices(c, c.attr<int64_t>("batch_dims"), 1)}; },
          .kernel =
              [](KernelCall& call) {
                const Rows rows = addressed_rows(call, call.attr<int64_t>("batch_dims"));
                return Arrays{reshape(take(rows.table, 0, rows.addressed), call.result_shape())};
              },
          .propose =
              [](Proposal& p) {
                const int64_t batch = p.random().chance(0.3) ? p.random().between(0, p.subject().rank() - 1) : 0;
                p.set("batch_dims", batch);
                propose_tuples(p, batch);
              },
          .min_subject_rank = 1,
          .max_subject_rank = 4};
}

Types infer_scatter(Checks& c, const Type& addressed) {
  // Otherwise the solver would take the operator to be valid at all sizes.
  if (!addressed.has_rank()) c.require("scatter.updates", Cond::unknown(), "the updates must fit the indices");
  c.require("scatter.mean", addressed.dtype() != DType::Bool || c.attr<std::string>("reduction") != "mean",
            "bools have no mean");
  if (!addressed.has_rank()) return {c.type(0)};
  const Shape updates = shape_of_rank(c, 2, addressed.rank());
  for (int64_t axis = 0; axis < addressed.rank(); ++axis) {
    c.require("scatter.updates", updates[axis] == addressed.dim(axis), "the updates are {}, but must be {}", c.type(2),
              addressed);
  }
  return {c.type(0)};
}

Binary combiner(std::string_view reduction, DType dtype) {
  const bool is_bool = dtype == DType::Bool;
  if (reduction == "mul") return is_bool ? Binary::And : Binary::Mul;
  if (reduction == "min") return is_bool ? Binary::And : Binary::Min;
  if (is_bool) return Binary::Or;
  return reduction == "max" ? Binary::Max : Binary::Add;
}

/// The table with the rows at `targets` replaced. The last of several replacements wins.
Array with_rows(const Array& table, const Sizes& targets, const Array& rows) {
  const int64_t count = table.shape()[0];
  Sizes sources = counting(0, count);
  for (int64_t i = 0; i < std::ssize(targets); ++i) sources[targets[i]] = count + i;
  return take(concat(Arrays{table, rows}, 0), 0, sources);
}

/// Combines the updates into the table in rounds, each of which has at most one for a row.
Array combined_rows(const Arithmetic& math, Binary function, Rows rows, const Array& updates) {
  std::vector<Sizes> rounds;
  std::vector<size_t> hits(rows.table.shape()[0]);
  for (int64_t i = 0; i < std::ssize(rows.addressed); ++i) {
    const size_t round = hits[rows.addressed[i]]++;
    if (round == rounds.size()) rounds.emplace_back();
    rounds[round].push_back(i);
  }
  for (const Sizes& sources : rounds) {
    Sizes targets;
    for (const int64_t source : sources) targets.push_back(rows.addressed[source]);
    const Array combined = math.binary(function, take(rows.table, 0, targets), take(updates, 0, sources));
    rows.table = with_rows(rows.table, targets, combined);
  }
  return rows.table;
}

Array scattered(KernelCall& call, Rows rows) {
  const Arithmetic& math = call.math;
  const std::string& reduction = call.attr<std::string>("reduction");
  const DType dtype = rows.table.dtype;
  const Array updates = reshape(call[2], {std::ssize(rows.addressed), rows.table.shape()[1]});
  if (reduction != "none" && reduction != "mean") {
    return combined_rows(math, combiner(reduction, dtype), std::move(rows), updates);
  }
  Sizes counts(rows.table.shape()[0], 1);
  for (const int64_t row : rows.addressed) ++counts[row];
  const Array terms = math.leaf(Tensor::from_ints(DType::I64, {std::ssize(counts), 1}, counts));
  if (reduction == "none") {
    const Array contested = math.compare(Comparison::Less, math.scalar(DType::I64, 2), terms);
    return left_open(math, with_rows(rows.table, rows.addressed, updates), contested);
  }
  const DType work = is_float(dtype) || dtype == DType::U64 ? dtype : DType::I64;
  rows.table = converted(math, rows.table, work);
  const Array divisors = converted(math, terms, work);
  Array sums = combined_rows(math, Binary::Add, std::move(rows), converted(math, updates, work));
  if (!is_float(work)) sums = math.sub(sums, math.binary(Binary::Mod, sums, divisors));  // An integer mean rounds down.
  return converted(math, math.div(sums, divisors), dtype);
}

void propose_updates(Proposal& p, const Shape& shape) {
  p.add(p.subject().dtype(), shape);
  if (p.random().chance(0.4)) return p.leave("reduction");
  // Few targets have the opset that brought the mean.
  if (p.random().chance(0.9)) p.set("reduction", std::string(p.random().pick({"add", "mul", "max", "min"})));
}

Op scatter(const char* name, const char* summary) {
  return {.name = name,
          .summary = summary,
          .operands = {operand("data"), indices_operand(), operand("updates")},
          .attrs = {string_attr("reduction", {"none", "add", "mul", "max", "min", "mean"})},
          .min_subject_rank = 1,
          .max_subject_rank = 4};
}

Op scatter_elements_op() {
  Op op = scatter("ScatterElements", "Writes an element along an axis for each index");
  op.attrs.push_back(int_attr("axis", 0));
  op.infer = [](Checks& c) { return infer_scatter(c, indexed_elements(c)); };
  op.kernel = [](KernelCall& call) {
    const Array table = scattered(call, {reshape(call[0], {call[0].size(), 1}), element_positions(call)});
    return Arrays{reshape(table, call[0].shape())};
  };
  op.propose = [](Proposal& p) {
    if (const std::optional<Sizes> shape = propose_elements(p)) propose_updates(p, to_shape(*shape));
  };
  return op;
}

Op scatter_nd_op() {
  Op op = scatter("ScatterND", "Writes a slice for each tuple of indices");
  op.infer = [](Checks& c) { return infer_scatter(c, indexed_slices(c, 0, 0)); };
  op.kernel = [](KernelCall& call) {
    return Arrays{reshape(scattered(call, addressed_rows(call, 0)), call[0].shape())};
  };
  op.propose = [](Proposal& p) {
    if (const std::optional<Shape> shape = propose_tuples(p, 0)) propose_updates(p, *shape);
  };
  return op;
}

Arrays non_zero(KernelCall& call) {
  const Tensor mask = decided_value(converted(call.math, call[0], DType::Bool));
  Sizes positions;
  for (int64_t i = 0; i < mask.size(); ++i) {
    if (mask.as_int(i) != 0) positions.push_back(i);
  }
  const Sizes strides = strides_of(mask.shape());
  Sizes coordinates;
  for (int64_t axis = 0; axis < mask.rank(); ++axis) {
    for (const int64_t position : positions) coordinates.push_back(position / strides[axis] % mask.shape()[axis]);
  }
  return {call.math.leaf(Tensor::from_ints(DType::I64, {mask.rank(), std::ssize(positions)}, coordinates))};
}

Op non_zero_op() {
  return {.name = "NonZero",
          .summary = "The coordinates of the elements that are not zero",
          .operands = {operand("X")},
          .traits = {.data_dependent_shape = true},
          .infer =
              [](Checks& c) {
                const Dim rank = c.type(0).has_rank() ? c.type(0).rank() : Dim::unknown();
                return Types{Type(DType::I64, {rank, Dim::unknown()})};
              },
          .kernel = non_zero,
          .min_subject_rank = 1};
}

}  // namespace

std::vector<Op> indexing_ops() {
  return {gather_op(), gather_elements_op(), gather_nd_op(), scatter_elements_op(), scatter_nd_op(), non_zero_op()};
}

}  // namespace irvet::ops

// Sequences and optional values. Their types say less than a tensor's, so their kernels check what the rules cannot.
#include <numeric>

#include "verifier/eval/value.h"
#include "verifier/ops/tensor/kernels.h"
#include "verifier/ops/tensor/rules.h"
#include "verifier/ops/tensor/specs.h"
#include "verifier/text/parser.h"

namespace irvet {
namespace {

using namespace ops;

Type sequence_item(Checks& c) {
  c.require("operand.dtype", c.type(0).kind() == TypeKind::Sequence, "{} is not a sequence", c.type(0));
  return c.type(0).item();
}

Type item_operand(Checks& c, size_t index, DType dtype) {
  const Type type = c.type(index);
  c.require("operand.dtype", type.is_tensor() && type.dtype() == dtype, "a sequence of {} cannot hold {}", dtype, type);
  return type;
}

void require_index_dtype(Checks& c, size_t index) {
  if (!c.has(index)) return;
  c.require("operand.dtype", c.type(index).is_tensor() && kIndexInts.contains(c.type(index).dtype()),
            "operand {} cannot be {}", index, c.type(index));
}

/// Counted from the front, if the items and the operand are known. `spare` is 1 where the end is a position too.
std::optional<int64_t> known_position(Checks& c, size_t index, int64_t spare) {
  require_index_dtype(c, index);
  require_scalar(c, index);
  if (c.items(0) == nullptr) return std::nullopt;
  const int64_t count = std::ssize(*c.items(0));
  const std::optional<Sizes> given = c.values(index) ? to_sizes(*c.values(index)) : std::nullopt;
  if (c.has(index) && (!given || given->size() != 1)) return std::nullopt;
  const int64_t position = given ? from_front(given->front(), count) : count + spare - 1;
  return position >= 0 && position < count + spare ? std::optional(position) : std::nullopt;
}

bool is_given(const Values& operands, size_t index) {
  return index < operands.size() && operands[index].kind() != ValueKind::None;
}

/// The same in a run. With no operand it is the last one.
int64_t position_in(const Values& operands, size_t index, int64_t spare) {
  const int64_t count = std::ssize(operands[0].fields());
  if (is_given(operands, index) && operands[index].array().size() != 1) throw RunError("a position is one number");
  const int64_t given =
      is_given(operands, index) ? decided_value(operands[index].array()).as_int(0) : count + spare - 1;
  if (given < -count || given >= count + spare) throw RunError("a sequence of {} has no position {}", count, given);
  return from_front(given, count);
}

Type infer_construct(Checks& c) {
  Types items;
  for (size_t i = 0; i < c.operand_count(); ++i) items.push_back(item_operand(c, i, c.type(0).dtype()));
  return Type::sequence(c.type(0).dtype(), std::move(items));
}

Type infer_insert(Checks& c) {
  const Type item = item_operand(c, 1, sequence_item(c).dtype());
  const std::optional<int64_t> position = known_position(c, 2, 1);
  if (!position) return Type::sequence(join(sequence_item(c), item));
  Types items = *c.items(0);
  items.insert(items.begin() + *position, item);
  return Type::sequence(item.dtype(), std::move(items));
}

Value insert_item(const Binding&, const Values& operands, const Arithmetic&) {
  Values items = operands[0].fields();
  items.insert(items.begin() + position_in(operands, 2, 1), operands[1]);
  return Value::sequence(std::move(items));
}

Type infer_erase(Checks& c) {
  const Type item = sequence_item(c);
  const std::optional<int64_t> position = known_position(c, 1, 0);
  if (!position) return c.type(0);
  Types items = *c.items(0);
  items.erase(items.begin() + *position);
  return Type::sequence(item.dtype(), std::move(items));
}

Value erase_item(const Binding&, const Values& operands, const Arithmetic&) {
  Values items = operands[0].fields();
  items.erase(items.begin() + position_in(operands, 1, 0));
  return Value::sequence(std::move(items));
}

Type infer_at(Checks& c) {
  const Type item = sequence_item(c);
  const std::optional<int64_t> position = known_position(c, 1, 0);
  return position ? c.items(0)->at(*position) : item;
}

Type infer_length(Checks& c) {
  sequence_item(c);
  const Type length(DType::I64, {});
  return c.items(0) != nullptr ? length.with_values({std::ssize(*c.items(0))}) : length;
}

/// The lengths that `split` gives to the parts of a dim. Nothing if it does not fit.
std::optional<Sizes> part_lengths(int64_t dim, const Tensor& split) {
  Sizes lengths = split.to_ints();
  if (split.rank() == 0) {
    if (lengths[0] <= 0) return std::nullopt;
    Sizes parts(dim / lengths[0], lengths[0]);
    if (dim % lengths[0] != 0) parts.push_back(dim % lengths[0]);
    return parts;
  }
  const bool are_parts = std::ranges::all_of(lengths, [&](int64_t length) { return length >= 0 && length <= dim; });
  if (split.rank() != 1 || !are_parts || std::reduce(lengths.begin(), lengths.end()) != dim) return std::nullopt;
  return lengths;
}

Type infer_split(Checks& c) {
  const Type input = item_operand(c, 0, c.type(0).dtype());
  require_index_dtype(c, 1);
  if (!input.has_rank()) return Type::sequence(input);
  const int64_t axis = checked_axis(c, c.attr<int64_t>("axis"), input.rank());
  const auto part = [&](const Dim& length) {
    Shape shape = input.shape();
    shape[axis] = length;
    if (!c.has(1) && !is_set(c.binding(), "keepdims")) shape.erase(shape.begin() + axis);
    return Type(input.dtype(), std::move(shape));
  };
  const Dim& dim = input.dim(axis);
  const bool is_countable = dim.is_constant() && dim.value() <= 1 << 20 && (!c.has(1) || c.constant(1) != nullptr);
  if (!is_countable) return Type::sequence(part(c.has(1) ? Dim::unknown() : Dim(1)));
  const auto lengths = part_lengths(dim.value(), c.has(1) ? *c.constant(1) : Tensor::scalar(DType::I64, 1));
  c.require("split.sum", lengths.has_value(), "split does not divide a dim of {}", dim);
  if (lengths->empty()) return Type::sequence(part(Dim::unknown()));
  Types items;
  for (const int64_t length : *lengths) items.push_back(part(length));
  return Type::sequence(input.dtype(), std::move(items));
}

Value split_items(const Binding& binding, const Values& operands, const Arithmetic&) {
  const Array& input = operands[0].array();
  const int64_t axis = checked_index(binding.attr<int64_t>("axis"), input.rank());
  const bool has_split = is_given(operands, 1);
  const auto lengths =
      part_lengths(input.shape()[axis], has_split ? decided_value(operands[1].array()) : Tensor::scalar(DType::I64, 1));
  if (!lengths) throw RunError("split does not divide a dim of {}", input.shape()[axis]);
  Values items;
  int64_t start = 0;
  for (const int64_t length : *lengths) {
    const Array part = slice(input, axis, std::exchange(start, start + length), length);
    Sizes shape = part.shape();
    if (!has_split && !is_set(binding, "keepdims")) shape.erase(shape.begin() + axis);
    items.emplace_back(reshape(part, std::move(shape)));
  }
  return Value::sequence(std::move(items));
}

Type infer_concat(Checks& c) {
  const Type item = sequence_item(c);
  if (!item.has_rank()) return item;
  const bool stacks = is_set(c.binding(), "new_axis");
  const int64_t axis = checked_axis(c, c.attr<int64_t>("axis"), item.rank() + (stacks ? 1 : 0));
  Dim total = Dim::unknown();
  if (const Types* items = c.items(0)) {
    const auto with_item = [&](const Dim& sum, const Type& each) { return sum + (stacks ? Dim(1) : each.dim(axis)); };
    total = std::accumulate(items->begin(), items->end(), Dim(0), with_item);
  }
  Shape shape = item.shape();
  if (stacks) shape.insert(shape.begin() + axis, 1);
  shape[axis] = total;
  return {item.dtype(), std::move(shape)};
}

Value concat_items(const Binding& binding, const Values& operands, const Arithmetic&) {
  if (operands[0].fields().empty()) throw RunError("the sequence is empty");
  const bool stacks = is_set(binding, "new_axis");
  const int64_t rank = operands[0].fields().front().array().rank() + (stacks ? 1 : 0);
  const int64_t axis = checked_index(binding.attr<int64_t>("axis"), rank);
  Arrays parts;
  for (const Value& item : operands[0].fields()) {
    Sizes shape = item.array().shape();
    if (std::ssize(shape) + (stacks ? 1 : 0) != rank) throw RunError("the ranks in the sequence differ");
    if (stacks) shape.insert(shape.begin() + axis, 1);
    parts.push_back(reshape(item.array(), shape));
    shape[axis] = parts.front().shape()[axis];
    if (shape != parts.front().shape()) throw RunError("the shapes in the sequence differ");
  }
  return Value(concat(parts, axis));
}

Type infer_optional(Checks& c) {
  Type item = c.has(0) ? c.type(0) : Type();
  try {
    const std::string stated = c.binding().attr_or("type", std::string("_"));
    Lexer lexer(stated, "type");
    if (!c.has(0)) item = parse_type(lexer);
  } catch (const InputError&) {
    item = {};
  }
  c.require("operand.dtype", item.is_tensor() || item.kind() == TypeKind::Sequence, "an optional cannot hold {}", item);
  return Type::optional(item);
}

Value present_item(const Binding&, const Values& operands, const Arithmetic&) {
  if (operands[0].is_nothing()) throw RunError("the optional value is not there");
  return operands[0];
}

}  // namespace

void add_container_ops(OpRegistry& registry) {
  const auto add = [&](const char* name, const char* summary, std::vector<OperandSpec> operands,
                       std::vector<AttrSpec> attrs, Type (*infer)(Checks&), decltype(Op::container_kernel) kernel) {
    registry.add({.name = name,
                  .summary = summary,
                  .operands = std::move(operands),
                  .attrs = std::move(attrs),
                  .infer = [infer](Checks& c) { return Types{infer(c)}; },
                  .container_kernel = std::move(kernel),
                  .frequency = Frequency::Never,
                  .kind = OpKind::Container});
  };
  const OperandSpec items = operand("input_sequence");
  const OperandSpec position = steering("position", kIndexInts);
  const auto all = [](const Binding&, const Values& operands, const Arithmetic&) { return Value::sequence(operands); };

  add(
      "SequenceEmpty", "A sequence of no tensors", {}, {optional_attr("dtype", AttrKind::DType)},
      [](Checks& c) { return Type::sequence(c.binding().attr_or("dtype", DType::F32), {}); }, all);
  add("SequenceConstruct", "A sequence of its operands", {variadic(operand("inputs"))}, {}, infer_construct, all);
  add("SequenceInsert", "A sequence with one more tensor, by default at its end",
      {items, operand("tensor"), optional(position)}, {}, infer_insert, insert_item);
  add("SequenceErase", "A sequence without one tensor, by default its last", {items, optional(position)}, {},
      infer_erase, erase_item);
  add("SequenceAt", "One tensor of a sequence", {items, position}, {}, infer_at,
      [](const Binding&, const Values& operands, const Arithmetic&) {
        return operands[0].fields()[position_in(operands, 1, 0)];
      });
  add("SequenceLength", "How many tensors a sequence has", {items}, {}, infer_length,
      [](const Binding&, const Values& operands, const Arithmetic& math) {
        return Value(math.leaf(Tensor::list({std::ssize(operands[0].fields())}).reshaped({})));
      });
  add("SplitToSequence", "The parts of a tensor along an axis",
      {operand("input"), optional(steering("split", kIndexInts))}, {int_attr("axis", 0), flag("keepdims", true)},
      infer_split, split_items);
  add("ConcatFromSequence", "Joins or stacks the tensors of a sequence", {items},
      {required_attr("axis", AttrKind::Int), flag("new_axis")}, infer_concat, concat_items);
  add("Optional", "Its operand, or else nothing of the stated type", {optional(operand("input"))},
      {optional_attr("type", AttrKind::String)}, infer_optional,
      [](const Binding&, const Values& operands, const Arithmetic&) {
        return is_given(operands, 0) ? operands[0] : Value::nothing();
      });
  add(
      "OptionalHasElement", "Whether an optional value is there", {optional(operand("input"))}, {},
      [](Checks&) { return Type(DType::Bool, {}); },
      [](const Binding&, const Values& operands, const Arithmetic& math) {
        return Value(math.scalar(DType::Bool, is_given(operands, 0) && !operands[0].is_nothing() ? 1 : 0));
      });
  add(
      "OptionalGetElement", "An optional value, which must be there", {operand("input")}, {},
      [](Checks& c) { return c.type(0).kind() == TypeKind::Optional ? c.type(0).item() : c.type(0); }, present_item);
  add(
      "identity", "Identity, for a sequence or an optional value", {operand("input")}, {},
      [](Checks& c) { return c.type(0); },
      [](const Binding&, const Values& operands, const Arithmetic&) { return operands[0]; });
}

}  // namespace irvet

// Scan and SequenceMap, as loops that read one part of each scanned input in each iteration.
#include <algorithm>
#include <numeric>

#include "families/onnx/import_graph.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

/// One number for each scanned input or output. They are 0 unless the node states them.
Sizes scan_list(const onnx::NodeProto& node, std::string_view name, size_t count) {
  const auto found = std::ranges::find(node.attribute(), name, &onnx::AttributeProto::name);
  if (found == node.attribute().end()) return Sizes(count);
  if (static_cast<size_t>(found->ints_size()) != count)
    throw MalformedOnnx("attribute '{}' must have {} elements", name, count);
  return {found->ints().begin(), found->ints().end()};
}

int64_t scan_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) throw MalformedOnnx("axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Var reversed(LiftedFunction& draft, Var x, int64_t axis) {
  const auto list = [&](int64_t value) { return draft.constant(Tensor::list({value})); };
  return draft.emit("Slice", {x, list(-1), list(INT64_MIN), list(axis), list(-1)});
}

/// Binds `result` to what a loop has stacked, in this direction and along this axis.
void append_scan_output(LiftedFunction& draft, Var stacked, int64_t axis, bool is_reversed, Var result) {
  const Type type = draft.inferred(stacked);
  if (!type.has_rank()) throw Unsupported("the rank of a scanned output is not known");
  Sizes perm(type.rank() - 1);
  std::iota(perm.begin(), perm.end(), 1);
  perm.insert(perm.begin() + scan_axis(axis, type.rank()), 0);
  const Var ordered = is_reversed ? reversed(draft, stacked, 0) : stacked;
  draft.append({standard_op("Transpose"), {ordered}, {{"perm", perm}}, {result}});
}

}  // namespace

void GraphLifter::lift_scan(const onnx::NodeProto& node) {
  Binding loop = start_binding(*standard_op("loop"), node);
  const auto stated = std::ranges::find(node.attribute(), "num_scan_inputs", &onnx::AttributeProto::name);
  if (stated == node.attribute().end() || stated->i() < 1 || stated->i() > node.input_size())
    throw MalformedOnnx("attribute 'num_scan_inputs' is missing or out of range");
  const size_t states = loop.operands.size() - stated->i();
  const Types operands = draft_.inferred(loop.operands);
  if (!std::ranges::all_of(operands, &Type::has_rank) || loop.results.size() < states)
    throw Unsupported("the rank of an operand is not known");

  // The body takes the states, and then a slice of each scanned input.
  Vars scanned(loop.operands.begin() + static_cast<ptrdiff_t>(states), loop.operands.end());
  Sizes axes = scan_list(node, "scan_input_axes", scanned.size());
  const Sizes directions = scan_list(node, "scan_input_directions", scanned.size());
  Types params;
  for (const Type& type : operands) params.push_back(type.plain());
  for (size_t i = 0; i < scanned.size(); ++i) {
    Shape shape = params[states + i].shape();
    axes[i] = scan_axis(axes[i], std::ssize(shape));
    if ((shape[axes[i]] != operands[states].dim(axes[0])).is_true())
      throw MalformedOnnx("its sequences differ in length");
    shape.erase(shape.begin() + axes[i]);
    params[states + i] = Type(params[states + i].dtype(), shape);
    if (directions[i] != 0) scanned[i] = reversed(draft_, scanned[i], axes[i]);
  }
  Block body = lift_subgraph(node, "body", params);
  const Types yielded = draft_.inferred(body.results);
  if (body.params.size() != params.size() || yielded.size() != loop.results.size())
    throw MalformedOnnx("its body has another number of inputs or outputs");
  if (!std::ranges::all_of(yielded, &Type::has_rank)) throw Unsupported("the rank of a result is not known");

  const Var counter = draft_.new_var();
  const Var condition = draft_.new_var();
  for (size_t i = scanned.size(); i-- > 0;) {
    const Binding slice{standard_op("Gather"), {scanned[i], counter}, {{"axis", axes[i]}}, {body.params[states + i]}};
    body.bindings.insert(body.bindings.begin(), slice);
  }
  body.params.resize(states);
  body.params.insert(body.params.begin(), {counter, condition});
  body.results.insert(body.results.begin(), condition);
  loop.blocks.push_back(std::move(body));
  const Var axis = draft_.constant(Tensor::list({axes[0]}).reshaped({}));
  loop.operands.resize(states);
  loop.operands.insert(loop.operands.begin(),
                       {draft_.emit("Gather", {draft_.emit("Shape", {scanned[0]}), axis}), Var{}});

  const Vars outputs = loop.results;
  const Sizes output_axes = scan_list(node, "scan_output_axes", outputs.size() - states);
  const Sizes output_directions = scan_list(node, "scan_output_directions", outputs.size() - states);
  for (size_t i = 0; i < outputs.size(); ++i) {
    Shape shape = yielded[i].shape();
    if (i >= states) shape.insert(shape.begin(), operands[states].dim(axes[0]));
    if (i >= states && (output_axes[i - states] != 0 || output_directions[i - states] != 0))
      loop.results[i] = draft_.new_var();
    draft_.set_inferred(loop.results[i], Type(yielded[i].dtype(), shape));
  }
  const Vars stacked = draft_.bindings.emplace_back(std::move(loop)).results;
  for (size_t i = states; i < outputs.size(); ++i) {
    if (stacked[i] != outputs[i])
      append_scan_output(draft_, stacked[i], output_axes[i - states], output_directions[i - states] != 0, outputs[i]);
  }
  define_outputs(node, outputs);
}

void GraphLifter::lift_sequence_map(const onnx::NodeProto& node) {
  Binding loop = start_binding(*standard_op("loop"), node);
  const Vars mapped = std::exchange(loop.operands, {});
  Types params = draft_.inferred(mapped);
  if (params.empty() || params[0].kind() != TypeKind::Sequence) throw Unsupported("it maps no known sequence");
  for (Type& type : params) type = type.kind() == TypeKind::Sequence ? type.item() : type.plain();
  Block body = lift_subgraph(node, "body", params);
  const Types yielded = draft_.inferred(body.results);
  if (body.params.size() != params.size() || yielded.size() != loop.results.size())
    throw MalformedOnnx("its body has another number of inputs or outputs");
  if (!std::ranges::all_of(yielded, &Type::is_tensor)) throw Unsupported("the type of a result is not known");

  const Vars items = std::exchange(body.params, {draft_.new_var(), draft_.new_var()});
  for (size_t i = items.size(); i-- > 0;) {
    const bool is_sequence = draft_.inferred(mapped[i]).kind() == TypeKind::Sequence;
    body.bindings.insert(body.bindings.begin(), {standard_op(is_sequence ? "SequenceAt" : "Identity"),
                                                 is_sequence ? Vars{mapped[i], body.params[0]} : Vars{mapped[i]},
                                                 {},
                                                 {items[i]}});
  }
  loop.operands = {draft_.emit("SequenceLength", {mapped[0]}), Var{}};
  Types results;
  for (size_t i = 0; i < yielded.size(); ++i) {
    loop.operands.push_back(draft_.emit("SequenceEmpty", {}, {{"dtype", yielded[i].dtype()}}));
    body.params.push_back(draft_.new_var());
    const Var item = std::exchange(body.results[i], draft_.new_var());
    body.bindings.push_back({standard_op("SequenceInsert"), {body.params.back(), item}, {}, {body.results[i]}});
    results.push_back(Type::sequence(yielded[i]));
  }
  body.results.insert(body.results.begin(), body.params[1]);
  loop.blocks.push_back(std::move(body));
  finish_binding(std::move(loop), node, results);
}

}  // namespace irvet

#include "verifier/proofs/joint_graph.h"

#include <algorithm>

#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/edit.h"
#include "verifier/ir/equality.h"
#include "verifier/ops/checks.h"
#include "verifier/ops/op.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

uint64_t content_hash(const Binding& binding) {
  uint64_t hash = hash_operation(binding);
  for (const Var operand : binding.operands) hash = hash_combine(hash, operand.id);
  return hash;
}

bool has_known_dims(const Type& type) {
  return type.has_rank() && std::ranges::none_of(type.shape(), &Dim::is_unknown);
}

bool has_known_values(const Type& type) {
  const std::optional<Shape> values = type.values();
  return values && std::ranges::none_of(*values, &Dim::is_unknown);
}

/// Whether every runtime gets the very same result from the same constants.
bool folds_alike(const Binding& binding, DType dtype) {
  constexpr std::string_view kOfAny[] = {"Abs", "Add", "ConstantOfShape", "Max", "Min", "Mul", "Neg", "Sub"};
  constexpr std::string_view kOfFloats[] = {"Cast", "CastLike", "Div", "Reciprocal", "Sqrt"};
  return binding.op->traits.moves_data || std::ranges::count(kOfAny, binding.name()) > 0 ||
         (is_float(dtype) && std::ranges::count(kOfFloats, binding.name()) > 0);
}

Binding constant_binding(Tensor value) { return {.op = standard_op("const"), .attrs = {{"value", std::move(value)}}}; }

}  // namespace

JointGraph::JointGraph(const Function& first) {
  for (const Var param : first.body.params) {
    builder_.param(first.type(param));
    facts_.push_back({.uses = kBoth});
  }
}

Vars JointGraph::add(const Module& program, const Vars& arguments, const Equality& equal) {
  if (Effects(program).of(program.main().body)) throw Unsupported("it has effects");
  ++programs_;
  equal_ = equal;
  return add_function(program, program.main(), arguments);
}

Vars JointGraph::add_function(const Module& program, const Function& function, const Vars& arguments) {
  constexpr int kDeepest = 32;
  if (++depth_ > kDeepest) throw Unsupported("it may recurse");
  Function live = function;
  remove_dead_bindings(live, Effects(program));
  Scope scope;
  for (size_t i = 0; i < arguments.size(); ++i) scope[live.body.params[i]] = arguments[i];
  Vars results = add_block(program, live, live.body, scope);
  --depth_;
  return results;
}

Vars JointGraph::add_block(const Module& program, const Function& function, const Block& block, Scope& scope) {
  constexpr size_t kMostValues = 200'000;
  for (const Binding& binding : block.bindings) {
    if (facts_.size() > kMostValues) throw Unsupported("it has over {} values", kMostValues);
    const Vars results = add_binding(program, function, binding, scope);
    for (size_t i = 0; i < results.size(); ++i) scope[binding.results[i]] = results[i];
  }
  Vars results;
  for (const Var result : block.results) results.push_back(scope.at(result));
  return results;
}

Vars JointGraph::add_binding(const Module& program, const Function& function, const Binding& binding, Scope& scope) {
  Vars operands;
  for (const Var operand : binding.operands) operands.push_back(operand ? scope.at(operand) : Var());
  while (!operands.empty() && !operands.back()) operands.pop_back();
  const auto add_inner = [&](size_t which) { return add_block(program, function, binding.blocks[which], scope); };
  if (binding.is("Identity")) return operands;
  if (binding.kind() == OpKind::Let) return add_inner(0);
  if (binding.kind() == OpKind::Call)
    return add_function(program, *program.find_function(binding.attr<std::string>("callee")), operands);
  if (binding.kind() == OpKind::If) {
    const Type condition = type(operands[0]);
    if (condition.constant() != nullptr) return add_inner(condition.constant()->as_int(0) != 0 ? 0 : 1);
    const Var flag = add_operator(
        {standard_op("Reshape"), {operands[0], add_operator(constant_binding(Tensor::list({})), {{}})[0]}}, {{}})[0];
    Vars results = add_inner(0);
    const Vars others = add_inner(1);
    for (size_t i = 0; i < results.size(); ++i) {
      if (!has_known_dims(type(results[i])) || !identical(type(results[i]), type(others[i])))
        throw Unsupported("its branches give different shapes");
      results[i] = add_operator({standard_op("Where"), {flag, results[i], others[i]}}, {{}})[0];
    }
    return results;
  }
  const bool is_plain = binding.kind() == OpKind::Tensor || binding.kind() == OpKind::Const ||
                        (binding.kind() == OpKind::Opaque && binding.blocks.empty());
  if (!is_plain || !distribution_of(binding).empty()) throw Unsupported("it has {}", binding.name());
  return add_operator({binding.op, std::move(operands), binding.attrs}, function.types(binding.results));
}

Vars JointGraph::add_operator(Binding binding, const Types& stated) {
  binding.results.resize(stated.size());
  if (const Binding* twin = find_twin(binding)) return used(*twin);
  if (std::optional<Vars> constants = folded(binding)) return *constants;
  if (const Binding* equal = find_equal(binding)) return used(*equal);
  return emit(std::move(binding), stated);
}

std::optional<Vars> JointGraph::folded(const Binding& binding) {
  if (binding.kind() != OpKind::Tensor) return std::nullopt;
  const Types operands = builder_.function().types(binding.operands);
  const Types results = infer_tensor_op(binding, operands);
  if (const auto numbers =
          results.size() == 1 && has_known_values(results[0]) ? to_sizes(*results[0].values()) : std::nullopt)
    return add_operator(constant_binding(Tensor::from_ints(results[0].dtype(), *results[0].sizes(), *numbers)), {{}});

  const auto is_constant = [](const Type& type) { return type.is_none() || type.constant() != nullptr; };
  if (!std::ranges::all_of(operands, is_constant) || !folds_alike(binding, results[0].dtype())) return std::nullopt;
  const Arithmetic math;
  std::deque<Array> arrays;
  std::vector<const Array*> given;
  for (const Type& type : operands)
    given.push_back(type.is_none() ? nullptr : &arrays.emplace_back(math.leaf(*type.constant())));
  Vars constants;
  for (const Array& value : evaluate_op(binding, given, math))
    constants.push_back(add_operator(constant_binding(value.mid), {{}})[0]);
  return constants;
}

const Binding* JointGraph::find_twin(const Binding& binding) const {
  const auto [first, last] = by_content_.equal_range(content_hash(binding));
  const auto twin = std::find_if(first, last, [&](const auto& entry) {
    const Binding& other = *entry.second;
    return other.operands == binding.operands && other.results.size() == binding.results.size() &&
           same_operation(other, binding);
  });
  return twin == last ? nullptr : twin->second;
}

const Binding* JointGraph::find_equal(const Binding& binding) const {
  const auto candidates = untraced_.find(hash_operation(binding));
  if (!equal_ || candidates == untraced_.end()) return nullptr;
  const auto may_be_equal = [&](Var a, Var b) {
    return a == b || (a && b && !is_foreign(b) && (traced(a) != nullptr || traced(b) != nullptr || type(b).values()));
  };
  const auto are_equal = [&](Var a, Var b) { return a == b || equal_(a, b); };
  for (const Binding* other : candidates->second) {
    if (!is_shared(other->result()) && other->results.size() == binding.results.size() &&
        same_operation(*other, binding) && std::ranges::equal(other->operands, binding.operands, may_be_equal) &&
        std::ranges::equal(other->operands, binding.operands, are_equal))
      return other;
  }
  return nullptr;
}

Vars JointGraph::emit(Binding binding, const Types& stated) {
  const bool is_opaque = binding.kind() == OpKind::Opaque;
  for (size_t i = 0; i < stated.size(); ++i) binding.results[i] = builder_.new_var(is_opaque ? stated[i] : Type());
  builder_.emit(binding);
  const Binding& kept = bindings_.emplace_back(std::move(binding));

  bool is_traced = can_trace(kept) && std::ranges::all_of(builder_.function().types(kept.results), has_known_dims);
  bool has_foreign = false;
  for (size_t i = 0; is_traced && i < kept.operands.size(); ++i) {
    if (!kept.operands[i]) continue;
    const OperandSpec& spec = *kept.op->operand_spec(i);
    const Type& operand = type(kept.operands[i]);
    const bool steers = spec.steers || spec.indexes >= 0;
    is_traced = steers ? has_known_values(operand) : has_known_dims(operand);
    has_foreign |= !steers && is_foreign(kept.operands[i]);
  }
  const bool is_constant = kept.kind() == OpKind::Const;
  facts_.resize(builder_.function().vars.size());
  for (const Var result : kept.results) {
    Type& type = builder_.info(result).type;
    const bool is_new = programs_ > 1 && !is_constant && !has_known_values(type);
    facts_[result.id] = {&kept, is_traced, is_traced ? has_foreign : is_new};
    if (!type.has_rank() || has_known_dims(type)) continue;
    // Two unknown dims would pass for equal.
    Shape shape = type.shape();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].is_unknown()) shape[axis] = Dim::named(fmt::format("?dim{}_{}", result.id, axis));
    }
    type = Type(type.dtype(), std::move(shape));
  }
  by_content_.emplace(content_hash(kept), &kept);
  if (programs_ == 1 && !is_traced && !is_constant && !kept.results.empty())
    untraced_[hash_operation(kept)].push_back(&kept);
  return used(kept);
}

Vars JointGraph::used(const Binding& binding) {
  for (const Var result : binding.results) facts_[result.id].uses |= programs_;
  return binding.results;
}

}  // namespace irvet

#include "verifier/solver/tracer.h"

#include <algorithm>

#include "verifier/ir/analysis.h"
#include "verifier/ir/dim_expr.h"
#include "verifier/ir/equality.h"
#include "verifier/ops/op.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

/// So there are at most 32 cases.
constexpr size_t kMaxChoices = 5;

bool squeezes_by_size(const Binding& binding) { return binding.is("Squeeze") && !binding.operand(1); }

Constraint broken(const TypeError& error) { return {error.label(), false, error.what()}; }

Shape either_shape(const Cond& condition, const Shape& a, const Shape& b) {
  Shape shape;
  for (size_t i = 0; i < a.size(); ++i) shape.push_back(if_then_else(condition, a[i], b[i]));
  return shape;
}

bool ranks_differ(const Type& a, const Type& b) { return a.has_rank() && b.has_rank() && a.rank() != b.rank(); }

}  // namespace

std::string steering_name(size_t parameter) { return fmt::format("%{}", parameter); }

bool is_worth_tracing(const Module& program) {
  bool worth = false;
  for_each_binding(program, [&](const Binding& binding) {
    const OpKind kind = binding.kind();
    worth |= kind == OpKind::If || kind == OpKind::Loop || kind == OpKind::Call || kind == OpKind::Apply ||
             kind == OpKind::Match || binding.op->traits.data_dependent_shape || squeezes_by_size(binding);
  });
  return worth;
}

ShapeCases traced_cases(const Module& program, const SizeMap& sizes) {
  ShapeCases cases;
  std::vector<bool> choices;
  while (true) {
    cases.push_back(Tracer(program, sizes, choices).trace());
    while (!choices.empty() && !choices.back()) choices.pop_back();
    if (choices.empty()) return cases;
    choices.back() = false;
  }
}

ShapeCase Tracer::trace() {
  const Function& main = module_.main();
  TracedList arguments;
  for (const Var param : main.body.params) {
    Type type = main.type(param).substitute(sizes_);
    arguments.push_back({std::move(type), arguments.size()});
  }
  Frame frame{main, TracedList(main.vars.size())};
  calls_ = {{&main.body}};
  Run run = run_apart([&] { return run_block(frame, main.body, arguments); });
  case_.constraints = std::move(run.constraints);
  if (run.results) case_.results = types_of(*run.results);
  return std::move(case_);
}

Tracer::TracedList Tracer::Frame::read(const Vars& which) const {
  TracedList values;
  for (const Var var : which) values.push_back(var ? vars[var.id] : Traced{});
  return values;
}

Types Tracer::types_of(const TracedList& values) {
  Types types;
  for (const Traced& value : values) types.push_back(value.type);
  return types;
}

Type Tracer::either(const Cond& condition, const Type& a, const Type& b) {
  if (condition.is_true()) return a;
  if (condition.is_false()) return b;
  if (a.kind() == TypeKind::Tuple && b.kind() == TypeKind::Tuple) {
    Types fields;
    for (size_t i = 0; i < a.fields().size(); ++i) fields.push_back(either(condition, a.fields()[i], b.fields().at(i)));
    return Type::tuple(std::move(fields));
  }
  if (!a.has_rank() || !b.has_rank() || a.rank() != b.rank()) return join(a, b).plain();
  const Type merged(a.dtype(), either_shape(condition, a.shape(), b.shape()));
  const std::optional<Shape> left = a.values();
  const std::optional<Shape> right = b.values();
  return left && right && identical(a, b) ? merged.with_values(either_shape(condition, *left, *right)) : merged;
}

Tracer::TracedList Tracer::run_block(Frame& frame, const Block& block, const TracedList& arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) frame.vars[block.params[i].id] = arguments[i];
  for (const Binding& binding : block.bindings) {
    --fuel_;
    TracedList results = run_binding(frame, binding);
    for (size_t i = 0; i < binding.results.size(); ++i) frame.vars[binding.results[i].id] = std::move(results[i]);
  }
  return frame.read(block.results);
}

Tracer::Run Tracer::run_apart(const std::function<TracedList()>& body) {
  ConstraintList outer = std::exchange(case_.constraints, {});
  const size_t call_depth = calls_.size();
  Run run;
  try {
    run.results = body();
  } catch (const TypeError& error) {
    case_.constraints.push_back(broken(error));
    calls_.resize(call_depth);
  }
  run.constraints = std::exchange(case_.constraints, std::move(outer));
  return run;
}

Tracer::TracedList Tracer::run_binding(Frame& frame, const Binding& binding) {
  const TracedList operands = frame.read(binding.operands);
  const size_t first_constraint = case_.constraints.size();
  Types types;
  switch (binding.kind()) {
    case OpKind::Tensor:
    case OpKind::Container:
      types = run_tensor_op(binding, types_of(operands));
      break;
    case OpKind::Const:
      types = {Type::of(binding.attr<Tensor>("value"))};
      break;
    case OpKind::Debug:
      return operands;
    case OpKind::Let:
      return run_block(frame, binding.blocks[0], {});
    case OpKind::If:
      return run_if(frame, binding);
    case OpKind::Loop:
      return run_loop(frame, binding);
    case OpKind::Opaque:
      types = frame.function.types(binding.results);
      for (Type& type : types) type = type.substitute(sizes_);
      break;
    default:
      return run_composite(frame, binding);
  }
  if (binding.is("Identity")) return operands;
  uint64_t origin = hash_operation(binding);
  for (const Traced& operand : operands) origin = hash_combine(origin, operand.origin);
  // A large tensor's own hash is of a sample.
  constexpr int64_t kHashedWhole = 64;
  if (const Tensor* value = types[0].constant(); value != nullptr && value->size() > kHashedWhole)
    origin = hash_combine(origin, value->digest());
  if (loop_depth_ == 0) name_unknowns(types, first_constraint, shape_origin(binding, operands));
  TracedList results;
  for (Type& type : types) results.push_back({std::move(type), hash_combine(origin, results.size())});
  return results;
}

uint64_t Tracer::shape_origin(const Binding& binding, const TracedList& operands) {
  uint64_t origin = hash_operation(binding);
  for (size_t i = 0; i < operands.size(); ++i) {
    const Type& type = operands[i].type;
    const OperandSpec* spec = binding.kind() == OpKind::Opaque ? nullptr : binding.op->operand_spec(i);
    const bool is_data =
        spec != nullptr && !spec->steers && spec->indexes < 0 && !binding.op->traits.data_dependent_shape;
    // An integer may be part of a shape, and then its value shows in the result's type.
    const bool only_shape_counts =
        is_data && type.has_rank() && is_float(type.dtype()) && std::ranges::none_of(type.shape(), &Dim::is_unknown);
    origin = hash_combine(origin, only_shape_counts ? hash_text(to_text(type.shape())) : operands[i].origin);
  }
  return origin;
}

void Tracer::name_unknowns(Types& types, size_t first_constraint, uint64_t origin) {
  const auto next_size = [&] { return run_time_size(origin = hash_combine(origin, hash_text("unknown"))); };
  for (Constraint& constraint : std::span(case_.constraints).subspan(first_constraint)) {
    if (constraint.condition.is_unknown()) constraint.condition = next_size() != 0;
  }
  for (Type& type : types) {
    if (!type.has_rank() || std::ranges::none_of(type.shape(), &Dim::is_unknown)) continue;
    Shape shape = type.shape();
    for (Dim& dim : shape) dim = dim.is_unknown() ? next_size() : dim;
    type = Type(type.dtype(), std::move(shape));
  }
}

Types Tracer::run_tensor_op(const Binding& binding, const Types& operands) {
  if (squeezes_by_size(binding) && operands[0].has_rank()) {
    Shape kept;
    for (const Dim& dim : operands[0].shape()) {
      const std::optional<bool> is_one = choose(dim == 1);
      if (!is_one) return {Type::unranked(operands[0].dtype())};
      if (!*is_one) kept.push_back(dim);
    }
    const Type squeezed(operands[0].dtype(), std::move(kept));
    const std::optional<Shape> values = operands[0].values();
    return {values ? squeezed.with_values(*values) : squeezed};
  }
  return infer_tensor_op(binding, operands, &case_.constraints);
}

Tracer::TracedList Tracer::run_if(Frame& frame, const Binding& binding) {
  const Traced& flag = frame.vars[binding.operands[0].id];
  const uint64_t origin = flag.origin;
  const Cond taken = number(flag) != 0;
  if (!flag.type.has_rank() || !element_count(flag.type.shape()).is(1)) {
    const Dim count = flag.type.has_rank() ? element_count(flag.type.shape()) : Dim::unknown();
    case_.constraints.push_back({"if.condition", count == 1, "the condition must have one element"});
  }
  const auto branch = [&](size_t which) { return [&, which] { return run_block(frame, binding.blocks[which], {}); }; };
  return run_branches({{!taken, branch(1)}, {taken, branch(0)}}, origin);
}

Tracer::TracedList Tracer::run_branches(const std::vector<Branch>& branches, uint64_t origin) {
  const auto merged = [&](const Cond& when, const Traced& a, const Traced& b) {
    const std::optional<bool> chosen = ranks_differ(a.type, b.type) ? choose(when) : std::nullopt;
    Traced value{either(chosen ? Cond(*chosen) : when, a.type, b.type),
                 hash_combine(hash_combine(origin, a.origin), b.origin)};
    if (a.variants == b.variants) value.variants = a.variants;
    if (a.variants == b.variants || !a.variants || !b.variants) return value;
    std::vector<Variant> variants;
    for (const Traced* side : {&a, &b}) {
      for (const Variant& variant : *side->variants)
        variants.emplace_back(variant).when = variant.when && (side == &a ? when : !when);
    }
    value.variants = std::make_shared<const std::vector<Variant>>(std::move(variants));
    return value;
  };

  std::optional<TracedList> results;
  Constraint failure{"branches", false, "no branch can be taken"};
  for (const Branch& branch : branches) {
    if (branch.when.is_true()) return branch.run();
  }
  for (const Branch& branch : branches) {
    if (branch.when.is_false()) continue;
    ++open_branches_;
    Run run = run_apart(branch.run);
    --open_branches_;
    require_where(branch.when, run.constraints);
    if (!run.results) {
      failure = run.constraints.back();
      continue;
    }
    for (size_t i = 0; results && i < results->size(); ++i)
      (*run.results)[i] = merged(branch.when, (*run.results)[i], (*results)[i]);
    results = std::move(run.results);
  }
  if (!results) throw TypeError(failure.label, failure.message);
  return *results;
}

uint64_t Tracer::new_origin() { return hash_combine(reinterpret_cast<uintptr_t>(&module_.main()), --fuel_); }

Tracer::TracedList Tracer::give_up(const Frame& frame, const Binding& binding) {
  case_.constraints.push_back({binding.name(), Cond::unknown(), ""});
  TracedList results;
  for (const Var result : binding.results)
    results.push_back({frame.function.type(result).substitute(sizes_), new_origin()});
  return results;
}

void Tracer::require_where(const Cond& condition, const ConstraintList& constraints) {
  for (const Constraint& constraint : constraints) {
    const Cond guarded = !condition || constraint.condition;
    if (!guarded.is_true()) case_.constraints.push_back({constraint.label, guarded, constraint.message});
  }
}

Dim Tracer::number(const Traced& value) const {
  const std::optional<Shape> values = value.type.is_tensor() ? value.type.values() : std::nullopt;
  if (values && values->size() == 1 && !values->front().is_unknown()) return values->front();
  return run_time_size(value.origin);
}

Dim Tracer::run_time_size(uint64_t origin) const {
  if (origin < module_.main().body.params.size()) return Dim::named(steering_name(origin)).substitute(sizes_);
  return Dim::named(fmt::format("?{:x}", origin));
}

std::optional<bool> Tracer::choose(const Cond& condition) {
  if (condition.is_true() || condition.is_false()) return condition.is_true();
  for (const Cond& chosen : case_.when) {
    if (identical(chosen, condition)) return true;
    if (identical(chosen, !condition)) return false;
  }
  // In a loop it could differ between iterations.
  if (condition.is_unknown() || loop_depth_ > 0 || case_.when.size() == kMaxChoices) return std::nullopt;
  if (choices_.size() == case_.when.size()) choices_.push_back(true);
  const bool choice = choices_[case_.when.size()];
  case_.when.push_back(choice ? condition : !condition);
  return choice;
}

}  // namespace irvet

#include "verifier/solver/tracer.h"

#include <algorithm>

#include "verifier/ir/analysis.h"
#include "verifier/ir/dim_expr.h"
#include "verifier/ir/equality.h"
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
    worth |= kind == OpKind::If || kind == OpKind::Loop || kind == OpKind::Call || squeezes_by_size(binding);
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
  callers_ = {&main};
  Run run = run_apart(frame, main.body, arguments);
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

Tracer::Run Tracer::run_apart(Frame& frame, const Block& block, const TracedList& arguments) {
  ConstraintList outer = std::exchange(case_.constraints, {});
  const size_t call_depth = callers_.size();
  Run run;
  try {
    run.results = run_block(frame, block, arguments);
  } catch (const TypeError& error) {
    case_.constraints.push_back(broken(error));
    callers_.resize(call_depth);
  }
  run.constraints = std::exchange(case_.constraints, std::move(outer));
  return run;
}

Tracer::TracedList Tracer::run_binding(Frame& frame, const Binding& binding) {
  const TracedList operands = frame.read(binding.operands);
  Types types;
  switch (binding.kind()) {
    case OpKind::Tensor:
      types = run_tensor_op(binding, types_of(operands));
      break;
    case OpKind::Const:
      types = {Type::of(binding.attr<Tensor>("value"))};
      break;
    case OpKind::Tuple:
      types = {Type::tuple(types_of(operands))};
      break;
    case OpKind::Project:
      if (operands[0].type.kind() != TypeKind::Tuple) return give_up(frame, binding);
      types = {operands[0].type.fields().at(binding.attr<int64_t>("index"))};
      break;
    case OpKind::Debug:
      return operands;
    case OpKind::Let:
      return run_block(frame, binding.blocks[0], {});
    case OpKind::If:
      return run_if(frame, binding);
    case OpKind::Loop:
      return run_loop(frame, binding);
    case OpKind::Call:
      return run_call(frame, binding);
    default:
      return give_up(frame, binding);
  }
  if (binding.is("Identity")) return operands;
  uint64_t origin = hash_operation(binding);
  for (const Traced& operand : operands) origin = hash_combine(origin, operand.origin);
  TracedList results;
  for (Type& type : types) results.push_back({std::move(type), hash_combine(origin, results.size())});
  return results;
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
  if (taken.is_true() || taken.is_false()) return run_block(frame, binding.blocks[taken.is_true() ? 0 : 1], {});

  const Run then_run = run_apart(frame, binding.blocks[0], {});
  const Run else_run = run_apart(frame, binding.blocks[1], {});
  require_where(taken, then_run.constraints);
  require_where(!taken, else_run.constraints);
  if (!then_run.results && !else_run.results) {
    throw TypeError(then_run.constraints.back().label, then_run.constraints.back().message);
  }
  if (!then_run.results || !else_run.results) return then_run.results ? *then_run.results : *else_run.results;

  TracedList results;
  for (size_t i = 0; i < binding.results.size(); ++i) {
    const Traced& a = (*then_run.results)[i];
    const Traced& b = (*else_run.results)[i];
    const std::optional<bool> chosen = ranks_differ(a.type, b.type) ? choose(taken) : std::nullopt;
    results.push_back({either(chosen ? Cond(*chosen) : taken, a.type, b.type),
                       hash_combine(hash_combine(origin, a.origin), b.origin)});
  }
  return results;
}

Tracer::TracedList Tracer::run_call(Frame& frame, const Binding& binding) {
  const Function* callee = module_.find_function(binding.attr<std::string>("callee"));
  if (fuel_ <= 0 || std::ranges::find(callers_, callee) != callers_.end()) return give_up(frame, binding);
  const TracedList arguments = frame.read(binding.operands);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Type stated = callee->type(callee->body.params[i]).substitute(sizes_);
    const Type& given = arguments[i].type;
    if (identical(stated, given) || (stated.is_tensor() && !stated.has_rank())) continue;
    Cond fits = stated.has_rank() && given.has_rank() ? Cond(stated.rank() == given.rank()) : Cond::unknown();
    const int64_t rank = fits.is_true() ? stated.rank() : 0;
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (!stated.dim(axis).is_unknown()) fits = fits && stated.dim(axis) == given.dim(axis);
    }
    case_.constraints.push_back({"call.argument", fits, fmt::format("{} is given for {}", given, stated)});
  }
  Frame inner{*callee, TracedList(callee->vars.size())};
  callers_.push_back(callee);
  TracedList results = run_block(inner, callee->body, arguments);
  callers_.pop_back();
  return results;
}

Tracer::TracedList Tracer::give_up(const Frame& frame, const Binding& binding) {
  case_.constraints.push_back({binding.name(), Cond::unknown(), ""});
  TracedList results;
  for (const Var result : binding.results) {
    // The module's address makes the origin equal to none in another program.
    const uint64_t origin = hash_combine(reinterpret_cast<uintptr_t>(&module_.main()), fuel_);
    results.push_back({frame.function.type(result).substitute(sizes_), hash_combine(origin, result.id)});
  }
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

#include <algorithm>

#include "verifier/solver/tracer.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

/// A loop with a constant count up to this is followed one iteration at a time.
constexpr int64_t kMaxUnrolled = 64;

/// Loop operands are the count, the condition and the carried values. The body's parameters have the same layout.
constexpr size_t kFirstCarried = 2;

Type scalar_with(DType dtype, const Dim& value) { return Type(dtype, {}).with_values({value}); }

bool mentions(const Types& types, const Dim& iteration) {
  std::set<std::string> names;
  for (const Type& type : types) type.collect_size_names(names);
  return names.contains(iteration.name().value());
}

bool all_identical(const Types& a, const Types& b) {
  return std::ranges::equal(a, b, [](const Type& x, const Type& y) { return identical(x, y); });
}

/// Without contents, which differ between iterations.
Types plain(Types types) {
  for (Type& type : types) type = type.kind() == TypeKind::Tuple ? Type::tuple(plain(type.fields())) : type.plain();
  return types;
}

/// The types after `steps` steps, if each step adds to the dims what the one from `from` to `next` does.
std::optional<Types> extrapolate(const Types& from, const Types& next, const Dim& steps) {
  Types types;
  for (size_t i = 0; i < from.size(); ++i) {
    if (identical(from[i], next[i])) {
      types.push_back(from[i]);
      continue;
    }
    if (!from[i].has_rank() || !next[i].has_rank() || from[i].rank() != next[i].rank()) return std::nullopt;
    Shape shape = from[i].shape();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = shape[axis] + steps * (next[i].shape()[axis] - shape[axis]);
    }
    types.emplace_back(from[i].dtype(), std::move(shape));
  }
  return types;
}

Type stacked(const Type& scanned, const Dim& trips) {
  if (!scanned.has_rank()) return scanned.plain();
  Shape shape = scanned.shape();
  shape.insert(shape.begin(), trips);
  return {scanned.dtype(), std::move(shape)};
}

}  // namespace

Tracer::TracedList Tracer::run_loop(Frame& frame, const Binding& binding) {
  const TracedList operands = frame.read(binding.operands);
  Loop loop{frame, binding};
  loop.iteration = Dim::named(fmt::format("?iteration{}", loop_depth_));
  loop.origin = hash_combine(loop_depth_, operands.size());
  for (const Traced& operand : operands) loop.origin = hash_combine(loop.origin, operand.origin);
  if (operands.size() > kFirstCarried) loop.initial.assign(operands.begin() + kFirstCarried, operands.end());
  if (fuel_ <= 0) return give_up(frame, binding);
  if (std::optional<TracedList> results = unroll(loop)) return *results;

  const Run first = run_iteration(loop, plain(types_of(loop.initial)));
  if (!first.results) {
    const Cond starts = !binding.operand(1) || number(operands[1]) != 0;
    require_of_first(loop, first, starts && (!binding.operand(0) || number(operands[0]) > 0));
    return give_up(frame, binding);
  }
  const std::optional<Types> types = induct(loop, first, trip_count(loop, *first.results));
  if (!types) return give_up(frame, binding);
  uint64_t origin = loop.origin;
  for (const Traced& yielded : *first.results) origin = hash_combine(origin, yielded.origin);
  TracedList results;
  for (const Type& type : *types) results.push_back({type, hash_combine(origin, results.size())});
  return results;
}

std::optional<Tracer::TracedList> Tracer::unroll(const Loop& loop) {
  const Binding& binding = loop.binding;
  // Scans are left to the induction, which also knows their shape when the loop does not run.
  if (!binding.operand(0) || binding.results.size() != loop.initial.size()) return std::nullopt;
  const Dim count = number(loop.frame.vars[binding.operand(0).id]);
  if (!count.is_constant() || count.value() > kMaxUnrolled) return std::nullopt;

  const Traced always{scalar_with(DType::Bool, 1), hash_text("true")};
  Traced proceed = binding.operand(1) ? loop.frame.vars[binding.operand(1).id] : always;
  TracedList carried = loop.initial;
  const size_t constraints_before = case_.constraints.size();
  for (int64_t i = 0; i < count.value() && !number(proceed).is(0); ++i) {
    if (!number(proceed).is_constant() || fuel_ <= 0) {
      case_.constraints.erase(case_.constraints.begin() + constraints_before, case_.constraints.end());
      return std::nullopt;
    }
    carried.insert(carried.begin(), {{scalar_with(DType::I64, i), hash_combine(loop.origin, i)}, proceed});
    carried = run_block(loop.frame, binding.blocks[0], carried);
    if (binding.operand(1)) proceed = carried.front();
    carried.erase(carried.begin());
  }
  return carried;
}

Tracer::Run Tracer::run_iteration(const Loop& loop, const Types& carried) {
  TracedList arguments{{scalar_with(DType::I64, loop.iteration)}, {scalar_with(DType::Bool, 1)}};
  for (const Type& type : carried) arguments.push_back({type});
  for (size_t i = 0; i < arguments.size(); ++i) arguments[i].origin = hash_combine(~loop.origin, i);
  ++loop_depth_;
  Run run = run_apart([&] { return run_block(loop.frame, loop.binding.blocks[0], arguments); });
  --loop_depth_;
  return run;
}

Dim Tracer::trip_count(const Loop& loop, const TracedList& yielded) const {
  const Var count = loop.binding.operand(0);
  const Var condition = loop.binding.operand(1);
  const Dim limit = count ? max(number(loop.frame.vars[count.id]), 0) : Dim(INT64_MAX);
  if (!condition) return count ? limit : Dim::unknown();
  uint64_t origin = loop.origin;
  for (const Traced& value : yielded) origin = hash_combine(origin, value.origin);
  // A yielded 1 could come from the first iteration's sizes, but not from the parameter or from a constant.
  const Block& body = loop.binding.blocks[0];
  const Tensor* constant = loop.frame.function.type(body.results[0]).constant();
  const bool never_stops = yielded[0].origin == hash_combine(~loop.origin, 1) || (constant && constant->as_int(0) != 0);
  const Dim trips = never_stops && count ? limit : min(limit, run_time_size(origin) + 1);
  return if_then_else(number(loop.frame.vars[condition.id]) != 0, trips, 0);
}

void Tracer::require_of_first(const Loop& loop, const Run& first, const Cond& runs) {
  ConstraintList constraints = first.constraints;
  for (Constraint& constraint : constraints) {
    constraint.condition = constraint.condition.substitute({{loop.iteration.name().value(), 0}});
  }
  require_where(runs, constraints);
}

/// Guesses from the first two iterations that each later one adds the same to every dim, and checks that for any
/// iteration. Gives the loop's result types.
std::optional<Types> Tracer::induct(const Loop& loop, const Run& first, const Dim& trips) {
  const auto carried_of = [&](const Run& run) {
    return plain(types_of({run.results->begin() + 1, run.results->begin() + 1 + loop.initial.size()}));
  };
  require_of_first(loop, first, trips > 0);
  const Types initial = plain(types_of(loop.initial));
  const Types after_one = carried_of(first);
  if (mentions(after_one, loop.iteration)) return std::nullopt;

  const Run second = all_identical(initial, after_one) ? first : run_iteration(loop, after_one);
  if (!second.results) {
    require_where(trips > 1, {second.constraints.back()});
    return std::nullopt;
  }
  const Types after_two = carried_of(second);
  const std::optional<Types> entering = extrapolate(after_one, after_two, loop.iteration - 1);
  if (!entering || mentions(after_two, loop.iteration)) return std::nullopt;
  const Run later = all_identical(after_one, after_two) ? second : run_iteration(loop, *entering);
  if (!later.results || !all_identical(carried_of(later), *extrapolate(after_one, after_two, loop.iteration))) {
    return std::nullopt;
  }
  for (const Constraint& constraint : later.constraints) {
    std::set<std::string> names;
    constraint.condition.collect_names(names);
    const bool varies = names.contains(loop.iteration.name().value());
    require_where(varies ? loop.iteration > 0 && loop.iteration < trips : trips > 1, {constraint});
  }

  Types results = *extrapolate(after_one, after_two, trips - 1);
  for (size_t i = 0; i < results.size(); ++i) results[i] = either(trips == 0, initial[i], results[i]);
  for (size_t i = 1 + initial.size(); i < first.results->size(); ++i) {
    const Type& scanned = (*first.results)[i].type;
    if (!identical(scanned, (*later.results)[i].type) || mentions({scanned}, loop.iteration)) return std::nullopt;
    results.push_back(stacked(scanned, trips));
  }
  return results;
}

}  // namespace irvet

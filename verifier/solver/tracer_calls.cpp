// Tuples, data, function values and calls.
#include <algorithm>

#include "verifier/solver/tracer.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

/// A recursion whose branches are all known is followed one level at a time, up to this many calls deep.
constexpr size_t kMaxCallDepth = 64;

bool is_exact(const Type& type) {
  if (type.kind() == TypeKind::Tuple) return std::ranges::all_of(type.fields(), is_exact);
  return !type.is_tensor() || (type.has_rank() && std::ranges::none_of(type.shape(), &Dim::is_unknown));
}

Type without_contents(const Type& type) {
  if (type.kind() != TypeKind::Tuple) return type.plain();
  Types fields = type.fields();
  std::ranges::transform(fields, fields.begin(), without_contents);
  return Type::tuple(std::move(fields));
}

}  // namespace

Tracer::TracedList Tracer::run_composite(Frame& frame, const Binding& binding) {
  const TracedList operands = frame.read(binding.operands);
  const auto made = [&](Type type, Variant variant) {
    uint64_t origin = hash_text(variant.constructor);
    for (const Traced& field : variant.fields) origin = hash_combine(origin, field.origin);
    if (variant.body != nullptr) origin = new_origin();
    return TracedList{{std::move(type), origin, std::make_shared<const std::vector<Variant>>(1, std::move(variant))}};
  };
  const auto stated = [&] { return frame.function.type(binding.result()).substitute(sizes_); };
  const auto global = [&](TracedList bound) {
    const Function* callee = module_.find_function(binding.attr<std::string>("callee"));
    return Variant{.fields = std::move(bound), .function = callee, .body = &callee->body};
  };
  switch (binding.kind()) {
    case OpKind::Tuple:
      return made(Type::tuple(types_of(operands)), {.fields = operands});
    case OpKind::Project: {
      const auto index = binding.attr<int64_t>("index");
      if (!operands[0].variants)
        return {{operands[0].type.fields().at(index), hash_combine(operands[0].origin, index)}};
      return run_variants(operands[0], [&](const Variant& tuple) { return TracedList{tuple.fields.at(index)}; });
    }
    case OpKind::Construct: {
      const auto& name = binding.attr<std::string>("constructor");
      require_fit(module_.find_constructor(name).second->fields, operands);
      return made(stated(), {.fields = operands, .constructor = name});
    }
    case OpKind::Match:
      return run_match(frame, binding);
    case OpKind::Lambda:
      return made(
          stated(),
          {.function = &frame.function, .body = &binding.blocks[0], .captured = frame.vars, .self = binding.result()});
    case OpKind::Closure:
      return made(stated(), global(operands));
    case OpKind::Call:
      return run_call(frame, binding, global({}), operands);
    default:
      if (!operands[0].variants) return give_up(frame, binding);
      return run_variants(operands[0], [&](const Variant& callee) {
        return run_call(frame, binding, callee, {operands.begin() + 1, operands.end()});
      });
  }
}

Tracer::TracedList Tracer::run_variants(const Traced& value, const std::function<TracedList(const Variant&)>& run) {
  std::vector<Branch> branches;
  for (const Variant& variant : *value.variants) branches.push_back({variant.when, [&] { return run(variant); }});
  return run_branches(branches, value.origin);
}

Tracer::TracedList Tracer::run_match(Frame& frame, const Binding& binding) {
  Traced subject = frame.vars[binding.operands[0].id];
  if (!subject.variants) {
    std::vector<Variant> variants;
    const std::vector<Constructor>& constructors = module_.find_data_type(subject.type.name())->constructors;
    const Dim tag = min(run_time_size(subject.origin), std::ssize(constructors) - 1);
    for (const Constructor& constructor : constructors) {
      Variant variant{.when = tag == std::ssize(variants), .constructor = constructor.name};
      for (const Type& field : constructor.fields) variant.fields.push_back({field.substitute(sizes_), new_origin()});
      variants.push_back(std::move(variant));
    }
    subject.variants = std::make_shared<const std::vector<Variant>>(std::move(variants));
  }
  const auto& cases = binding.attr<Strings>("cases");
  return run_variants(subject, [&](const Variant& value) {
    const auto taken =
        std::ranges::find_if(cases, [&](const auto& name) { return name == value.constructor || name == "_"; });
    return run_block(frame, binding.blocks[taken - cases.begin()], *taken == "_" ? TracedList() : value.fields);
  });
}

void Tracer::require_fit(const Types& stated_types, const TracedList& arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Type stated = stated_types[i].substitute(sizes_);
    const Type& given = arguments[i].type;
    // The parts of any other value were checked where it was made, and are again where they are used.
    if (!stated.has_rank() || identical(stated, given)) continue;
    Cond fits = given.has_rank() ? Cond(stated.rank() == given.rank()) : Cond::unknown();
    const int64_t rank = fits.is_true() ? stated.rank() : 0;
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (!stated.dim(axis).is_unknown()) fits = fits && stated.dim(axis) == given.dim(axis);
    }
    case_.constraints.push_back({"call.argument", fits, fmt::format("{} is given for {}", given, stated)});
  }
}

Tracer::TracedList Tracer::run_call(Frame& frame, const Binding& binding, const Variant& callee, TracedList arguments) {
  if (fuel_ <= 0) return give_up(frame, binding);
  arguments.insert(arguments.begin(), callee.fields.begin(), callee.fields.end());
  require_fit(callee.function->types(callee.body->params), arguments);
  const auto active =
      std::find_if(calls_.rbegin(), calls_.rend(), [&](const Call& call) { return call.body == callee.body; });
  const bool is_certain = active == calls_.rend() || (!active->hypothesis && active->open_branches == open_branches_ &&
                                                      calls_.size() < kMaxCallDepth);
  if (is_certain) return enter(callee, arguments, {callee.body, open_branches_});

  std::optional<TracedList> results;
  if (active->hypothesis) {
    const auto is_alike = [](const Traced& now, const Traced& any) {
      return identical(now.type, any.type) && (!any.variants || any.variants == now.variants);
    };
    if (std::ranges::equal(arguments, active->hypothesis->first, is_alike)) results = active->hypothesis->second;
  } else {
    results = recurse(callee, arguments, frame.function.types(binding.results));
  }
  if (!results) return give_up(frame, binding);
  for (Traced& result : *results) result.origin = new_origin();
  return *results;
}

Tracer::TracedList Tracer::enter(const Variant& callee, const TracedList& arguments, Call call) {
  Frame inner{*callee.function, callee.captured};
  inner.vars.resize(callee.function->vars.size());
  if (callee.self) {
    auto itself = std::make_shared<std::vector<Variant>>(1, callee);
    itself->front().when = true;
    inner.vars[callee.self.id] = {callee.function->type(callee.self), new_origin(), std::move(itself)};
  }
  calls_.push_back(std::move(call));
  TracedList results = run_block(inner, *callee.body, arguments);
  calls_.pop_back();
  return results;
}

/// Guesses that a result is of its stated type, or else of that of an argument, as a state that is passed along is.
/// That holds if one level with any arguments of these types gives it, taking the next level to.
std::optional<Tracer::TracedList> Tracer::recurse(const Variant& callee, const TracedList& arguments,
                                                  const Types& stated) {
  TracedList any;
  for (const Traced& argument : arguments) {
    const bool is_function = argument.type.kind() == TypeKind::Function;
    any.push_back({without_contents(argument.type), new_origin(), is_function ? argument.variants : nullptr});
  }
  TracedList guessed;
  auto unused = any.begin();
  for (const Type& type : stated) {
    const Type wanted = type.substitute(sizes_);
    const auto state =
        std::find_if(unused, any.end(), [&](const Traced& value) { return consistent(value.type, wanted); });
    if (!is_exact(wanted) && state == any.end()) return std::nullopt;
    guessed.push_back({is_exact(wanted) ? without_contents(wanted) : state->type});
    if (state != any.end()) unused = state + 1;
  }

  ++loop_depth_;
  const Run level = run_apart([&] { return enter(callee, any, {callee.body, open_branches_, {{any, guessed}}}); });
  --loop_depth_;
  const auto has_type = [](const Traced& a, const Traced& b) { return identical(a.type, b.type); };
  if (!level.results || !std::ranges::equal(*level.results, guessed, has_type)) return std::nullopt;
  require_where(true, level.constraints);
  return guessed;
}

}  // namespace irvet

#include <algorithm>

#include "generators/program/forms.h"
#include "generators/program/operators.h"
#include "verifier/ir/edit.h"

namespace irvet {
namespace {

std::string new_function_name(const Draft& draft) {
  for (size_t number = draft.module().functions().size();; ++number) {
    std::string name = fmt::format("f{}", number);
    if (draft.module().find_function(name) == nullptr) return name;
  }
}

/// Makes a block into a function of the module. Its parameters cover its free variables.
void add_function(Draft& draft, const std::string& name, Block body, Types result_types = {}) {
  Function function{
      .name = name, .vars = draft.function().vars, .body = std::move(body), .result_types = std::move(result_types)};
  for (const Var param : function.body.params) function.vars[param.id] = {.type = function.type(param).plain()};
  compact(function);
  draft.set_module(draft.module().with_function(std::move(function)));
}

/// Makes a function of the body, and gives the arguments with which it computes what the body would.
Vars outline(Draft& draft, const std::string& name, Block block) {
  Vars arguments = free_vars(block);
  block.params = arguments;
  add_function(draft, name, std::move(block));
  return arguments;
}

/// The arguments for a second call: one of them may give way to a first result, or to some other value.
Vars vary(Draft& draft, Vars arguments, const Vars& results) {
  if (arguments.empty() || draft.random.chance(0.25)) return arguments;
  Var& argument = arguments[draft.random.index(arguments.size())];
  const Type type = draft.type(argument);
  if (!type.has_rank() || !is_float(type.dtype()) || has_unknown_dims(type)) return arguments;
  argument =
      identical(draft.type(results.front()), type) ? results.front() : draft.value_of(type.dtype(), type.shape(), 0.3);
  return arguments;
}

/// Calls once, or twice so that a pass must keep two copies apart.
Vars call_again(Draft& draft, const Vars& arguments, const std::function<Vars(const Vars&)>& call) {
  Vars results = call(arguments);
  if (draft.random.chance(0.55)) return results;
  const Vars more = call(vary(draft, arguments, results));
  results.insert(results.end(), more.begin(), more.end());
  return results;
}

Vars joined(Vars first, const Vars& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

/// A function that applies a step to its state as many times as its counter says.
class Recursion {
 public:
  Recursion(Draft& draft, const Body& body)
      : draft_(draft),
        start_(draw_subject(draft)),
        state_type_(draft.type(start_).plain()),
        counter_(draft.function().new_var(Type(DType::I64, {}))),
        state_(draft.function().new_var(state_type_)) {
    step_ = draft.block({state_}, [&] { return Vars{next_state(draft, state_, body())}; });
  }

  Vars call_global() {
    const std::string name = new_function_name(draft_);
    const Vars captured = free_vars(step_);
    const Vars params = joined({counter_, state_}, captured);
    add_function(draft_, name, {.params = params, .results = {state_}}, {state_type_});
    const auto call = [&](const Vars& arguments) {
      return place_form(draft_, "call", joined(arguments, captured), {{"callee", name}});
    };
    Block block = make_body(call);
    block.params = params;
    add_function(draft_, name, std::move(block), {state_type_});
    return call({first_count(), start_});
  }

  Vars apply_lambda() {
    const Var self = draft_.function().new_var(Type::function({Type(DType::I64, {}), state_type_}, {state_type_}));
    const auto apply = [&](const Vars& arguments) { return place_form(draft_, "apply", joined({self}, arguments)); };
    draft_.place({.op = standard_op("lambda"), .results = {self}, .blocks = {make_body(apply)}});
    return apply({first_count(), start_});
  }

 private:
  Var first_count() {
    const Tensor count = Tensor::scalar(DType::I64, static_cast<double>(draft_.random.between(0, 3)));
    return draft_.random.chance(0.25) ? draft_.pinned_input(count) : draft_.private_constant(count);
  }

  Block make_body(const std::function<Vars(const Vars&)>& recurse) {
    return draft_.block({counter_, state_}, [&] {
      const Var more = draft_.emit("Greater", {counter_, draft_.scalar(DType::I64, 0)});
      Block again = draft_.block({}, [&] {
        for (Binding& binding : step_.bindings) draft_.place(std::move(binding));
        const Var fewer = draft_.emit("Sub", {counter_, draft_.scalar(DType::I64, 1)});
        const Var result = recurse({fewer, step_.results.front()}).front();
        const bool is_tail_call = state_type_.dtype() == DType::Bool || draft_.random.chance(0.6);
        return Vars{is_tail_call ? result : draft_.emit("Add", {result, state_})};
      });
      return place_form(draft_, "if", {more}, {}, {std::move(again), Block{.results = {state_}}});
    });
  }

  Draft& draft_;
  Var start_;
  Type state_type_;
  Var counter_;
  Var state_;
  Block step_;
};

bool draws_recursion(Draft& draft) {
  return draft.swarm.uses(Feature::Recursion) && draft.vocabulary.constraints.allows(Feature::Ifs) &&
         draft.random.chance(0.6);
}

/// A function of the module as a value, with some of its arguments bound.
Vars apply_closure(Draft& draft, const Body& body) {
  Block block = draft.block({}, body);
  const std::string name = new_function_name(draft);
  const Vars arguments = outline(draft, name, std::move(block));
  const auto rest = arguments.begin() + draft.random.between(0, std::ssize(arguments));
  const Vars closure = place_form(draft, "closure", {arguments.begin(), rest}, {{"callee", name}});
  return call_again(draft, {rest, arguments.end()},
                    [&](const Vars& given) { return place_form(draft, "apply", joined(closure, given)); });
}

/// Hides which function a variable holds: behind a branch, a tuple, or a function that takes it.
Vars apply_indirectly(Draft& draft, Var function, const Vars& arguments) {
  const Constraints& constraints = draft.vocabulary.constraints;
  const double kind = draft.random.unit();
  if (kind < 0.15 && constraints.allows(Feature::Ifs)) {
    const Block same{.results = {function}};
    function = place_form(draft, "if", {draw_condition(draft)}, {}, {same, same}).front();
  } else if (kind < 0.25 && constraints.allows(Feature::Tuples)) {
    function = place_form(draft, "project", place_form(draft, "tuple", {function}), {{"index", int64_t{0}}}).front();
  }
  const Body apply = [&] { return place_form(draft, "apply", joined({function}, arguments)); };
  if (kind < 0.8 || !constraints.allows(Feature::Calls)) return apply();
  const std::string name = new_function_name(draft);
  return place_form(draft, "call", outline(draft, name, draft.block({}, apply)), {{"callee", name}});
}

}  // namespace

Vars enclose_in_function(Draft& draft, const Body& body) {
  return draws_recursion(draft) ? Recursion(draft, body).call_global() : enclose_in_call(draft, body);
}

Vars enclose_in_call(Draft& draft, const Body& body) {
  Block block = draft.block({}, body);
  const std::string name = new_function_name(draft);
  const Vars arguments = outline(draft, name, std::move(block));
  return call_again(draft, arguments,
                    [&](const Vars& given) { return place_form(draft, "call", given, {{"callee", name}}); });
}

Vars enclose_in_closure(Draft& draft, const Body& body) {
  if (draws_recursion(draft)) return Recursion(draft, body).apply_lambda();
  if (draft.vocabulary.constraints.allows(Feature::Calls) && draft.random.chance(0.25))
    return apply_closure(draft, body);
  const Var argument = draw_subject(draft);
  const Var param = draft.function().new_var(draft.type(argument).plain());
  const Var function = place_form(draft, "lambda", {}, {}, {draft.block({param}, body)}).front();
  return call_again(draft, {argument}, [&](const Vars& given) { return apply_indirectly(draft, function, given); });
}

}  // namespace irvet

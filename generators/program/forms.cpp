#include "generators/program/forms.h"

#include <algorithm>

#include "generators/program/operators.h"
#include "verifier/ir/edit.h"

namespace irvet {
namespace {

/// Emits a block's bindings again with new variables, and gives the copy's results.
Vars emit_again(Draft& draft, Block block) {
  std::map<Var, Var> fresh;
  Function& function = draft.function();
  for_each_definition(block, [&](Var var) { fresh[var] = function.new_var(function.type(var)); });
  rename_vars(block, [&](Var var) { return fresh.contains(var) ? fresh[var] : var; });
  for (Binding& binding : block.bindings) draft.place(std::move(binding));
  return block.results;
}

/// Another value of the same type, or now and then of the same dtype and rank only.
Var alternative(Draft& draft, const Type& type) {
  if (!type.has_rank()) Draft::refuse("the rank is unknown");
  Shape shape = type.shape();
  if (!shape.empty() && draft.swarm.uses(Feature::UnknownDims) && draft.random.chance(0.4))
    shape[0] = draft.draw_size(0);
  const Var var = draft.value_of(type.dtype(), shape, 0.3);
  return draft.random.chance(0.7) ? add_same_type_reader(draft, var) : var;
}

/// A block whose results can stand in for the model's. It often repeats the model's work, which tempts a pass to
/// share it.
Block other_branch(Draft& draft, const Block& model, Vars params = {}) {
  const bool repeats = model.params.empty() && draft.random.chance(0.3);
  return draft.block(std::move(params), [&] {
    Vars results = repeats ? emit_again(draft, model) : model.results;
    for (Var& result : results)
      result = repeats ? add_same_type_reader(draft, result) : alternative(draft, draft.type(result));
    return results;
  });
}

Vars enclose_in_if(Draft& draft, const Body& body) {
  const Var condition = draw_condition(draft);
  std::vector<Block> branches{draft.block({}, body)};
  branches.push_back(other_branch(draft, branches.front()));
  const Tensor* known = draft.function().type(condition).constant();
  const bool body_first =
      known != nullptr ? (known->as_int(0) != 0) == draft.random.chance(0.8) : draft.random.chance(0.6);
  if (!body_first) std::swap(branches[0], branches[1]);
  return place_form(draft, "if", {condition}, {}, std::move(branches));
}

Var draw_trip_count(Draft& draft) {
  const Tensor count = Tensor::scalar(DType::I64, draft.random.pick({0, 1, 1, 2, 2, 2, 3, 3, 3, 4}));
  return draft.random.chance(0.2) ? draft.pinned_input(count) : draft.private_constant(count);
}

Var draw_continuation(Draft& draft, Var iteration, Var go, bool must_stop) {
  if (must_stop) return draft.emit("Less", {iteration, draft.scalar(DType::I64, draft.random.pick({0, 1, 2, 2}))});
  return draft.random.chance(0.7) ? go : draft.scalar(DType::Bool, 1);
}

Vars enclose_in_loop(Draft& draft, const Body& body) {
  Random& random = draft.random;
  const bool counted = random.chance(0.8);
  const bool breaks = !counted || random.chance(0.25);
  Vars operands{counted ? draw_trip_count(draft) : Var{}, Var{}};
  if (breaks || random.chance(0.5)) operands[1] = draft.scalar(DType::Bool, random.chance(0.92) ? 1 : 0);
  for (int count = random.pick({1, 1, 1, 2}); count > 0; --count) operands.push_back(draw_subject(draft));

  Vars params{draft.function().new_var(Type(DType::I64, {})), draft.function().new_var(Type(DType::Bool, {}))};
  for (size_t i = 2; i < operands.size(); ++i)
    params.push_back(draft.function().new_var(draft.type(operands[i]).plain()));
  const Type first = draft.type(params[2]);
  const bool grows = first.rank() > 0 && draft.swarm.uses(Feature::UnknownDims) && random.chance(0.7);
  if (grows) {
    Shape shape = first.shape();
    shape[0] = Dim::unknown();
    draft.function().vars[params[2].id].type = Type(first.dtype(), shape);
  }
  // Scans of a loop that may not run, or may break, have a length that only a run tells.
  const auto is_true = [&](Var var) {
    return draft.type(var).constant() != nullptr && draft.type(var).constant()->as_int(0) > 0;
  };
  const bool starts = !operands[1] || is_true(operands[1]);
  const bool may_scan =
      starts && (counted ? is_true(operands[0]) : true) && (!breaks || draft.swarm.uses(Feature::UnknownDims));

  Block block = draft.block(params, [&] {
    const Vars results = body();
    Vars yielded{Var{}};
    for (size_t i = 2; i < params.size(); ++i) yielded.push_back(next_state(draft, params[i], results));
    if (grows) yielded[1] = draft.emit("Concat", {yielded[1], operands[2]}, {{"axis", int64_t{0}}});
    for (const Var result : results) {
      if (may_scan && !has_unknown_dims(draft.type(result)) && random.chance(0.6)) yielded.push_back(result);
    }
    yielded[0] = draw_continuation(draft, params[0], params[1], breaks);
    return yielded;
  });
  return place_form(draft, "loop", std::move(operands), {}, {std::move(block)});
}

Vars project_all(Draft& draft, Var tuple) {
  Vars fields;
  const int64_t count = std::ssize(draft.type(tuple).fields());
  for (int64_t index = 0; index < count; ++index)
    fields.push_back(place_form(draft, "project", {tuple}, {{"index", index}}).front());
  return fields;
}

Vars enclose_in_tuple(Draft& draft, const Body& body) {
  const bool nested = draft.random.chance(0.25);
  const auto pack = [&] {
    Vars fields = body();
    if (draft.random.chance(0.6))
      fields.insert(draft.random.chance(0.5) ? fields.begin() : fields.end(), draw_subject(draft));
    const Vars tuple = place_form(draft, "tuple", fields);
    return nested ? place_form(draft, "tuple", tuple) : tuple;
  };
  Vars packed;
  if (draft.swarm.uses(Feature::Calls) && draft.random.chance(0.5)) {
    packed = enclose_in_call(draft, pack);
  } else if (draft.vocabulary.constraints.allows(Feature::Lets) && draft.random.chance(0.25)) {
    packed = place_form(draft, "let", {}, {}, {draft.block({}, pack)});
  } else {
    packed = pack();
  }
  return project_all(draft, nested ? project_all(draft, packed.front()).front() : packed.front());
}

/// A data type with a constructor for no field, for one and for two.
DataType add_data_type(Draft& draft, const Type& field) {
  auto data_types = draft.module().data_types();
  const std::string suffix = std::to_string(data_types.size());
  data_types.push_back(
      {"Few" + suffix, {{"Zero" + suffix, {}}, {"One" + suffix, {field}}, {"Two" + suffix, {field, field}}}});
  draft.set_module(Module(draft.module().functions(), data_types));
  return data_types.back();
}

Vars enclose_in_match(Draft& draft, const Body& body) {
  Random& random = draft.random;
  const Var subject = draw_subject(draft);
  const Type field = draft.type(subject).plain();
  const DataType type = add_data_type(draft, field);
  const auto construct = [&](size_t arity) {
    Vars fields(arity, subject);
    if (arity == 2) fields[1] = add_same_type_reader(draft, subject);
    return place_form(draft, "construct", fields, {{"constructor", type.constructors[arity].name}});
  };
  const auto new_fields = [&](size_t arity) {
    Vars fields(arity);
    for (Var& var : fields) var = draft.function().new_var(field);
    return fields;
  };

  const size_t chosen = random.between(1, 2);
  Vars value;
  if (draft.vocabulary.constraints.allows(Feature::Ifs) && random.chance(0.4)) {
    const Var condition = draw_condition(draft);
    value = place_form(draft, "if", {condition}, {},
                       {draft.block({}, [&] { return construct(chosen); }),
                        draft.block({}, [&] { return construct(random.index(3)); })});
  } else {
    value = construct(random.chance(0.85) ? chosen : random.index(3));
  }

  Strings cases{type.constructors[chosen].name};
  std::vector<Block> blocks{draft.block(new_fields(chosen), body)};
  const bool wildcard = random.chance(0.4);
  for (const size_t arity : wildcard ? std::vector<size_t>{0} : std::vector<size_t>{0, 3 - chosen}) {
    cases.push_back(wildcard ? "_" : type.constructors[arity].name);
    blocks.push_back(other_branch(draft, blocks.front(), new_fields(arity)));
  }
  return place_form(draft, "match", value, {{"cases", cases}}, std::move(blocks));
}

/// Twin and unread effects are the ones that a pass is tempted to merge or drop.
Vars enclose_in_effects(Draft& draft, const Body& body) {
  Random& random = draft.random;
  const auto debug = [&](Var var) {
    return place_form(draft, "debug", {var}, {{"label", std::string(random.pick({"a", "a", "b"}))}}).front();
  };
  if (random.chance(0.5)) debug(draw_subject(draft));
  Vars results = body();
  Var& result = results[random.index(results.size())];
  if (random.chance(0.3)) debug(result);
  if (random.chance(0.15)) debug(draft.scalar(draft.type(result).dtype(), 1));
  const Var seen = debug(result);
  if (random.chance(0.7)) result = seen;
  return results;
}

Var total_of(Draft& draft, Var var, DType dtype) {
  if (draft.type(var).dtype() != dtype) var = draft.emit("Cast", {var}, {{"to", dtype}});
  return draft.type(var).rank() == 0 ? var : draft.emit("ReduceSum", {var}, {{"keepdims", int64_t{0}}});
}

Var compute_condition(Draft& draft) {
  const Var subject = draw_subject(draft);
  const Type type = draft.type(subject);
  if (type.rank() > 0 && draft.random.chance(0.4)) {
    const int64_t axis = draft.random.between(0, type.rank() - 1);
    const Var size =
        draft.emit("Gather", {draft.emit("Shape", {subject}), draft.scalar(DType::I64, static_cast<double>(axis))});
    const int64_t bound = draft.size(type.dim(axis)) - draft.random.between(0, 1);
    return draft.emit(draft.random.pick({"Equal", "Greater"}),
                      {size, draft.scalar(DType::I64, static_cast<double>(bound))});
  }
  const DType dtype = is_float(type.dtype()) ? type.dtype() : DType::I64;
  return draft.emit("Greater", {total_of(draft, subject, dtype), draft.scalar(dtype, 0.25)});
}

}  // namespace

Vars place_form(Draft& draft, std::string_view form, Vars operands, Attrs attrs, std::vector<Block> blocks) {
  return draft.place({.op = standard_op(form),
                      .operands = std::move(operands),
                      .attrs = std::move(attrs),
                      .blocks = std::move(blocks)});
}

Var draw_condition(Draft& draft) {
  Random& random = draft.random;
  const double kind = random.unit();
  const Sizes shape = random.chance(0.8) ? Sizes{} : Sizes{1};
  if (kind < 0.3) return draft.input(DType::Bool, to_shape(shape));
  Var computed;
  if (kind < 0.55 && draft.attempt([&] { return static_cast<bool>(computed = compute_condition(draft)); }))
    return computed;
  const Tensor value = Tensor::filled(DType::Bool, shape, random.chance(0.6) ? 1 : 0);
  return random.chance(0.12) ? draft.input_with_default(value) : draft.private_constant(value);
}

Var next_state(Draft& draft, Var state, const Vars& results) {
  const Type type = draft.type(state);
  for (const Var result : results) {
    if (identical(draft.type(result), type) && !has_unknown_dims(type)) return result;
  }
  Var blended;
  const bool blends = draft.attempt([&] {
    const Var result = draft.random.pick(results);
    if (!draft.type(result).has_rank() || type.dtype() == DType::Bool) return false;
    blended = draft.emit("Add", {state, total_of(draft, result, type.dtype())});
    return true;
  });
  return blends ? blended : add_same_type_reader(draft, state);
}

std::optional<Feature> draw_form(Draft& draft) {
  std::vector<Feature> forms;
  for (const Feature form : {Feature::Tuples, Feature::Lets, Feature::Ifs, Feature::Loops, Feature::Calls,
                             Feature::Closures, Feature::DataTypes, Feature::Effects}) {
    if (draft.swarm.uses(form)) forms.push_back(form);
  }
  return forms.empty() ? std::nullopt : std::optional(draft.random.pick(forms));
}

Vars enclose(Draft& draft, Feature form, const Body& body) {
  const Body fruitful = [&] {
    Vars results = body();
    if (results.empty()) Draft::refuse("the body gives nothing");
    return results;
  };
  switch (form) {
    case Feature::Tuples:
      return enclose_in_tuple(draft, fruitful);
    case Feature::Lets:
      return place_form(draft, "let", {}, {}, {draft.block({}, fruitful)});
    case Feature::Ifs:
      return enclose_in_if(draft, fruitful);
    case Feature::Loops:
      return enclose_in_loop(draft, fruitful);
    case Feature::Calls:
      return enclose_in_function(draft, fruitful);
    case Feature::Closures:
      return enclose_in_closure(draft, fruitful);
    case Feature::DataTypes:
      return enclose_in_match(draft, fruitful);
    case Feature::Effects:
      return enclose_in_effects(draft, fruitful);
    default:
      return fruitful();
  }
}

}  // namespace irvet

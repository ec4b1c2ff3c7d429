#include "generators/program/compose.h"

#include <algorithm>
#include <ranges>

#include "generators/patterns/plant.h"
#include "generators/program/decorate.h"
#include "generators/program/forms.h"
#include "generators/program/operators.h"
#include "generators/stated_types.h"
#include "verifier/ir/edit.h"

namespace irvet {
namespace {

constexpr size_t kMaxDepth = 3;
constexpr int kPlantTries = 4;

/// The tensors that the innermost block's bindings from `first` on make and do not read.
Vars unread_values(Draft& draft, size_t first) {
  std::vector<bool> read(draft.function().vars.size());
  const std::vector<Binding>& bindings = draft.bindings();
  Vars unread;
  for (size_t i = bindings.size(); i-- > first;) {
    const Binding& binding = bindings[i];
    for (const Var result : binding.results) {
      const Type& type = draft.function().type(result);
      const bool is_wanted = type.has_rank() && draft.vocabulary.constraints.dtypes.contains(type.dtype());
      if (read[result.id] || !is_wanted || binding.kind() == OpKind::Const) continue;
      if (result == binding.result() || draft.random.chance(0.7)) unread.push_back(result);
    }
    for_each_use(binding, [&](Var var) { read[var.id] = true; });
  }
  std::ranges::reverse(unread);
  return unread;
}

Vars grow(Draft& draft, int ops);

/// The body inside one of the swarm's forms, or nothing if there is none or it is refused.
std::optional<Vars> try_enclose(Draft& draft, const Body& body) {
  const std::optional<Feature> form = draft.depth() < kMaxDepth ? draw_form(draft) : std::nullopt;
  Vars results;
  const bool enclosed = form && draft.attempt([&] { return !(results = enclose(draft, *form, body)).empty(); });
  return enclosed ? std::optional(std::move(results)) : std::nullopt;
}

/// Adds about this many random operators, and gives the values that none of them reads.
Vars grow(Draft& draft, int ops) {
  const size_t first = draft.bindings().size();
  const int goal = draft.op_count() + ops;
  for (int steps = 0; draft.op_count() < goal && steps < 2 * ops; ++steps) {
    const int left = goal - draft.op_count();
    const auto inside = [&] {
      return grow(draft, static_cast<int>(draft.random.between(1, std::clamp(left - 1, 1, 4))));
    };
    if (!draft.random.chance(draft.depth() == 0 ? 0.3 : 0.2) || !try_enclose(draft, inside)) add_operator(draft);
  }
  return unread_values(draft, first);
}

Vars grow_and_decorate(Draft& draft, int ops) {
  const size_t first = draft.bindings().size();
  const int decorations = draft.random.pick({0, 0, 0, 1, 1, 2});
  Vars results = grow(draft, std::max(ops - decorations, 1));
  for (int count = decorations; count > 0; --count) decorate(draft, first, results);
  return results;
}

Planted plant_somehow(Draft& draft, const Pattern& pattern, int changes, const Planted* earlier) {
  for (int tries = 0; tries < kPlantTries; ++tries) {
    if (auto planted = plant(draft, pattern, tries + 1 < kPlantTries ? changes : 0, earlier))
      return std::move(*planted);
  }
  Draft::refuse("the pattern cannot be planted");
}

/// Many rewrites leave a value alone if it is an output, and others go wrong only then.
void add_readers(Draft& draft, Vars& results) {
  for (Var& result : results) {
    if (!draft.type(result).has_rank()) continue;
    const std::optional<Vars> read = draft.random.chance(0.3) ? add_reader(draft, result) : std::nullopt;
    result = read ? read->front() : add_same_type_reader(draft, result);
  }
}

Vars plant_and_decorate(Draft& draft, const Pattern& pattern) {
  Random& random = draft.random;
  const size_t first = draft.bindings().size();
  const int changes = random.pick({0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3});
  const Planted planted = plant_somehow(draft, pattern, changes, nullptr);
  Vars results = planted.results;
  // A pattern that is not changed is there for its decoration, mostly.
  const double decorated = changes == 0 ? 0.7 : 0.15;
  if (random.chance(decorated * 0.3)) {
    const Vars more = plant_somehow(draft, pattern, random.pick({0, 1, 1}), &planted).results;
    results.insert(results.end(), more.begin(), more.end());
  }
  const bool read_first = random.chance(0.45);
  if (read_first) add_readers(draft, results);
  if (random.chance(decorated)) decorate(draft, first, results);
  if (random.chance(decorated * 0.15)) decorate(draft, first, results);
  return results;
}

/// The one change is to the pattern or to what surrounds it.
Vars plant_mutant(Draft& draft, const Pattern& pattern) {
  const size_t first = draft.bindings().size();
  const double kind = draft.random.unit();
  const Planted planted = plant_somehow(draft, pattern, kind < 0.8 ? 1 : 0, nullptr);
  Vars results = planted.results;
  if (kind >= 0.96) {
    std::ranges::copy(plant_somehow(draft, pattern, 1, &planted).results, std::back_inserter(results));
  } else if (kind >= 0.8) {
    decorate(draft, first, results);
  }
  if (draft.random.chance(0.1)) add_readers(draft, results);
  return results;
}

Vars plant_plainly(Draft& draft, const Pattern& pattern) {
  Vars results = plant_somehow(draft, pattern, 0, nullptr).results;
  for (Var& result : results) {
    const Type type = draft.type(result);
    if (type.is_tensor())
      draft.attempt([&] {
        return static_cast<bool>(result = draft.emit(type.dtype() == DType::Bool ? "Not" : "Abs", {result}));
      });
  }
  return results;
}

Vars compose_around(Draft& draft, const Pattern& pattern, int ops) {
  const int context = ops > 0 ? ops - count_ops(pattern.program) - 1 : draft.random.chance(0.06) ? 3 : 0;
  Vars results = context > 1 ? grow(draft, context / 2) : Vars{};

  const Body planted = [&] { return (draft.is_mutating ? plant_mutant : plant_and_decorate)(draft, pattern); };
  const Body enclosed = [&] {
    std::optional<Vars> inner = try_enclose(draft, planted);
    return inner ? *inner : planted();
  };
  std::optional<Vars> made;
  if (draft.random.chance(draft.is_mutating ? 0.15 : 0.35))
    made = try_enclose(draft, draft.random.chance(0.25) ? enclosed : planted);
  if (made && draft.random.chance(0.4)) add_readers(draft, *made);
  if (!made) made = planted();
  if (context <= 0) return *made;

  if (ops == 0 || ops > draft.op_count()) grow(draft, ops > 0 ? ops - draft.op_count() : context / 2);
  results = unread_values(draft, 0);
  return results.empty() ? *made : results;
}

/// Puts the bindings in a random order that keeps each after those that it reads. A rewrite that inserts a node at the
/// wrong one of its places shows only when something else lies between them.
void shuffle_bindings(Random& random, Function& main) {
  std::vector<double> ready(main.vars.size());
  std::multimap<double, Binding> by_time;
  for (Binding& binding : main.body.bindings) {
    double time = 0;
    for_each_use(binding, [&](Var var) { time = std::max(time, ready[var.id]); });
    time += 0.01 / (0.01 + random.unit() * random.unit());
    for (const Var result : binding.results) ready[result.id] = time;
    by_time.emplace(time, std::move(binding));
  }
  main.body.bindings.clear();
  for (auto& [time, binding] : by_time) main.body.bindings.push_back(std::move(binding));
}

void drop_unread_params(Function& main) {
  const std::vector<int> uses = count_uses(main);
  std::erase_if(main.body.params, [&](Var param) { return uses[param.id] == 0; });
}

/// Removes what refused proposals and broken chains leave behind, and functions that nothing calls.
Module without_dead_code(const Module& module, Function main) {
  bool has_lambda = false;
  for_each_binding(main.body, [&](const Binding& binding) { has_lambda |= binding.kind() == OpKind::Lambda; });
  if (module.functions().empty() && !has_lambda) {
    remove_dead_bindings(main, Effects(module));
    drop_unread_params(main);
    return module.with_function(std::move(main));
  }
  const Module whole = module.with_function(std::move(main));
  const Effects effects(whole);
  std::vector<Module::FunctionPtr> functions;
  for (const auto& function : whole.functions()) {
    auto swept = std::make_shared<Function>(*function);
    remove_dead_bindings(*swept, effects);
    if (swept->name == "main") drop_unread_params(*swept);
    functions.push_back(std::move(swept));
  }
  const Module swept = whole.with_functions(functions);
  const std::set<std::string> reached = reachable_functions(swept, swept.main());
  std::erase_if(functions,
                [&](const auto& function) { return function->name != "main" && !reached.contains(function->name); });
  return whole.with_functions(std::move(functions));
}

bool has_dead_code(const Module& program) {
  const std::vector<int> uses = count_uses(program.main());
  bool may_have = program.functions().size() > 1;
  for_each_binding(program.main().body, [&](const Binding& binding) {
    may_have |= std::ranges::none_of(binding.results, [&](Var var) { return var && uses[var.id] > 0; });
  });
  return may_have && features_of(program).contains(Feature::DeadCode);
}

Type hide(const Type& type, const std::set<std::string>& hidden) {
  if (!type.has_rank()) return type;
  Shape shape = type.shape();
  for (Dim& dim : shape) {
    std::set<std::string> names;
    dim.collect_names(names);
    if (std::ranges::any_of(names, [&](const std::string& name) { return hidden.contains(name); }))
      dim = Dim::unknown();
  }
  return {type.dtype(), std::move(shape)};
}

}  // namespace

Vars compose(Draft& draft, const Recipe& recipe, std::span<const Pattern* const> patterns) {
  // A pattern's dead code is there on purpose.
  if (std::ranges::any_of(patterns, [](const Pattern* pattern) { return has_dead_code(pattern->program); }))
    draft.swarm.features |= 1U << static_cast<int>(Feature::DeadCode);
  if (recipe.plain && !patterns.empty()) return plant_plainly(draft, *patterns.front());
  Random& random = draft.random;
  const int ops = recipe.ops > 0 ? recipe.ops : random.pick({1, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 6, 7, 8, 10, 14});
  Vars results =
      patterns.empty() ? grow_and_decorate(draft, ops) : compose_around(draft, *patterns.front(), recipe.ops);
  for (const Pattern* pattern : patterns | std::views::drop(1)) {
    draft.attempt([&] {
      std::ranges::copy(compose_around(draft, *pattern, 0), std::back_inserter(results));
      return true;
    });
  }
  if (results.empty()) Draft::refuse("the program gives nothing");
  if (draft.swarm.uses(Feature::DeadCode)) {
    if (results.size() > 1 && random.chance(0.5))
      results.erase(results.begin() + random.between(0, std::ssize(results) - 1));
    if (random.chance(0.7)) grow(draft, random.pick({1, 1, 2}));
    const Type like = draft.type(draw_subject(draft));
    if (random.chance(0.4)) draft.input_with_default(draft.draw_constant(like.dtype(), draft.sizes(like.shape())));
    if (random.chance(0.3)) draft.constant(draft.draw_constant(like.dtype(), draft.sizes(like.shape())));
  }
  if (draft.swarm.uses(Feature::Tuples) && random.chance(0.15)) return place_form(draft, "tuple", results);
  return results;
}

std::optional<Module> finish(Draft& draft, Vars results) {
  Function& main = draft.function();
  main.body.results = std::move(results);
  if (!has_ranked_results(main)) return std::nullopt;
  if (draft.random.chance(0.3)) shuffle_bindings(draft.random, main);
  const bool keeps_dead_code = draft.swarm.uses(Feature::DeadCode);
  const Module program = keeps_dead_code ? draft.module().with_function(std::move(main))
                                         : without_dead_code(draft.module(), std::move(main));
  if (!draft.witness().sizes.empty() && !binds_its_sizes(program)) return std::nullopt;
  if (program.functions().size() == 1) return program;
  // A parameter has lost what its argument's type said of its contents, so the functions' types are stale.
  return hide_sizes(program, {});
}

std::optional<Module> hide_sizes(const Module& program, const std::set<std::string>& names) {
  Inference inference = infer_types(map_stated_types(program, [&](const Type& type) { return hide(type, names); }));
  if (inference.error || !has_ranked_results(inference.module.main())) return std::nullopt;
  return std::move(inference.module);
}

}  // namespace irvet

#include "driver/campaign/rewrites.h"

#include <algorithm>
#include <map>

#include "generators/roles.h"
#include "generators/stated_types.h"
#include "verifier/check/check.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

struct Lookalike {
  const Binding* binding = nullptr;
  uint64_t plain = 0;
  /// With the name of its result, which most passes leave alone.
  uint64_t named = 0;
};

std::vector<Lookalike> likenesses_in(const Module& program, bool with_feeders) {
  std::vector<Lookalike> all;
  for (const auto& function : program.functions()) {
    const std::vector<const Binding*> sources = find_definitions(*function);
    for_each_binding(function->body, [&](const Binding& binding) {
      if (binding.kind() == OpKind::Const) return;
      uint64_t hash = hash_operation(binding);
      for (const Var operand : binding.operands) {
        if (!operand) continue;
        const Binding* source = sources[operand.id];
        for (const int64_t size : function->type(operand).sizes().value_or(Sizes())) hash = hash_combine(hash, size);
        if (source != nullptr && source->kind() == OpKind::Const) hash = hash_combine(hash, hash_operation(*source));
        if (with_feeders) hash = hash_combine(hash, source != nullptr ? hash_text(source->name()) : 0);
      }
      const uint64_t name = binding.results.empty() ? 0 : hash_text(function->vars[binding.result().id].name);
      all.push_back({&binding, hash, hash_combine(hash, name)});
    });
  }
  return all;
}

Operators without_likeness(const Module& program, const Module& other, bool with_feeders) {
  std::vector<Lookalike> ours = likenesses_in(program, with_feeders);
  std::vector<Lookalike> theirs = likenesses_in(other, with_feeders);
  for (const auto hash : {&Lookalike::named, &Lookalike::plain}) {
    std::vector<Lookalike> left;
    for (const Lookalike& own : ours) {
      const auto match = std::ranges::find(theirs, own.*hash, hash);
      if (match == theirs.end()) left.push_back(own);
      if (match != theirs.end()) theirs.erase(match);
    }
    ours = std::move(left);
  }
  Operators place;
  for (const Lookalike& own : ours) place.insert(own.binding);
  return place;
}

bool reads_result_of(const Binding& reader, const Binding& source) {
  bool reads = false;
  for_each_use(reader, [&](Var var) { reads |= std::ranges::count(source.results, var) > 0; });
  return reads;
}

/// One subexpression twice, or several products of one value.
bool are_siblings(const Binding& a, const Binding& b) {
  return a.op == b.op && std::ranges::find_first_of(a.operands, b.operands) != a.operands.end();
}

bool is_in_mains_body(const Module& program, const Operators& operators) {
  const auto is_one = [&](const Binding& binding) { return operators.contains(&binding); };
  return std::ranges::count_if(program.main().body.bindings, is_one) == std::ssize(operators);
}

Operators with_neighbours(const Function& main, const Operators& place) {
  constexpr int kFeedersDeep = 3;
  Operators kept = place;
  const auto add_if = [&](const Operators& of, const auto& is_near) {
    for (const Binding& binding : main.body.bindings) {
      const auto is_near_it = [&](const Binding* member) { return is_near(binding, *member); };
      if (binding.kind() != OpKind::Const && std::ranges::any_of(of, is_near_it)) kept.insert(&binding);
    }
  };
  add_if(place, are_siblings);
  for (int depth = 0; depth < kFeedersDeep; ++depth)
    add_if(Operators(kept),
           [](const Binding& binding, const Binding& member) { return reads_result_of(member, binding); });
  add_if(place, reads_result_of);
  return kept;
}

}  // namespace

Operators rewritten_operators(const Module& program, const Module& other) {
  const Operators altered = without_likeness(program, other, /*with_feeders=*/false);
  return altered.empty() ? without_likeness(program, other, /*with_feeders=*/true) : altered;
}

std::vector<Operators> places_of(const Module& program, const Operators& operators) {
  if (operators.empty() || !is_in_mains_body(program, operators)) return {operators};
  std::vector<Operators> places;
  for (const Binding& binding : program.main().body.bindings) {
    if (!operators.contains(&binding)) continue;
    Operators joined{&binding};
    const auto touches = [&](const Binding* earlier) {
      return reads_result_of(binding, *earlier) || are_siblings(binding, *earlier);
    };
    for (Operators& place : places) {
      if (std::ranges::any_of(place, touches)) joined.merge(place);
    }
    std::erase(places, Operators());
    places.push_back(std::move(joined));
  }
  return places;
}

std::optional<Module> surroundings_of(const Module& program, const Operators& place) {
  if (place.empty() || program.functions().size() > 1 || !is_in_mains_body(program, place)) return std::nullopt;
  const Function& whole = program.main();
  const Operators kept = with_neighbours(whole, place);
  std::set<Var> read;
  for (const Binding* binding : kept) for_each_use(*binding, [&](Var var) { read.insert(var); });

  const std::vector<int> uses = count_uses(whole);
  const std::vector<Role> roles = find_roles(whole);
  Function part{.vars = whole.vars};
  std::ranges::copy_if(whole.body.params, std::back_inserter(part.body.params),
                       [&](Var var) { return read.contains(var); });
  for (const Binding& binding : whole.body.bindings) {
    const bool is_kept =
        kept.contains(&binding) || (binding.kind() == OpKind::Const && read.contains(binding.result()));
    if (is_kept) part.body.bindings.push_back(binding);
    for (const Var var : binding.results) {
      const bool is_result = std::ranges::count(whole.body.results, var) > 0;
      // What was dead stays so.
      if (is_kept && (is_result || (uses[var.id] > 0 && !read.contains(var)))) part.body.results.push_back(var);
      if (is_kept || !read.contains(var)) continue;
      if (!whole.type(var).sizes() || !roles[var.id].is_data()) return std::nullopt;
      part.vars[var.id].type = whole.type(var).plain();
      part.body.params.push_back(var);
    }
  }
  if (part.body.results.empty()) return std::nullopt;
  const Module cut = map_stated_types(program.with_function(std::move(part)), [](const Type& type) { return type; });
  if (count_ops(cut) == count_ops(program) || !binds_its_sizes(cut)) return std::nullopt;
  Inference typed = infer_types(cut);
  if (typed.error || !has_ranked_results(typed.module.main())) return std::nullopt;
  return std::move(typed.module);
}

}  // namespace irvet

#include "driver/campaign/scout.h"

#include <algorithm>

#include "driver/campaign/coverage.h"
#include "driver/campaign/features.h"
#include "passes/context.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

/// The same for any order, and for any number of each.
uint64_t hash_of_names(const Operators& operators, uint64_t salt) {
  std::set<std::string_view> names;
  for (const Binding* binding : operators) names.insert(binding->name());
  for (const std::string_view name : names) salt = hash_combine(salt, hash_text(name));
  return salt;
}

/// With the edition that lowering granted, which may be the only reason that the pass fired.
Spelling spelling_as_seen(Catalog& catalog, const Case& drawn) {
  Spelling spelling = drawn.spelling;
  const Target* target = catalog.target_of(drawn.pipeline.front());
  if (const Editions* editions = target != nullptr ? target->family().language().spellings.editions : nullptr)
    editions->set(spelling, editions->granted(drawn.program, editions->in(spelling)));
  return spelling;
}

}  // namespace

bool may_fire(const Passes& passes, const Module& program) {
  try {
    PassContext context;
    Module before = program;
    for (const PassPtr& pass : std::span(passes).first(passes.size() - 1))
      before = checked(pass->transform(before, context));
    const Module after = passes.back()->transform(before, context);
    if (passes.back()->info().changes_form) return !after.is_copy_of(before);
    return check_well_formed(after) || hash_dataflow(after) != hash_dataflow(before);
  } catch (const Error&) {
    return true;
  }
}

bool Scout::is_new(const Seed& seed, int64_t index) {
  auto& first_seen = first_seen_[seed.pipeline];
  bool has_news = false;
  for (const auto* signs : {&seed.features, &seed.branches}) {
    for (const uint64_t sign : *signs) {
      int64_t& first = first_seen.try_emplace(sign, INT64_MAX).first->second;
      has_news |= index < first;
      first = std::min(first, index);
    }
  }
  return has_news;
}

Module Scout::program_at(const Operators& place, const Sighting& sighting) {
  const Case& drawn = sighting.drawn;
  const Module& seen = sighting.outcome.before;
  // Where the family has written an operator as several, mutants would drift away from what can be generated.
  if (count_ops(seen) != count_ops(drawn.program)) return drawn.program;
  const std::optional<Module> part = surroundings_of(seen, place);
  if (!part) return drawn.program;
  const Passes passes = catalog_.find(drawn.pipeline);
  // A pass in this process would run unguarded. Its cases are cheap, so a seed that does not fire costs little.
  if (!std::ranges::all_of(passes, &Pass::is_foreign)) return *part;
  try {
    const Target* target = catalog_.target_of(drawn.pipeline.front());
    const Module spelled = target->spell(*part, spelling_as_seen(catalog_, drawn));
    const auto fires = [&](size_t count) { return may_fire({passes.begin(), passes.begin() + count}, spelled); };
    return fires(passes.size()) || (sighting.pipeline.size() > 1 && fires(1)) ? *part : drawn.program;
  } catch (const Error&) {
    return drawn.program;
  }
}

std::vector<Seed> Scout::seeds_in(const Task& task, const Sighting& sighting) {
  const PipelineOutcome& outcome = sighting.outcome;
  const bool has_places = sighting.fired && outcome.after;
  if (!has_places && !task.is_traced) return {};
  const std::vector<Operators> places =
      has_places ? places_of(outcome.before, rewritten_operators(outcome.before, *outcome.after))
                 : std::vector<Operators>(1);
  const Spelling spelling = spelling_as_seen(catalog_, sighting.drawn);

  std::vector<Seed> seeds;
  const auto add = [&](Seed seed, const Operators& place) {
    if (!is_new(seed, task.index)) return;
    const Module program = program_at(place, sighting);
    if (is_plantable_whole(program)) seed.program = to_text(program, {.types = false});
    seed.spelling = spelling;
    seed.ops = count_ops(program);
    seeds.push_back(std::move(seed));
  };
  CodeReached coverage = task.is_traced ? code_reached(catalog_, sighting.pipeline, outcome.before) : CodeReached();
  for (const Operators& place : places) {
    Seed seed{.pipeline = sighting.pipeline, .fires = has_places};
    if (has_places) {
      const std::set<uint64_t> features = features_of(outcome.before, place, Feeders::Alike);
      seed.features = {features.begin(), features.end()};
      seed.features.insert(seed.features.end(),
                           {hash_of_names(place, 1), hash_combine(2, edition_of(outcome.before, spelling))});
      for (const PassRun& run : outcome.runs)
        seed.features.push_back(hash_combine(hash_text(run.name), run.changed ? 1 : 0));
    }
    // What came out, and which code ran, cannot be put down to one of several places.
    if (places.size() == 1) {
      if (has_places) seed.features.push_back(hash_of_names(rewritten_operators(*outcome.after, outcome.before), 3));
      std::swap(seed.branches, coverage.branches);
      std::swap(seed.numbers, coverage.numbers);
    }
    add(std::move(seed), place);
  }
  add({.pipeline = sighting.pipeline, .fires = has_places, .branches = coverage.branches, .numbers = coverage.numbers},
      {});
  return seeds;
}

}  // namespace irvet

#include "driver/campaign/case_maker.h"

#include <algorithm>

#include "driver/campaign/settings.h"
#include "driver/files/model.h"
#include "generators/inputs.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

constexpr int kInputSets = 3;

}  // namespace

Constraints constraints_for(Catalog& catalog, const Strings& pipeline) {
  Constraints constraints = input_constraints(catalog.find(catalog.prepared(pipeline)));
  for (const std::string& name : pipeline) {
    if (const Target* target = catalog.target_of(name)) constraints.merge(target->constraints());
  }
  return constraints;
}

CaseMaker::Maker& CaseMaker::maker_for(const Strings& pipeline) {
  // Sampled orders are too many to keep a generator for each, but they have few sets of needs.
  const Target* target = suite_.pool.empty() ? nullptr : catalog_.target_of(suite_.pool.front());
  const auto has_needs = [&](const std::string& name) { return !catalog_.find(name)->info().contract.needs.empty(); };
  const bool is_plain = !suite_.pool.empty() && ((target != nullptr && !target->family().info().is_native) ||
                                                 std::ranges::none_of(pipeline, has_needs));
  std::set<std::string> key;
  if (!is_plain)
    key = suite_.pool.empty() ? std::set{join(pipeline, ",")} : input_needs(catalog_.find(catalog_.prepared(pipeline)));
  if (const auto found = makers_.find(key); found != makers_.end()) return found->second;

  const OpRegistry& ops = catalog_.registry().ops;
  Constraints constraints = is_plain && target != nullptr ? target->constraints()
                                                          : constraints_for(catalog_, is_plain ? Strings() : pipeline);
  if (!pipeline.empty() && catalog_.kernels_named(pipeline.front()) != nullptr) constraints.share_of_rare_ops = 0.5;
  if (options_.edition > 0) constraints.newest_edition = options_.edition;
  return makers_.try_emplace(key, Generator(constraints, ops)).first->second;
}

const Pattern* CaseMaker::pattern_for(const Task& task, Maker& maker) {
  constexpr size_t kMostSeeds = 512;
  if (task.parent >= 0) {
    if (seeds_.size() == kMostSeeds) seeds_.clear();
    if (!seeds_.contains(task.parent))
      seeds_.emplace(task.parent, Pattern{"seed", parse_checked(task.seed_program, "a seed", catalog_.registry().ops)});
    return maker.generator.can_plant(seeds_.at(task.parent)) ? &seeds_.at(task.parent) : nullptr;
  }
  if (task.source < 0) return nullptr;
  const Pattern* pattern = &options_.patterns[task.source];
  if (!maker.plantable.contains(pattern)) maker.plantable[pattern] = maker.generator.can_plant(*pattern);
  return maker.plantable[pattern] ? pattern : nullptr;
}

Case CaseMaker::make(const Task& task) {
  Random random(hash_combine(options_.seed, task.index));
  Case test_case;
  if (!task.drawn_for.empty()) {
    OwnPrograms& family = *catalog_.target_of(task.drawn_for)->own_programs();
    test_case.program = family.draw({task.drawn_for, random.next(), task.seed_program, options_.ops});
  } else if (options_.models.empty()) {
    Maker& maker = maker_for(task.is_survey ? Strings() : task.pipeline);
    const Pattern* pattern = pattern_for(task, maker);
    const Spelling* spelling = task.spelling.empty() ? nullptr : &task.spelling.front();
    if (pattern != nullptr && pattern->spelling && (task.is_plain || random.chance(0.7)))
      spelling = &*pattern->spelling;
    const Recipe recipe{.pattern = pattern,
                        .ops = options_.ops,
                        .plain = task.is_plain,
                        .copies = task.copies,
                        .keeps_edition = options_.ops == 0 || options_.edition > 0,
                        .edition = options_.edition,
                        .is_medley = task.is_medley,
                        .hint = task.hint,
                        .avoided = task.avoided,
                        .is_mutant = task.parent >= 0,
                        .spelling = spelling,
                        .numbers = task.numbers};
    test_case = maker.generator.generate(random, recipe, kInputSets);
    // No later one is needed, but the spelling may wish for an earlier.
    if (options_.edition > 0) choosable_editions().set(test_case.spelling, options_.edition);
  } else {
    test_case = options_.models[task.source];
    for (Inputs& inputs : generate_inputs(test_case.program, random, runs_for(test_case.program), options_.sizes,
                                          options_.test.inputs.ranges))
      test_case.inputs.push_back(std::move(inputs));
  }
  test_case.pipeline = task.pipeline;
  return test_case;
}

Effort CaseMaker::effort_for(Trial& trial, const Task& task, const Strings& pipeline) const {
  // One in so many cases is compiled: if only that can compare its values, and whatever it is.
  constexpr uint64_t kComparedOneIn = 64;
  constexpr uint64_t kCompiledOneIn = 2048;
  Effort effort{.rerun = task.reruns || catalog_.target_of(pipeline.front()) == nullptr};
  effort.search = options_.models.empty() ? Search::Quick : Search::Thorough;
  if (!options_.models.empty()) {
    effort.given_inputs = options_.models[task.source].inputs.size();
    return effort;
  }
  const uint64_t lot = hash_combine(options_.seed, ~task.index);
  constexpr uint64_t kUnrehearsedOneIn = 128;
  effort.shortcuts.rehearses = !task.drawn_for.empty() && lot % kUnrehearsedOneIn != 0;
  if (!trial.has_slow_runtime(pipeline)) {
    // Loading a result costs more than most passes do, and seldom shows what the checkers and the evaluator do not.
    constexpr uint64_t kLoadedOneIn = 5;
    constexpr uint64_t kRespelledOneIn = 8 * kLoadedOneIn;
    if (!effort.rerun && lot % kRespelledOneIn != 0)
      effort.runtime = lot % kLoadedOneIn == 0 ? RuntimeUse::Loading : RuntimeUse::Comparing;
    return effort;
  }
  const bool is_first = suite_.pool.empty() && task.index < 4;
  if (lot % kCompiledOneIn != 0 || task.is_survey)
    effort.runtime =
        !task.is_survey && (is_first || lot % kComparedOneIn == 0) ? RuntimeUse::Comparing : RuntimeUse::Confirming;
  return effort;
}

}  // namespace irvet

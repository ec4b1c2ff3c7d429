#include "generators/generator.h"

#include <algorithm>

#include "generators/inputs.h"
#include "generators/program/compose.h"
#include "verifier/ir/analysis.h"
#include "verifier/onnx/onnx.h"

namespace irvet {
namespace {

constexpr int kAttempts = 400;
/// A pattern that cannot be planted within the constraints gives way to random operators.
constexpr int kAttemptsWithPattern = 40;
constexpr int kAttemptsForOpset = 4;
constexpr int kTriesForEachRun = 3;

/// The runs of a program, the first at the witness. Nothing if the program fails there.
std::optional<std::vector<Inputs>> draw_runs(const Module& program, const Witness& witness, Random random, int count,
                                             bool sizes_are_free) {
  const InputSource source(program, witness.inputs);
  if (count == 0 && source.always_runs()) return std::vector<Inputs>();
  std::vector<Inputs> runs{source.draw(random, 0, witness.sizes)};
  if (!source.always_runs() && !source.runs(runs.front())) return std::nullopt;
  for (int run = 1; run < count; ++run) {
    Inputs accepted;
    for (int tries = 0; tries < kTriesForEachRun && accepted.empty(); ++tries) {
      const bool other_sizes = tries == 0 && sizes_are_free && !witness.sizes.empty();
      Inputs inputs = source.draw(random, run, other_sizes ? draw_valid_sizes(program, random) : witness.sizes);
      if ((source.always_runs() && !other_sizes) || source.runs(inputs)) accepted = std::move(inputs);
    }
    runs.push_back(accepted.empty() ? runs.front() : std::move(accepted));
  }
  runs.resize(count);
  return runs;
}

std::optional<Case> attempt_case(Random& random, const Vocabulary& vocabulary, const Recipe& recipe, int input_sets) {
  const Constraints& constraints = vocabulary.constraints;
  Draft draft(random, vocabulary);
  if (recipe.plain) draft.swarm.features = 0;
  Vars results;
  if (!draft.attempt([&] { return !(results = compose(draft, recipe)).empty(); })) return std::nullopt;
  const std::optional<Module> named = finish(draft, std::move(results));
  if (!named) return std::nullopt;
  const Witness& witness = draft.witness();
  const std::optional<Module> program = witness.hidden.empty() ? named : hide_sizes(*named, witness.hidden);
  if (!program) return std::nullopt;
  // Only inference over the whole program can bring in what the draft would have refused.
  const bool was_inferred = !witness.sizes.empty() || program->functions().size() > 1;
  const bool is_limited = constraints.dtypes != kAnyDType || !constraints.allows(Feature::UnknownDims);
  if ((is_limited || (was_inferred && !constraints.allows(Feature::NamedSizes))) && !keeps_to(*program, constraints))
    return std::nullopt;
  if (!std::ranges::all_of(constraints.filters, [&](const auto& holds) { return holds(*program); }))
    return std::nullopt;

  // The inputs have draws of their own, so that their number does not change the next program.
  auto runs = draw_runs(*named, witness, Random(random.next()), input_sets, constraints.size_multiple == 1);
  if (!runs) return std::nullopt;
  // Some fusions need the opset that has their fused operator.
  Spelling spelling = recipe.plain ? Spelling() : draw_spelling(random, constraints.spellings);
  if (recipe.plain && constraints.spellings.empty())
    spelling = {.opset = random.pick({13, 17, 18, 23, 23}), .value_info = true};
  return Case{.program = *program, .inputs = std::move(*runs), .spelling = spelling};
}

}  // namespace

struct Generator::Tables {
  Vocabulary vocabulary;
  std::vector<const Pattern*> patterns;
};

Generator::Generator(Constraints constraints, const OpRegistry& ops) {
  auto tables = std::make_shared<Tables>(Tables{Vocabulary(std::move(constraints), ops)});
  tables_ = tables;
  for (const Pattern& pattern : standard_patterns()) {
    if (can_plant(pattern)) tables->patterns.push_back(&pattern);
  }
}

bool Generator::can_plant(const Pattern& pattern) const {
  return keeps_to(pattern.program, tables_->vocabulary.constraints);
}

Case Generator::generate(Random& random, const Recipe& recipe, int input_sets) const {
  const int opset = !recipe.keeps_opset || recipe.plain ? 0
                    : recipe.opset > 0                  ? recipe.opset
                                                        : draw_spelling(random).opset;
  for (int attempts = 0; attempts < kAttempts; ++attempts) {
    const Recipe current{attempts < kAttemptsWithPattern ? recipe.pattern : nullptr, recipe.ops,
                         recipe.plain && attempts == 0, std::max(1, recipe.copies - attempts)};
    std::optional<Case> made = attempt_case(random, tables_->vocabulary, current, input_sets);
    if (!made) continue;
    if (opset > 0) made->spelling.opset = opset;
    if (opset == 0 || attempts >= kAttemptsForOpset || fits_opset(made->program, opset)) return std::move(*made);
  }
  throw Unsupported("none of {} generated programs meets the needs of the passes", kAttempts);
}

Case Generator::generate(Random& random, int ops, int input_sets) const {
  const Pattern* pattern = !tables_->patterns.empty() && random.chance(0.5) ? random.pick(tables_->patterns) : nullptr;
  if (pattern != nullptr && ops > 0 && count_ops(pattern->program) > ops) pattern = nullptr;
  return generate(random, Recipe{pattern, ops}, input_sets);
}

}  // namespace irvet

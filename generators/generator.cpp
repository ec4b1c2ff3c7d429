#include "generators/generator.h"

#include <algorithm>
#include <cctype>

#include "families/onnx/downgrade.h"
#include "families/onnx/onnx.h"
#include "generators/inputs.h"
#include "generators/program/compose.h"
#include "verifier/ir/analysis.h"

namespace irvet {
namespace {

constexpr int kAttempts = 400;
/// A pattern that cannot be planted within the constraints gives way to random operators.
constexpr int kAttemptsWithPattern = 40;
constexpr int kAttemptsForOpset = 4;
constexpr int kDrawsOfAnOpset = 20;
constexpr int kTriesForEachRun = 3;

std::string lower_letters(std::string_view name) {
  std::string letters;
  for (const unsigned char c : name) {
    if (std::isalpha(c) != 0) letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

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

int capped(int opset, const Constraints& constraints) {
  return constraints.newest_opset > 0 ? std::min(opset, constraints.newest_opset) : opset;
}

/// The exporter raises a wish until the program fits, perhaps beyond what the target takes.
bool is_too_new(const Module& program, int wish, const Constraints& constraints) {
  try {
    return constraints.newest_opset > 0 && choose_opset(program, wish, std::nullopt) > constraints.newest_opset;
  } catch (const Unsupported&) {
    return true;
  }
}

/// One that can express the pattern, or else perturbation would be left with the changes that take its new parts away.
int opset_for(Random& random, const Recipe& recipe, const Constraints& constraints) {
  if (!recipe.keeps_opset || recipe.plain) return 0;
  int opset = capped(recipe.opset > 0 ? recipe.opset : draw_spelling(random).opset, constraints);
  for (int draws = 0; recipe.pattern != nullptr && !fits_opset(recipe.pattern->program, opset); ++draws) {
    if (draws == kDrawsOfAnOpset) return 0;
    opset = capped(draw_spelling(random).opset, constraints);
  }
  return opset;
}

/// The recipe's opset binds each operator.
std::optional<Case> attempt_case(Random& random, const Vocabulary& vocabulary, const Recipe& recipe,
                                 std::span<const Pattern* const> patterns, int input_sets) {
  const Constraints& constraints = vocabulary.constraints;
  Draft draft(random, vocabulary);
  draft.opset = recipe.opset;
  if (recipe.plain) draft.swarm.features = 0;
  for (const Feature feature : recipe.avoided) draft.swarm.features &= ~(1U << static_cast<int>(feature));
  if (!recipe.hint.empty()) draft.swarm.lean_towards(random, vocabulary, recipe.hint);
  Vars results;
  if (!draft.attempt([&] { return !(results = compose(draft, recipe, patterns)).empty(); })) return std::nullopt;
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
  // Some fusions need the opset that has their fused operator, and some rewrites match only an old form.
  Spelling spelling = recipe.plain ? Spelling() : draw_spelling(random, constraints.spellings);
  if (recipe.plain && constraints.spellings.empty())
    spelling = {.opset = random.pick({10, 13, 17, 18, 23, 23}), .value_info = true};
  return Case{.program = *program, .inputs = std::move(*runs), .spelling = spelling};
}

}  // namespace

bool names_operator(std::string_view text, std::string_view op) {
  return op.size() > 2 && lower_letters(text).find(lower_letters(op)) != std::string::npos;
}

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
  const Constraints& constraints = tables_->vocabulary.constraints;
  return keeps_to(pattern.program, constraints) && !is_too_new(pattern.program, constraints.newest_opset, constraints);
}

Case Generator::generate(Random& random, const Recipe& recipe, int input_sets) const {
  const Constraints& constraints = tables_->vocabulary.constraints;
  const int opset = opset_for(random, recipe, constraints);
  Recipe current = recipe;
  for (int attempts = 0; attempts < kAttempts; ++attempts) {
    current.pattern = attempts < kAttemptsWithPattern ? recipe.pattern : nullptr;
    current.plain = recipe.plain && attempts == 0;
    current.copies = std::max(1, recipe.copies - attempts);
    current.opset = attempts < kAttemptsForOpset ? opset : 0;
    std::vector<const Pattern*> patterns(current.pattern != nullptr ? current.copies : 0, current.pattern);
    const bool is_medley = recipe.is_medley && attempts < kAttemptsWithPattern && !tables_->patterns.empty();
    while (is_medley && std::ssize(patterns) < current.copies) patterns.push_back(random.pick(tables_->patterns));

    std::optional<Case> made = attempt_case(random, tables_->vocabulary, current, patterns, input_sets);
    if (!made) continue;
    const int wish = made->spelling.opset = capped(opset > 0 ? opset : made->spelling.opset, constraints);
    if (current.opset > 0 ? fits_opset(made->program, wish) : !is_too_new(made->program, wish, constraints))
      return std::move(*made);
  }
  throw Unsupported("none of {} generated programs meets the needs of the passes", kAttempts);
}

Case Generator::generate(Random& random, int ops, int input_sets) const {
  const Pattern* pattern = !tables_->patterns.empty() && random.chance(0.5) ? random.pick(tables_->patterns) : nullptr;
  if (pattern != nullptr && ops > 0 && count_ops(pattern->program) > ops) pattern = nullptr;
  return generate(random, Recipe{pattern, ops}, input_sets);
}

}  // namespace irvet

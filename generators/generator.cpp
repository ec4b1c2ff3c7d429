#include "generators/generator.h"

#include <algorithm>
#include <cctype>

#include "generators/inputs.h"
#include "generators/program/compose.h"
#include "verifier/ir/analysis.h"

namespace irvet {
namespace {

constexpr int kAttempts = 400;
/// A pattern that cannot be planted within the constraints gives way to random operators.
constexpr int kAttemptsWithPattern = 40;
constexpr int kAttemptsForEdition = 4;
constexpr int kDrawsOfAnEdition = 20;
constexpr int kTriesForEachRun = 3;
/// How often a case strays from a spelling that it is to stay near: in its edition, and in each other choice.
constexpr double kOtherEdition = 0.2;
constexpr double kOtherChoice = 0.15;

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

int capped(int edition, const Constraints& constraints) {
  return constraints.newest_edition > 0 ? std::min(edition, constraints.newest_edition) : edition;
}

/// Lowering raises a wish until the program fits, perhaps beyond what the target takes.
bool is_too_new(const Module& program, int wish, const Constraints& constraints) {
  const Editions* editions = constraints.spellings.editions;
  if (editions == nullptr || constraints.newest_edition == 0) return false;
  try {
    return editions->granted(program, wish) > constraints.newest_edition;
  } catch (const Unsupported&) {
    return true;
  }
}

/// One that can express the pattern, or else perturbation would be left with the changes that take its new parts away.
int edition_for(Random& random, const Recipe& recipe, const Constraints& constraints) {
  const Editions* editions = constraints.spellings.editions;
  if (editions == nullptr || !recipe.keeps_edition || recipe.plain) return 0;
  const auto drawn = [&] { return editions->in(constraints.spellings.draw(random)); };
  const bool inherits = recipe.spelling != nullptr && !random.chance(kOtherEdition);
  const int wish = recipe.edition > 0 ? recipe.edition : inherits ? editions->in(*recipe.spelling) : drawn();
  int edition = capped(wish, constraints);
  for (int draws = 0; recipe.pattern != nullptr && !editions->fits_program(recipe.pattern->program, edition); ++draws) {
    if (draws == kDrawsOfAnEdition) return 0;
    edition = capped(drawn(), constraints);
  }
  return edition;
}

Spelling spelling_for(Random& random, const Recipe& recipe, const Spellings& spellings) {
  if (recipe.spelling != nullptr) {
    Spelling spelling = spellings.draw(random);
    for (const SpellingChoice& choice : spellings.choices) {
      if (recipe.plain || !random.chance(kOtherChoice)) choice.set(spelling, choice.value_in(*recipe.spelling));
    }
    return spelling;
  }
  if (!recipe.plain) return spellings.draw(random);
  return spellings.inviting.empty() ? Spelling() : random.pick(spellings.inviting);
}

/// The recipe's edition binds each operator.
std::optional<Case> attempt_case(Random& random, const Vocabulary& vocabulary, const Recipe& recipe,
                                 std::span<const Pattern* const> patterns, int input_sets) {
  const Constraints& constraints = vocabulary.constraints;
  Draft draft(random, vocabulary);
  draft.edition = recipe.edition;
  draft.is_mutating = recipe.is_mutant && !patterns.empty();
  draft.swarm.take_numbers(random, recipe.numbers);
  if (recipe.plain) draft.swarm.features = 0;
  for (const Feature feature : recipe.avoided) draft.swarm.features &= ~(1U << static_cast<int>(feature));
  if (!recipe.hint.empty()) draft.swarm.lean_towards(random, vocabulary, recipe.hint);
  Vars results;
  if (!draft.attempt([&] { return !(results = compose(draft, recipe, patterns)).empty(); })) return std::nullopt;
  const std::optional<Module> named = finish(draft, std::move(results));
  if (!named) return std::nullopt;
  const Witness& witness = draft.witness();
  const std::optional<Module> program = witness.hidden.empty() ? named : hide_sizes(*named, witness.hidden);
  if (!program || !has_plain_interface(*program)) return std::nullopt;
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
  return Case{
      .program = *program, .inputs = std::move(*runs), .spelling = spelling_for(random, recipe, constraints.spellings)};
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
  return keeps_to(pattern.program, constraints) &&
         !is_too_new(pattern.program, constraints.newest_edition, constraints);
}

Case Generator::generate(Random& random, const Recipe& recipe, int input_sets) const {
  const Constraints& constraints = tables_->vocabulary.constraints;
  const int edition = edition_for(random, recipe, constraints);
  Recipe current = recipe;
  for (int attempts = 0; attempts < kAttempts; ++attempts) {
    current.pattern = attempts < kAttemptsWithPattern ? recipe.pattern : nullptr;
    current.plain = recipe.plain && attempts == 0;
    current.copies = std::max(1, recipe.copies - attempts);
    current.edition = attempts < kAttemptsForEdition ? edition : 0;
    std::vector<const Pattern*> patterns(current.pattern != nullptr ? current.copies : 0, current.pattern);
    const bool is_medley = recipe.is_medley && attempts < kAttemptsWithPattern && !tables_->patterns.empty();
    while (is_medley && std::ssize(patterns) < current.copies) patterns.push_back(random.pick(tables_->patterns));

    std::optional<Case> made = attempt_case(random, tables_->vocabulary, current, patterns, input_sets);
    if (!made) continue;
    const Editions* editions = constraints.spellings.editions;
    if (editions == nullptr) return std::move(*made);
    const int wish = capped(edition > 0 ? edition : editions->in(made->spelling), constraints);
    editions->set(made->spelling, wish);
    if (current.edition > 0 ? editions->fits_program(made->program, wish)
                            : !is_too_new(made->program, wish, constraints))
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

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "generators/case.h"
#include "generators/constraints.h"
#include "verifier/ops/op.h"
#include "verifier/support/random.h"

namespace irvet {

/// A small program that some rewrite matches.
struct Pattern {
  std::string name;
  /// Valid and typed.
  Module program;
  /// That of the model that it is from, if there is one. A rewrite may match it in no other.
  std::optional<Spelling> spelling;
};

/// Whether the program is small enough, in operators and in elements, to be planted as it is.
bool is_plantable_whole(const Module& program);

/// The patterns that irvet ships.
const std::vector<Pattern>& standard_patterns();

/// The patterns of a file's text: each is a line `pattern NAME`, then a module. Throws InputError.
std::vector<Pattern> parse_patterns(std::string_view text, std::string_view origin,
                                    const OpRegistry& ops = standard_ops());

/// A few uses of a composite operator, each with the body in its place.
std::vector<Pattern> body_patterns(const Op& composite);

/// Up to `count` patterns of a few connected operators each, cut from any typed program and made small. A small
/// program is one of them itself.
std::vector<Pattern> cut_patterns(const Module& program, Random& random, int count);

/// Whether a text such as `fuse_pad_into_conv` has the operator's name. People name a pass after what it matches.
bool names_operator(std::string_view text, std::string_view op);

/// What the campaign asks of one case.
struct Recipe {
  /// The pattern to plant and perturb. Null for a program of random operators.
  const Pattern* pattern = nullptr;
  /// About this many operators. 0 for the default mix, which is mostly small.
  int ops = 0;
  /// Plant the pattern as it is written, in a plain spelling. One such case tells which passes the pattern fires.
  bool plain = false;
  /// How many times the pattern is planted, each perturbed on its own.
  int copies = 1;
  /// Draw the family's edition first, and prefer a program that it can express. Otherwise lowering mostly raises old
  /// ones.
  bool keeps_edition = false;
  /// With `keeps_edition`: this one, in place of a drawn one.
  int edition = 0;
  /// With no pattern: plant `copies` of the standard ones, each drawn anew, in place of random operators.
  bool is_medley = false;
  /// Random operators are mostly those that this text names.
  std::string hint;
  /// Features that the case's swarm leaves out. A pattern or another form may still bring them in.
  std::set<Feature> avoided;
  /// Each copy of the pattern gets one change, since it is known to be at or near what a pass matches.
  bool is_mutant = false;
  /// One to stay near, in place of a drawn one.
  const Spelling* spelling = nullptr;
  /// Numbers to try as sizes, constants and attributes, such as those in a pass's code.
  std::vector<double> numbers;
};

/// Makes programs that are well-typed by construction, terminate, and keep to the constraints.
class Generator {
 public:
  explicit Generator(Constraints constraints = {}, const OpRegistry& ops = standard_ops());

  /// Whether the pattern keeps to the constraints, so that it can be planted.
  bool can_plant(const Pattern& pattern) const;

  /// A case with no pipeline, which depends only on the draws and the recipe. Its program is valid on each of its
  /// inputs. With `input_sets` 0, only the program and the spelling are drawn. Throws Unsupported if the filters
  /// refuse every attempt.
  Case generate(Random& random, const Recipe& recipe, int input_sets = 3) const;

  /// The same, with a recipe drawn from the standard patterns and from none.
  Case generate(Random& random, int ops = 0, int input_sets = 3) const;

 private:
  struct Tables;
  std::shared_ptr<const Tables> tables_;
};

}  // namespace irvet

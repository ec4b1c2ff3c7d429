#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "generators/constraints.h"
#include "verifier/ops/op.h"
#include "verifier/support/random.h"

namespace irvet {

/// What all cases of one generator draw from.
struct Vocabulary {
  Vocabulary(Constraints limits, const OpRegistry& registry);

  /// Whether the target can run the operator on a subject of this dtype.
  bool has_kernel(const Op& op, DType dtype) const;
  /// The dtypes of the operator's subject that the constraints allow.
  DTypeSet subject_dtypes(const Op& op) const;

  Constraints constraints;
  /// Keeps the records alive.
  OpRegistry registry;
  /// The tensor operators that are allowed. Those that rewrites care for most are there several times.
  std::vector<const Op*> ops;
  /// The rare ones, of which a few cases get one or two.
  std::vector<const Op*> rare_ops;
  /// Those that take one operand and work on each element.
  std::vector<const Op*> unary_ops;
  /// For each, the others whose records look most like its own.
  std::map<const Op*, std::vector<const Op*>> siblings;
  std::map<const Op*, DTypeSet> missing_kernels;
};

/// The part of the vocabulary that one case uses, and its leanings. Leaving most things out of each case makes the rest
/// meet more often, and keeps one frequent bug from hiding the others.
struct Swarm {
  Swarm(Random& random, const Vocabulary& vocabulary);

  bool uses(Feature feature) const { return ((features >> static_cast<int>(feature)) & 1U) != 0; }
  bool uses_symbols() const { return uses(Feature::NamedSizes) || uses(Feature::UnknownDims); }

  /// Makes most of its operators those that the text names.
  void lean_towards(Random& random, const Vocabulary& vocabulary, std::string_view text);
  /// Makes it try these numbers, and a size at or just past one of them.
  void take_numbers(Random& random, std::vector<double> given);

  /// Empty for all.
  std::vector<const Op*> ops;
  /// The first is the main one.
  std::vector<DType> dtypes;
  /// Most dims are one of these, so they are often equal.
  Sizes sizes;
  /// A size for a few dims, since all of them at once would be too many elements. Mostly 0, for none.
  int64_t large_size = 0;
  /// For constants and attributes.
  std::vector<double> numbers;
  uint32_t features = 0;
  bool empty_tensors = false;
  bool extreme_values = false;
  /// Constants are dyadic, so that the evaluator can settle ties.
  bool exact_values = false;
  /// Operators are applied to constants too.
  bool constant_subjects = false;
  bool missing_kernels = false;
  /// The chance that an optional attribute is stated.
  double attr_chance = 0.5;
};

/// One of the dtypes, with the common ones more likely. The set is not empty.
DType draw_common_dtype(Random& random, DTypeSet among);

}  // namespace irvet

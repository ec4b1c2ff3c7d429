#pragma once

#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "generators/roles.h"
#include "verifier/eval/value.h"
#include "verifier/support/random.h"

namespace irvet {

/// The values that an input may take, both ends included.
struct Range {
  long double low = -INFINITY;
  long double high = INFINITY;

  /// A NaN is only in the range of all values.
  bool contains(long double value) const {
    return (value >= low && value <= high) || (low == -INFINITY && high == INFINITY);
  }
  bool contains(const Tensor& tensor) const;
};
/// By the names of parameters.
using Ranges = std::map<std::string, Range>;

/// Whether each of the inputs is in the range that its parameter has, if any.
bool are_in_ranges(const Function& main, const Inputs& inputs, const Ranges& ranges);

/// Whether a parameter of this name is taken to hold 0 and 1.
bool is_mask(std::string name);

/// The size of the smallest table that the role indexes.
int64_t table_size(const Role& role, const SizeMap& sizes);

/// Several sets of inputs for any typed program, in different profiles: both signs, small dyadic values with ties,
/// positive, tiny, large, special. Indices stay inside their tables, masks are 0 and 1, and parameters with a default
/// are sometimes given. Named and unknown dims take the values in `sizes` (under the names of `name_unknown_sizes`),
/// and otherwise small ones at which the program is valid. Throws Unsupported if a parameter is not a tensor.
std::vector<Inputs> generate_inputs(const Module& program, Random& random, int count, const SizeMap& sizes = {},
                                    const Ranges& ranges = {});

/// Small values for the named and unknown dims of main's parameters at which the typed program is valid, as far as a
/// search finds. Those in `given` are kept.
SizeMap draw_valid_sizes(const Module& program, Random& random, const SizeMap& given = {});

/// The defaults suit generated programs.
struct RunLimits {
  /// Beyond what running each binding a few times takes.
  int64_t fuel = 2000;
  /// In one tensor.
  int64_t elements = 20000;
};

/// Draws runs of one typed program, in the profiles of `generate_inputs`.
class InputSource {
 public:
  /// Parameters that are named in `pinned` always get those values. Throws Unsupported as `generate_inputs` does.
  explicit InputSource(Module program, std::map<std::string, Tensor> pinned = {});

  /// The run's number picks its profile. The program has no unknown dims among its parameters.
  Inputs draw(Random& random, int run, const SizeMap& sizes) const;
  /// Whether the types alone show that the program runs on all that `draw` gives at valid sizes.
  bool always_runs() const { return always_runs_; }
  /// Whether a run ends within the limits, with no error and no integer divided by 0.
  bool runs(const Inputs& inputs, const RunLimits& limits = {}) const;

 private:
  Module program_;
  std::map<std::string, Tensor> pinned_;
  std::vector<Role> roles_;
  bool may_divide_by_zero_ = false;
  bool always_runs_ = true;
};

}  // namespace irvet

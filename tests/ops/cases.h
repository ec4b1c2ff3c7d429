#pragma once

#include <string>
#include <vector>

#include "verifier/composites/composite.h"
#include "verifier/eval/value.h"
#include "verifier/ir/module.h"

// The cases of tests/ops/data, one a line: `Op operand; operand; name=value => result; result`.
// An operand is a constant, a type (which makes an input), `_`, or `dims[N,3]` for an i64 vector of those sizes.
namespace irvet::test {

struct OpCase {
  /// The line, for a failure's message.
  std::string text;
  /// Its last binding applies the operator. It is not checked.
  Module module;
  Strings results;

  const Binding& binding() const { return module.main().body.bindings.back(); }
};

std::vector<OpCase> read_cases(const std::string& file_name);

/// One drawn use of each standard composite, on constants. These have no results to compare with.
std::vector<OpCase> composite_cases();

/// A program of that one operator, with inputs. With `hides_sizes`, the dims of its inputs are named or unknown.
std::pair<Module, Inputs> program_with(const CompositeUse& use, Random& random, bool hides_sizes);

/// From text such as `f32[2] {1, 2}`.
Tensor parse_tensor(const std::string& text);

}  // namespace irvet::test

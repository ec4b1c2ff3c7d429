#pragma once

#include <rapidcheck/Gen.h>

#include <iosfwd>

#include "generators/generator.h"

// irvet's generator and shrinker as RapidCheck values:
//
//     rc::check([] {
//       const Case test_case = *arbitrary_cases();
//       RC_ASSERT(...);
//     });
namespace irvet {

/// Cases whose programs grow with RapidCheck's size, or have about `ops` operators. They shrink by edits of the IR.
rc::Gen<Case> arbitrary_cases(Generator generator = Generator(), int ops = 0);

/// The case, with the shrinker's candidates as its lazy shrink tree.
rc::Shrinkable<Case> shrinkable_case(Case test_case);

/// How RapidCheck shows a counterexample.
void showValue(const Case& test_case, std::ostream& out);

}  // namespace irvet

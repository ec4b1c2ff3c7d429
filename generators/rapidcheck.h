#pragma once

#include <rapidcheck/Gen.h>
#include <rapidcheck/gen/Arbitrary.h>

#include <iosfwd>
#include <optional>

#include "generators/generator.h"
#include "generators/values.h"

// irvet's dims, types, tensors and programs as RapidCheck values. All grow with RapidCheck's size, and shrink by edits
// of the value itself.
//
//     rc::check([](const Dim& a, const Dim& b) { RC_ASSERT(identical(a + b, b + a)); });
//     rc::check([] {
//       const Case test_case = *arbitrary_cases();
//       RC_ASSERT(...);
//     });
namespace irvet {

/// Expressions over the sizes N, M and K, with every operator. None is unknown.
rc::Gen<Dim> arbitrary_dims();

/// Of every kind but None, with named and unknown dims.
rc::Gen<Type> arbitrary_types();

/// Small tensors, some of them empty, whose elements may be any value of the dtype.
rc::Gen<Tensor> arbitrary_tensors(DTypeSet dtypes = kAnyDType);

/// Only the elements are drawn, and only they shrink. Without a profile they may be any value of the dtype.
rc::Gen<Tensor> arbitrary_tensors(DType dtype, Sizes shape, std::optional<Profile> profile = {});

/// Valid programs with inputs. With `ops`, they have about so many operators.
rc::Gen<Case> arbitrary_cases(Generator generator = Generator(), int ops = 0);

/// The case, with the shrinker's candidates as its lazy shrink tree.
rc::Shrinkable<Case> shrinkable_case(Case test_case);

// How RapidCheck shows a counterexample: in the text form.
void showValue(DType dtype, std::ostream& out);
void showValue(const Dim& dim, std::ostream& out);
void showValue(const Type& type, std::ostream& out);
void showValue(const Tensor& tensor, std::ostream& out);
void showValue(const Case& test_case, std::ostream& out);

}  // namespace irvet

// So that a property may take these as its parameters.
template <>
struct rc::Arbitrary<irvet::Dim> {
  static Gen<irvet::Dim> arbitrary() { return irvet::arbitrary_dims(); }
};
template <>
struct rc::Arbitrary<irvet::Type> {
  static Gen<irvet::Type> arbitrary() { return irvet::arbitrary_types(); }
};
template <>
struct rc::Arbitrary<irvet::Tensor> {
  static Gen<irvet::Tensor> arbitrary() { return irvet::arbitrary_tensors(); }
};
template <>
struct rc::Arbitrary<irvet::Case> {
  static Gen<irvet::Case> arbitrary() { return irvet::arbitrary_cases(); }
};

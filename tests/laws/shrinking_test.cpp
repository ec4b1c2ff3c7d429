// A false law must end at its smallest counterexample, whatever the seed.
#include <gmock/gmock.h>

#include <algorithm>

#include "tests/laws/law.h"
#include "verifier/ir/analysis.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

using testing::ElementsAre;

/// Over ten seeds. Each is the text of all the law's parameters.
template <class Law>
std::set<std::string> counterexamples(Law law) {
  std::set<std::string> found;
  for (uint64_t seed = 0; seed < 10; ++seed) {
    rc::detail::FailureResult failure;
    const bool is_refuted = tried(rc::detail::toProperty(law), 2'000, seed).match(failure);
    found.insert(is_refuted ? failure.counterExample.at(0).second : "none");
  }
  return found;
}

TEST(FalseLaw, OfDimsShrinksToTheSmallest) {
  EXPECT_THAT(counterexamples([](const Dim& a, const Dim& b) { RC_ASSERT(identical(a - b, b - a)); }),
              testing::IsSubsetOf({"(0, 1)", "(1, 0)"}));
  EXPECT_THAT(counterexamples([](const Dim& a) { RC_ASSERT(to_text(a).find("min") == std::string::npos); }),
              ElementsAre("(min(K,1))"));
}

bool has_unknown_rank_in_a_tuple(const Type& type, bool is_in_tuple = false) {
  if (type.is_tensor()) return is_in_tuple && !type.has_rank();
  return type.kind() == TypeKind::Tuple &&
         std::ranges::any_of(type.fields(), [](const Type& field) { return has_unknown_rank_in_a_tuple(field, true); });
}

TEST(FalseLaw, OfTypesShrinksToTheSmallest) {
  EXPECT_THAT(counterexamples([](const Type& type) { RC_ASSERT_FALSE(has_unknown_rank_in_a_tuple(type)); }),
              ElementsAre("((f32[*]))"));
  EXPECT_THAT(counterexamples([](const Type& type) { RC_ASSERT(!type.has_rank() || type.rank() < 2); }),
              ElementsAre("(f32[0,0])"));
}

TEST(FalseLaw, OfTensorsShrinksToTheSmallest) {
  EXPECT_THAT(counterexamples([](const Tensor& tensor) {
                for (const double element : tensor.to_doubles()) RC_ASSERT(!std::isnan(element));
              }),
              ElementsAre("(f32[] {nan})"));
  EXPECT_THAT(counterexamples([] {
                for (const int64_t element : (*arbitrary_tensors(DType::I32, {3})).to_ints()) RC_ASSERT(element < 1000);
              }),
              testing::IsSubsetOf({"i32[3] {1000, 0, 0}", "i32[3] {0, 1000, 0}", "i32[3] {0, 0, 1000}"}));
}

TEST(FalseLaw, OfProgramsShrinksToOneOperatorOnAScalar) {
  const auto has_no_relu = [] {
    for_each_binding((*arbitrary_cases()).program, [](const Binding& binding) { RC_ASSERT(!binding.is("Relu")); });
  };
  for (const std::string& text : counterexamples(has_no_relu)) {
    const Module program = parse_checked(text.substr(0, text.rfind("\n}") + 2));
    ASSERT_EQ(program.main().body.bindings.size(), 1) << text;
    EXPECT_EQ(to_text(program.main().type(program.main().body.results.at(0))), "f32[]") << text;
  }
}

}  // namespace
}  // namespace irvet

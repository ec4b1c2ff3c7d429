#include "properties/shape_conditions.h"

#include <gmock/gmock.h>

#include "generators/generator.h"
#include "passes/blame.h"
#include "verifier/ir/analysis.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Condition aligned_channels() { return dim_divides_by("Conv", 0, 1, 4); }

Holds check_conv_of(const std::string& input, const std::string& prelude) {
  return aligned_channels().check(parse_checked("func @main(%x: " + input + ", %w: f32[2,?,1]) {\n" + prelude +
                                                "\n%y = Conv %in, %w\nreturn %y\n}"));
}

Constraints constraints_of(Conditions needs) {
  return input_constraints(
      {module_pass("needy", [](const Module& module, PassContext&) { return module; }, {.needs = std::move(needs)})});
}

TEST(ShapeConditions, HoldOnlyIfTheyDoAtEveryValidSize) {
  EXPECT_EQ(check_conv_of("f32[1,8,5]", "%in = Neg %x").verdict, Verdict::Proved);
  EXPECT_EQ(check_conv_of("f32[1,6,5]", "%in = Neg %x").verdict, Verdict::Violated);
  const Holds doubled = check_conv_of("f32[1,C,5]", "%in = Concat %x, %x, axis=1");
  EXPECT_EQ(doubled.verdict, Verdict::Violated);
  EXPECT_THAT(doubled.detail, HasSubstr("C=1"));
  // The Reshape is valid only if C divides by 8.
  const std::string split = "%t = const i64[2] {-1, 8}\n%r = Reshape %x, %t\n%in = Neg %x";
  EXPECT_EQ(check_conv_of("f32[1,?,5]", split).verdict, Verdict::Proved);
}

TEST(ShapeConditions, ADimThatDependsOnDataIsInconclusive) {
  const std::string prelude =
      "%n = NonZero %x\n%f = Cast %n, to=f32\n%t = Transpose %f\n%a = const i64[1] {0}\n%in = Unsqueeze %t, %a";
  EXPECT_EQ(check_conv_of("f32[5]", prelude).verdict, Verdict::Inconclusive);
}

TEST(ShapeConditions, SteerTheGenerator) {
  const Generator generator(constraints_of({aligned_channels(), no_dtype(DType::F64)}));
  int convolutions = 0;
  for (uint64_t seed = 0; seed < 600; ++seed) {
    Random random(seed);
    const Module program = generator.generate(random, 0, 0).program;
    ASSERT_EQ(aligned_channels().check(program).verdict, Verdict::Proved) << to_text(program);
    ASSERT_THAT(to_text(program), testing::Not(HasSubstr("f64["))) << seed;
    for_each_binding(program, [&](const Binding& binding) { convolutions += binding.is("Conv") ? 1 : 0; });
  }
  EXPECT_GE(convolutions, 5);
}

TEST(ShapeConditions, FindTheTensorOfAForbiddenDtype) {
  const Module program = parse_checked("func @main(%x: f32[2]) {\n%y = Cast %x, to=f64\nreturn %y\n}");
  EXPECT_EQ(no_dtype(DType::F64).check(program).detail, "%y in @main is f64[2]");
  EXPECT_EQ(no_dtype(DType::F16).check(program).verdict, Verdict::Proved);
}

TEST(ShapeConditions, ContradictoryNeedsAreReported) {
  const auto at_most = [](int64_t limit) {
    return every_dims("few-channels", {"Conv", 0, {1}, [limit](const Shape& dims) { return dims[0] <= limit; }});
  };
  EXPECT_NO_THROW(constraints_of({aligned_channels(), at_most(4)}));
  const Conditions too_few{aligned_channels(), at_most(3)};
  EXPECT_THAT([&] { constraints_of(too_few); }, ThrowsMessage<InputError>(HasSubstr("divides-by-4, few-channels")));
  const Conditions no_floats{aligned_channels(), no_dtype(DType::F16), no_dtype(DType::BF16), no_dtype(DType::F32),
                             no_dtype(DType::F64)};
  EXPECT_THAT([&] { constraints_of(no_floats); }, ThrowsMessage<InputError>(HasSubstr("no way to apply Conv")));
}

}  // namespace
}  // namespace irvet

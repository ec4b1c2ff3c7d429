#include "verifier/proofs/prove.h"

#include <gmock/gmock.h>

#include <cmath>

#include "verifier/eval/evaluate.h"

namespace irvet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// With no random tests unless they are asked for, so that a refutation is the solver's.
RuleProof proof_of(const std::string& text, int64_t tests = 0) {
  return prove(parse_rules("rule r " + text, "rule.ir").front(), {.max_rank = 3, .tests = tests});
}

Counterexample refutation_of(const std::string& text) {
  const RuleProof proof = proof_of(text);
  EXPECT_EQ(proof.verdict, RuleVerdict::Refuted) << proof.gap;
  return proof.witness.value();
}

double result_of(const Module& program, const Counterexample& witness) {
  return evaluate(program, witness.inputs).tensors().front().as_double(0);
}

std::string identity_element(const std::string& op, const std::string& element) {
  return "{ %c = const {" + element + "}\n%y = " + op + " %x, %c } where shape(%y) == shape(%x) becomes { yield %x }";
}

std::string relu_of_clip(const std::string& guard) {
  return "exact { %low = const\n%high = const\n%c = Clip %x, %low, %high\n%y = Relu %c } " + guard +
         " becomes { %raised = Relu %low\n%r = Clip %x, %raised, %high\nyield %r }";
}

std::string upper_bound_guard(const std::string& comparison) {
  return "where { %zero = const dtype(%x) {0}\n%ok = " + comparison + " %high, %zero\nyield %ok }";
}

TEST(Prove, AddingZeroLosesTheSignOfZero) {
  const Counterexample witness = refutation_of("exact " + identity_element("Add", "0"));
  EXPECT_EQ(element_text(*witness.inputs[0], 0), "-0");
  EXPECT_THAT(proof_of("rounding " + identity_element("Add", "0")).value_methods, testing::Contains("real numbers"));
}

TEST(Prove, AProductWithZeroNeedNotBeZero) {
  const Counterexample witness = refutation_of(
      "exact { %zero = const {0}\n%y = Mul %x, %zero } where shape(%y) == shape(%zero) becomes { yield %zero }");
  const double product = result_of(witness.before, witness);
  EXPECT_TRUE(std::isnan(product) || std::signbit(product));
}

TEST(Prove, ACastToF16AndBackRounds) {
  const Counterexample witness = refutation_of(
      "exact { %half = Cast %x, to=f16\n%y = Cast %half, to=f32 } where dtype(%x) == f32 becomes { yield %x }");
  const double x = witness.inputs[0]->as_double(0);
  EXPECT_NE(round_to(DType::F16, x), x);
}

TEST(Prove, MergingReluIntoClipNeedsItsGuard) {
  const Counterexample witness = refutation_of(relu_of_clip(""));
  EXPECT_NE(result_of(witness.before, witness), result_of(witness.after, witness));
  // An upper bound of -0 passes this one.
  EXPECT_THAT(refutation_of(relu_of_clip(upper_bound_guard("GreaterOrEqual"))).difference,
              HasSubstr("before 0, after -0"));
  EXPECT_EQ(proof_of(relu_of_clip(upper_bound_guard("Greater")), 5).verdict, RuleVerdict::Proved);
}

TEST(Prove, MultiplyingByOneIsExactButMayWiden) {
  const RuleProof proof = proof_of("exact " + identity_element("Mul", "1"));
  EXPECT_EQ(proof.verdict, RuleVerdict::Proved);
  EXPECT_EQ(proof.dtypes, kNumbers);
  EXPECT_THAT(proof.value_methods, ElementsAre("bit-vectors and IEEE floats"));
  EXPECT_EQ(refutation_of("exact { %c = const {1}\n%y = Mul %x, %c } becomes { yield %x }").property, "same-shapes");
}

TEST(Prove, IndexMapsSeeWhatShapesCannot) {
  const Counterexample reversal = refutation_of(
      "exact { %y = Slice %x, %starts, %ends, %axes, %steps } where shape(%y) == shape(%x) becomes { yield %x }");
  EXPECT_EQ(reversal.property, "same-values");
  EXPECT_EQ(reversal.inputs[0]->shape(), Sizes{2});
  const Counterexample square =
      refutation_of("exact { %y = Transpose %x, perm=p } where shape(%y) == shape(%x) becomes { yield %x }");
  EXPECT_EQ(square.inputs[0]->shape(), (Sizes{2, 2}));
}

TEST(Prove, FollowsEachSideOfAConcat) {
  const auto rule = [](const std::string& order) {
    return "exact { %a = Neg %p\n%b = Neg %q\n%y = Concat %a, %b, axis=k } becomes { %c = Concat " + order +
           ", axis=k\n%r = Neg %c\nyield %r }";
  };
  EXPECT_EQ(proof_of(rule("%p, %q")).verdict, RuleVerdict::Proved);
  EXPECT_EQ(refutation_of(rule("%q, %p")).property, "same-values");
}

TEST(Prove, AReplacementMustTakeEveryDtype) {
  const Counterexample witness = refutation_of(
      "exact { %zero = const {0}\n%y = Max %x, %zero } where shape(%y) == shape(%x) becomes { %r = Relu %x\nyield %r "
      "}");
  EXPECT_EQ(witness.property, "well-typed");
}

TEST(Prove, CoversProgramsWhoseDimsAreUnknown) {
  const Counterexample witness = refutation_of(
      "exact { %y = Slice %x, %s, %e } where shape(%y) == shape(%x) || !static(shape(%x)) becomes { yield %x }");
  EXPECT_TRUE(witness.before.main().type(witness.before.main().body.params[0]).dim(0).is_unknown());
}

TEST(Prove, SaysWhatWasOnlyTested) {
  const std::string rule = "{ %e = Exp %x\n%y = Log %e } becomes { yield %x }";
  const RuleProof proof = proof_of("rounding " + rule, 20);
  EXPECT_EQ(proof.verdict, RuleVerdict::Tested);
  EXPECT_TRUE(proof.shapes_proved);
  EXPECT_EQ(proof.tests, 20);
  EXPECT_EQ(proof_of("exact " + rule, 20).verdict, RuleVerdict::Refuted);
}

TEST(Prove, ARuleThatNeverAppliesIsNotProved) {
  EXPECT_EQ(proof_of("exact { %y = Neg %x } where product(shape(%x)) * 2 == 3 becomes { yield %x }", 5).verdict,
            RuleVerdict::Inconclusive);
  EXPECT_EQ(proof_of("exact { %c = const\n%y = Add %x, %c } where { %ok = Less %c, %c\nyield %ok } becomes { "
                     "%r = Sub %x, %c\nyield %r }",
                     5)
                .verdict,
            RuleVerdict::Inconclusive);
}

TEST(Prove, AGuardOnDataIsNotTakenToFail) {
  EXPECT_NE(
      proof_of(
          "exact { %c = const\n%y = Add %x, %c } where values(%c) == 7 && shape(%y) == shape(%x) becomes { yield %x }")
          .verdict,
      RuleVerdict::Proved);
}

}  // namespace
}  // namespace irvet

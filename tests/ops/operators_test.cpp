#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <map>
#include <set>

#include "tests/ops/cases.h"
#include "verifier/check/check.h"
#include "verifier/eval/evaluate.h"
#include "verifier/numerics/compare.h"
#include "verifier/support/files.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet::test {
namespace {

Evaluation run(const OpCase& op_case, const ArithmeticOptions& arithmetic = {}) {
  return evaluate(checked(op_case.module), {}, {.arithmetic = arithmetic});
}

/// The data gives floats to about five digits.
bool is_near(const Tensor& actual, const Tensor& expected) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) return false;
  if (!is_float(actual.dtype())) return actual == expected;
  return std::ranges::equal(actual.to_doubles(), expected.to_doubles(), [](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) ||
           (std::isfinite(b) && std::abs(a - b) <= 2e-5 * (1 + std::abs(b)));
  });
}

TEST(Operators, GiveTheWorkedValues) {
  for (const OpCase& op_case : read_cases("values.txt")) {
    SCOPED_TRACE(op_case.text);
    for (const bool simd : {false, true}) {
      const Evaluation evaluation = run(op_case, {.simd = simd});
      ASSERT_TRUE(evaluation.done()) << evaluation.message;
      for (size_t i = 0; i < op_case.results.size(); ++i) {
        const Tensor actual = evaluation.tensors()[i];
        EXPECT_TRUE(is_near(actual, parse_tensor(op_case.results[i]))) << to_text(actual);
      }
    }
  }
}

TEST(Operators, BoundTheirOwnConcreteRuns) {
  int64_t elements = 0;
  int64_t decided = 0;
  for (const OpCase& op_case : read_cases("values.txt")) {
    SCOPED_TRACE(op_case.text);
    const Evaluation bounds = run(op_case, {.bounds = Numerics::Rounding});
    ASSERT_TRUE(bounds.done()) << bounds.message;
    const std::vector<Tensor> values = run(op_case).tensors();
    for (size_t i = 0; i < values.size(); ++i) {
      const Agreement agreement = compare_within_bounds(bounds.results[i].array(), values[i]);
      EXPECT_EQ(agreement.differing, 0) << agreement.first_difference;
      elements += agreement.elements;
      decided += agreement.decided;
    }
  }
  EXPECT_GT(decided, elements * 97 / 100);
}

TEST(Operators, LeaveUndecidedWhatTheSpecificationLeavesOpen) {
  for (const OpCase& op_case : read_cases("open.txt")) {
    SCOPED_TRACE(op_case.text);
    const Evaluation bounds = run(op_case, {.bounds = Numerics::Rounding});
    ASSERT_TRUE(bounds.done()) << bounds.message;
    for (size_t i = 0; i < op_case.results.size(); ++i) {
      const Array& result = bounds.results[i].array();
      Sizes is_open;
      for (int64_t at = 0; at < result.size(); ++at) {
        is_open.push_back(result.radius && std::isinf(result.radius->as_double(at)) ? 1 : 0);
      }
      EXPECT_EQ(is_open, parse_tensor(op_case.results[i]).to_ints());
    }
  }
}

TEST(Operators, InferTheWorkedTypes) {
  for (const OpCase& op_case : read_cases("types.txt")) {
    SCOPED_TRACE(op_case.text);
    const Inference inference = infer_types(op_case.module);
    ASSERT_FALSE(inference.error) << to_text(*inference.error);
    const Function& main = inference.module.main();
    Strings types;
    for (const Type& type : main.types(main.body.results)) {
      types.push_back(to_text(type) + (type.values() ? " holds " + to_text(*type.values()) : ""));
    }
    EXPECT_EQ(types, op_case.results);
  }
}

TEST(Operators, RejectWithTheLabelOfTheBrokenRule) {
  for (const OpCase& op_case : read_cases("rejected.txt")) {
    const Inference inference = infer_types(op_case.module);
    EXPECT_EQ(inference.error ? inference.error->label : "accepted", op_case.results[0]) << op_case.text;
  }
}

/// Attributes of Softmax that the text form cannot hold, by the label that rejects them.
std::map<std::string, Attrs> unwritable_attrs() {
  return {{"attribute.unknown", {{"axes", int64_t{0}}}}, {"attribute.kind", {{"axis", Sizes{0}}}}};
}

TEST(Operators, RejectAttributesThatTheirRecordsLack) {
  for (const auto& [label, attrs] : unwritable_attrs()) {
    const Binding binding{.op = standard_op("Softmax"), .attrs = attrs};
    EXPECT_THAT([&] { check_attrs(binding); }, testing::Throws<TypeError>(testing::Property(&TypeError::label, label)));
  }
}

TEST(Operators, FailOnAnIndexThatIsOutOfRangeAtRunTime) {
  const Module module = parse_checked(R"(func @main(%x: f32[3], %i: i64[1]) {
    %y = Gather %x, %i
    return %y
  })");
  const auto status = [&](int64_t index) {
    return evaluate(module, {Tensor::filled(DType::F32, {3}, 1), Tensor::list({index})}).status;
  };
  EXPECT_EQ(status(-3), EvalStatus::Done);
  EXPECT_EQ(status(-4), EvalStatus::Failed);
  EXPECT_EQ(status(3), EvalStatus::Failed);
}

TEST(Operators, CheckIndicesEvenForAnEmptyResult) {
  const Module module = parse_checked("func @main(%x: f32[3,0], %i: i64[1]) { %y = Gather %x, %i  return %y }");
  const auto status = [&](int64_t index) {
    return evaluate(module, {Tensor::filled(DType::F32, {3, 0}, 1), Tensor::list({index})}).status;
  };
  EXPECT_EQ(status(2), EvalStatus::Done);
  EXPECT_EQ(status(3), EvalStatus::Failed);
}

TEST(Operators, AllHaveWorkedValues) {
  std::set<const Op*> covered;
  for (const OpCase& op_case : read_cases("values.txt")) covered.insert(op_case.binding().op);
  for (const Op* op : standard_ops().all()) {
    // The witnesses of a composite are in tests/python/test_composites.py and test_conformance.py.
    EXPECT_TRUE(op->kind != OpKind::Tensor || op->composite || covered.contains(op)) << op->name;
  }
}

TEST(Operators, AllLabelsHaveARejectedCase) {
  constexpr std::string_view kCall = "c.require(\"";
  std::set<std::string> labels;
  for (const auto& file : std::filesystem::recursive_directory_iterator("verifier/ops")) {
    const std::string source = file.is_regular_file() ? read_file(file.path()) : "";
    for (size_t at = source.find(kCall); at != std::string::npos; at = source.find(kCall, at)) {
      at += kCall.size();
      labels.insert(source.substr(at, source.find('"', at) - at));
    }
  }
  std::set<std::string> covered;
  for (const OpCase& op_case : read_cases("rejected.txt")) covered.insert(op_case.results[0]);
  for (const auto& [label, attrs] : unwritable_attrs()) covered.insert(label);
  EXPECT_THAT(covered, testing::ContainerEq(labels));
}

}  // namespace
}  // namespace irvet::test

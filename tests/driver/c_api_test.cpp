#include <gmock/gmock.h>

#include <cstdlib>
#include <memory>
#include <thread>

#include "driver/c_api/boundary.h"
#include "verifier/support/error.h"

namespace {

using testing::HasSubstr;
using ModulePtr = std::unique_ptr<irvet_module, decltype(&irvet_module_free)>;

ModulePtr parsed(const char* text) {
  irvet_module* module = nullptr;
  EXPECT_EQ(irvet_parse(text, &module), IRVET_OK) << irvet_last_error();
  return {module, irvet_module_free};
}

constexpr const char* kProgram = R"(
  func @main(%x: f32[2,2]) {
    %product = MatMul %x, %x
    %two = const i64[] {2}
    %soft = loop %two, _, %product (%i, %go, %v) { %w = Softmax %v  yield %go, %w }
    %seen = debug %product, label="product"
    return %seen, %soft
  })";

class CApi : public testing::Test {
 protected:
  void SetUp() override {
    const irvet_hooks hooks{[](size_t bytes, void* user) { return self(user).allocate(bytes); },
                            [](void* memory, void* user) { --self(user).live_, std::free(memory); },
                            [](irvet_log_level, const char* message, void* user) { self(user).log_ += message; },
                            [](const char* message, void* user) { self(user).aborted_with_ = message; }, this};
    ASSERT_EQ(irvet_set_hooks(&hooks), IRVET_OK);
  }
  void TearDown() override { irvet_set_hooks(nullptr); }

  static CApi& self(void* user) { return *static_cast<CApi*>(user); }

  void* allocate(size_t bytes) {
    if (allocations_++ == failing_) return nullptr;
    ++live_;
    return std::malloc(bytes);
  }

  irvet_status run(const irvet_module* module, irvet_dtype dtype = IRVET_F32) {
    const int64_t shape[] = {2, 2};
    const float data[] = {1, 2, 3, 4};
    const irvet_tensor x{dtype, 2, shape, data};
    const irvet_tensor* inputs[] = {&x};
    irvet_results* results = nullptr;
    allocations_ = 0;
    const irvet_status status = irvet_evaluate(module, inputs, 1, &results);
    EXPECT_EQ(results != nullptr, status == IRVET_OK);
    if (results != nullptr)
      first_result_.assign(static_cast<const float*>(results->tensors[0].data),
                           static_cast<const float*>(results->tensors[0].data) + 4);
    irvet_results_free(results);
    return status;
  }

  int allocations_ = 0;
  int failing_ = -1;
  int live_ = 0;
  std::string log_;
  std::string aborted_with_;
  std::vector<float> first_result_;
};

TEST_F(CApi, EvaluatesAndLogsEffects) {
  ASSERT_EQ(run(parsed(kProgram).get()), IRVET_OK) << irvet_last_error();
  EXPECT_EQ(first_result_, std::vector<float>({7, 10, 15, 22}));
  EXPECT_EQ(log_, "product: f32[2,2] {7, 10, 15, 22}");
}

TEST_F(CApi, FailingEachAllocationInTurnGivesOutOfMemoryAndLeaksNothing) {
  const ModulePtr module = parsed(kProgram);
  ASSERT_EQ(run(module.get()), IRVET_OK);
  const int needed = allocations_;
  ASSERT_GT(needed, 10);
  for (failing_ = 0; failing_ < needed; ++failing_) {
    EXPECT_EQ(run(module.get()), IRVET_OUT_OF_MEMORY) << "allocation " << failing_;
    EXPECT_EQ(live_, 0) << "allocation " << failing_;
  }
  EXPECT_EQ(run(module.get()), IRVET_OK);
  EXPECT_EQ(live_, 0);
}

TEST_F(CApi, EachKindOfFailureHasItsStatus) {
  const ModulePtr module = parsed(kProgram);
  irvet_module* made = nullptr;
  EXPECT_EQ(irvet_parse("func", &made), IRVET_UNREADABLE);
  EXPECT_EQ(irvet_load("no/such/file.onnx", &made), IRVET_UNREADABLE);
  EXPECT_EQ(irvet_check(nullptr), IRVET_BAD_ARGUMENT);
  EXPECT_EQ(irvet_check(parsed("func @main() { return %x }").get()), IRVET_INVALID_PROGRAM);
  EXPECT_EQ(irvet_transform(module.get(), "dcee", &made), IRVET_BAD_ARGUMENT);
  EXPECT_EQ(irvet_transform(module.get(), "quantize", &made), IRVET_CONTRACT_BROKEN);
  EXPECT_THAT(irvet_last_error(), HasSubstr("no-control-flow"));
  EXPECT_EQ(made, nullptr);
  EXPECT_EQ(run(module.get(), IRVET_I32), IRVET_BAD_ARGUMENT);
  EXPECT_EQ(run(parsed("func @main(%x: f32[2,2]) { %y = opaque %x, name=\"New\"  return %y }").get()),
            IRVET_UNSUPPORTED);
  const ModulePtr misfit = parsed("func @main(%x: f32[?,?]) { %c = const f32[3] {1} \n %y = Add %x, %c  return %y }");
  EXPECT_EQ(IRVET_CATEGORY_OF(run(misfit.get())), IRVET_CATEGORY_RUN);
  EXPECT_EQ(aborted_with_, "");
}

TEST_F(CApi, AFailedAssertionCallsTheAbortHookAndIsAStatus) {
  EXPECT_EQ(irvet::call_from_c(IRVET_BAD_ARGUMENT, [] { irvet::ensure(false, "the sky is up"); }),
            IRVET_ASSERTION_FAILED);
  EXPECT_THAT(aborted_with_, HasSubstr("the sky is up"));
  EXPECT_EQ(irvet::call_from_c(IRVET_BAD_ARGUMENT, [] { throw 1; }), IRVET_ASSERTION_FAILED);
}

TEST_F(CApi, TheLastErrorBelongsToItsThreadAndSuccessClearsIt) {
  irvet_check(nullptr);
  std::thread([] { EXPECT_STREQ(irvet_last_error(), ""); }).join();
  EXPECT_THAT(irvet_last_error(), HasSubstr("null"));
  parsed(kProgram);
  EXPECT_STREQ(irvet_last_error(), "");
}

}  // namespace

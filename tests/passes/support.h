#pragma once

#include <gmock/gmock.h>

#include "generators/inputs.h"
#include "passes/blame.h"
#include "passes/builtin/common.h"
#include "verifier/ir/equality.h"
#include "verifier/text/text.h"

namespace irvet {

/// Tests the passes on the program, with a few seeded sets of inputs.
inline PipelineOutcome test_on(const Passes& pipeline, const Module& program, const TestOptions& options = {}) {
  Random random(1);
  return test_pipeline(pipeline, program, generate_inputs(program, random, 6), options);
}

/// What the passes make of the program. The test fails unless every check held.
inline Module tested(const Passes& pipeline, const Module& program, const TestOptions& options = {}) {
  const PipelineOutcome outcome = test_on(pipeline, program, options);
  EXPECT_TRUE(outcome.judgement.held()) << outcome.judgement.property << ": " << outcome.judgement.detail << "\n"
                                        << to_text(outcome.after.value_or(program));
  return outcome.after.value_or(program);
}

inline void expect_program(const Module& actual, std::string_view expected) {
  EXPECT_TRUE(structurally_equal(actual, parse_checked(expected))) << to_text(actual);
}

inline int count_of(const Module& module, std::string_view op) {
  int count = 0;
  for_each_binding(module, [&](const Binding& binding) { count += binding.is(op) ? 1 : 0; });
  return count;
}

inline PassPtr identity_pass(std::string name, Contract contract = {}) {
  return module_pass(std::move(name), [](const Module& module, PassContext&) { return module; }, std::move(contract));
}

}  // namespace irvet

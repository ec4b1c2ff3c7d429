#include "passes/blame.h"

#include "passes/referee.h"
#include "verifier/support/strings.h"

namespace irvet {

std::string culprit_text(const PipelineOutcome& outcome) {
  const std::string passes = join(outcome.blamed, ", ");
  switch (outcome.culprit) {
    case Culprit::Input:
      return "the input";
    case Culprit::Pass:
      return "pass " + passes;
    case Culprit::Order:
      return "the order of " + passes;
    case Culprit::Drift:
      return "the drift over " + passes;
    case Culprit::None:
      break;
  }
  return "nobody";
}

PipelineOutcome test_pipeline(const Passes& pipeline, const Module& program, const std::vector<Inputs>& inputs,
                              const TestOptions& options) {
  PassContext default_context;
  PassContext& context = options.context != nullptr ? *options.context : default_context;
  return Referee(context, program, inputs, options).run_pipeline(pipeline);
}

}  // namespace irvet

#pragma once

#include <string>
#include <string_view>

#include "driver/findings/failure.h"

namespace irvet {

/// The headline, the inputs, both programs, what was seen and the versions: ready to paste into a bug report.
std::string violation_report(Trial& trial, const Failure& failure);

/// The part of a report that shows a pair: the inputs, both programs if they are small, and what was seen.
std::string pair_report(const Module& before, const std::optional<Module>& after, const Judgement& judgement,
                        Numerics numerics);

/// The same in the family's own syntax, if that is worth showing. The original must be of the target's family.
std::optional<std::string> printed_pair(const Target& target, const Module& original, const Source* result,
                                        const Judgement& judgement);

/// The target of the blamed pass, or of the pipeline if nobody is blamed. Null if it runs in this process.
Target* target_at_fault(Catalog& catalog, const Failure& failure);

/// What the blamed pass returned, in its target's format, or null.
const Source* result_source(const PipelineOutcome& outcome);

/// The text as one word of a shell command.
std::string shell_word(std::string_view text);

}  // namespace irvet

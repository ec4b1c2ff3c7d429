#pragma once

#include <vector>

#include "driver/findings/finding.h"

// One fault in a pass often has several keys. A report shows it once, by its likely cause. This is a guess that spares
// the reader, and it never makes a finding known.
namespace irvet {

/// Whether the symptom alone says what is at fault, as the place of an exception does.
bool symptom_tells_cause(const PipelineOutcome& outcome);

/// The key, less what a fault's other forms need not share.
BugKey cause_of(BugKey key, const PipelineOutcome& outcome);

/// Whether two causes differ only in their marks, and the first has something that the second needs, if that needs
/// anything.
bool is_form_of(const BugKey& cause, const BugKey& plainer);

/// Keeps the plainest finding of each cause, with the counts of its other forms added, in the order of first cases.
std::vector<Finding> one_for_each_cause(std::vector<Finding> findings);

}  // namespace irvet

#pragma once

#include <string>

#include "passes/pass.h"
#include "verifier/rules/rule.h"

namespace irvet {

/// The rules of passes/builtin/simplify_rules.
const Rules& builtin_rules();

/// Applies the rules until none matches, and removes the code that they leave dead. It is as exact as its loosest
/// rule. Rules that never settle break `terminates`.
///
/// Its settings are `NAME.disable`, a comma-separated list of rules, and `NAME.exact`, which leaves out those that
/// round.
PassPtr rule_pass(std::string name, Rules rules, std::string summary = "Apply rewrite rules");

/// `rule_pass` of the built-in rules.
PassPtr simplify_pass();

}  // namespace irvet

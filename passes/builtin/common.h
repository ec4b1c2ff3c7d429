#pragma once

#include <initializer_list>
#include <string_view>

#include "passes/builtin/builtin.h"
#include "passes/context.h"
#include "verifier/ir/rewrite.h"
#include "verifier/ops/op.h"

// What several built-in passes share.
namespace irvet {

/// The named conditions, but for those that a pass may break.
Conditions named_conditions_except(std::initializer_list<std::string_view> broken = {});

/// Without bindings that nothing reads and that have no effect, and without functions that main cannot reach.
/// A module that has none is returned as it is.
Module without_dead_code(const Module& module);

/// The rewritten program, without the code that the rule left dead.
Module rewrite_and_sweep(const Module& module, const Rewriter::Rule& rule);

/// The same, for a rule that remembers something of the function that it is in.
Module rewrite_each_and_sweep(const Module& module, const std::function<Rewriter::Rule(const Function&)>& rule_for);

/// Repeats a step that reveals more of a program's types, until it changes nothing. It also stops short of a step
/// which reveals that some binding would fail if it were reached, since no well-typed program can say that.
Module refine_until_stable(const Module& module, const std::function<Module(const Module&)>& step);

}  // namespace irvet

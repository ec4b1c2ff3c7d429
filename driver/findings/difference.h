#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "passes/blame.h"

// What a pass did to a program, for keys and for people.
namespace irvet {

/// The operators of one program that the other lacks or has altered, or else those that it has rewired. The rest only
/// carry a fault to a result. Either program may be ill-formed.
std::set<const Binding*> touched_bindings(const Module& program, const Module& other);

/// Only those that the other lacks or has altered, however it wires them.
std::set<const Binding*> altered_bindings(const Module& program, const Module& other);

struct Difference {
  /// In Graphviz's DOT, with the touched operators marked. Empty for a program that is missing or too large to draw.
  std::string before_graph;
  std::string after_graph;
  /// The first few elements that differ: where, before, after, and how far it could have moved.
  std::vector<std::array<std::string, 4>> values;
};

Difference difference_of(const PipelineOutcome& outcome, Numerics numerics);

}  // namespace irvet

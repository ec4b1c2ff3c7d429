#pragma once

#include <set>
#include <string>

#include "verifier/ir/module.h"

namespace irvet {

/// The program's dataflow in Graphviz's DOT. It may be ill-formed. Empty if it is too large to read.
std::string to_dot(const Module& program, const std::set<const Binding*>& marked);

}  // namespace irvet

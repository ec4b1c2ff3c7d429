#pragma once

#include <functional>

#include "verifier/ir/module.h"

// The types that a program states, which an edit of its sizes or dtypes must keep in step.
namespace irvet {

/// The program with its inferred types erased, and with each tensor type among the stated ones mapped.
Module map_stated_types(const Module& program, const std::function<Type(const Type&)>& map);

/// Whether main's parameters bind every size that some type names.
bool binds_its_sizes(const Module& program);

/// Whether each tensor that main gives has a rank, as most formats demand.
bool has_ranked_results(const Function& main);

}  // namespace irvet

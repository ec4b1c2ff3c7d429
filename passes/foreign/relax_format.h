#pragma once

#include <memory>
#include <string>

#include "families/onnx/spelling.h"
#include "generators/constraints.h"

// How programs go to TVM, and come back. python/irvet/relax is the other side.
//
// Saving a Relax module costs more than a whole case, so a source is a recipe: `program` and the program as JSON, or
// `saved` and TVM's own JSON, and then the passes that have run, all ended by zero bytes. The worker keeps the modules
// of the last few recipes, and can make any other again.
namespace irvet {

inline constexpr std::string_view kRelaxFormat = "relax";

/// Throws Unsupported for a form that Relax lacks.
std::shared_ptr<const Source> relax_source(const Module& program, const Spelling& spelling);
std::shared_ptr<const Source> saved_relax_source(const std::string& json);
std::shared_ptr<const Source> relax_source_after(const Source& source, const Strings& passes);

/// What the worker lifted: the whole module, or nothing, and its signature around an opaque node. If irvet's checker
/// rejects the first, the second is used, and is marked as suspect.
Module lift_relax(const std::string& whole, const std::string& signature, std::shared_ptr<const Source> source);

/// What can be written in Relax, given the tensor operators that the adapter translates.
Constraints relax_constraints(const Strings& operators);

}  // namespace irvet

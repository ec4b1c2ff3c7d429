#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "verifier/ops/op.h"
#include "verifier/ops/proposal.h"

// Operators that are defined in text, by a body of other operators. docs/composites.md has the syntax.
namespace irvet {

/// The label of the TypeError for a use that may be valid, but that the definition says it does not cover.
inline constexpr std::string_view kUnmodelled = "unmodelled";

/// Adds the operators of a file's text, and gives them in its order. A body may use the operators that are in the
/// registry, and those above it in the file. Throws InputError with line and column, and then adds none.
std::vector<const Op*> load_ops(std::string_view text, std::string_view origin, OpRegistry& ops);

/// Adds the operators of verifier/composites/data.
void add_standard_composites(OpRegistry& ops);

/// Whether a user added the operator, so that no runtime can be expected to have it.
bool is_custom(const Op& op);
bool has_custom_op(const Module& module);

/// A typed program with the body in place of each composite that `selects` accepts, also inside those bodies. The
/// result is typed, or is the module itself if nothing was selected. Throws Unsupported if a body depends on something
/// that the types leave open, such as a rank.
Module expand_composites(const Module& module, const std::function<bool(const Function&, const Binding&)>& selects);

/// The same for those that are custom.
Module expand_custom_ops(const Module& module);

/// Attributes and operand types that a composite accepts.
struct CompositeUse {
  /// Its variables only tell how many operands and results there are.
  Binding binding;
  /// None for one that is left out. One whose elements matter carries them.
  Types operands;
};

/// Searches for a use with small, fixed sizes. `fault` gets what was wrong with the last try.
std::optional<CompositeUse> draw_use(const Op& composite, Random& random, std::string* fault = nullptr);

/// The values that the definition asks of an operand.
Domain operand_domain(const Op& composite, size_t operand);

/// Whether an operand is smaller than the first, as weights mostly are.
bool looks_like_weight(const Type& operand, const Type& first);

}  // namespace irvet

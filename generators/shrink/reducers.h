#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "generators/shrink/sketch.h"

// Each reducer lists the edits of one kind, boldest first. They need not be valid or smaller: candidates are checked.
namespace irvet {

// The case around the program.
Edits drop_passes(const Original& original);
Edits drop_runs(const Original& original);
Edits simplify_spelling(const Original& original);

// Operators.
Edits drop_dead_code(const Original& original);
Edits drop_results(const Original& original);
Edits cut_stretches(const Original& original);
Edits remove_operators(const Original& original);
Edits simplify_operators(const Original& original);
Edits use_family_heads(const Original& original);
Edits drop_operands(const Original& original);
Edits unshare_values(const Original& original);

// Blocks and functions.
Edits flatten_forms(const Original& original);
Edits drop_unread_results(const Original& original);

// Types.
Edits fix_sizes(const Original& original);
Edits shrink_dims(const Original& original);
Edits lower_ranks(const Original& original);
Edits simplify_dtypes(const Original& original);

/// Gives every dim of a leaf that has one size another, and mends what depends on it. Says whether that is well-typed.
bool resize_dims(Sketch& sketch, int64_t from, int64_t to);

// Attributes and values.
Edits simplify_attrs(const Original& original);
Edits simplify_leaves(const Original& original);
Edits fill_values(const Original& original);
Edits simplify_elements(const Original& original);

/// Names and orders, so that equal programs are written alike.
Edits tidy(const Original& original);

/// Shrinking runs the reducers up to each stage until none helps, and then takes in the next stage's.
enum class Stage : uint8_t { Structure, Types, Values, Tidying };

struct Reducer {
  Edits (*edits)(const Original&);
  Stage stage;
  /// After a success its edits are tried from the first again, rather than from the one that worked.
  bool restarts = false;
  /// Its edits keep the size. Each is a step towards a fixed point of its own.
  bool sideways = false;
};

std::span<const Reducer> reducers();

/// What the edit makes of the original, if that is valid and smaller. It has not been run.
std::optional<Case> apply_edit(const Original& original, const Reducer& reducer, const Edit& edit);

}  // namespace irvet

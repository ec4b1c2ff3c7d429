#include "generators/shrink.h"

#include <algorithm>
#include <array>
#include <memory>
#include <set>
#include <unordered_set>

#include "generators/constraints.h"
#include "generators/shrink/reducers.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

/// Each opaque node that states a shape, with the types of its operands and the values of those that may steer it.
std::set<uint64_t> opaque_signatures(const Module& program) {
  std::set<uint64_t> signatures;
  for (const auto& function : program.functions()) {
    const auto has_shape = [&](Var var) {
      return var && function->type(var).is_tensor() && function->type(var).has_rank();
    };
    for_each_binding(function->body, [&](const Binding& binding) {
      if (binding.kind() != OpKind::Opaque || std::ranges::none_of(binding.results, has_shape)) return;
      uint64_t hash = hash_operation(binding);
      for (const Var operand : binding.operands) {
        if (!operand) continue;
        const Type& type = function->type(operand);
        hash = hash_combine(hash, hash_text(to_text(type)));
        if (type.constant() != nullptr && !is_float(type.dtype())) hash = hash_combine(hash, type.constant()->hash());
      }
      signatures.insert(hash);
    });
  }
  return signatures;
}

/// No rule checks what an opaque node states, so with other operands it would be a lie that a pass is blamed for.
bool keeps_opaque_types_true(const Module& original, const Module& candidate) {
  const std::set<uint64_t> kept = opaque_signatures(candidate);
  return kept.empty() || std::ranges::includes(opaque_signatures(original), kept);
}

class Shrinker {
 public:
  Shrinker(const Case& failing, const std::function<bool(const Case&)>& still_fails, const ShrinkOptions& options)
      : still_fails_(still_fails),
        options_(options),
        best_(std::make_unique<Original>(failing)),
        seen_{fingerprint(failing)} {}

  Shrunk run() {
    repeat(Stage::Structure, Stage::Structure);
    if (!options_.structure_only) {
      repeat(Stage::Structure, Stage::Types);
      repeat(Stage::Values, Stage::Values);
      repeat(Stage::Tidying, Stage::Tidying);
    }
    return {best_->test_case(), attempts_, !stopped_};
  }

 private:
  /// Goes round the reducers of these stages until each has failed on the best case.
  void repeat(Stage first, Stage last) {
    const auto all = reducers();
    for (size_t next = 0, fruitless = 0; fruitless < all.size() && !stopped_; next = (next + 1) % all.size()) {
      const Reducer& reducer = all[next];
      const bool applies =
          reducer.stage >= first && reducer.stage <= last && (options_.spelling || reducer.edits != simplify_spelling);
      fruitless = applies && reduce(reducer) ? 0 : fruitless + 1;
    }
  }

  bool reduce(const Reducer& reducer) {
    bool reduced = false;
    Edits edits = reducer.edits(*best_);
    for (size_t next = 0; next < edits.size() && !stopped_;) {
      if (!improves(reducer, edits[next])) {
        ++next;
        continue;
      }
      reduced = true;
      edits = reducer.edits(*best_);
      if (reducer.restarts) next = 0;
    }
    return reduced;
  }

  bool improves(const Reducer& reducer, const Edit& edit) {
    if (options_.should_stop && options_.should_stop()) stopped_ = true;
    std::optional<Case> candidate = stopped_ ? std::nullopt : apply_edit(*best_, reducer, edit);
    if (!candidate || !seen_.insert(fingerprint(*candidate)).second || !still_runs(*best_, *candidate)) return false;
    stopped_ = attempts_ >= options_.max_attempts || operators_ >= options_.max_operators;
    if (stopped_) return false;
    ++attempts_;
    operators_ += count_ops(candidate->program);
    if (!still_fails_(*candidate)) return false;
    best_ = std::make_unique<Original>(std::move(*candidate), best_->runs() ? std::optional(true) : std::nullopt);
    if (options_.on_progress) options_.on_progress(best_->test_case());
    return true;
  }

  const std::function<bool(const Case&)>& still_fails_;
  const ShrinkOptions& options_;
  std::unique_ptr<Original> best_;
  /// The cases that the predicate has been asked about, or that do not run.
  std::unordered_set<uint64_t> seen_;
  int64_t attempts_ = 0;
  int64_t operators_ = 0;
  bool stopped_ = false;
};

}  // namespace

std::span<const Reducer> reducers() {
  static constexpr std::array<Reducer, 22> kReducers{{
      {drop_passes, Stage::Structure},
      {drop_runs, Stage::Structure},
      {drop_dead_code, Stage::Structure},
      {drop_results, Stage::Structure},
      {.edits = cut_stretches, .stage = Stage::Structure, .restarts = true},
      {flatten_forms, Stage::Structure},
      {remove_operators, Stage::Structure},
      {drop_unread_results, Stage::Structure},
      {.edits = simplify_spelling, .stage = Stage::Types, .sideways = true},
      {simplify_operators, Stage::Types},
      {use_family_heads, Stage::Types},
      {drop_operands, Stage::Types},
      {unshare_values, Stage::Types},
      {fix_sizes, Stage::Types},
      {simplify_leaves, Stage::Types},
      {simplify_attrs, Stage::Types},
      {fill_values, Stage::Types},
      {shrink_dims, Stage::Types},
      {lower_ranks, Stage::Types},
      {simplify_dtypes, Stage::Types},
      {simplify_elements, Stage::Values},
      {.edits = tidy, .stage = Stage::Tidying, .sideways = true},
  }};
  return kReducers;
}

std::optional<Case> apply_edit(const Original& original, const Reducer& reducer, const Edit& edit) {
  Sketch sketch(original);
  std::optional<Case> candidate = edit(sketch) ? sketch.settle() : std::nullopt;
  if (!candidate || !keeps_opaque_types_true(original.test_case().program, candidate->program)) return std::nullopt;
  // A runtime could not confirm it any more.
  if (!has_plain_interface(candidate->program) && has_plain_interface(original.test_case().program))
    return std::nullopt;
  const bool is_progress = reducer.sideways ? fingerprint(*candidate) != fingerprint(original.test_case())
                                            : size_of(*candidate) < original.size();
  return is_progress ? candidate : std::nullopt;
}

Shrunk shrink(const Case& failing, const std::function<bool(const Case&)>& still_fails, const ShrinkOptions& options) {
  return Shrinker(failing, still_fails, options).run();
}

}  // namespace irvet

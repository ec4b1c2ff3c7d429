#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "properties/values/draws.h"
#include "properties/values/node_call.h"
#include "verifier/eval/evaluate.h"

namespace irvet {

/// Whether the program has an operator that the evaluator cannot run: an opaque or a random one.
bool has_cuts(const Module& program);

/// Stands in for such operators, one at a time, so that radii go on behind them.
///
/// The result runs first, and its calls are recorded. If the original then makes a call whose operands have those of a
/// recorded one within their bounds, it takes that call's results: it is still a correct run, and its radii start
/// afresh. Any other call of a bounded run is measured on the runtime.
class Cuts {
 public:
  /// What the runs since the last `forget` have rested on.
  struct Notes {
    bool used_runtime = false;
    bool measured = false;
    /// An operator that the result lacks was measured, and nothing tells how exact its kernel is.
    bool measured_replaced = false;
    /// The runtime ran a whole program, and reports no effects.
    bool lost_effects = false;
    /// By `hash_operation`: operators that both programs have and nothing can run.
    std::set<uint64_t> made_up;
    Draws::Tally drawn_before;
    Draws::Tally drawn_after;
  };

  enum class Role : uint8_t {
    Alone,
    Leads,    ///< The concrete run of the result, which is recorded.
    Follows,  ///< A run of the original, which takes what is recorded.
  };

  /// The runtime may be null.
  Cuts(const Module& before, const Module& after, Runtime* runtime);

  /// Makes the options stand in for the operators of one run of one of the two programs.
  void attach(const Module& program, const Inputs& inputs, Role role, int samples, EvalOptions& options);

  void forget();
  const Notes& notes() const { return notes_; }
  bool are_draws_paired() const { return draws_.are_paired(notes_.drawn_before, notes_.drawn_after); }

 private:
  struct Run {
    const Module* program = nullptr;
    Role role = Role::Alone;
    int samples = 0;
    ArithmeticOptions arithmetic;
    SizeMap sizes;
    Draws::Tally drawn;
  };
  struct Record {
    std::vector<Tensor> operands;
    std::vector<Tensor> results;
  };

  std::optional<Values> stand_in(Run& run, const Function& function, const Binding& binding, const Values& operands);
  std::vector<Array> results_of(const NodeCall& call, const Run& run, const Binding& binding, const Types& types);
  const Record* find_record(const NodeCall& call, bool is_bounded) const;
  std::vector<Tensor> made_up(const NodeCall& call, const Run& run, const Binding& binding, const Types& types,
                              const std::string& error);
  const std::vector<int>& uses_in(const Function& function);

  const Module& before_;
  Runtime* runtime_;
  Draws draws_;
  /// By `hash_operation`.
  std::set<uint64_t> shared_;
  std::unordered_map<const Function*, std::vector<int>> uses_;
  std::unordered_multimap<uint64_t, Record> records_;
  Notes notes_;
};

}  // namespace irvet

#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "verifier/proofs/choices.h"
#include "verifier/proofs/index_maps.h"
#include "verifier/solver/size_search.h"

namespace irvet {

Conds with(Conds conditions, const Cond& last);
Cond is_inside(const Shape& coordinates, const Shape& shape);
Cond same_place(const Index& a, const Index& b, const Shape& shape);

/// Answers questions about sizes, each once.
class SizeFacts {
 public:
  /// `question` heads a dumped query.
  SizeFacts(std::string question, const SolverOptions& options) : question_(std::move(question)), options_(options) {}

  Satisfiable satisfiable(const Conds& conditions);
  bool follows(const Conds& assumed, const Cond& claim);
  /// How many different ones were asked, as a measure of work that is the same on every machine.
  int64_t questions() const { return std::ssize(answers_); }

 private:
  std::string question_;
  const SolverOptions& options_;
  std::unordered_map<std::string, Satisfiable> answers_;
};

/// Any one element of a tensor, on one side of each Concat and Pad.
struct ElementPlace {
  Index index;
  Conds assumed;
  /// That the index's offset is that of its coordinates. It is nonlinear, so it is assumed only at need.
  Cond offset_fits = true;

  static ElementPlace anywhere_in(const Shape& shape, Conds assumed);

  /// Whether the condition holds here. If either side can, `sides` picks one, which is assumed from then on.
  bool decide(const Cond& condition, SizeFacts& facts, Choices& sides);
  /// For each read, the first that is known to be of the same element.
  std::vector<size_t> classify(const std::vector<Read>& reads, const Dataflow& flow, SizeFacts& facts) const;
};

}  // namespace irvet

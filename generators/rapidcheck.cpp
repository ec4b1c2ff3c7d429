#include "generators/rapidcheck.h"

#include <rapidcheck/Random.h>
#include <rapidcheck/Seq.h>
#include <rapidcheck/shrinkable/Create.h>

#include <ostream>

#include "generators/shrink/reducers.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

/// The valid, smaller cases that one edit makes, worked out one at a time.
class Candidates {
 public:
  explicit Candidates(const Case& test_case) : original_(std::make_shared<const Original>(test_case)) {}

  rc::Maybe<Case> operator()() {
    for (; reducer_ < reducers().size(); ++reducer_, edits_.reset()) {
      const Reducer& reducer = reducers()[reducer_];
      if (!edits_) {
        edits_ = reducer.edits(*original_);
        next_ = 0;
      }
      while (next_ < edits_->size()) {
        std::optional<Case> candidate = apply_edit(*original_, reducer, (*edits_)[next_++]);
        if (candidate && still_runs(*original_, *candidate)) return std::move(*candidate);
      }
    }
    return rc::Nothing;
  }

 private:
  std::shared_ptr<const Original> original_;
  size_t reducer_ = 0;
  std::optional<Edits> edits_;
  size_t next_ = 0;
};

}  // namespace

rc::Shrinkable<Case> shrinkable_case(Case test_case) {
  return rc::shrinkable::shrinkRecur(std::move(test_case),
                                     [](const Case& failing) { return rc::makeSeq<Candidates>(failing); });
}

rc::Gen<Case> arbitrary_cases(Generator generator, int ops) {
  return [generator = std::move(generator), ops](const rc::Random& source, int size) {
    // One draw from RapidCheck: its own are ten times as slow, and shrinking them could not remove an operator.
    Random random(rc::Random(source).next());
    constexpr int kFullMixFrom = 20;
    return shrinkable_case(generator.generate(random, ops > 0 || size >= kFullMixFrom ? ops : 1 + size / 4));
  };
}

void showValue(const Case& test_case, std::ostream& out) {
  out << to_text(test_case.program);
  for (const Inputs& run : test_case.inputs) {
    out << "inputs";
    for (const auto& input : run) out << ' ' << (input ? to_text(*input) : "_");
    out << '\n';
  }
}

}  // namespace irvet

#include "verifier/proofs/prove.h"

#include <algorithm>

#include "verifier/proofs/instance_prover.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

constexpr int64_t kDefaultMaxRank = 4;
constexpr int64_t kMaxTestedRank = 5;

/// A rank is attempted only if it has at most this many choices, and looks like taking at most this many questions.
constexpr int64_t kMaxChoices = 12'000;
constexpr int64_t kMaxQuestions = 600;

class RuleProver {
 public:
  RuleProver(const Rule& rule, const ProveOptions& options)
      : rule_(rule),
        options_(options),
        dtypes_(ignores_dtypes(rule) ? DTypeSet{DType::F32} : kAnyDType),
        prover_(rule, options.solver) {}

  RuleProof run() {
    int64_t choices_so_far = 1;
    for (int64_t rank = 1; rank <= options_.max_rank.value_or(kDefaultMaxRank) && is_open(); ++rank) {
      // A pattern of matrices has shown nothing by rank 1.
      const bool is_needed = options_.max_rank || rank == 1 || (rank == 2 && proof_.dtypes.empty());
      if (!is_needed && !is_affordable(rank, choices_so_far)) break;
      choices_so_far = prove_rank(rank);
      proof_.max_rank = rank;
    }
    if (!proof_.witness) test();
    return conclude();
  }

 private:
  bool is_open() const { return !proof_.witness && shapes_hold_; }

  bool is_affordable(int64_t rank, int64_t choices_so_far) const {
    Choices choices;
    int64_t count = 0;
    do {
      instantiate(rule_, choices, rank, dtypes_);
      if (++count > kMaxChoices || prover_.questions() * count > kMaxQuestions * choices_so_far) return false;
    } while (choices.advance());
    return true;
  }

  /// Proves the instances that lower ranks lack, and counts the choices.
  int64_t prove_rank(int64_t rank) {
    Choices choices;
    int64_t count = 0;
    do {
      ++count;
      const std::optional<Instance> instance = instantiate(rule_, choices, rank, dtypes_);
      if (instance && (instance->rank == rank || rank == 1)) prove_instance(*instance);
    } while (is_open() && choices.advance());
    return count;
  }

  void prove_instance(const Instance& instance) {
    const DType dtype = instance.type(instance.leaves.front()).dtype();
    // This keeps a rule that never applies from being proved for that reason.
    if (!proof_.dtypes.contains(dtype) && !prover_.may_apply(instance)) return;
    proof_.dtypes = proof_.dtypes | (dtypes_ == kAnyDType ? DTypeSet{dtype} : kAnyDType);
    if (!instance.limit.empty() && std::ranges::count(proof_.limits, instance.limit) == 0)
      proof_.limits.push_back(instance.limit);
    bool* attempted = &shapes_hold_;
    try {
      proof_.witness = prover_.prove_shapes(instance);
      attempted = &values_hold_;
      if (!proof_.witness && values_hold_ && !std::ranges::any_of(instance.claimed, &Cond::is_false)) {
        proof_.witness = prover_.prove_values(instance);
      }
    } catch (const Unsupported& gap) {
      *attempted = false;
      proof_.gap = gap.what();
    }
  }

  void test() {
    constexpr int64_t kAttemptsPerTest = 100;
    Random random(hash_combine(options_.seed, hash_text(rule_.name)));
    Choices choices(random);
    for (int64_t attempt = 0; proof_.tests < options_.tests && attempt / kAttemptsPerTest < options_.tests; ++attempt) {
      const std::optional<Instance> instance = instantiate(rule_, choices, random.between(2, kMaxTestedRank));
      const std::optional<SizeMap> sizes = instance ? draw_sizes(*instance, random) : std::nullopt;
      if (!sizes) continue;
      RuleRun run = run_rule(rule_, *instance, {.sizes = *sizes, .hides_sizes = random.chance(0.25)}, random);
      proof_.tests += run.counts ? 1 : 0;
      proof_.witness = std::move(run.witness);
      if (proof_.witness) return;
    }
  }

  RuleProof conclude() {
    if (proof_.witness)
      return {.verdict = RuleVerdict::Refuted, .tests = proof_.tests, .witness = std::move(proof_.witness)};
    const bool applies = !proof_.dtypes.empty();
    if (!applies) proof_.gap = fmt::format("it applies to no program of rank {} or less", proof_.max_rank);
    proof_.shapes_proved = applies && shapes_hold_;
    if (proof_.shapes_proved && values_hold_)
      proof_.value_methods.assign(prover_.methods().begin(), prover_.methods().end());
    if (proof_.value_methods.empty()) proof_.verdict = RuleVerdict::Tested;
    // A guard that no constants pass would be proved too.
    const bool needs_a_run = proof_.verdict == RuleVerdict::Tested || !rule_.tests.empty();
    if (needs_a_run && proof_.tests == 0) {
      proof_.verdict = RuleVerdict::Inconclusive;
      if (proof_.gap.empty()) proof_.gap = "no constants were found that pass its guard";
    }
    return std::move(proof_);
  }

  const Rule& rule_;
  const ProveOptions& options_;
  DTypeSet dtypes_;
  InstanceProver prover_;
  RuleProof proof_;
  bool shapes_hold_ = true;
  bool values_hold_ = true;
};

}  // namespace

std::string_view to_text(RuleVerdict verdict) {
  constexpr std::string_view kNames[] = {"proved", "tested", "inconclusive", "violated"};
  return kNames[static_cast<int>(verdict)];
}

RuleProof prove(const Rule& rule, const ProveOptions& options) { return RuleProver(rule, options).run(); }

}  // namespace irvet

#include "driver/watch.h"

#include <algorithm>
#include <map>

#include "driver/exit_code.h"
#include "driver/findings/report.h"
#include "families/hosted/family.h"
#include "passes/blame.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

/// A pass that has run already.
class RecordedPass : public Pass {
 public:
  RecordedPass(PassInfo info, Module result, std::optional<PassFailure> failure = {}, Runtime* runtime = nullptr)
      : Pass(std::move(info)), result_(std::move(result)), failure_(std::move(failure)), runtime_(runtime) {}

  Module transform(const Module& /*module*/, PassContext& /*context*/) const override {
    if (failure_) throw PassFailure(*failure_);
    return result_;
  }
  bool is_foreign() const override { return true; }
  Runtime* runtime() const override { return runtime_; }

 private:
  Module result_;
  std::optional<PassFailure> failure_;
  Runtime* runtime_;
};

/// Conditions whose answers were seen in the build. A module is known by its source.
class SeenConditions {
 public:
  Module tagged(const Module& module, const Strings& unmet, std::shared_ptr<const Source> source = nullptr) {
    if (!source) source = std::make_shared<const Source>();
    unmet_[source.get()] = unmet;
    return module.with_source(std::move(source));
  }

  Conditions named(const Strings& names) const {
    Conditions conditions;
    for (const std::string& name : names) {
      conditions.push_back({name, "", [this, name](const Module& module) {
                              const bool fails = std::ranges::count(unmet_.at(module.source()), name) > 0;
                              return fails ? Holds{Verdict::Violated, "that does not hold"} : Holds();
                            }});
    }
    return conditions;
  }

 private:
  std::map<const Source*, Strings> unmet_;
};

std::optional<Module> lifted(const std::string& family, const WatchedModule& module) {
  try {
    return hosted_program(family, module.lifted, module.saved);
  } catch (const Unsupported&) {
    return std::nullopt;
  }
}

}  // namespace

/// The family's own runtime must agree before a pass is blamed. That takes a worker, which most builds never need.
class Watch::LateRuntime : public Runtime {
 public:
  LateRuntime(std::string target, WorkerOptions workers) : name_(std::move(target)), workers_(std::move(workers)) {}

  std::string name() override { return runtime().name(); }
  std::vector<RuntimeResult> run(const Module& program, const std::vector<Inputs>& inputs) override {
    return runtime().run(program, inputs);
  }

 private:
  Runtime& runtime() {
    if (!target_) target_ = open_target(name_, workers_);
    return *target_->runtime();
  }

  std::string name_;
  WorkerOptions workers_;
  std::shared_ptr<Target> target_;
};

Watch::Watch(std::string family, WorkerOptions workers) : family_(std::move(family)) {
  const Family* known = find_family(family_);
  if (known == nullptr) throw InputError("unknown family '{}'", family_);
  runtime_ = std::make_unique<LateRuntime>(known->info().tools_target, std::move(workers));
}

Watch::~Watch() = default;

void Watch::note(const std::string& pass, const Strings& unmet_before, const Strings& unmet_after) {
  if (changes_.empty() || changes_.back().unmet != unmet_before) changes_ = {{"", unmet_before}};
  if (unmet_after != unmet_before) changes_.push_back({pass, unmet_after});
}

WatchedVerdict Watch::judge(const WatchedPass& pass) {
  const std::optional<Module> was = lifted(family_, pass.before);
  const std::optional<Module> now = was ? lifted(family_, pass.after) : std::nullopt;
  const Module program = now ? *was : Module(Function());
  SeenConditions seen;
  const Module before = seen.tagged(program, pass.before.unmet, program.shared_source());
  const Module after = seen.tagged(now.value_or(program), pass.after.unmet, now ? now->shared_source() : nullptr);

  // The earlier passes leave this program as it is, and change only which conditions hold of it.
  const bool has_history = changes_.size() > 1 && changes_.back().unmet == pass.before.unmet;
  const Module input = has_history ? seen.tagged(program, changes_.front().unmet) : before;
  Passes pipeline;
  for (size_t i = 1; has_history && i < changes_.size(); ++i) {
    Strings gained = changes_[i - 1].unmet;
    std::erase_if(gained, [&](const std::string& name) { return std::ranges::count(changes_[i].unmet, name) > 0; });
    pipeline.push_back(
        std::make_shared<RecordedPass>(PassInfo{changes_[i].pass, "", {.ensures = seen.named(gained)}},
                                       i + 1 == changes_.size() ? before : seen.tagged(program, changes_[i].unmet)));
  }
  const Contract contract{seen.named(pass.needs),
                          seen.named(pass.ensures),
                          seen.named(pass.preserves),
                          numerics_named(pass.numerics),
                          {pass.waives.begin(), pass.waives.end()}};
  pipeline.push_back(std::make_shared<RecordedPass>(
      PassInfo{pass.name, "", contract}, after,
      pass.failure.empty() ? std::nullopt : std::optional(PassFailure(pass.failure, pass.failure_detail)),
      runtime_.get()));

  constexpr int kRuns = 3;
  Random random(0);
  std::vector<Inputs> inputs;
  if (now && std::ranges::all_of(program.main().types(program.main().body.params), &Type::is_tensor))
    inputs = generate_inputs(program, random, kRuns);
  const TestOptions options{.waived = {std::string(kEmptyTokens)},
                            .rerun = false,
                            .runtime_use = RuntimeUse::Confirming,
                            .inputs = {Search::Thorough}};
  const PipelineOutcome outcome = test_pipeline(pipeline, input, inputs, options);
  const Judgement& judgement = outcome.judgement;
  return {
      .verdict = std::string(to_text(judgement.verdict)),
      .held = exit_code(judgement.verdict) == ExitCode::Held,
      .was_compared = now.has_value(),
      .property = judgement.property,
      .culprit = outcome.blamed.empty() ? "" : outcome.blamed.front(),
      .detail = judgement.detail,
      .report = now && judgement.violated() ? pair_report(before, outcome.after, judgement, contract.numerics) : ""};
}

}  // namespace irvet

// What the contracts say of a pipeline before it runs. The declarations are in blame.h.
#include <algorithm>

#include "passes/blame.h"
#include "passes/builtin/builtin.h"
#include "passes/context.h"
#include "properties/shape_conditions.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

/// The search for an order gives up after this many partial ones.
constexpr int kMaxOrdersTried = 20'000;

/// What is promised of the program at one point of a pipeline.
class Promises {
 public:
  /// A need that nothing promises.
  struct Gap {
    const Pass* pass = nullptr;
    const Condition* need = nullptr;
    /// The last pass before it that neither ensures nor preserves it. Null if the input lacks it.
    const Pass* lost_at = nullptr;
  };

  Promises(const PassContext& context, const Module* input) : context_(&context), input_(input) {}

  /// The first need of the pass, or of one inside it, that is not promised.
  std::optional<Gap> add(const Pass& pass) {
    std::optional<Gap> gap;
    for (const Condition& need : pass.contract(*context_).needs) {
      const Origin origin = trace(need.name, history_.size());
      if (!origin.ensured && !mentions(asked_of_input_, need.name)) asked_of_input_.push_back(need);
      const bool unmet = origin.lost_at != nullptr || (!origin.ensured && input_lacks(need));
      if (unmet && !gap) gap = {&pass, &need, origin.lost_at};
    }
    const size_t start = history_.size();
    const Passes children = pass.children();
    for (const PassPtr& child : context_->schedule(children)) {
      const std::optional<Gap> inner = add(*child);
      if (!gap) gap = inner;
    }
    history_.push_back({&pass, start, !children.empty()});
    return gap;
  }

  /// The needs that no earlier pass ensures.
  const Conditions& asked_of_input() const { return asked_of_input_; }

 private:
  struct Entry {
    const Pass* pass;
    /// Where it began: before its children, for a Sequential.
    size_t start;
    bool is_sequential;
  };
  struct Origin {
    bool ensured = false;
    const Pass* lost_at = nullptr;
  };

  Origin trace(std::string_view name, size_t end) const {
    Origin origin;
    while (end > 0 && !origin.ensured) {
      const Entry& entry = history_[--end];
      const Contract& contract = entry.pass->contract(*context_);
      origin.ensured = mentions(contract.ensures, name);
      if (origin.ensured) break;
      if (!mentions(contract.preserves, name)) {
        if (!entry.is_sequential && origin.lost_at == nullptr) origin.lost_at = entry.pass;
      } else if (entry.is_sequential && trace(name, entry.start).lost_at == nullptr) {
        end = entry.start;
      }
    }
    return origin;
  }

  bool input_lacks(const Condition& need) const {
    return input_ != nullptr && need.check(*input_).verdict == Verdict::Violated;
  }

  const PassContext* context_;
  const Module* input_;
  std::vector<Entry> history_;
  Conditions asked_of_input_;
};

/// Extends `order` with all of `left`, trying the given order first. Says whether every need is then promised.
bool complete_order(const Promises& promises, const Passes& left, Passes& order, int& budget) {
  if (left.empty()) return true;
  for (size_t i = 0; i < left.size() && budget-- > 0; ++i) {
    Promises next = promises;
    if (next.add(*left[i])) continue;
    Passes rest = left;
    rest.erase(rest.begin() + static_cast<ptrdiff_t>(i));
    order.push_back(left[i]);
    if (complete_order(next, rest, order, budget)) return true;
    order.pop_back();
  }
  return false;
}

/// The passes in an order that works, with one more that ensures the need if no order of theirs does.
std::optional<Passes> working_order(const Promises& start, const Passes& pipeline, const Condition& need) {
  std::vector<Passes> candidates{pipeline};
  for (const PassPtr& helper : builtin_passes()) {
    if (!mentions(helper->info().contract.ensures, need.name)) continue;
    candidates.push_back(pipeline);
    candidates.back().push_back(helper);
  }
  for (const Passes& candidate : candidates) {
    Passes order;
    int budget = kMaxOrdersTried;
    if (complete_order(start, candidate, order, budget)) return order;
  }
  return std::nullopt;
}

Conditions asked_of_input(const Passes& pipeline) {
  const PassContext context;
  Promises promises(context, nullptr);
  for (const PassPtr& pass : pipeline) promises.add(*pass);
  return promises.asked_of_input();
}

}  // namespace

std::set<std::string> input_needs(const Passes& pipeline) {
  std::set<std::string> names;
  for (const Condition& need : asked_of_input(pipeline)) names.insert(need.name);
  return names;
}

Constraints input_constraints(const Passes& pipeline) {
  const Conditions needs = asked_of_input(pipeline);
  Constraints constraints;
  for (const Condition& need : needs) {
    if (need.steer) {
      need.steer(constraints);
    } else {
      constraints.filters.emplace_back(
          [check = need.check](const Module& module) { return check(module).verdict == Verdict::Proved; });
    }
  }
  if (const std::optional<std::string> reason = find_contradiction(needs)) {
    throw InputError("no program can meet all of the pipeline's needs: {}", *reason);
  }
  return constraints;
}

std::optional<std::string> check_order(const Passes& pipeline) { return check_order(pipeline, PassContext(), nullptr); }

std::optional<std::string> check_order(const Passes& pipeline, const PassContext& context, const Module* input) {
  const Promises start(context, input);
  Promises promises = start;
  for (const PassPtr& pass : pipeline) {
    const std::optional<Promises::Gap> gap = promises.add(*pass);
    if (!gap) continue;
    std::string message = fmt::format("{} needs {}, ", gap->pass->name(), gap->need->name);
    message += gap->lost_at != nullptr ? fmt::format("which {} before it does not preserve", gap->lost_at->name())
                                       : "which the input lacks and no earlier pass ensures";
    if (const std::optional<Passes> order = working_order(start, pipeline, *gap->need)) {
      message += "; this order works: " + join(*order, ",", [](const PassPtr& each) { return each->name(); });
    }
    return message;
  }
  return std::nullopt;
}

}  // namespace irvet

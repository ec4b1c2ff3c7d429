#include <algorithm>
#include <unordered_map>
#include <utility>

#include "passes/builtin/common.h"
#include "passes/builtin/outline.h"

namespace irvet {
namespace {

/// Operators that become one function. Only the last one's results are read outside it.
struct Group {
  /// Positions in the block, the last first.
  std::vector<size_t> members;
  /// It has an operator that reduces or contracts, of which one kernel holds at most one.
  bool has_anchor = false;
  /// How often its members read each variable.
  std::unordered_map<uint32_t, int> reads;
};

bool is_anchor(const Binding& binding) { return !binding.op->traits.elementwise && !binding.op->traits.moves_data; }

class Fuser {
 public:
  Fuser(Function& function, Outliner& outliner)
      : function_(function), outliner_(outliner), uses_(count_uses(function)) {}

  void fuse(Block& block) {
    for (Binding& binding : block.bindings) {
      for (Block& inner : binding.blocks) fuse(inner);
    }
    for (const Group& group : find_groups(block)) {
      if (group.members.size() > 1 && !is_fused_already(block, group)) replace_by_call(block, group);
    }
    std::erase_if(block.bindings, [](const Binding& binding) { return binding.op == nullptr; });
  }

 private:
  /// Arithmetic on sizes stays outside, since a call would hide its values from the type checker.
  bool can_fuse(const Binding& binding) const {
    const auto holds_sizes = [&](Var var) { return function_.type(var).values().has_value(); };
    const auto is_computed_size = [&](Var var) { return var && !function_.type(var).constant() && holds_sizes(var); };
    return binding.kind() == OpKind::Tensor && std::ranges::none_of(binding.results, holds_sizes) &&
           std::ranges::none_of(binding.operands, is_computed_size);
  }

  bool can_join(const Binding& binding, const Group& group) const {
    if (group.has_anchor && is_anchor(binding)) return false;
    return std::ranges::all_of(binding.results, [&](Var result) {
      const auto reads = group.reads.find(result.id);
      return uses_[result.id] == (reads == group.reads.end() ? 0 : reads->second);
    });
  }

  /// Backwards, so that all of a binding's readers have their groups by the time it is reached.
  std::vector<Group> find_groups(const Block& block) const {
    std::vector<Group> groups;
    std::unordered_map<uint32_t, size_t> reader_group;
    for (size_t position = block.bindings.size(); position-- > 0;) {
      const Binding& binding = block.bindings[position];
      if (!can_fuse(binding)) continue;
      const auto reader = reader_group.find(binding.result().id);
      const bool joins = reader != reader_group.end() && can_join(binding, groups[reader->second]);
      const size_t index = joins ? reader->second : groups.size();
      Group& group = joins ? groups[index] : groups.emplace_back();
      group.members.push_back(position);
      group.has_anchor |= is_anchor(binding);
      for (const Var operand : binding.operands) {
        ++group.reads[operand.id];
        reader_group[operand.id] = index;
      }
    }
    return groups;
  }

  bool is_fused_already(const Block& block, const Group& group) const {
    if (function_.name == "main" || &block != &function_.body) return false;
    const auto is_operator = [](const Binding& binding) {
      return binding.op == nullptr || binding.kind() != OpKind::Const;
    };
    return std::ranges::count_if(block.bindings, is_operator) == std::ssize(group.members);
  }

  /// The call stands where the last member stood, since only there are all of the members' operands bound.
  void replace_by_call(Block& block, const Group& group) {
    Binding& last = block.bindings[group.members.front()];
    const Vars results = last.results;
    const std::string stem = "fused_" + last.name();
    Block body{.results = results};
    for (auto position = group.members.rbegin(); position != group.members.rend(); ++position) {
      body.bindings.push_back(std::exchange(block.bindings[*position], {}));
    }
    auto [callee, captured] = outliner_.outline(function_, std::move(body), stem);
    last = {standard_op("call"), std::move(captured), {{"callee", std::move(callee)}}, results};
  }

  Function& function_;
  Outliner& outliner_;
  std::vector<int> uses_;
};

Module fuse_ops(const Module& module, PassContext&) {
  // A dead reader would keep its operand out of a group, but only until this pass had swept it away.
  const Module live = without_dead_code(module);
  Outliner outliner(live);
  const Module fused =
      outliner.edit_functions([&](Function& function) { Fuser(function, outliner).fuse(function.body); });
  return fused.is_copy_of(live) ? module : fused;
}

}  // namespace

PassPtr fuse_ops_pass() {
  return module_pass({.name = "fuse-ops",
                      .summary = "Turn each group of operators that one kernel could compute into a function",
                      .contract = {.needs = conditions({"a-normal-form"}),
                                   .preserves = named_conditions(),
                                   .numerics = Numerics::Exact,
                                   .idempotent = true},
                      .opt_level = 2},
                     fuse_ops);
}

}  // namespace irvet

#include "properties/values/branches.h"

#include <algorithm>
#include <map>

#include "properties/values/cone.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/solver/size_search.h"
#include "verifier/support/hash.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

/// Of what a block computes from what it captures. Constants and parameters count as themselves.
class BlockHasher {
 public:
  BlockHasher(const Module& program, const Function& function, int depth = 0)
      : program_(program), function_(function), depth_(depth) {}

  uint64_t hash_block(const Block& block) {
    for (size_t i = 0; i < block.params.size(); ++i) hashes_[block.params[i]] = hash_combine(++blocks_, i);
    for (const Binding& binding : block.bindings) {
      if (binding.kind() == OpKind::Const) continue;
      uint64_t hash = hash_vars(hash_callee(binding).value_or(hash_operation(binding)), binding.operands);
      for (const Block& inner : binding.blocks) hash = hash_combine(hash, hash_block(inner));
      for (size_t i = 0; i < binding.results.size(); ++i)
        hashes_[binding.results[i]] = binding.is("Identity") ? hash_var(binding.operands[0]) : hash_combine(hash, i);
    }
    return hash_vars(0, block.results);
  }

 private:
  std::optional<uint64_t> hash_callee(const Binding& binding) const {
    constexpr int kDeepest = 4;
    if (binding.kind() != OpKind::Call || depth_ == kDeepest) return std::nullopt;
    const Function& callee = *program_.find_function(binding.attr<std::string>("callee"));
    return BlockHasher(program_, callee, depth_ + 1).hash_block(callee.body);
  }

  uint64_t hash_var(Var var) {
    const auto [entry, is_new] = hashes_.try_emplace(var);
    if (!is_new || !var) return entry->second;
    if (const Tensor* value = function_.type(var).constant()) return entry->second = value->digest();
    const bool is_param = std::ranges::count(function_.body.params, var) > 0;
    return entry->second = is_param ? hash_text(function_.vars[var.id].name) : ++captures_;
  }

  uint64_t hash_vars(uint64_t hash, const Vars& vars) {
    for (const Var var : vars) hash = hash_combine(hash, hash_var(var));
    return hash;
  }

  const Module& program_;
  const Function& function_;
  int depth_;
  std::map<Var, uint64_t> hashes_;
  uint64_t blocks_ = 0;
  uint64_t captures_ = 0;
};

std::set<uint64_t> block_hashes(const Module& program) {
  std::set<uint64_t> hashes;
  for (const auto& function : program.functions()) {
    for_each_binding(function->body, [&](const Binding& binding) {
      for (const Block& block : binding.blocks) hashes.insert(BlockHasher(program, *function).hash_block(block));
    });
  }
  return hashes;
}

class BranchFinder {
 public:
  BranchFinder(const Pair& pair, const Module& program, const std::set<const Block*>& taken)
      : pair_(pair),
        program_(program),
        taken_(taken),
        typed_(infer_types(name_unknown_sizes(program))),
        others_(block_hashes(&program == &pair.before ? pair.after : pair.before)) {
    for (const auto [function, binding] : cone_of(program, program.main(), program.main().body.results))
      live_.insert(binding);
    for (const Constraint& constraint : typed_.constraints) {
      if (!constraint.condition.is_unknown()) valid_.push_back(constraint.condition);
    }
  }

  void visit(const Function& function, const Block& block) {
    for (const Binding& binding : block.bindings) {
      if (!live_.contains(&binding)) continue;
      if (binding.kind() == OpKind::Call) {
        const Function& callee = *program_.find_function(binding.attr<std::string>("callee"));
        if (entered_.insert(&callee).second) visit(callee, callee.body);
      }
      for (size_t i = 0; i < binding.blocks.size(); ++i) {
        if (taken_.contains(&binding.blocks[i])) {
          visit(function, binding.blocks[i]);
        } else if (binding.kind() == OpKind::If || binding.kind() == OpKind::Loop) {
          note(function, binding, i);
        }
      }
    }
  }

  std::vector<UntakenBranch> untaken;

 private:
  /// The variables that no binding makes, and from which these are computed.
  Vars sources_of(const Function& function, const Vars& vars) const {
    const std::vector<const Binding*> definitions = find_definitions(function);
    Vars sources = vars;
    for (const auto [owner, binding] : cone_of(program_, function, vars)) {
      if (owner != &function) continue;
      // What an operator that is not modelled gives may vary, even from no operand.
      if (binding->kind() == OpKind::Opaque) return {Var()};
      std::ranges::copy_if(binding->operands, std::back_inserter(sources), [](Var var) { return bool(var); });
    }
    std::erase_if(sources, [&](Var var) { return definitions[var.id] != nullptr; });
    return sources;
  }

  /// When the sizes let a block run. It is unknown if data decides.
  Cond runs_when(const Function& function, const Vars& deciding, bool is_else) const {
    if (typed_.error) return Cond::unknown();
    Cond runs = true;
    for (const Var var : deciding) {
      const std::optional<Shape> values = typed_.module.find_function(function.name)->type(var).values();
      runs = runs && (values && values->size() == 1 ? values->front() > 0 : Cond::unknown());
    }
    return (is_else ? !runs : runs).substitute(pair_.options.inputs.sizes);
  }

  void note(const Function& function, const Binding& binding, size_t which) {
    Vars deciding{binding.operand(0), binding.kind() == OpKind::Loop ? binding.operand(1) : Var()};
    std::erase(deciding, Var());
    const Vars sources = sources_of(function, deciding);
    const Cond runs = runs_when(function, deciding, which == 1);
    if (sources.empty() || runs.is_false()) return;
    if (!runs.is_unknown()) {
      Conds conditions = valid_;
      conditions.push_back(runs);
      if (find_sizes(conditions, "Can a branch be taken?", pair_.options.solver).satisfiable == Satisfiable::No) return;
    }
    const bool is_ranged = std::ranges::any_of(
        sources, [&](Var var) { return var && pair_.options.inputs.ranges.contains(function.vars[var.id].name); });
    const bool is_new = !others_.contains(BlockHasher(program_, function).hash_block(binding.blocks[which]));
    const char* part = binding.kind() == OpKind::Loop ? "body" : which == 0 ? "then branch" : "else branch";
    untaken.push_back({fmt::format("the {} of {} in the {}", part, printed_names(function)[binding.result().id],
                                   &program_ == &pair_.before ? "original" : "result"),
                       is_new && !is_ranged});
  }

  const Pair& pair_;
  const Module& program_;
  const std::set<const Block*>& taken_;
  Inference typed_;
  std::set<uint64_t> others_;
  std::set<const Binding*> live_;
  std::set<const Function*> entered_;
  Conds valid_;
};

}  // namespace

std::vector<UntakenBranch> untaken_branches(const Pair& pair, const Module& program,
                                            const std::set<const Block*>& taken) {
  if (!has_op(program, OpKind::If) && !has_op(program, OpKind::Loop)) return {};
  BranchFinder finder(pair, program, taken);
  finder.visit(program.main(), program.main().body);
  return std::move(finder.untaken);
}

}  // namespace irvet

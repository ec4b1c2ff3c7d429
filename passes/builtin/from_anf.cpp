#include <algorithm>
#include <unordered_map>
#include <utility>

#include "passes/builtin/common.h"

namespace irvet {
namespace {

/// Everything that walks a program recurses into its blocks, so a long chain is cut into expressions of this depth.
constexpr int kMaxDepth = 12;

/// These have no effect and no block, so they may move. Calls stay where they are, in case they are tail calls.
bool is_plain_expression(const Binding& binding) {
  const OpKind kind = binding.kind();
  return kind == OpKind::Tensor || kind == OpKind::Const || kind == OpKind::Tuple || kind == OpKind::Project ||
         kind == OpKind::Construct;
}

class Nester {
 public:
  explicit Nester(Function& function) : function_(function), uses_(count_uses(function)) {}

  bool changed() const { return changed_; }

  void nest(Block& block) {
    std::unordered_map<uint32_t, Movable> movable;
    for (Binding& binding : block.bindings) {
      if (binding.kind() != OpKind::Let) {
        for (Block& inner : binding.blocks) nest(inner);
      }
      if (!is_plain_expression(binding)) continue;
      const int depth = absorb_operands(binding, movable);
      if (binding.results.size() == 1 && uses_[binding.result().id] == 1 && depth < kMaxDepth) {
        movable[binding.result().id] = {&binding, depth};
      }
    }
    std::erase_if(block.bindings, [](const Binding& binding) { return binding.op == nullptr; });
  }

 private:
  struct Movable {
    Binding* binding = nullptr;
    int depth = 0;
  };

  /// Makes the binding a let that also holds the operands that only it reads. Gives the depth of its expression.
  int absorb_operands(Binding& binding, const std::unordered_map<uint32_t, Movable>& movable) {
    // What a let gives is never a constant to the type checker.
    if (function_.type(binding.result()).constant() != nullptr) return 0;
    Block body;
    int depth = 0;
    for (const Var operand : binding.operands) {
      const auto found = movable.find(operand.id);
      if (found == movable.end()) continue;
      body.bindings.push_back(std::exchange(*found->second.binding, {}));
      depth = std::max(depth, found->second.depth + 1);
    }
    if (body.bindings.empty()) return 0;
    const Vars results = binding.results;
    for (Var& result : binding.results) result = function_.new_var(function_.type(result));
    body.results = binding.results;
    body.bindings.push_back(std::move(binding));
    binding = {.op = standard_op("let"), .results = results};
    binding.blocks.push_back(std::move(body));
    changed_ = true;
    return depth;
  }

  Function& function_;
  std::vector<int> uses_;
  bool changed_ = false;
};

std::optional<Function> from_anf(const Function& original, const Module&, PassContext&) {
  Function function = original;
  Nester nester(function);
  nester.nest(function.body);
  if (!nester.changed()) return std::nullopt;
  return function;
}

}  // namespace

PassPtr from_anf_pass() {
  return function_pass({.name = "from-anf",
                        .summary = "Nest each value that is read once into the expression that reads it",
                        .contract = {.preserves = named_conditions_except({"a-normal-form"}),
                                     .numerics = Numerics::Exact,
                                     .idempotent = true}},
                       from_anf);
}

}  // namespace irvet

#include <map>

#include "passes/builtin/common.h"

namespace irvet {
namespace {

std::set<std::string> recursive_functions(const Module& module) {
  std::set<std::string> recursive;
  for (const auto& function : module.functions()) {
    if (reachable_functions(module, *function).contains(function->name)) recursive.insert(function->name);
  }
  return recursive;
}

/// Inlines one level of calls in one function.
class Inliner {
 public:
  explicit Inliner(const std::set<std::string>& recursive) : recursive_(recursive) {}

  std::optional<Vars> operator()(Rewriter& rewriter, const Binding& binding) {
    if (binding.kind() == OpKind::Lambda && !is_recursive_lambda(binding)) {
      lambdas_[binding.result()] = binding.blocks.front();
    }
    if (binding.kind() == OpKind::Call) return inline_function(rewriter, binding, binding.operands);
    if (binding.kind() != OpKind::Apply) return std::nullopt;

    const Var function = binding.operand(0);
    Vars arguments(binding.operands.begin() + 1, binding.operands.end());
    if (const auto lambda = lambdas_.find(function); lambda != lambdas_.end()) {
      return rewriter.splice(rewriter.function(), lambda->second, arguments);
    }
    const Binding* closure = rewriter.definition(function, "closure");
    if (closure == nullptr) return std::nullopt;
    arguments.insert(arguments.begin(), closure->operands.begin(), closure->operands.end());
    return inline_function(rewriter, *closure, arguments);
  }

 private:
  std::optional<Vars> inline_function(Rewriter& rewriter, const Binding& reference, const Vars& arguments) const {
    const auto& name = reference.attr<std::string>("callee");
    if (recursive_.contains(name)) return std::nullopt;
    const Function& callee = *rewriter.module().find_function(name);
    return rewriter.splice(callee, callee.body, arguments);
  }

  const std::set<std::string>& recursive_;
  std::map<Var, Block> lambdas_;
};

Module inline_once(const Module& module) {
  if (!has_op(module, OpKind::Call) && !has_op(module, OpKind::Apply)) return module;
  const std::set<std::string> recursive = recursive_functions(module);
  return rewrite_each_and_sweep(module, [&](const Function&) { return Inliner(recursive); });
}

}  // namespace

PassPtr inline_pass() {
  return module_pass({.name = "inline",
                      .summary = "Replace calls of known functions and lambdas by their bodies, unless they recurse",
                      .contract = {.preserves = named_conditions(), .numerics = Numerics::Exact, .idempotent = true},
                      .opt_level = 1},
                     [](const Module& module, PassContext&) { return refine_until_stable(module, inline_once); });
}

}  // namespace irvet

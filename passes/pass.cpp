#include "passes/pass.h"

#include <algorithm>

#include "passes/context.h"

namespace irvet {
namespace {

class ModulePass final : public Pass {
 public:
  ModulePass(PassInfo info, ModuleTransform transform) : Pass(std::move(info)), transform_(std::move(transform)) {}

  Module transform(const Module& module, PassContext& context) const override { return transform_(module, context); }

 private:
  ModuleTransform transform_;
};

class Sequential final : public Pass {
 public:
  Sequential(PassInfo info, Passes passes) : Pass(std::move(info)), passes_(std::move(passes)) {}

  Module transform(const Module& module, PassContext& context) const override {
    Module current = module;
    for (const PassPtr& pass : context.schedule(passes_)) current = checked(pass->transform(current, context));
    return current;
  }

  Passes children() const override { return passes_; }

 private:
  Passes passes_;
};

class Recontracted final : public Pass {
 public:
  Recontracted(PassInfo info, PassPtr inner) : Pass(std::move(info)), inner_(std::move(inner)) {}

  Module transform(const Module& module, PassContext& context) const override {
    return inner_->transform(module, context);
  }
  bool is_foreign() const override { return inner_->is_foreign(); }
  Passes children() const override { return inner_->children(); }
  Runtime* runtime() const override { return inner_->runtime(); }
  FormatTools* tools() const override { return inner_->tools(); }

 private:
  PassPtr inner_;
};

Contract as_loose_as(const Passes& passes) {
  Contract loosest{.numerics = Numerics::Exact};
  for (const PassPtr& pass : passes) {
    const Contract& contract = pass->info().contract;
    loosest.numerics = std::max(loosest.numerics, contract.numerics);
    loosest.waives.insert(contract.waives.begin(), contract.waives.end());
  }
  return loosest;
}

}  // namespace

Module Pass::operator()(const Module& module) const { return PassContext::current().run(*this, module); }

PassPtr module_pass(PassInfo info, ModuleTransform transform) {
  return std::make_shared<ModulePass>(std::move(info), std::move(transform));
}

PassPtr module_pass(std::string name, ModuleTransform transform, Contract contract) {
  return module_pass(PassInfo{.name = std::move(name), .contract = std::move(contract)}, std::move(transform));
}

PassPtr function_pass(PassInfo info, FunctionTransform transform) {
  return module_pass(std::move(info), [transform = std::move(transform)](const Module& module, PassContext& context) {
    std::vector<Module::FunctionPtr> functions = module.functions();
    for (Module::FunctionPtr& function : functions) {
      std::optional<Function> changed = transform(*function, module, context);
      if (changed) function = std::make_shared<const Function>(std::move(*changed));
    }
    return functions == module.functions() ? module : module.with_functions(std::move(functions));
  });
}

PassPtr function_pass(std::string name, FunctionTransform transform, Contract contract) {
  return function_pass(PassInfo{.name = std::move(name), .contract = std::move(contract)}, std::move(transform));
}

PassPtr with_contract(const PassPtr& pass, Contract contract) {
  PassInfo info = pass->info();
  info.contract = std::move(contract);
  return std::make_shared<Recontracted>(std::move(info), pass);
}

PassPtr sequential(std::string name, Passes passes, std::optional<Contract> contract, int opt_level) {
  PassInfo info{.name = std::move(name),
                .contract = contract ? std::move(*contract) : as_loose_as(passes),
                .opt_level = opt_level};
  return std::make_shared<Sequential>(std::move(info), std::move(passes));
}

}  // namespace irvet

#include "passes/foreign/target.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "families/python_package.h"
#include "passes/foreign/session.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

/// One call of the target, with any number of its passes on.
class ForeignPass : public Pass {
 public:
  ForeignPass(PassInfo info, std::shared_ptr<Session> session, Strings own_names)
      : Pass(std::move(info)), session_(std::move(session)), own_names_(std::move(own_names)) {}

  Module transform(const Module& module, PassContext& /*context*/) const override {
    return session_->apply(own_names_, module, info().changes_form);
  }
  bool is_foreign() const override { return true; }
  Runtime* runtime() const override { return session_->name().empty() ? nullptr : session_.get(); }
  FormatTools* tools() const override { return session_->tools(); }

 private:
  std::shared_ptr<Session> session_;
  Strings own_names_;
};

class ReferenceRuntime : public Runtime {
 public:
  explicit ReferenceRuntime(Session& session) : session_(session) {}

  std::string name() override { return session_.description().reference_name; }
  std::vector<RuntimeResult> run(const Module& program, const std::vector<Inputs>& inputs) override {
    return session_.run("run_reference", program, inputs);
  }

 private:
  Session& session_;
};

class KernelsPass : public Pass {
 public:
  explicit KernelsPass(std::string name) : Pass({std::move(name), "No pass: tests the runtime's own kernels"}) {}

  Module transform(const Module& module, PassContext& /*context*/) const override { return module; }
  bool is_foreign() const override { return true; }
};

void loosen(Contract& contract, const Contract& other) {
  contract.numerics = std::max(contract.numerics, other.numerics);
  contract.waives.insert(other.waives.begin(), other.waives.end());
}

class WorkerTarget : public Target {
 public:
  WorkerTarget(std::string name, const WorkerOptions& options, const OpRegistry& ops)
      : name_(std::move(name)), session_(std::make_shared<Session>(name_, options, ops)) {
    const TargetDescription& description = session_->description();
    own_programs_ = session_->open_own_programs([this](const std::string& pass) { return own_name(pass); });
    std::map<std::string, PassPtr> by_own_name;
    for (PassInfo info : description.passes) {
      const std::string own = std::exchange(info.name, full_name(info.name));
      loosen(info.contract, description.control);
      for (std::string& earlier : info.prepared_by) earlier = full_name(earlier);
      own_names_[info.name] = own;
      passes_.push_back(by_own_name[own] = std::make_shared<ForeignPass>(std::move(info), session_, Strings{own}));
    }
    for (const std::string& own : description.group) group_.push_back(by_own_name.at(own));
    for (const std::string& own : description.default_pipeline) default_pipeline_.push_back(by_own_name.at(own));
    if (!description.reference_name.empty()) {
      reference_ = std::make_unique<ReferenceRuntime>(*session_);
      kernels_ = std::make_shared<KernelsPass>(full_name("kernels"));
      own_names_[kernels_->name()] = "kernels";
    }
    if (description.runs_sets) {
      PassInfo info{full_name("default"), "The default pipeline, as the target runs it",
                    contract_of(default_pipeline_)};
      loosen(info.contract, description.of_default);
      info.contract.needs = description.of_default.needs;
      info.always_respells = true;
      own_names_[info.name] = "default";
      whole_ = std::make_shared<ForeignPass>(std::move(info), session_, Strings{"default"});
    }
  }

  const std::string& version() const override { return session_->description().version; }
  bool is_native() const override { return !session_->description().in_python && family().info().is_native; }
  const Passes& passes() const override { return passes_; }
  const Passes& group() const override { return group_; }
  const Passes& default_pipeline() const override { return default_pipeline_; }
  PassPtr whole() const override { return whole_; }
  Constraints constraints() const override { return session_->description().constraints; }
  Runtime* runtime() const override { return session_->name().empty() ? nullptr : session_.get(); }
  PassPtr kernels() const override { return kernels_; }
  Runtime* reference() const override { return reference_.get(); }
  FormatTools* tools() const override { return session_->tools(); }
  OwnPrograms* own_programs() const override { return own_programs_; }
  const Family& family() const override { return session_->family(); }
  const FamilyContext& context() const override { return session_->context(); }

  std::string pack(const NamedTensors& tensors) const override { return session_->pack(tensors); }
  NamedTensors unpack(std::string_view file) const override { return session_->unpack(file); }

  PassPtr together(const Passes& passes) const override {
    if (!whole_) return nullptr;
    Strings own;
    for (const PassPtr& pass : passes) own.push_back(own_name(pass->name()));
    PassInfo info{full_name("{" + join(own, "+") + "}"), "", contract_of(passes)};
    info.always_respells = true;
    return std::make_shared<ForeignPass>(std::move(info), session_, own);
  }

  std::string repro_script(const ReproRequest& request) const override {
    ReproRequest own = request;
    for (std::string& name : own.passes) name = own_name(name);
    return session_->repro_script(own);
  }

 private:
  std::string full_name(const std::string& own) const {
    if (own.empty()) return name_;
    return name_ + (is_users_target(name_) ? "#" : ":") + own;
  }

  const std::string& own_name(const std::string& name) const {
    const auto found = own_names_.find(name);
    if (found == own_names_.end()) throw InputError("{} is not a pass of {}", name, name_);
    return found->second;
  }

  Contract contract_of(const Passes& members) const {
    Contract contract = session_->description().control;
    for (const PassPtr& member : members) loosen(contract, member->info().contract);
    return contract;
  }

  std::string name_;
  std::shared_ptr<Session> session_;
  /// By full name.
  std::map<std::string, std::string> own_names_;
  Passes passes_;
  Passes group_;
  Passes default_pipeline_;
  OwnPrograms* own_programs_ = nullptr;
  PassPtr whole_;
  PassPtr kernels_;
  std::unique_ptr<Runtime> reference_;
};

}  // namespace

const std::vector<TargetInfo>& known_targets() {
  static const std::vector<TargetInfo> targets = [] {
    std::vector<TargetInfo> found;
    for (const PythonModule& module : python_modules("irvet/families/*/targets/*.py")) {
      std::string name = std::filesystem::path(module.path).stem();
      std::ranges::replace(name, '_', '-');
      const std::string packages = module.constant("PACKAGES");
      if (!packages.empty()) found.push_back({name, module.constant("SUMMARY"), "pip install " + packages});
    }
    return found;
  }();
  return targets;
}

bool is_users_target(const std::string& name) {
  return name.starts_with("cmd:") || name.find(".py:") != std::string::npos;
}

std::shared_ptr<Target> open_target(const std::string& name, const WorkerOptions& options, const OpRegistry& ops) {
  Strings known;
  for (const TargetInfo& target : known_targets()) known.push_back(target.name);
  if (std::ranges::count(known, name) == 0 && !is_users_target(name) && name != kPlainTarget) {
    throw InputError("unknown target '{}'{}", name, did_you_mean(name, known));
  }
  return std::make_shared<WorkerTarget>(name, options, ops);
}

}  // namespace irvet

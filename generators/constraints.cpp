#include "generators/constraints.h"

#include <algorithm>
#include <numeric>

#include "verifier/ir/edit.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

std::optional<Feature> feature_of(OpKind kind) {
  switch (kind) {
    case OpKind::Debug:
      return Feature::Effects;
    case OpKind::Tuple:
    case OpKind::Project:
      return Feature::Tuples;
    case OpKind::Let:
      return Feature::Lets;
    case OpKind::If:
      return Feature::Ifs;
    case OpKind::Loop:
      return Feature::Loops;
    case OpKind::Call:
      return Feature::Calls;
    case OpKind::Lambda:
    case OpKind::Closure:
    case OpKind::Apply:
      return Feature::Closures;
    case OpKind::Construct:
    case OpKind::Match:
      return Feature::DataTypes;
    default:
      return std::nullopt;
  }
}

void add_features(const Module& module, const Function& function, std::set<Feature>& features) {
  for_each_definition(function.body, [&](Var var) {
    if (function.vars[var.id].default_value) features.insert(Feature::Defaults);
    if (has_unknown_dims(function.type(var))) features.insert(Feature::UnknownDims);
  });
  for_each_binding(function.body, [&](const Binding& binding) {
    if (const auto feature = feature_of(binding.kind())) features.insert(*feature);
    if (is_recursive_lambda(binding)) features.insert(Feature::Recursion);
  });
  if (reachable_functions(module, function).contains(function.name)) features.insert(Feature::Recursion);
  Function live = function;
  if (remove_dead_bindings(live, Effects(module))) features.insert(Feature::DeadCode);
}

bool keeps_dtypes(const Function& function, DTypeSet dtypes) {
  bool keeps = true;
  for_each_binding(function.body,
                   [&](const Binding& binding) { keeps = keeps && keeps_dtypes(function, binding, dtypes); });
  return keeps;
}

}  // namespace

void Constraints::merge(const Constraints& other) {
  forbidden.insert(other.forbidden.begin(), other.forbidden.end());
  dtypes = dtypes & other.dtypes;
  forbidden_ops.insert(other.forbidden_ops.begin(), other.forbidden_ops.end());
  unwanted_kernels.insert(other.unwanted_kernels.begin(), other.unwanted_kernels.end());
  domains.insert(other.domains.begin(), other.domains.end());
  share_of_rare_ops = std::max(share_of_rare_ops, other.share_of_rare_ops);
  size_multiple = std::lcm(size_multiple, other.size_multiple);
  filters.insert(filters.end(), other.filters.begin(), other.filters.end());
  if (spellings.choices.empty()) spellings = other.spellings;
  if (newest_edition == 0 || (other.newest_edition > 0 && other.newest_edition < newest_edition))
    newest_edition = other.newest_edition;
}

Constraints constraints_of(const Language& language, const OpRegistry& ops) {
  Constraints constraints{.forbidden = language.lacks, .dtypes = language.dtypes, .spellings = language.spellings};
  for (const Op* op : ops.all()) {
    const bool has = language.operators ? std::ranges::count(*language.operators, op->name) > 0
                                        : standard_ops().find(op->name) != nullptr;
    if ((op->kind == OpKind::Tensor || op->kind == OpKind::Container) && !has)
      constraints.forbidden_ops.insert(op->name);
  }
  return constraints;
}

bool has_unknown_dims(const Type& type) {
  if (!type.is_tensor()) return false;
  return !type.has_rank() || std::ranges::any_of(type.shape(), &Dim::is_unknown);
}

std::set<Feature> features_of(const Module& module) {
  std::set<Feature> features;
  if (!size_names(module).empty()) features.insert(Feature::NamedSizes);
  if (!module.data_types().empty()) features.insert(Feature::DataTypes);
  const std::set<std::string> reached = reachable_functions(module, module.main());
  for (const auto& function : module.functions()) {
    add_features(module, *function, features);
    if (function->name != "main" && !reached.contains(function->name)) features.insert(Feature::DeadCode);
  }
  return features;
}

bool keeps_dtypes(const Function& function, const Binding& binding, DTypeSet dtypes) {
  const DTypeSet usable = dtypes | (dtypes == kAnyDType ? kPacked : DTypeSet{DType::I64, DType::Bool});
  const auto is_usable = [&](Var var) {
    return !var || !function.type(var).is_tensor() || usable.contains(function.type(var).dtype());
  };
  return std::ranges::all_of(binding.operands, is_usable) && std::ranges::all_of(binding.results, is_usable);
}

bool has_plain_interface(const Module& module) {
  const Function& main = module.main();
  const auto is_plain = [&](Var var) {
    const Type& type = main.type(var);
    return type.is_tensor() ? !kPacked.contains(type.dtype()) : !type.is_container();
  };
  return std::ranges::all_of(main.body.params, is_plain) && std::ranges::all_of(main.body.results, is_plain);
}

bool keeps_to(const Module& module, const Constraints& constraints) {
  const Function& main = module.main();
  for (const Vars* interface : {&main.body.params, &main.body.results}) {
    for (const Type& type : main.types(*interface)) {
      if (type.is_tensor() && !constraints.dtypes.contains(type.dtype())) return false;
    }
  }
  bool keeps = std::ranges::all_of(module.functions(),
                                   [&](const auto& function) { return keeps_dtypes(*function, constraints.dtypes); });
  for_each_binding(
      module, [&](const Binding& binding) { keeps = keeps && !constraints.forbidden_ops.contains(binding.name()); });
  if (!keeps || constraints.forbidden.empty()) return keeps;
  return std::ranges::all_of(features_of(module), [&](Feature feature) { return constraints.allows(feature); });
}

}  // namespace irvet

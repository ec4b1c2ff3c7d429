#include "properties/stated_results.h"

#include "properties/same_interface.h"
#include "properties/same_shapes.h"
#include "verifier/ir/analysis.h"
#include "verifier/solver/size_search.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

/// A dim of a result that only `after` states.
struct Claim {
  size_t result = 0;
  int64_t axis = 0;
  /// In the sizes of the original, with its unknown ones named.
  Dim dim;
};

/// The dim of the original's parameters that the result calls by this name.
Dim original_dim(const Pair& pair, const Dim& dim) {
  if (dim.is_constant() || dim.is_unknown()) return dim;
  const Module named = name_unknown_sizes(pair.before);
  const Function& now = pair.after.main();
  const auto matches = match_params(now, named.main());
  for (size_t i = 0; i < matches.size(); ++i) {
    const Type& type = now.type(now.body.params[i]);
    const Type& was = matches[i] ? named.main().type(named.main().body.params[*matches[i]]) : Type();
    for (int64_t axis = 0; type.has_rank() && was.has_rank() && axis < std::min(type.rank(), was.rank()); ++axis) {
      if (identical(type.dim(axis), dim)) return was.dim(axis);
    }
  }
  return Dim::unknown();
}

/// Those that the original's own types do not bear out as they stand.
std::vector<Claim> open_claims(const Pair& pair) {
  const Source* was = pair.before.source();
  const Source* now = pair.after.source();
  if (was == nullptr || now == nullptr || was->stated_results.size() != now->stated_results.size()) return {};
  const Function& main = pair.before.main();
  std::vector<Claim> claims;
  for (size_t i = 0; i < now->stated_results.size(); ++i) {
    const Type& stated = now->stated_results[i];
    for (int64_t axis = 0; stated.has_rank() && axis < stated.rank(); ++axis) {
      const auto has_it = [&](const Type& type) {
        return type.has_rank() && type.rank() == stated.rank() && identical(type.dim(axis), stated.dim(axis));
      };
      if (has_it(was->stated_results[i]) || has_it(main.type(main.body.results[i]))) continue;
      const Dim dim = original_dim(pair, stated.dim(axis));
      if (!dim.is_unknown()) claims.push_back({i, axis, dim});
    }
  }
  return claims;
}

/// A dim that is stated as the format's own inference gives it is nobody's claim.
bool is_inferred_so(const Pair& pair, const Claim& claim) {
  if (pair.options.tools == nullptr) return false;
  const Type& stated = pair.after.source()->stated_results[claim.result];
  const Type inferred = pair.options.tools->inferred_types(pair.after)[pair.after.main().result_names.at(claim.result)];
  return inferred.has_rank() && inferred.rank() == stated.rank() &&
         identical(inferred.dim(claim.axis), stated.dim(claim.axis));
}

std::optional<Observation> refute_by_run(const Pair& pair, std::vector<Claim>& claims, const Inputs& inputs) {
  const std::optional<Inputs> matched = inputs_for(pair.after, pair.before, inputs);
  if (!matched || !pair.runner.concrete(pair.before, inputs).done()) return std::nullopt;
  // Only a bounded run tells a shape that the specification leaves open, but it would measure each opaque node.
  const Evaluation run =
      pair.runner.has_opaque() ? pair.runner.concrete(pair.after, *matched) : pair.runner.bounded(pair.after, *matched);
  if (!run.done()) return std::nullopt;
  const SizeMap sizes = bind_sizes(name_unknown_sizes(pair.before).main(), inputs);
  for (Claim& claim : claims) {
    if (run.results[claim.result].kind() != ValueKind::Tensor) continue;
    const Sizes& shape = run.results[claim.result].array().shape();
    const Type& stated = pair.after.source()->stated_results[claim.result];
    if (std::ssize(shape) == stated.rank() && !(claim.dim.substitute(sizes) == shape[claim.axis]).is_false()) continue;
    if (claim.dim.is_unknown() || is_inferred_so(pair, claim)) {
      claim.dim = Dim::unknown();
      continue;
    }
    Observation wrong =
        difference(Property::kSameInterface,
                   fmt::format("result {} is stated as {}, but {}it has the shape {}", claim.result, stated,
                               sizes.empty() ? "" : fmt::format("at {} ", to_text(sizes)), to_text(shape)),
                   "result.shape");
    wrong.inputs = inputs;
    if (Runtime* runtime = pair.options.runtime_for(RuntimeUse::Confirming);
        runtime != nullptr && runtime_gives_other_shapes(*runtime, pair.before, inputs))
      wrong.doubts = {Doubt::KernelDiffers};
    return wrong;
  }
  return std::nullopt;
}

}  // namespace

Observations observe_stated_results(const Pair& pair) {
  if (!pair.options.checks(Property::kSameInterface) || !pair.options.checks(Property::kSameShapes)) return {};
  std::vector<Claim> claims = open_claims(pair);
  if (claims.empty()) return {};
  const Inference original = infer_types(name_unknown_sizes(pair.before));
  if (original.error) return {};
  const Function& main = original.module.main();
  Conds valid;
  for (const Constraint& constraint : original.constraints) {
    if (!constraint.condition.is_unknown()) valid.push_back(constraint.condition);
  }
  // A type that is wrong only for an empty input misleads nobody.
  for (const std::string& name : size_names(original.module)) valid.push_back(Dim::named(name) > 0);

  std::vector<Inputs> tries;
  bool needs_runs = false;
  for (const Claim& claim : claims) {
    const Type& type = main.type(main.body.results[claim.result]);
    const Cond is_wrong =
        type.has_rank() && claim.axis < type.rank() ? type.dim(claim.axis) != claim.dim : Cond::unknown();
    if (is_wrong.is_unknown()) {
      needs_runs = true;
      continue;
    }
    Conds conditions = valid;
    conditions.push_back(is_wrong);
    const FoundSizes found = smallest_sizes(conditions, "Is a stated dim of a result wrong?", pair.options.solver);
    if (!found.found()) continue;
    if (auto inputs = inputs_at(pair.before, found.sizes, pair.options.inputs.ranges))
      tries.push_back(std::move(*inputs));
  }
  if (needs_runs) tries.insert(tries.end(), pair.inputs.begin(), pair.inputs.end());
  for (const Inputs& inputs : tries) {
    if (auto wrong = refute_by_run(pair, claims, inputs)) return {std::move(*wrong)};
  }
  return {};
}

}  // namespace irvet

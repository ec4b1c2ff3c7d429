#include "properties/values/cuts.h"

#include <algorithm>

#include "generators/values.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/numerics/balls.h"
#include "verifier/ops/kernel_call.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

bool is_cut(const Function& function, const Binding& binding) {
  if (!binding.op->traits.draws) return binding.kind() == OpKind::Opaque;
  const auto is_zero = [&](Var var) {
    const Tensor* value = var ? function.type(var).constant() : nullptr;
    return value != nullptr && value->size() == 1 && value->as_double(0) == 0;
  };
  return binding.operand(2) && !is_zero(binding.operand(2)) && !is_zero(binding.operand(1));
}

std::set<uint64_t> cut_operations(const Module& program) {
  std::set<uint64_t> hashes;
  for (const auto& function : program.functions()) {
    for_each_binding(function->body, [&](const Binding& binding) {
      if (is_cut(*function, binding)) hashes.insert(hash_operation(binding));
    });
  }
  return hashes;
}

/// Whether a correct run of the original could have had this operand, by bounds that say something.
bool could_be(const Array& bounds, const Tensor& centre, const Tensor& other) {
  if (centre == other) return true;
  if (bounds.dtype != other.dtype() || bounds.shape() != other.shape()) return false;
  const Agreement agreement = compare_within_bounds(bounds, other);
  const Balls balls(bounds);
  int64_t open = 0;
  for (int64_t i = 0; i < other.size(); ++i) {
    if (balls[i].is_decided()) continue;
    ++open;
    const bool both_nan = std::isnan(centre.as_double(i)) && std::isnan(other.as_double(i));
    if (!both_nan && number_at(centre, i) != number_at(other, i)) return false;
  }
  return agreement.differing == 0 && 2 * agreement.decided >= agreement.elements - open;
}

}  // namespace

bool has_cuts(const Module& program) { return !cut_operations(program).empty(); }

Cuts::Cuts(const Module& before, const Module& after, Runtime* runtime)
    : before_(before), runtime_(runtime), draws_(before, after) {
  std::ranges::set_intersection(cut_operations(before), cut_operations(after), std::inserter(shared_, shared_.end()));
}

void Cuts::attach(const Module& program, const Inputs& inputs, Role role, int samples, EvalOptions& options) {
  const auto run =
      std::make_shared<Run>(Run{&program, role, samples, options.arithmetic, bind_sizes(program.main(), inputs)});
  options.stand_in = [this, run](const Function& function, const Binding& binding, const Values& operands) {
    return stand_in(*run, function, binding, operands);
  };
}

void Cuts::forget() {
  records_.clear();
  notes_ = {};
}

const std::vector<int>& Cuts::uses_in(const Function& function) {
  const auto [entry, is_new] = uses_.try_emplace(&function);
  if (is_new) entry->second = count_uses(function);
  return entry->second;
}

std::optional<Values> Cuts::stand_in(Run& run, const Function& function, const Binding& binding,
                                     const Values& operands) {
  if (!is_cut(function, binding)) return std::nullopt;
  if (binding.op->traits.draws && decided_value(operands[2].array()).as_double(0) == 0) return std::nullopt;

  Values results;
  std::vector<size_t> wanted;
  Types types;
  for (size_t i = 0; i < binding.results.size(); ++i) {
    results.push_back(NodeCall::deferred(function, binding, operands, i));
    const Type& type = function.type(binding.results[i]);
    const bool is_foreign = type.kind() == TypeKind::Opaque && !type.name().empty();
    if (is_foreign || uses_in(function)[binding.results[i].id] == 0) continue;
    wanted.push_back(i);
    types.push_back(type);
  }
  if (wanted.empty()) return results;

  const bool is_random = !distribution_of(binding).empty();
  const NodeCall call(*run.program, function, binding, operands, wanted,
                      is_random ? std::optional(draws_.next_seed(function, binding, run.drawn)) : std::nullopt);
  notes_.lost_effects |= call.is_whole_program();
  try {
    std::vector<Array> arrays = results_of(call, run, binding, types);
    if (is_random) draws_.note_shape(binding, arrays.front().shape(), run.drawn);
    for (size_t i = 0; i < wanted.size(); ++i) results[wanted[i]] = Value(std::move(arrays[i]));
  } catch (const Unsupported&) {
    // A result of no stated type may be of one that irvet lacks, which its readers can still be run with.
    const auto is_given = [&](size_t i) { return std::ranges::count(function.body.results, binding.results[i]) > 0; };
    if (std::ranges::any_of(types, &Type::is_tensor) || std::ranges::any_of(wanted, is_given)) throw;
  }
  if (is_random && run.role != Role::Alone)
    (run.role == Role::Leads ? notes_.drawn_after : notes_.drawn_before) = run.drawn;
  return results;
}

std::vector<Array> Cuts::results_of(const NodeCall& call, const Run& run, const Binding& binding, const Types& types) {
  const Arithmetic math(run.arithmetic);
  const auto as_given = [&](const std::vector<Tensor>& tensors) {
    std::vector<Array> arrays;
    for (const Tensor& tensor : tensors) arrays.push_back(math.leaf(tensor));
    return arrays;
  };
  if (const Record* record = run.role == Role::Alone ? nullptr : find_record(call, math.is_bounded()))
    return as_given(record->results);

  RuntimeResult result{"there is no runtime for it"};
  if (runtime_ != nullptr && math.is_bounded()) {
    if (auto arrays = measure(call, *runtime_, run.arithmetic, run.samples, !distribution_of(binding).empty())) {
      notes_.used_runtime = notes_.measured = true;
      notes_.measured_replaced |= run.program == &before_ && !shared_.contains(hash_operation(binding));
      return *arrays;
    }
  }
  if (runtime_ != nullptr) result = call.run(*runtime_, {call.centre()}).front();
  notes_.used_runtime |= result.error.empty();
  if (!result.error.empty()) result.outputs = made_up(call, run, binding, types, result.error);
  if (run.role == Role::Leads) records_.emplace(call.key(), Record{call.centre(), result.outputs});
  return as_given(result.outputs);
}

const Cuts::Record* Cuts::find_record(const NodeCall& call, bool is_bounded) const {
  const auto [first, last] = records_.equal_range(call.key());
  if (first == last) return nullptr;
  const std::vector<Tensor> centre = call.centre();
  const Record* near = nullptr;
  for (auto entry = first; entry != last; ++entry) {
    const Record& record = entry->second;
    if (record.operands == centre) return &record;
    bool fits = is_bounded && near == nullptr && record.operands.size() == centre.size();
    for (size_t i = 0; fits && i < centre.size(); ++i)
      fits = could_be(call.operands()[i], centre[i], record.operands[i]);
    if (fits) near = &record;
  }
  return near;
}

/// Any function will do for an operator that both programs have: other operands give other results.
std::vector<Tensor> Cuts::made_up(const NodeCall& call, const Run& run, const Binding& binding, const Types& types,
                                  const std::string& error) {
  const auto has_sizes = [&](const Type& type) { return type.substitute(run.sizes).sizes().has_value(); };
  if (!shared_.contains(hash_operation(binding)) || !std::ranges::all_of(types, has_sizes)) {
    const std::string& name = binding.kind() == OpKind::Opaque ? binding.attr<std::string>("name") : binding.name();
    throw Unsupported("irvet does not model {}, and it cannot be run: {}", name, error);
  }
  notes_.made_up.insert(hash_operation(binding));
  uint64_t seed = call.key();
  for (const Tensor& operand : call.centre()) seed = hash_combine(seed, hash_text(operand.to_bytes()));
  Random random(seed);
  std::vector<Tensor> values;
  for (const Type& type : types) {
    const Sizes shape = *type.substitute(run.sizes).sizes();
    values.push_back(is_float(type.dtype()) ? draw_tensor(random, type.dtype(), shape, Profile::Normal)
                                            : draw_between(random, type.dtype(), shape, 0, 1));
  }
  return values;
}

}  // namespace irvet

#include "generators/program/draft.h"

#include <algorithm>
#include <array>

#include "generators/values.h"
#include "verifier/ops/tensor/einsum.h"

namespace irvet {
namespace {

constexpr int64_t kMaxElements = 8192;
constexpr int64_t kMaxRank = 6;
/// What an unknown dim is taken for. Whatever relies on it leaves an open condition, and is refused.
constexpr int64_t kGuessedSize = 2;
constexpr std::array kSizeNames{"N", "M", "K", "L", "P", "Q"};

}  // namespace

bool same_shape(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](const Dim& x, const Dim& y) { return identical(x, y) && !x.is_unknown(); });
}

int64_t Draft::size(const Dim& dim) const {
  if (dim.is_constant()) return dim.value();
  const Dim known = dim.substitute(witness_.sizes);
  return known.is_constant() ? known.value() : kGuessedSize;
}

Sizes Draft::sizes(const Shape& shape) const {
  Sizes result(shape.size());
  std::ranges::transform(shape, result.begin(), [&](const Dim& dim) { return size(dim); });
  double elements = 1;
  for (const int64_t length : result) elements *= static_cast<double>(length);
  if (elements > 8 * kMaxElements) refuse("the shape is too large");
  return result;
}

int64_t Draft::large_size() const {
  const int64_t multiple = vocabulary.constraints.size_multiple;
  return (swarm.large_size + multiple - 1) / multiple * multiple;
}

int64_t Draft::draw_size(int64_t at_least) {
  int64_t drawn = random.chance(0.15) ? 1 : random.pick(swarm.sizes);
  if (swarm.empty_tensors && random.chance(0.25)) drawn = 0;
  const int64_t multiple = vocabulary.constraints.size_multiple;
  if (multiple > 1) drawn = std::min<int64_t>(drawn, 2) * multiple;
  return (std::max(drawn, at_least) + multiple - 1) / multiple * multiple;
}

Dim Draft::name_size(int64_t size) {
  const auto* unused =
      std::ranges::find_if(kSizeNames, [&](const char* name) { return !witness_.sizes.contains(name); });
  const bool has_new_name = unused != kSizeNames.end();
  for (const auto& [name, value] : witness_.sizes) {
    if (value == size && (!has_new_name || random.chance(0.6))) return Dim::named(name);
  }
  if (!has_new_name) return size;
  declare_size(*unused, size,
               swarm.uses(Feature::UnknownDims) && (!swarm.uses(Feature::NamedSizes) || random.chance(0.5)));
  return Dim::named(*unused);
}

void Draft::declare_size(const std::string& name, int64_t size, bool hidden) {
  if (witness_.sizes.emplace(name, size).second && hidden) witness_.hidden.insert(name);
}

Shape Draft::draw_shape(int min_rank, int max_rank) {
  const int usual = random.pick({0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 5});
  const int rank = std::clamp(usual == 5 && random.chance(0.4) ? 6 : usual, min_rank, max_rank);
  const bool has_large_dim = large_size() > 0 && random.chance(0.6);
  const int64_t enough = has_large_dim ? 400 : 60;
  Shape shape;
  int64_t elements = 1;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t small = elements > enough ? vocabulary.constraints.size_multiple : draw_size(0);
    const int64_t drawn = axis == 0 && has_large_dim ? large_size() : small;
    elements *= std::max<int64_t>(drawn, 1);
    shape.push_back(swarm.uses_symbols() && random.chance(0.45) ? name_size(drawn) : Dim(drawn));
  }
  random.shuffle(shape);
  return shape;
}

DType Draft::draw_dtype(DTypeSet among) {
  if (const DTypeSet allowed = among & vocabulary.constraints.dtypes; !allowed.empty()) among = allowed;
  if (among.empty()) refuse("no dtype fits");
  const DType usual = random.pick(swarm.dtypes);
  return among.contains(usual) && random.chance(0.6) ? usual : draw_common_dtype(random, among);
}

Tensor Draft::draw_constant(DType dtype, Sizes shape, Domain domain) {
  const bool extreme = swarm.extreme_values && random.chance(0.5);
  if (random.chance(element_count(shape) == 1 ? 0.6 : 0.2))
    return draw_uniform(random, dtype, std::move(shape), extreme, domain);
  const Profile usual = swarm.exact_values ? Profile::Dyadic : Profile::Normal;
  const Profile profile = extreme ? random.pick({Profile::Special, Profile::Large, Profile::Tiny}) : usual;
  return draw_tensor(random, dtype, std::move(shape), profile, domain);
}

Var Draft::new_param(Type type) {
  const Var var = function_.new_var(std::move(type), fmt::format("x{}", function_.body.params.size()));
  function_.body.params.push_back(var);
  witness_.inputs.erase(function_.vars[var.id].name);
  return var;
}

Var Draft::input(DType dtype, Shape shape) {
  const Constraints& constraints = vocabulary.constraints;
  bool fits = constraints.dtypes.contains(dtype);
  for (Dim& dim : shape) {
    if (!dim.is_constant() && !dim.name()) dim = size(dim);
    fits = fits && size(dim) % constraints.size_multiple == 0;
  }
  const Type type(dtype, std::move(shape));
  check_result(type);
  if (!fits) return constant(draw_constant(dtype, sizes(type.shape())));
  const Var var = new_param(type);
  offer(var);
  return var;
}

Var Draft::pinned_input(const Tensor& value) {
  const Constraints& constraints = vocabulary.constraints;
  if (!constraints.dtypes.contains(value.dtype()) || constraints.size_multiple > 1) return private_constant(value);
  const Var var = new_param(Type(value.dtype(), to_shape(value.shape())));
  witness_.inputs[function_.vars[var.id].name] = value;
  return var;
}

Var Draft::input_with_default(const Tensor& value) {
  const Constraints& constraints = vocabulary.constraints;
  if (!constraints.allows(Feature::Defaults) || !constraints.dtypes.contains(value.dtype()) ||
      constraints.size_multiple > 1) {
    return private_constant(value);
  }
  const Var var = new_param(Type(value.dtype(), to_shape(value.shape())));
  function_.vars[var.id].default_value = std::make_shared<const Tensor>(value);
  return var;
}

Var Draft::constant(Tensor value) {
  const Var var = private_constant(std::move(value));
  offer(var);
  return var;
}

Var Draft::private_constant(Tensor value) {
  static const Op* const const_op = standard_op("const");
  const Var var = function_.new_var(Type::of(value));
  Binding& binding = open_bindings().emplace_back(Binding{.op = const_op, .results = {var}});
  binding.attrs.set("value", std::move(value));
  return var;
}

Var Draft::value_of(DType dtype, const Shape& shape, double constant_chance, Domain domain) {
  const bool wants_constant =
      random.chance(constant_chance) || (swarm.constant_subjects && constant_chance > 0 && random.chance(0.7));
  if (!scope_.empty() && random.chance(wants_constant ? 0.3 : 0.6)) {
    const size_t start = random.index(scope_.size());
    for (size_t i = 0; i < scope_.size(); ++i) {
      const Var var = scope_[(start + i) % scope_.size()];
      const Type& found = function_.type(var);
      if (found.dtype() != dtype || (found.constant() != nullptr) != wants_constant ||
          !same_shape(found.shape(), shape))
        continue;
      if (wants_constant ? is_in_domain(*found.constant(), domain) : domain == Domain::Any) return var;
    }
  }
  if (!wants_constant) return input(dtype, shape);
  check_result(Type(dtype, shape));
  Tensor value = draw_constant(dtype, sizes(shape), domain);
  return swarm.uses(Feature::Defaults) && random.chance(0.4) ? input_with_default(value) : constant(std::move(value));
}

void Draft::refuse(const std::string& why) { throw TypeError("generator", why); }

void Draft::check_operator(const Binding& binding) const {
  const Constraints& constraints = vocabulary.constraints;
  if (constraints.forbidden_ops.contains(binding.name())) refuse("the operator is forbidden");
  if (!keeps_dtypes(function_, binding, constraints.dtypes)) refuse("a dtype is forbidden");
  if (binding.kind() == OpKind::If && !function_.type(binding.operands.front()).sizes())
    refuse("the condition's size is open");
  if (binding.kind() != OpKind::Tensor) return;
  if (edition > 0 && !constraints.spellings.editions->fits_binding(function_, binding, edition))
    refuse("the edition cannot express it");
  if (binding.is("Einsum") && ops::widens_a_letter(function_, binding)) refuse("tools disagree on its shape");
  if (swarm.missing_kernels) return;
  const Var subject = binding.operand(binding.op->subject_operand);
  if (subject && !vocabulary.has_kernel(*binding.op, function_.type(subject).dtype()))
    refuse("the target has no kernel");
}

void Draft::check_result(const Type& type) const {
  if (!type.is_tensor()) return;
  if (has_unknown_dims(type) && !vocabulary.constraints.allows(Feature::UnknownDims)) refuse("a dim is unknown");
  if (!type.has_rank()) {
    if (!trusting) refuse("the rank is unknown");
    return;
  }
  int64_t elements = 1;
  for (const Dim& dim : type.shape()) {
    const int64_t length = size(dim);
    if (length < 0 || length > kMaxElements) refuse("a dim is out of range");
    elements = std::min(elements * std::max<int64_t>(length, 1), kMaxElements + 1);
  }
  if (type.rank() > kMaxRank || elements > kMaxElements) refuse("the tensor is too large");
}

Vars Draft::place(Binding binding) {
  std::vector<Constraint> conditions;
  infer_binding(module_, function_, binding, &conditions);
  // What is inside a block has been judged binding by binding.
  const bool lenient = trusting || binding.kind() != OpKind::Tensor;
  for (const Constraint& open : conditions) {
    const Cond holds = open.condition.substitute(witness_.sizes);
    if (lenient ? holds.is_false() : !holds.is_true()) refuse(open.message);
  }
  check_operator(binding);
  for (const Var result : binding.results) check_result(function_.type(result));

  Vars results = binding.results;
  open_bindings().push_back(std::move(binding));
  ++op_count_;
  // The first result is the one to build on, so it is offered last.
  for (size_t i = results.size(); i-- > 0;) offer(results[i]);
  return results;
}

Var Draft::emit(std::string_view op, Vars operands, Attrs attrs) {
  const Op* record = vocabulary.registry.find(op);
  if (record == nullptr) refuse("the registry lacks the operator");
  return place({.op = record, .operands = std::move(operands), .attrs = std::move(attrs)}).front();
}

void Draft::offer(Var var) {
  const Type& offered = function_.type(var);
  if (offered.is_tensor() && offered.has_rank() && vocabulary.constraints.dtypes.contains(offered.dtype()))
    scope_.push_back(var);
}

Block Draft::block(Vars params, const std::function<Vars()>& fill) {
  const size_t outer_scope = scope_.size();
  open_.emplace_back();
  for (const Var param : params) offer(param);
  Vars results = fill();
  Block made{std::move(params), std::move(open_.back()), std::move(results)};
  open_.pop_back();
  scope_.resize(outer_scope);
  return made;
}

Draft::Mark Draft::mark() const {
  return {function_.vars.size(),
          function_.body.params.size(),
          open_.size(),
          bindings().size(),
          scope_.size(),
          op_count_,
          module_};
}

void Draft::undo(const Mark& mark) {
  function_.vars.resize(mark.vars);
  function_.body.params.resize(mark.params);
  open_.resize(mark.depth);
  open_bindings().resize(mark.bindings);
  scope_.resize(mark.scope);
  op_count_ = mark.op_count;
  module_ = mark.module;
}

}  // namespace irvet

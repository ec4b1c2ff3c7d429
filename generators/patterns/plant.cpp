#include "generators/patterns/plant.h"

#include <algorithm>
#include <array>

#include "generators/inputs.h"
#include "generators/patterns/perturb.h"
#include "generators/program/operators.h"
#include "generators/values.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/solver/same_shapes.h"

namespace irvet {
namespace {

/// What is to differ from the pattern. Drawn before anything is placed, so that related parts change together.
struct Plan {
  /// The parameters, constants and first results of operators to perturb.
  Vars sites;
  std::optional<std::pair<DType, DType>> dtype;
  std::map<int64_t, int64_t> sizes;
  /// Parameters and constants that have the first shape get the second.
  std::optional<std::pair<Shape, Shape>> shape;
  bool symbolic_dims = false;
  bool constant_inputs = false;
  /// Every parameter but the first is a constant.
  bool constant_weights = false;
  bool propose_all = false;
  /// The chance that an operator is written another way that means the same.
  double respelling = 0;
  /// The chance that an operator comes between a parameter and the pattern.
  double computed_inputs = 0;
};

class Planner {
 public:
  Planner(Draft& draft, const Module& program, const std::vector<Role>& roles)
      : draft_(draft), random_(draft.random), main_(program.main()), roles_(roles) {
    // Stated types elsewhere in the module would have to change in step with main's.
    is_closed_ = program.functions().size() == 1 && program.data_types().empty() && !has_op(program, OpKind::Lambda);
  }

  Plan draw(int changes) {
    if (draft_.is_mutating) {
      if (changes > 0) draw_one_change();
      return plan_;
    }
    // Some rewrites leave an operator alone if it reads an input of the graph.
    if (is_closed_) plan_.computed_inputs = random_.pick({0.0, 0.0, 0.0, 0.15, 1.0});
    if (changes == 0 && draft_.vocabulary.constraints.size_multiple == 1) return plan_;
    if (is_closed_) draw_whole();
    const bool proposes = is_closed_ && random_.chance(0.07);
    if (proposes) plan_.propose_all = true;
    if (proposes && random_.chance(0.7)) change_shape();
    // Where the whole has changed, that may be all.
    const bool has_changed = plan_.dtype || plan_.shape || !plan_.sizes.empty() || plan_.respelling > 0;
    for (int count = changes - (has_changed && random_.chance(0.5) ? 1 : 0); count > 0; --count) add_site();
    return plan_;
  }

 private:
  void draw_one_change() {
    if (!is_closed_) return add_site();
    plan_.symbolic_dims = draft_.swarm.uses_symbols() && random_.chance(0.3);
    if (draft_.large_size() > 0 && random_.chance(0.7)) return change_sizes();
    switch (random_.weighted(std::array{56.0, 10.0, 9.0, 8.0, 6.0, 6.0, 2.0, 2.0, 1.0})) {
      case 0:
        return add_site();
      case 1:
        // Two things may have to change in step for the pass to go on firing.
        add_site();
        return add_site();
      case 2:
        return change_dtype();
      case 3:
        return change_sizes();
      case 4:
        return change_shape();
      case 5:
        plan_.respelling = 1;
        return;
      case 6:
        plan_.propose_all = true;
        return;
      case 7:
        (random_.chance(0.7) ? plan_.constant_weights : plan_.constant_inputs) = true;
        return;
      default:
        plan_.computed_inputs = 1;
    }
  }

  /// These are drawn independently, since half of all bugs need two unusual things at once.
  void draw_whole() {
    if (random_.chance(0.22)) change_dtype();
    if (random_.chance(draft_.large_size() > 0 ? 0.8 : 0.25) || draft_.vocabulary.constraints.size_multiple > 1)
      change_sizes();
    if (random_.chance(0.12)) change_shape();
    plan_.symbolic_dims = draft_.swarm.uses_symbols() && random_.chance(0.8);
    plan_.constant_inputs = random_.chance(0.05);
    plan_.constant_weights = random_.chance(0.15);
    plan_.respelling = random_.pick({0.0, 0.0, 0.0, 0.4, 1.0});
  }

  void add_site() {
    Vars sites = main_.body.params;
    std::vector<double> weights(sites.size(), is_closed_ ? 0.6 : 0.1);
    for_each_binding(main_.body, [&](const Binding& binding) {
      if (binding.kind() != OpKind::Tensor && binding.kind() != OpKind::Const) return;
      sites.push_back(binding.result());
      if (binding.kind() == OpKind::Const) {
        // A rewrite has more to check of a constant whose value it matches.
        const bool is_free = main_.vars[binding.result().id].name.starts_with("any");
        return weights.push_back(roles_[binding.result().id].steers ? 0.4 : is_free ? 1.3 : 3);
      }
      const auto steers = [](const OperandSpec& spec) { return spec.steers; };
      const size_t choices = binding.op->attrs.size() + 2 * std::ranges::count_if(binding.op->operands, steers);
      weights.push_back(
          std::min(0.3 + 0.4 * static_cast<double>(binding.operands.size()) + static_cast<double>(choices), 4.5));
    });
    if (!sites.empty()) plan_.sites.push_back(sites[random_.weighted(weights)]);
  }

  void change_dtype() {
    std::vector<DType> used;
    for_each_definition(main_.body, [&](Var var) {
      const Type& type = main_.type(var);
      if (type.is_tensor() && type.dtype() != DType::Bool && roles_[var.id].is_data()) used.push_back(type.dtype());
    });
    if (used.empty()) return;
    const DType from = random_.pick(used);
    DTypeSet accepted = draft_.vocabulary.constraints.dtypes - DTypeSet{from};
    for_each_binding(main_.body, [&](const Binding& binding) {
      for (size_t i = 0; binding.kind() == OpKind::Tensor && i < binding.operands.size(); ++i) {
        const Var operand = binding.operands[i];
        if (!operand || !main_.type(operand).is_tensor() || main_.type(operand).dtype() != from) continue;
        if (roles_[operand.id].is_data()) accepted = accepted & runnable_dtypes(*binding.op, i);
      }
    });
    if (accepted.empty()) return;
    std::vector<DType> all;
    std::ranges::copy_if(kAllDTypes, std::back_inserter(all), [&](DType dtype) { return accepted.contains(dtype); });
    plan_.dtype = {from, random_.chance(0.25) ? random_.pick(all) : draw_common_dtype(random_, accepted)};
  }

  DTypeSet runnable_dtypes(const Op& op, size_t operand) const {
    const DTypeSet dtypes = op.operand_spec(operand)->dtypes;
    const auto missing = draft_.vocabulary.missing_kernels.find(&op);
    const bool applies =
        std::cmp_equal(operand, op.subject_operand) && missing != draft_.vocabulary.missing_kernels.end();
    return applies && !draft_.swarm.missing_kernels ? dtypes - missing->second : dtypes;
  }

  void change_sizes() {
    for_each_definition(main_.body, [&](Var var) {
      const Type& type = main_.type(var);
      const bool is_leaf = type.constant() != nullptr || std::ranges::count(main_.body.params, var) > 0;
      if (!is_leaf || !type.has_rank() || !roles_[var.id].is_data()) return;
      for (const Dim& dim : type.shape()) {
        if (dim.is_constant() && dim.value() > 1) plan_.sizes[dim.value()] = dim.value();
      }
    });
    if (plan_.sizes.empty()) return;
    if (draft_.large_size() > 0 && draft_.vocabulary.constraints.size_multiple == 1) return enlarge_sizes();
    const double kind = draft_.vocabulary.constraints.size_multiple > 1 ? 1 : random_.unit();
    if (kind < 0.25) {
      std::next(plan_.sizes.begin(), random_.between(0, std::ssize(plan_.sizes) - 1))->second = random_.pick({0, 1, 1});
      return;
    }
    const int64_t common = draft_.draw_size(2);
    for (auto& [from, to] : plan_.sizes) to = kind < 0.65 ? common : draft_.draw_size(1);
  }

  /// One size becomes large, or all do if that is few enough elements.
  void enlarge_sizes() {
    constexpr int64_t kLargestForAll = 16;
    const int64_t large = draft_.large_size();
    const bool takes_all = large <= kLargestForAll && random_.chance(0.4);
    const int64_t chosen = std::next(plan_.sizes.begin(), random_.between(0, std::ssize(plan_.sizes) - 1))->first;
    // A size that is left out follows those of which it is the product.
    std::erase_if(plan_.sizes, [&](const auto& size) {
      return size.first > chosen && size.first % chosen == 0 && random_.chance(0.6);
    });
    for (auto& [from, to] : plan_.sizes) to = takes_all || from == chosen ? large : from;
  }

  void change_shape() {
    if (main_.body.params.empty()) return;
    const Type& type = main_.type(random_.chance(0.7) ? main_.body.params.front() : random_.pick(main_.body.params));
    if (!type.has_rank()) return;
    const int rank = static_cast<int>(type.rank());
    const double kind = random_.unit();
    Shape shape = kind < 0.25   ? draft_.draw_shape(0, 6)
                  : kind < 0.45 ? draft_.draw_shape(rank, rank)
                                : perturb_shape(draft_, type.shape());
    plan_.shape = {type.shape(), std::move(shape)};
  }

  Draft& draft_;
  Random& random_;
  const Function& main_;
  const std::vector<Role>& roles_;
  bool is_closed_ = true;
  Plan plan_;
};

/// One copy of a pattern, under way.
class Planting {
 public:
  Planting(Draft& draft, const Module& program, int changes, const Planted* earlier)
      : draft_(draft),
        program_(program),
        main_(program.main()),
        roles_(find_roles(main_)),
        plan_(Planner(draft, program, roles_).draw(changes)),
        earlier_(earlier),
        copies_(main_.vars.size()) {}

  Planted run() {
    add_definitions();
    for (const Var param : main_.body.params) copies_[param.id] = copy_param(param);
    Vars results = copy_bindings(main_.body);
    return {std::move(results), std::move(copies_)};
  }

 private:
  bool is_site(Var var) const { return std::ranges::count(plan_.sites, var) > 0; }
  Var copy_of(Var var) const { return var ? copies_[var.id] : Var{}; }

  Vars copies_of(const Vars& vars) const {
    Vars copied(vars.size());
    std::ranges::transform(vars, copied.begin(), [&](Var var) { return copy_of(var); });
    return copied;
  }

  void add_definitions() {
    if (earlier_ != nullptr || (program_.functions().size() == 1 && program_.data_types().empty())) return;
    auto functions = draft_.module().functions();
    auto data_types = draft_.module().data_types();
    for (const auto& function : program_.functions()) {
      if (draft_.module().find_function(function->name) != nullptr) Draft::refuse("a function's name is taken");
      if (function->name != "main") functions.push_back(function);
    }
    data_types.insert(data_types.end(), program_.data_types().begin(), program_.data_types().end());
    draft_.set_module(Module(std::move(functions), std::move(data_types)));
  }

  DType planned(DType dtype) const { return plan_.dtype && plan_.dtype->first == dtype ? plan_.dtype->second : dtype; }

  /// A size that is the product of two others follows them.
  int64_t planned(int64_t size) const {
    if (const auto found = plan_.sizes.find(size); found != plan_.sizes.end()) return found->second;
    for (const auto& [from, to] : plan_.sizes) {
      const auto rest = plan_.sizes.find(size / from);
      if (size % from == 0 && rest != plan_.sizes.end()) return to * rest->second;
    }
    return size;
  }

  Shape planned(Shape shape) const {
    if (plan_.shape && same_shape(shape, plan_.shape->first)) return plan_.shape->second;
    for (Dim& dim : shape) dim = dim.is_constant() ? planned(dim.value()) : dim;
    return shape;
  }

  /// The earlier copy's variable, if this one is to share it.
  Var shared(Var var, double chance) {
    if (earlier_ == nullptr || !draft_.random.chance(chance)) return {};
    const Var theirs = earlier_->copies[var.id];
    const bool is_visible =
        std::ranges::count(draft_.scope(), theirs) + std::ranges::count(draft_.function().body.params, theirs) > 0;
    return is_visible ? theirs : Var{};
  }

  Var copy_param(Var param) {
    if (const Var theirs = shared(param, 0.65)) return theirs;
    const VarInfo& info = main_.vars[param.id];
    const Role& role = roles_[param.id];
    if (!info.type.has_rank()) Draft::refuse("a parameter is not a tensor with a rank");
    if (info.default_value) return draft_.input_with_default(planned(*info.default_value, info.name, role));
    if (!role.is_data()) return draft_.input(info.type.dtype(), info.type.shape());

    Random& random = draft_.random;
    const DType dtype = planned(info.type.dtype());
    Shape shape = planned(info.type.shape());
    const double kind = is_site(param) ? random.unit() : 1;
    if (kind < 0.65) shape = perturb_shape(draft_, std::move(shape));
    const bool is_weight = plan_.constant_weights && param != main_.body.params.front();
    if (plan_.constant_inputs || is_weight || (kind >= 0.65 && kind < 0.85)) {
      return draft_.constant(draft_.draw_constant(dtype, draft_.sizes(shape), role.domain));
    }
    for (size_t axis = 0; plan_.symbolic_dims && axis < shape.size(); ++axis) {
      if (shape[axis].is_constant() && random.chance(axis == 0 ? 0.65 : 0.35))
        shape[axis] = draft_.name_size(shape[axis].value());
    }
    // The first parameter may be something that the program has computed so far, and so may one that is perturbed.
    const bool is_first = param == main_.body.params.front() && earlier_ == nullptr && !draft_.is_mutating;
    const bool may_reuse = is_first || kind < 1;
    const Var var = may_reuse ? draft_.value_of(dtype, shape, 0, role.domain) : draft_.input(dtype, shape);
    return role.domain == Domain::Any && random.chance(plan_.computed_inputs) ? add_same_type_reader(draft_, var) : var;
  }

  Tensor planned(const Tensor& value, std::string_view name, const Role& role) {
    if (role.steers && !role.names_axes && !plan_.sizes.empty() && is_int(value.dtype())) {
      Sizes elements = value.to_ints();
      for (int64_t& element : elements) element = planned(element);
      return Tensor::from_ints(value.dtype(), value.shape(), elements);
    }
    if (!role.is_data()) return value;
    const DType dtype = planned(value.dtype());
    const Sizes shape = value.rank() == 0 ? Sizes{} : draft_.sizes(planned(to_shape(value.shape())));
    const bool resized = shape != value.shape();
    if (name.starts_with("any") || (resized && !is_uniform(value))) {
      return draw_tensor(draft_.random, dtype, shape, draft_.swarm.exact_values ? Profile::Dyadic : Profile::Normal,
                         role.domain);
    }
    return resized || dtype != value.dtype() ? refill(value, dtype, shape) : value;
  }

  Var copy_perturbed(Var var, const Tensor& value, const Role& role) {
    std::optional<Shape> around;
    bool has_equal = false;
    for_each_binding(main_.body, [&](const Binding& binding) {
      if (binding.kind() == OpKind::Const && binding.result() != var)
        has_equal |= binding.attr<Tensor>("value") == value;
      const bool broadcasts = binding.kind() == OpKind::Tensor && binding.op->traits.elementwise &&
                              std::ranges::count(binding.operands, var) > 0;
      if (broadcasts && main_.type(binding.result()).sizes()) around = planned(main_.type(binding.result()).shape());
    });
    // Where a pattern has two equal constants, the rewrite may compare them.
    if (has_equal && role.is_data() && draft_.random.chance(0.5))
      return draft_.constant(look_alike(draft_.random, value, role.domain));
    return perturb_constant(draft_, value, role, around ? &*around : nullptr);
  }

  Var copy_constant(Var var) {
    if (const Var theirs = shared(var, 0.6)) return theirs;
    const Role& role = roles_[var.id];
    Tensor value = planned(*main_.type(var).constant(), main_.vars[var.id].name, role);
    if (is_site(var)) return copy_perturbed(var, value, role);
    if (draft_.swarm.uses(Feature::Defaults) && !plan_.sites.empty() &&
        draft_.random.chance(role.is_data() ? 0.4 : 0.1)) {
      return draft_.input_with_default(value);
    }
    return role.is_data() ? draft_.constant(std::move(value)) : draft_.private_constant(std::move(value));
  }

  /// Operators that were alike may change alike, as they do when one setting of a model made them all.
  const Attrs* echo_of(const Binding& original) {
    for (const auto& [earlier, attrs] : perturbed_) {
      if (same_operation(*earlier, original) && draft_.random.chance(0.6)) return &attrs;
    }
    return nullptr;
  }

  Vars copy_operator(const Binding& original) {
    Binding binding{.op = original.op, .operands = copies_of(original.operands), .attrs = original.attrs};
    for (const auto& [name, value] : original.attrs) {
      if (const auto* dtype = std::get_if<DType>(&value)) binding.attrs.set(name, planned(*dtype));
      if (const auto* tensor = std::get_if<Tensor>(&value))
        binding.attrs.set(name, refill(*tensor, planned(tensor->dtype()), tensor->shape()));
    }
    const size_t count = original.results.size();
    if (const Attrs* echoed = echo_of(original)) binding.attrs = *echoed;
    if (draft_.random.chance(plan_.respelling)) respell(draft_, binding);
    std::optional<Vars> results;
    if (plan_.propose_all) results = place_refitted(draft_, binding, false);
    if (!results && is_site(original.result())) {
      results = place_perturbed(draft_, binding, count);
      if (results && draft_.bindings().back().op == original.op)
        perturbed_.emplace_back(&original, draft_.bindings().back().attrs);
    }
    if (!results) results = place_exactly(draft_, binding, count);
    if (!results) results = place_refitted(draft_, binding, true);
    if (!results) Draft::refuse("an operator does not fit its operands");
    return *results;
  }

  Vars copy_form(const Binding& original) {
    Binding binding{.op = original.op, .operands = copies_of(original.operands), .attrs = original.attrs};
    const bool states_results = original.kind() == OpKind::Opaque || is_recursive_lambda(original);
    for (const Var result : original.results) {
      copies_[result.id] = draft_.function().new_var(states_results ? main_.type(result) : Type());
      binding.results.push_back(copies_[result.id]);
    }
    for (const Block& block : original.blocks) {
      for (size_t i = 0; i < block.params.size(); ++i) {
        const Type& stated = main_.type(block.params[i]);
        const bool is_carried = original.kind() == OpKind::Loop && i >= 2 && !has_unknown_dims(stated);
        copies_[block.params[i].id] = draft_.function().new_var(is_carried ? draft_.type(binding.operands[i]).plain()
                                                                           : retyped(stated, original, i));
      }
      binding.blocks.push_back(draft_.block(copies_of(block.params), [&] { return copy_bindings(block); }));
    }
    return draft_.place(std::move(binding));
  }

  Type retyped(const Type& stated, const Binding& owner, size_t position) const {
    const bool is_carried = owner.kind() == OpKind::Loop && position >= 2 && stated.has_rank();
    return is_carried ? Type(planned(stated.dtype()), planned(stated.shape())) : stated;
  }

  Vars copy_bindings(const Block& block) {
    for (const Binding& binding : block.bindings) {
      if (binding.kind() == OpKind::Const) {
        copies_[binding.result().id] = copy_constant(binding.result());
        continue;
      }
      const Vars results = binding.kind() == OpKind::Tensor ? copy_operator(binding) : copy_form(binding);
      for (size_t i = 0; i < binding.results.size(); ++i)
        copies_[binding.results[i].id] = results[std::min(i, results.size() - 1)];
      if (&block != &main_.body || results.size() <= binding.results.size()) continue;
      extra_results_.push_back(results.back());
    }
    Vars results = copies_of(block.results);
    if (&block == &main_.body && draft_.random.chance(0.75))
      results.insert(results.end(), extra_results_.begin(), extra_results_.end());
    return results;
  }

  Draft& draft_;
  const Module& program_;
  const Function& main_;
  std::vector<Role> roles_;
  Plan plan_;
  const Planted* earlier_;
  Vars copies_;
  /// Results that a perturbed operator has beyond the pattern's.
  Vars extra_results_;
  /// The operators that were perturbed, and the attributes that they got.
  std::vector<std::pair<const Binding*, Attrs>> perturbed_;
};

/// The pattern with names for its unknown sizes, and all of its names declared in the draft.
Module with_declared_sizes(Draft& draft, const Module& program) {
  const Function& main = program.main();
  if (std::ranges::all_of(main.body.params, [&](Var param) { return main.type(param).sizes().has_value(); }))
    return program;
  const std::set<std::string> own_names = size_names(program);
  for (const auto& [name, size] : draw_valid_sizes(program, draft.random, draft.witness().sizes)) {
    draft.declare_size(name, size, !own_names.contains(name) || draft.swarm.uses(Feature::UnknownDims));
  }
  return checked(name_unknown_sizes(program));
}

}  // namespace

std::optional<Planted> plant(Draft& draft, const Pattern& pattern, int changes, const Planted* earlier) {
  const Module program = with_declared_sizes(draft, pattern.program);
  const bool was_trusting = std::exchange(draft.trusting, true);
  std::optional<Planted> planted;
  draft.attempt([&] {
    planted = Planting(draft, program, changes, earlier).run();
    return true;
  });
  draft.trusting = was_trusting;
  return planted;
}

}  // namespace irvet

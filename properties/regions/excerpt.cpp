#include "properties/regions/excerpt.h"

#include <algorithm>

#include "verifier/check/check.h"
#include "verifier/numerics/balls.h"
#include "verifier/ops/op.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

/// Fewer integers are sizes or axes.
constexpr int64_t kLeastTable = 8;

Type type_of(const Trace::Entry& entry) {
  return entry.is_computed ? Type(entry.dtype, to_shape(entry.shape)) : Type::opaque();
}

/// Writes steps of a trace as a function.
class ExcerptWriter {
 public:
  explicit ExcerptWriter(const Trace& trace) : trace_(trace) {}

  Var add_param(const Trace::Entry& entry, const std::string& name) {
    return main_.body.params.emplace_back(main_.new_var(type_of(entry), name));
  }

  Var constant(const Tensor& value, std::string_view name = {}) {
    return add({.op = standard_op("const"), .attrs = {{"value", value}}}, Type::of(value), name);
  }

  /// The trace's value is this variable, which has as many elements.
  void identify(ValueId id, Var var) { vars_.emplace(id, converted(var, trace_[id])); }

  /// Any leaf that has not been identified becomes a constant.
  Module finish(const Cone& cone, ValueId value, const Trace::Entry& as) {
    for (const ValueId leaf : cone.leaves) {
      if (!vars_.contains(leaf)) vars_[leaf] = constant(trace_.sample(leaf).tensor, trace_[leaf].name);
    }
    for (const Step* step : cone.steps) {
      Binding binding = *step->binding;
      for (size_t i = 0; i < step->operands.size(); ++i)
        binding.operands[i] = step->operands[i] != kNoValue ? vars_.at(step->operands[i]) : Var();
      for (size_t i = 0; i < step->results.size(); ++i) {
        const Trace::Entry& entry = trace_[step->results[i]];
        binding.results[i] = main_.new_var(type_of(entry), std::string(entry.name));
        vars_.emplace(step->results[i], binding.results[i]);
      }
      main_.body.bindings.push_back(std::move(binding));
    }
    main_.body.results = {converted(vars_.at(value), as)};
    return checked(Module(std::move(main_)));
  }

 private:
  Var add(Binding binding, Type type, std::string_view name = {}) {
    binding.results = {main_.new_var(std::move(type), std::string(name))};
    return main_.body.bindings.emplace_back(std::move(binding)).result();
  }

  Var converted(Var var, const Trace::Entry& to) {
    if (main_.type(var).dtype() != to.dtype)
      var = add({standard_op("Cast"), {var}, {{"to", to.dtype}}}, main_.type(var).plain().with_dtype(to.dtype));
    if (main_.type(var).sizes() != to.shape)
      var = add({standard_op("Reshape"), {var, constant(Tensor::list(to.shape))}}, type_of(to));
    return var;
  }

  const Trace& trace_;
  Function main_;
  std::unordered_map<ValueId, Var> vars_;
};

std::string name_or_place(const Trace& trace, ValueId id) {
  return trace[id].name.empty() ? fmt::format("#{}", id) : std::string(trace[id].name);
}

/// Whether the result's region has another constant in its place, and not just the same in a narrower dtype.
bool is_changed(const CutTrace& cut, const Region& region, ValueId constant) {
  const Trace& theirs = cut.result.trace();
  const Tensor own = cut.leaf_under_budget(constant);
  const Arithmetic math;
  bool has_other = false;
  for (const ValueId leaf : region.after.leaves) {
    const Trace::Entry& other = theirs[leaf];
    if (!other.is_constant || element_count(other.shape) != own.size()) continue;
    if (other.digest == cut.trace[constant].digest) return false;
    if (is_float(other.dtype) != is_float(own.dtype()) || (!is_float(other.dtype) && own.size() < kLeastTable))
      continue;
    if (math.cast(math.leaf(own), other.dtype).mid.reshaped(other.shape) == theirs.sample(leaf).tensor) return false;
    has_other = true;
  }
  return has_other;
}

std::string worst_element(const CutTrace& cut, const Region& region, const Array& bounds, const Fit& fit) {
  const int64_t element = fit.worst_element;
  const Sizes& shape = bounds.shape();
  const Sizes strides = strides_of(shape);
  Sizes position;
  for (size_t axis = 0; axis < shape.size(); ++axis) position.push_back(element / strides[axis] % shape[axis]);
  const Ball ball = Balls(bounds)[element];
  const Tensor expected = Tensor::scalar(bounds.dtype, ball.mid);
  return fmt::format("worst at {}{}: before {}, after {} (allowed {:.2g})", name_or_place(cut.trace, region.value),
                     to_text(position), element_text(expected, 0),
                     element_text(cut.result.trace().sample(region.counterpart).tensor, element), ball.reach());
}

void add_names(FailingRegion& failing, const Module& original, const CutTrace& cut, const Region& region) {
  for (const Step* step : region.before.steps) {
    const Binding& binding = *step->binding;
    const bool is_last = step == region.before.steps.back();
    failing.operators.push_back(binding.kind() == OpKind::Opaque ? binding.attr<std::string>("name") : binding.name());
    failing.values.push_back(name_or_place(cut.trace, is_last ? region.value : step->results.front()));
    if (original.source() == nullptr) continue;
    const auto node = original.source()->node_names.find(failing.values.back());
    if (node != original.source()->node_names.end()) failing.nodes.push_back(node->second);
  }
  for (const ValueId leaf : region.before.leaves) {
    if (!cut.is_input(leaf) && !cut.trace[leaf].name.empty() && is_changed(cut, region, leaf))
      failing.weights.emplace_back(cut.trace[leaf].name);
  }
}

}  // namespace

void describe(FailingRegion& failing, const Module& original, const CutTrace& cut, const Region& region,
              const Array& bounds, const Fit& fit) {
  failing.detail = worst_element(cut, region, bounds, fit);
  add_names(failing, original, cut, region);
}

FailingRegion excerpt_of(const CutTrace& cut, const Region& region) {
  const Trace& theirs = cut.result.trace();
  FailingRegion failing;
  ExcerptWriter before(cut.trace);
  ExcerptWriter after(theirs);
  std::set<std::string> names;
  for (const ValueId leaf : region.before.leaves) {
    if (!cut.is_input(leaf)) {
      before.identify(leaf, before.constant(cut.leaf_under_budget(leaf), cut.trace[leaf].name));
      continue;
    }
    std::string name = name_or_place(cut.trace, leaf);
    if (!names.insert(name).second) name += fmt::format("#{}", leaf);
    failing.inputs.emplace_back(cut.trace.sample(leaf).tensor);
    before.identify(leaf, before.add_param(cut.trace[leaf], name));
    const Var param = after.add_param(cut.trace[leaf], name);
    for (const ValueId other : region.after.leaves) {
      if (!theirs[other].is_constant && theirs[other].digest == cut.digest_in_result(leaf))
        after.identify(other, param);
    }
  }
  failing.before = before.finish(region.before, region.value, cut.trace[region.value]);
  failing.after = after.finish(region.after, region.counterpart, cut.trace[region.value]);
  return failing;
}

}  // namespace irvet

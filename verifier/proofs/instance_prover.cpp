#include "verifier/proofs/instance_prover.h"

#include <algorithm>

#include "verifier/ops/checks.h"
#include "verifier/proofs/element_query.h"
#include "verifier/support/strings.h"
#include "verifier/text/lexer.h"

namespace irvet {
namespace {

Cond all_of(const Conds& conditions) {
  Cond all = true;
  for (const Cond& condition : conditions) all = all && condition;
  return all;
}

class InstanceFlow final : public Dataflow {
 public:
  InstanceFlow(const Rule& rule, const Instance& instance) : rule_(rule), instance_(instance) {}

  const Type& type(Var var) const override { return instance_.type(var); }
  std::string name(Var var) const override { return rule_.vars[var.id].name; }
  const Binding* operation(Var var) const override {
    return instance_.operations[var.id] ? &*instance_.operations[var.id] : nullptr;
  }
  std::optional<Tensor> element(Var leaf, const Index& /*index*/) const override {
    const RuleBinding* constant = rule_.definition(leaf);
    if (constant != nullptr && constant->fill) return constant->fill->in(type(leaf).dtype());
    if (leaf > rule_.pattern.result) throw Unsupported("a list of integers is used as data");
    return std::nullopt;
  }

 private:
  const Rule& rule_;
  const Instance& instance_;
};

bool computes(const Element& element) { return element.operation != nullptr; }

/// The query, or nothing if the two elements are one formula.
std::optional<ElementQuery> pose(Theory theory, const std::vector<size_t>& classes, const std::vector<Element>& guards,
                                 const Element& before, const Element& after) {
  ElementQuery query(theory, classes);
  for (const Element& guard : guards) query.assume(guard);
  if (!query.require_different(before, after)) return std::nullopt;
  return query;
}

}  // namespace

InstanceProver::InstanceProver(const Rule& rule, const SolverOptions& options)
    : rule_(rule),
      options_(options),
      facts_(fmt::format("A question about the sizes in rule {}", in_quotes(rule.name)), options) {}

std::optional<Counterexample> InstanceProver::confirm(const Instance& instance, RunSetup setup) const {
  // Elements that the solver did not choose are random, and a guard may refuse them.
  constexpr int kAttempts = 40;
  Random random(0);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    setup.hides_sizes = attempt % 2 == 1;
    if (std::optional<Counterexample> witness = run_rule(rule_, instance, setup, random).witness) return witness;
  }
  return std::nullopt;
}

std::optional<Counterexample> InstanceProver::prove_shapes(const Instance& instance) {
  if (!instance.gap.empty()) throw Unsupported(instance.gap);
  if (facts_.follows(instance.assumed, all_of(instance.claimed))) return std::nullopt;
  for (const Cond& claim : instance.claimed) {
    const FoundSizes found = smallest_sizes(with(instance.assumed, !claim), "Can a rule change a shape?", options_);
    if (found.satisfiable == Satisfiable::No) continue;
    if (!found.found()) throw Unsupported("the solver gave up on the shapes");
    if (std::optional<Counterexample> witness = confirm(instance, {found.sizes})) return witness;
    throw Unsupported("the shapes may differ at {}, but no run shows it", to_text(found.sizes));
  }
  return std::nullopt;
}

std::optional<Counterexample> InstanceProver::prove_values(const Instance& instance) {
  if (!std::ranges::all_of(instance.scope.types, [](const Type& type) { return type.is_none() || type.has_rank(); })) {
    throw Unsupported("a rank depends on sizes or data");
  }
  const Shape& shape = instance.type(rule_.pattern.result).shape();
  Choices sides;
  do {
    ElementPlace place = ElementPlace::anywhere_in(shape, instance.assumed);
    if (std::optional<Counterexample> witness = prove_case(instance, place, sides)) return witness;
  } while (sides.advance());
  return std::nullopt;
}

std::optional<Counterexample> InstanceProver::prove_case(const Instance& instance, ElementPlace& place,
                                                         Choices& sides) {
  const InstanceFlow flow(rule_, instance);
  ElementTracer tracer(flow, [&](const Cond& condition) { return place.decide(condition, facts_, sides); });
  const Element before = tracer.at(rule_.pattern.result, place.index);
  const Element after = tracer.at(rule_.replacement.result, place.index);
  // A guard holds of all its elements. The one that lines up with this element of the result is the one of use.
  std::vector<Element> guards;
  for (const RuleBlock& test : rule_.tests) {
    const Type& type = instance.type(test.result);
    if (type.dtype() != DType::Bool) return std::nullopt;
    const Index index = broadcast_index(place.index, instance.type(rule_.pattern.result).shape(), type.shape());
    if (facts_.follows(place.assumed, is_inside(index.coordinates_in(type.shape()), type.shape()))) {
      guards.push_back(tracer.at(test.result, index));
    }
  }

  const std::vector<size_t> classes = place.classify(tracer.reads(), flow, facts_);
  std::optional<ElementQuery> query;
  Theory theory = rule_.licence == Numerics::Exact ? Theory::Bits : Theory::Reals;
  try {
    query = pose(theory, classes, guards, before, after);
  } catch (const Unsupported&) {
    // What is exact also rounds no more than it may.
    query = pose(theory = Theory::Bits, classes, guards, before, after);
  }
  if (!computes(before) && !computes(after)) {
    methods_.insert("index maps");
  } else {
    methods_.insert(theory == Theory::Reals ? "real numbers" : "bit-vectors and IEEE floats");
  }
  if (!query) return std::nullopt;

  SmtQuery titled = query->query();
  titled.comments = {fmt::format("Can rule {} change an element?", in_quotes(rule_.name))};
  const SmtAnswer answer = solve(titled, options_);
  if (answer.satisfiable == Satisfiable::No) return std::nullopt;
  if (answer.satisfiable == Satisfiable::Unknown)
    throw Unsupported("the solver gave up on the values in {}", before.dtype);
  std::vector<Tensor> values;
  for (const Read& read : tracer.reads())
    values.push_back(query->value(values.size(), instance.type(read.leaf).dtype(), answer));
  if (std::optional<Counterexample> witness = confirm_values(instance, place, tracer.reads(), values)) return witness;
  if (facts_.satisfiable(place.assumed) == Satisfiable::No) return std::nullopt;
  throw Unsupported("the formulas do not show that the values agree, and no run shows that they differ");
}

std::optional<Counterexample> InstanceProver::confirm_values(const Instance& instance, const ElementPlace& place,
                                                             const std::vector<Read>& reads,
                                                             const std::vector<Tensor>& values) {
  Conds wanted = with(place.assumed, place.offset_fits);
  for (size_t i = 0; i < reads.size(); ++i) {
    for (size_t k = 0; k < i; ++k) {
      if (reads[k].leaf != reads[i].leaf || values[k] == values[i]) continue;
      wanted.push_back(!same_place(reads[k].index, reads[i].index, instance.type(reads[i].leaf).shape()));
    }
  }
  if (std::ranges::any_of(wanted, &Cond::is_unknown)) return std::nullopt;
  const FoundSizes found = smallest_sizes(wanted, "At which sizes does a rule change an element?", options_);
  if (!found.found()) return std::nullopt;

  RunSetup setup{.sizes = found.sizes, .is_specified = true};
  std::map<Var, std::string> bytes;
  for (size_t i = 0; i < reads.size(); ++i) {
    const Var leaf = reads[i].leaf;
    const Sizes shape = leaf_sizes(instance, leaf, setup.sizes);
    const Dim offset = reads[i].index.offset_in(to_shape(shape)).substitute(setup.sizes);
    const int64_t count = element_count(shape);
    if (count > kMaxWitnessElements || !(offset >= 0 && offset < count).is_true()) return std::nullopt;
    // The first value that is read fills the tensor, since a guard has to hold of all of it.
    const std::string element = values[i].to_bytes();
    std::string& all = bytes[leaf];
    while (all.size() < count * element.size()) all += element;
    all.replace(offset.value() * element.size(), element.size(), element);
    setup.contents[leaf] = Tensor::from_bytes(values[i].dtype(), shape, all);
  }
  return confirm(instance, std::move(setup));
}

}  // namespace irvet

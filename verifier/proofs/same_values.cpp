#include "verifier/proofs/same_values.h"

#include <algorithm>
#include <set>

#include "verifier/ir/equality.h"
#include "verifier/ops/op.h"
#include "verifier/proofs/element_place.h"
#include "verifier/proofs/element_query.h"
#include "verifier/proofs/joint_graph.h"

namespace irvet {
namespace {

constexpr int kMostQueries = 96;
constexpr int64_t kMostSizeQuestions = 2000;
constexpr int64_t kMostPlaces = 4096;
constexpr size_t kMostSuspects = 8;

/// The graph as far down as a proof looks.
class CutFlow final : public Dataflow {
 public:
  CutFlow(const JointGraph& graph, bool stops_at_shared) : graph_(graph), stops_at_shared_(stops_at_shared) {}

  const Type& type(Var var) const override { return graph_.type(var); }
  std::string name(Var var) const override { return std::to_string(var.id); }

  const Binding* operation(Var var) const override {
    const Binding* binding = graph_.traced(var);
    if (binding == nullptr || !stops_at_shared_ || !graph_.is_shared(var)) return binding;
    has_stopped = true;
    return nullptr;
  }

  std::optional<Tensor> element(Var leaf, const Index& index) const override {
    const Tensor* constant = type(leaf).constant();
    if (constant == nullptr || constant->size() == 0) return std::nullopt;
    const auto [entry, is_new] = uniform_.try_emplace(leaf);
    if (is_new) entry->second = is_one_value(*constant);
    const Dim offset = entry->second ? Dim(0) : index.offset_in(type(leaf).shape());
    if ((offset >= 0 && offset < constant->size()).is_true() && offset.is_constant())
      return element_of(*constant, offset.value());
    has_varying_constant = true;
    return std::nullopt;
  }

  mutable bool has_stopped = false;
  mutable bool has_varying_constant = false;

 private:
  static Tensor element_of(const Tensor& tensor, int64_t offset) {
    if (is_float(tensor.dtype())) return Tensor::scalar(tensor.dtype(), tensor.as_double(offset));
    return Tensor::from_ints(tensor.dtype(), {}, Sizes{tensor.as_int(offset)});
  }

  static bool is_one_value(const Tensor& tensor) {
    const Tensor first = element_of(tensor, 0);
    for (int64_t i = 1; i < tensor.size(); ++i) {
      if (element_of(tensor, i) != first) return false;
    }
    return true;
  }

  const JointGraph& graph_;
  bool stops_at_shared_;
  mutable std::map<Var, bool> uniform_;
};

/// Whether it takes a comparison or an integer. Without one, formulas that differ grossly do so over whole intervals,
/// which runs find sooner.
bool has_step(const Element& element) {
  return element.operation != nullptr && (!is_float(element.dtype) || std::ranges::any_of(element.operands, has_step));
}

class ValueProver {
 public:
  ValueProver(const Inference& before, const ValueQuestion& question, const SolverOptions& options)
      : graph_(before.module.main()),
        question_(question),
        options_(options),
        facts_("A question about sizes", options) {
    constexpr size_t kMostAssumed = 24;
    for (const Constraint& constraint : before.constraints) {
      if (!constraint.condition.is_unknown() && valid_.size() < kMostAssumed) valid_.push_back(constraint.condition);
    }
  }

  ValueAnswer answer(const Module& before, const Module& after) {
    try {
      Vars arguments;
      for (const size_t position : question_.arguments) arguments.push_back(graph_.params().at(position));
      const Vars was = graph_.add(before, Vars(graph_.params()));
      const Vars now = graph_.add(after, arguments, [&](Var a, Var b) { return are_equal(a, b, Gap::Bits, 0); });
      bool is_proved = true;
      for (size_t i = 0; i < was.size(); ++i)
        is_proved &= are_equal(was[i], now[i], question_.is_exact ? Gap::Bits : Gap::Value, 0);
      answer_.is_proved = is_proved;
    } catch (const InternalError&) {
      throw;
    } catch (const Error&) {
      // The programs have what the graph cannot hold, so they are only tested.
      answer_.is_proved = false;
    }
    return std::move(answer_);
  }

 private:
  /// The two elements at one place.
  struct Posed {
    Element before;
    Element after;
    std::vector<Read> reads;
    std::vector<size_t> classes;
  };

  bool are_equal(Var a, Var b, Gap gap, int depth) {
    constexpr int kDeepest = 200;
    if (a == b) return true;
    if (!a || !b || depth > kDeepest || !have_one_type(graph_.type(a), graph_.type(b))) return false;
    const auto key = std::tuple(a, b, gap);
    if (const auto known = equal_.find(key); known != equal_.end()) return known->second;
    return equal_[key] = have_same_numbers(graph_.type(a), graph_.type(b)) ||
                         (!graph_.is_foreign(b) && (are_congruent(a, b, depth) || have_same_formula(a, b, gap)));
  }

  bool all_follow(const Shape& a, const Shape& b) {
    return std::ranges::equal(a, b, [&](const Dim& x, const Dim& y) {
      return (x == y).is_true() || (!(x == y).is_false() && has_work_left() && facts_.follows(valid_, x == y));
    });
  }

  bool have_one_type(const Type& a, const Type& b) {
    return a.has_rank() && b.has_rank() && a.dtype() == b.dtype() && all_follow(a.shape(), b.shape());
  }

  bool have_same_numbers(const Type& a, const Type& b) {
    return a.values() && b.values() && all_follow(*a.values(), *b.values());
  }

  /// This cuts away what is shared below the difference.
  bool are_congruent(Var a, Var b, int depth) {
    const Binding* first = graph_.traced(a);
    const Binding* second = graph_.traced(b);
    if (first == nullptr || second == nullptr || first->results.size() > 1 || !same_operation(*first, *second))
      return false;
    return std::ranges::equal(first->operands, second->operands,
                              [&](Var x, Var y) { return are_equal(x, y, Gap::Bits, depth + 1); });
  }

  bool has_work_left() const {
    return queries_ < kMostQueries && !has_given_up_ && facts_.questions() < kMostSizeQuestions;
  }

  /// A shared value may hold anything at first. Then its own formula is followed too, which tells what it can hold.
  bool have_same_formula(Var a, Var b, Gap gap) {
    if (graph_.traced(a) == nullptr && graph_.traced(b) == nullptr) return false;
    const CutFlow shallow(graph_, /*stops_at_shared=*/true);
    if (agree_everywhere(shallow, a, b, gap)) return true;
    return shallow.has_stopped && agree_everywhere(CutFlow(graph_, /*stops_at_shared=*/false), a, b, gap);
  }

  bool agree_everywhere(const CutFlow& flow, Var a, Var b, Gap gap) {
    const Shape shape = graph_.type(a).shape();
    const ElementPlace anywhere = ElementPlace::anywhere_in(shape, valid_);
    if (agree_at(anywhere, flow, a, b, gap)) return true;
    if (!flow.has_varying_constant) return false;

    // The elements of a constant are known only at fixed coordinates.
    Dim places = 1;
    for (const Dim& dim : shape) places = dim.is_constant() ? places * dim : places;
    if (!(places > 0 && places <= kMostPlaces).is_true()) return false;
    flow.has_varying_constant = false;
    Choices fixed;
    bool all_agree = true;
    do {
      Shape coordinates = *anywhere.index.coordinates;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis].is_constant()) coordinates[axis] = fixed.between(0, shape[axis].value() - 1);
      }
      all_agree &= agree_at({{coordinates}, with(valid_, is_inside(coordinates, shape))}, flow, a, b, gap);
    } while (fixed.advance() && (all_agree || (has_work_left() && answer_.suspects.size() < kMostSuspects)));
    return all_agree;
  }

  bool agree_at(const ElementPlace& start, const CutFlow& flow, Var a, Var b, Gap gap) {
    Choices sides;
    do {
      if (!has_work_left()) return false;
      ElementPlace place = start;
      ElementTracer tracer(flow, [&](const Cond& condition) { return place.decide(condition, facts_, sides); });
      Posed posed;
      try {
        posed.before = tracer.at(a, place.index);
        posed.after = tracer.at(b, place.index);
      } catch (const Unsupported&) {
        return false;
      }
      posed.reads = tracer.reads();
      posed.classes = place.classify(posed.reads, flow, facts_);
      if (agree(posed, gap)) continue;
      if (!flow.has_stopped && !flow.has_varying_constant) look_for_suspect(posed);
      return false;
    } while (sides.advance());
    return true;
  }

  bool is_param(Var var) const { return var.id < graph_.params().size(); }

  void keep_within(const std::vector<ValueLimits>& limits, const Posed& posed, ElementQuery& query) const {
    for (size_t i = 0; i < posed.reads.size(); ++i) {
      const Var leaf = posed.reads[i].leaf;
      if (posed.classes[i] == i && leaf.id < limits.size() && limits[leaf.id])
        query.require_between(i, limits[leaf.id]->first, limits[leaf.id]->second);
    }
  }

  SmtAnswer ask(const ElementQuery& query, std::string question) {
    SmtQuery titled = query.query();
    titled.comments = {std::move(question)};
    const bool is_new = asked_.insert(titled.body).second;
    SmtAnswer answer = solve(titled, options_);
    queries_ += is_new ? 1 : 0;
    has_given_up_ |= answer.satisfiable == Satisfiable::Unknown;
    return answer;
  }

  bool agree(const Posed& posed, Gap gap) {
    ElementQuery query(Theory::QuickBits, posed.classes);
    if (!query.require_distinct(posed.before, posed.after, gap)) return true;
    if (question_.is_refuted) return false;
    keep_within(question_.assumed, posed, query);
    return ask(query, "Can an element of the result differ from the original's?").satisfiable == Satisfiable::No;
  }

  /// The first model is mostly a difference of rounding, at the ends of the range, which the budget allows.
  void look_for_suspect(const Posed& posed) {
    if (answer_.suspects.size() == kMostSuspects || !has_work_left()) return;
    if (std::ranges::none_of(posed.reads, [&](const Read& read) { return is_param(read.leaf); })) return;
    if (!question_.is_exact && !has_step(posed.before) && !has_step(posed.after)) return;
    ElementQuery query(Theory::QuickBits, posed.classes);
    query.require_different(posed.before, posed.after, question_.is_exact ? Gap::Bits : Gap::Gross);
    keep_within(question_.tried, posed, query);
    for (size_t i = 0; i < posed.reads.size(); ++i) {
      const DType dtype = graph_.type(posed.reads[i].leaf).dtype();
      if (is_float(dtype)) query.require_magnitude(i, Tensor::scalar(dtype, dtype == DType::F16 ? 1e-2 : 1e-9));
    }
    if (asked_.contains(query.query().body)) return;
    const SmtAnswer answer = ask(query, "At which ordinary inputs do the two differ by more than rounding?");
    if (answer.satisfiable != Satisfiable::Yes) return;
    Suspect& suspect = answer_.suspects.emplace_back();
    for (size_t i = 0; i < posed.reads.size(); ++i) {
      const auto& [leaf, index] = posed.reads[i];
      if (!is_param(leaf) || posed.classes[i] != i) continue;
      const Dim offset = index.offset_in(graph_.type(leaf).shape());
      suspect.push_back({leaf.id, offset.is_constant() ? std::optional(offset.value()) : std::nullopt,
                         query.value(i, graph_.type(leaf).dtype(), answer)});
    }
  }

  JointGraph graph_;
  const ValueQuestion& question_;
  const SolverOptions& options_;
  SizeFacts facts_;
  Conds valid_;
  std::map<std::tuple<Var, Var, Gap>, bool> equal_;
  std::set<std::string> asked_;
  int queries_ = 0;
  bool has_given_up_ = false;
  ValueAnswer answer_;
};

}  // namespace

ValueAnswer same_values(const Inference& before, const Inference& after, const ValueQuestion& question,
                        const SolverOptions& options) {
  return ValueProver(before, question, options).answer(before.module, after.module);
}

}  // namespace irvet

#include <algorithm>
#include <set>

#include "generators/generator.h"
#include "generators/inputs.h"
#include "generators/shrink/reducers.h"
#include "generators/stated_types.h"
#include "verifier/check/check.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/solver/same_shapes.h"

namespace irvet {
namespace {

constexpr int kTriesForEach = 12;
/// Dims are shrunk only until the pattern is this small, since dims of 1 hide bugs.
constexpr int64_t kLargestDim = 8;
constexpr int64_t kMaxElements = 4096;

/// The tensor operators of one function, at any depth, and how they connect.
class Graph {
 public:
  explicit Graph(const Function& function)
      : function_(function), roles_(find_roles(function)), definitions_(find_definitions(function)) {
    for_each_binding(function.body, [&](const Binding& binding) {
      if (binding.kind() != OpKind::Tensor) return;
      operators_.push_back(&binding);
      for (const Var operand : binding.operands) readers_.emplace(operand, &binding);
    });
  }

  size_t size() const { return operators_.size(); }

  /// A few connected operators as a program of their own, not yet typed.
  std::optional<Function> cut(Random& random) const {
    std::vector<const Binding*> chosen{random.pick(operators_)};
    for (int more = random.pick({1, 1, 2, 2, 3, 3, 5, 8}); more > 0; --more) {
      const std::vector<const Binding*> near = neighbours(chosen);
      if (!near.empty()) chosen.push_back(random.pick(near));
    }
    Copy copy;
    for (const Binding* binding : operators_) {
      if (std::ranges::count(chosen, binding) > 0 && !add(*binding, copy)) return std::nullopt;
    }
    const std::vector<int> uses = count_uses(copy.function);
    for (const Binding& binding : copy.function.body.bindings) {
      if (uses[binding.result().id] == 0) copy.function.body.results.push_back(binding.result());
    }
    return copy.function;
  }

 private:
  struct Copy {
    Function function;
    std::map<Var, Var> vars;
  };

  std::vector<const Binding*> neighbours(const std::vector<const Binding*>& chosen) const {
    std::vector<const Binding*> near;
    for (const Binding* binding : chosen) {
      for (const Var operand : binding->operands) {
        const Binding* source = operand ? definitions_[operand.id] : nullptr;
        if (source != nullptr && source->kind() == OpKind::Tensor) near.push_back(source);
      }
      const auto [first, last] = readers_.equal_range(binding->result());
      for (auto reader = first; reader != last; ++reader) near.push_back(reader->second);
    }
    std::erase_if(near, [&](const Binding* binding) { return std::ranges::count(chosen, binding) > 0; });
    return near;
  }

  /// What comes from outside the cut becomes a parameter, or a constant if its value is known.
  Var add_leaf(Var var, Copy& copy) const {
    const Type& type = function_.type(var);
    const auto& default_value = function_.vars[var.id].default_value;
    const Tensor* known = default_value ? default_value.get() : type.constant();
    const std::optional<Sizes> values = type.values() ? to_sizes(*type.values()) : std::nullopt;
    if (known == nullptr && !values) {
      if (!type.has_rank() || roles_[var.id].steers) return {};
      Shape shape = type.shape();
      for (Dim& dim : shape) dim = dim.is_constant() ? dim : Dim(2);
      return copy.function.body.params.emplace_back(copy.function.new_var(Type(type.dtype(), std::move(shape))));
    }
    const Tensor value = known != nullptr ? *known : Tensor::from_ints(type.dtype(), type.sizes().value(), *values);
    const Var constant = copy.function.new_var(
        {}, value.size() > 1 && (is_float(value.dtype()) || roles_[var.id].is_data()) ? "any" : "");
    copy.function.body.bindings.push_back(
        {.op = standard_op("const"), .attrs = {{"value", value}}, .results = {constant}});
    return constant;
  }

  bool add(Binding binding, Copy& copy) const {
    for (Var& operand : binding.operands) {
      if (!operand) continue;
      if (!copy.vars.contains(operand)) copy.vars[operand] = add_leaf(operand, copy);
      operand = copy.vars[operand];
      if (!operand) return false;
    }
    for (Var& result : binding.results) result = copy.vars[result] = copy.function.new_var();
    copy.function.body.bindings.push_back(std::move(binding));
    return true;
  }

  const Function& function_;
  std::vector<Role> roles_;
  std::vector<const Binding*> definitions_;
  std::vector<const Binding*> operators_;
  std::multimap<Var, const Binding*> readers_;
};

bool is_small(const Function& main) {
  bool small = true;
  for_each_definition(main.body, [&](Var var) {
    const std::optional<Sizes> sizes = main.type(var).sizes();
    small = small && (!sizes || element_count(*sizes) <= kMaxElements);
  });
  return small;
}

/// Brings each large dim down to a small size of its own, largest first.
Module with_small_dims(Module program) {
  std::set<int64_t> tried;
  while (true) {
    const Original original({.program = program});
    int64_t largest = 0;
    for (const Leaf& leaf : original.leaves()) {
      for (const int64_t size : leaf.type.sizes().value_or(Sizes()))
        largest = tried.contains(size) ? largest : std::max(largest, size);
    }
    if (largest <= kLargestDim) return program;
    tried.insert(largest);
    const auto turn = static_cast<int64_t>(tried.size());
    for (const int64_t to : {4 + turn % 3, int64_t{4}, kLargestDim}) {
      Sketch sketch(original);
      const std::optional<Case> smaller = resize_dims(sketch, largest, to) ? sketch.settle() : std::nullopt;
      if (!smaller) continue;
      program = smaller->program;
      break;
    }
  }
}

/// Its operators in order, by which a pattern is named and its repeats are known.
std::string outline_of(const Module& program) {
  std::string outline;
  for_each_binding(program, [&](const Binding& binding) {
    if (binding.kind() != OpKind::Const) outline += (outline.empty() ? "" : "-") + binding.name();
  });
  return outline;
}

}  // namespace

bool is_plantable_whole(const Module& program) {
  constexpr int kMostOps = 80;
  const int ops = count_ops(program);
  const auto is_small_function = [](const auto& function) { return is_small(*function); };
  return ops > 0 && ops <= kMostOps && !has_op(program, OpKind::Opaque) && has_ranked_results(program.main()) &&
         std::ranges::all_of(program.functions(), is_small_function);
}

std::vector<Pattern> cut_patterns(const Module& program, Random& random, int count) {
  // With actual sizes, the results of shape arithmetic are known and can become constants.
  const SizeMap sizes = draw_valid_sizes(program, random);
  const Inference fixed = infer_types(
      map_stated_types(name_unknown_sizes(program), [&](const Type& type) { return type.substitute(sizes); }));
  const Module& whole = fixed.error ? program : fixed.module;
  std::vector<Graph> graphs;
  std::vector<double> weights;
  for (const auto& function : whole.functions())
    weights.push_back(static_cast<double>(graphs.emplace_back(*function).size()));

  std::vector<Pattern> patterns;
  std::set<std::string> seen;
  // A small model is most likely written to show what a pass matches, and a cut may lack part of that.
  constexpr int kMostOpsOfAWhole = 24;
  if (const int ops = count_ops(whole); count > 0 && ops > 0 && ops <= kMostOpsOfAWhole &&
                                        !has_op(whole, OpKind::Opaque) && has_ranked_results(whole.main())) {
    const Module small = with_small_dims(whole.with_source(nullptr));
    if (is_small(small.main())) patterns.push_back({"whole-" + outline_of(small), small});
  }
  for (int tries = 0; std::ranges::max(weights) > 0 && std::ssize(patterns) < count && tries < kTriesForEach * count;
       ++tries) {
    const std::optional<Function> main = graphs[random.weighted(weights)].cut(random);
    if (!main) continue;
    const Inference cut = infer_types(Module(*main));
    if (cut.error || !has_ranked_results(cut.module.main()) || !seen.insert(outline_of(cut.module)).second) continue;
    const Module small = with_small_dims(cut.module);
    if (is_small(small.main())) patterns.push_back({outline_of(small), small});
  }
  return patterns;
}

}  // namespace irvet

#include "families/onnx/layout.h"

#include <algorithm>
#include <numeric>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "families/onnx/onnx.h"
#include "verifier/ir/analysis.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

using Positions = std::vector<size_t>;

/// For each binding, the positions of those of the same block that it reads, with repeats.
std::vector<Positions> find_producers(const Block& block) {
  std::unordered_map<uint32_t, size_t> position_of;
  std::vector<Positions> producers(block.bindings.size());
  for (size_t i = 0; i < block.bindings.size(); ++i) {
    for_each_use(block.bindings[i], [&](Var var) {
      if (const auto found = position_of.find(var.id); found != position_of.end())
        producers[i].push_back(found->second);
    });
    for (const Var result : block.bindings[i].results) position_of[result.id] = i;
  }
  return producers;
}

Positions by_depth(const std::vector<Positions>& producers) {
  std::vector<int> depths(producers.size());
  for (size_t i = 0; i < producers.size(); ++i) {
    for (const size_t producer : producers[i]) depths[i] = std::max(depths[i], depths[producer] + 1);
  }
  Positions order(producers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return depths[i]; });
  return order;
}

Positions last_ready_first(const std::vector<Positions>& producers) {
  std::vector<Positions> readers(producers.size());
  Positions waiting_for;
  std::priority_queue<size_t> ready;
  for (size_t i = 0; i < producers.size(); ++i) {
    for (const size_t producer : producers[i]) readers[producer].push_back(i);
    waiting_for.push_back(producers[i].size());
    if (producers[i].empty()) ready.push(i);
  }
  Positions order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const size_t reader : readers[order.back()]) {
      if (--waiting_for[reader] == 0) ready.push(reader);
    }
  }
  return order;
}

void reorder_block(Block& block, NodeOrder order) {
  const std::vector<Positions> producers = find_producers(block);
  std::vector<Binding> old = std::exchange(block.bindings, {});
  for (const size_t i : order == NodeOrder::ByDepth ? by_depth(producers) : last_ready_first(producers)) {
    for (Block& nested : old[i].blocks) reorder_block(nested, order);
    block.bindings.push_back(std::move(old[i]));
  }
}

/// Own names first, so that a made-up one never takes the place of a later parameter's.
Strings param_names(const Function& function) {
  std::unordered_set<std::string> taken;
  Strings names;
  for (const Var param : function.body.params) {
    const std::string& name = function.vars[param.id].name;
    names.push_back(!name.empty() && taken.insert(name).second ? name : "");
  }
  taken.insert(function.result_names.begin(), function.result_names.end());
  for (size_t i = 0; i < names.size(); ++i) {
    for (size_t number = i; names[i].empty(); ++number) {
      const std::string name = fmt::format("x{}", number);
      if (taken.insert(name).second) names[i] = name;
    }
  }
  return names;
}

class Namer {
 public:
  Namer(Function& function, NameStyle style)
      : function_(function), style_(style), names_(function.vars.size()), value_count_(function.body.params.size()) {
    // Not the size of the table of variables, which edits leave gaps in and a saved program does not.
    for_each_binding(function.body, [&](const Binding& binding) { value_count_ += binding.results.size(); });
  }

  Strings run() {
    if (function_.name == "main") {
      name_interface();
    } else {
      separate_results(function_.body, {});
    }
    name_block(function_.body);
    return std::move(names_);
  }

 private:
  void copy_result(Block& block, Var& result) {
    const Var copy = function_.new_var(function_.type(result));
    names_.emplace_back();
    const char* name = function_.type(copy).is_container() ? "identity" : "Identity";
    block.bindings.push_back({.op = standard_op(name), .operands = {result}, .results = {copy}});
    result = copy;
  }

  /// Makes the results distinct values that the block defines, or that are among `allowed`.
  void separate_results(Block& block, Vars allowed) {
    for (const Binding& binding : block.bindings) {
      allowed.insert(allowed.end(), binding.results.begin(), binding.results.end());
    }
    for (Var& result : block.results) {
      if (std::erase(allowed, result) == 0) copy_result(block, result);
    }
  }

  bool take(Var var, const std::string& name) {
    if (name.empty() || !taken_.insert(name).second) return false;
    names_[var.id] = name;
    in_scope_.push_back(name);
    return true;
  }

  void name_interface() {
    Block& body = function_.body;
    const Strings inputs = param_names(function_);
    for (size_t i = 0; i < inputs.size(); ++i) take(body.params[i], inputs[i]);

    Strings wanted = function_.result_names;
    wanted.resize(body.results.size());
    for (size_t i = 0; i < wanted.size(); ++i) {
      Var& result = body.results[i];
      if (wanted[i].empty() || names_[result.id] == wanted[i]) continue;
      if (!names_[result.id].empty()) copy_result(body, result);
      take(result, wanted[i]);
    }
    for (size_t i = 0; i < wanted.size(); ++i) {
      Var& result = body.results[i];
      if (wanted[i].empty() && std::ranges::count(body.results, result) > 1) copy_result(body, result);
      if (!names_[result.id].empty() || take(result, function_.vars[result.id].name)) continue;
      for (size_t number = i; names_[result.id].empty(); ++number) take(result, fmt::format("y{}", number));
    }
  }

  std::string made_up_name() {
    constexpr std::string_view kPrefixes[] = {"val_", "_v_", "val_", "const_"};
    constexpr std::string_view kSuffixes[] = {"_0", "_1", "_token_0", "_2", "_cast"};
    const size_t number = counter_++;
    if (style_ == NameStyle::Numeric) return std::to_string(number);
    if (style_ == NameStyle::Late) return std::to_string(value_count_ + number);
    if (style_ == NameStyle::Generated)
      return fmt::format("{}{}", kPrefixes[number % std::size(kPrefixes)], number / 2);
    if (style_ == NameStyle::Plain || in_scope_.empty()) return fmt::format("t{}", number);
    return in_scope_[number / 2 % in_scope_.size()] + std::string(kSuffixes[number % std::size(kSuffixes)]);
  }

  /// A block's names all come before those of its nested blocks, which may not use even a later one. Blocks side by
  /// side may use the same names, and in the odd styles they do.
  void name_block(Block& block) {
    const size_t outer_names = in_scope_.size();
    const size_t outer_counter = counter_;
    Vars vars = block.params;
    for (const Binding& binding : block.bindings)
      vars.insert(vars.end(), binding.results.begin(), binding.results.end());
    for (const Var var : vars) {
      if (style_ == NameStyle::Plain && names_[var.id].empty()) take(var, function_.vars[var.id].name);
    }
    for (const Var var : vars) {
      while (names_[var.id].empty()) take(var, made_up_name());
    }
    for (Binding& binding : block.bindings) {
      for (Block& nested : binding.blocks) {
        separate_results(nested, nested.params);
        name_block(nested);
      }
    }
    for (; in_scope_.size() > outer_names; in_scope_.pop_back()) taken_.erase(in_scope_.back());
    if (style_ != NameStyle::Plain) counter_ = outer_counter;
  }

  Function& function_;
  NameStyle style_;
  Strings names_;
  size_t value_count_;
  Strings in_scope_;
  std::unordered_set<std::string> taken_;
  size_t counter_ = 0;
};

}  // namespace

void reorder(Function& function, NodeOrder order) {
  if (order != NodeOrder::Program) reorder_block(function.body, order);
}

Strings assign_names(Function& function, NameStyle style) { return Namer(function, style).run(); }

Strings onnx_input_names(const Module& module) { return param_names(module.main()); }

}  // namespace irvet

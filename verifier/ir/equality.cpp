#include "verifier/ir/equality.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "verifier/ir/analysis.h"
#include "verifier/ops/op.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

struct AttrHash {
  uint64_t operator()(int64_t number) const { return mix_bits(number); }
  uint64_t operator()(double number) const {
    return std::isnan(number) ? 1 : mix_bits(std::bit_cast<uint64_t>(number));
  }
  uint64_t operator()(const std::string& text) const { return hash_text(text); }
  uint64_t operator()(DType dtype) const { return mix_bits(static_cast<uint64_t>(dtype)); }
  uint64_t operator()(const Tensor& tensor) const { return tensor.hash(); }
  template <class T>
  uint64_t operator()(const std::vector<T>& items) const {
    uint64_t hash = 0;
    for (const T& item : items) hash = hash_combine(hash, (*this)(item));
    return hash;
  }
};

bool attrs_are_among(const Binding& a, const Binding& b) {
  return std::ranges::all_of(a.attrs, [&](const Attrs::Entry& entry) {
    const Attr* other = b.find_attr(entry.first);
    return other != nullptr && identical(entry.second, *other);
  });
}

bool same_types(const Types& a, const Types& b) {
  return std::ranges::equal(a, b, [](const Type& x, const Type& y) { return identical(x, y); });
}

std::span<const Var> given_operands(const Binding& binding) {
  std::span<const Var> operands = binding.operands;
  while (!operands.empty() && !operands.back()) operands = operands.first(operands.size() - 1);
  return operands;
}

/// Walks two functions in step, pairing their variables one to one.
class Matcher {
 public:
  Matcher(const Function& a, const Function& b) : a_(a), b_(b), to_b_(a.vars.size()), to_a_(b.vars.size()) {}

  bool same_function() {
    return a_.result_names == b_.result_names && same_block(a_.body, b_.body, /*typed_params=*/true);
  }

 private:
  bool pair(Var a, Var b) {
    if (a.id >= to_b_.size() || b.id >= to_a_.size()) return !a && !b;
    if (!to_b_[a.id] && !to_a_[b.id]) {
      to_b_[a.id] = b;
      to_a_[b.id] = a;
    }
    return to_b_[a.id] == b;
  }

  bool pair_all(std::span<const Var> a, std::span<const Var> b) {
    return std::ranges::equal(a, b, [&](Var x, Var y) { return pair(x, y); });
  }

  bool same_param(Var a, Var b) const {
    if (!a || !b) return true;
    const auto& default_a = a_.vars[a.id].default_value;
    const auto& default_b = b_.vars[b.id].default_value;
    const bool same_default = default_a == default_b || (default_a && default_b && *default_a == *default_b);
    return same_default && identical(a_.type(a), b_.type(b));
  }

  bool same_block(const Block& a, const Block& b, bool typed_params) {
    const auto params_match = [&](Var x, Var y) { return pair(x, y) && (!typed_params || same_param(x, y)); };
    const auto bindings_match = [&](const Binding& x, const Binding& y) { return same_binding(x, y); };
    return std::ranges::equal(a.params, b.params, params_match) &&
           std::ranges::equal(a.bindings, b.bindings, bindings_match) && pair_all(a.results, b.results);
  }

  bool same_binding(const Binding& a, const Binding& b) {
    const auto blocks_match = [&](const Block& x, const Block& y) {
      return same_block(x, y, a.kind() == OpKind::Lambda);
    };
    return same_operation(a, b) && pair_all(given_operands(a), given_operands(b)) && pair_all(a.results, b.results) &&
           std::ranges::equal(a.blocks, b.blocks, blocks_match);
  }

  const Function& a_;
  const Function& b_;
  Vars to_b_;
  Vars to_a_;
};

bool same_data_type(const DataType& a, const DataType& b) {
  const auto same = [](const Constructor& x, const Constructor& y) {
    return x.name == y.name && same_types(x.fields, y.fields);
  };
  return a.name == b.name && std::ranges::equal(a.constructors, b.constructors, same);
}

/// Hashes each variable by how it is computed. Sums make the order of bindings irrelevant.
class DataflowHasher {
 public:
  explicit DataflowHasher(const Function& function)
      : function_(function), hashes_(function.vars.size()), uses_(count_uses(function)) {}

  uint64_t hash_function() {
    uint64_t hash = hash_text(function_.name);
    for (const Var param : function_.body.params) {
      const VarInfo& info = function_.vars[param.id];
      hash = hash_combine(hash, hash_text(to_text(info.type)) + (info.default_value ? info.default_value->hash() : 0));
    }
    return hash_combine(hash, hash_block(function_.body, 0));
  }

 private:
  uint64_t hash_vars(uint64_t hash, std::span<const Var> vars) const {
    for (const Var var : vars) hash = hash_combine(hash, var ? hashes_[var.id] : 0);
    return hash;
  }

  void define(const Vars& vars, uint64_t hash) {
    for (size_t i = 0; i < vars.size(); ++i) hashes_[vars[i].id] = hash_combine(hash, i);
  }

  uint64_t hash_block(const Block& block, uint64_t depth) {
    define(block.params, depth);
    uint64_t all_bindings = 0;
    for (const Binding& binding : block.bindings) {
      uint64_t hash = hash_vars(hash_operation(binding), given_operands(binding));
      for (const Block& inner : binding.blocks) hash = hash_combine(hash, hash_block(inner, depth + 1));
      define(binding.results, hash);
      // Merging twins is a change even if one is left behind, unread.
      const bool is_read = std::ranges::any_of(binding.results, [&](Var var) { return uses_[var.id] > 0; });
      all_bindings += is_read ? hash : hash_combine(hash, 0);
    }
    return hash_vars(all_bindings, block.results);
  }

  const Function& function_;
  std::vector<uint64_t> hashes_;
  std::vector<int> uses_;
};

}  // namespace

bool same_operation(const Binding& a, const Binding& b) {
  return a.op == b.op && attrs_are_among(a, b) && attrs_are_among(b, a);
}

uint64_t hash_operation(const Binding& binding) {
  uint64_t hash = hash_text(binding.name());
  for (const AttrSpec& spec : binding.op->attrs) {
    const Attr* value = binding.find_attr(spec.name);
    hash = hash_combine(hash, value != nullptr ? std::visit(AttrHash(), *value) : 0);
  }
  return hash;
}

bool structurally_equal(const Module& a, const Module& b) {
  if (a.is_copy_of(b)) return true;
  const auto has_twin = [](const Module& other) {
    return [&other](const Module::FunctionPtr& function) {
      const Function* twin = other.find_function(function->name);
      return twin == function.get() || (twin != nullptr && Matcher(*function, *twin).same_function());
    };
  };
  return a.functions().size() == b.functions().size() && std::ranges::all_of(a.functions(), has_twin(b)) &&
         std::ranges::equal(a.data_types(), b.data_types(), same_data_type);
}

uint64_t hash_dataflow(const Module& module) {
  uint64_t hash = module.data_types().size();
  for (const auto& function : module.functions()) hash += DataflowHasher(*function).hash_function();
  return hash;
}

}  // namespace irvet

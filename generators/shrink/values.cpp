#include "generators/values.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "generators/shrink/reducers.h"
#include "verifier/ir/edit.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

/// Larger tensors are only filled, not edited element by element.
constexpr int64_t kMaxEditedElements = 64;

using TensorMap = std::function<Tensor(const Tensor&)>;

/// A negative number is most often an axis, so each small axis is among its candidates.
Sizes simpler_ints(int64_t value) {
  if (value < 0) return {0, 1, 2, 3, 4, -1, value / 2};
  return value > 4 ? Sizes{0, 1, 2, 3, value / 2} : Sizes{0, 1, value - 1};
}

std::vector<Sizes> simpler_lists(const Sizes& list) {
  Sizes ascending(list.size());
  std::iota(ascending.begin(), ascending.end(), 0);
  std::vector<Sizes> lists{Sizes(list.size(), 0), Sizes(list.size(), 1), ascending};
  for (size_t i = 0; i < list.size(); ++i) {
    for (const int64_t simpler : simpler_ints(list[i])) lists.emplace_back(list)[i] = simpler;
    if (i > 0 && list[i - 1] > list[i]) {
      lists.push_back(list);
      std::swap(lists.back()[i - 1], lists.back()[i]);
    }
  }
  return lists;
}

/// The number with only its first digit.
double rounded(double value) {
  if (value == 0 || !std::isfinite(value)) return value;
  const double unit = std::pow(10.0, std::floor(std::log10(std::abs(value))));
  return std::round(value / unit) * unit;
}

std::vector<double> simpler_numbers(double value) {
  if (value == 0) return {0};
  const double power = std::copysign(std::pow(10.0, std::round(std::log10(std::abs(value)))), value);
  return {0, 1, -1, 2, std::copysign(0.5, value), std::abs(value), std::round(value), power, rounded(value)};
}

std::vector<Attr> simpler_attrs(const Attr& attr, const AttrSpec* spec) {
  std::vector<Attr> simpler;
  const auto add = [&](const auto& values) { simpler.insert(simpler.end(), values.begin(), values.end()); };
  if (const auto* number = std::get_if<int64_t>(&attr)) add(simpler_ints(*number));
  if (const auto* list = std::get_if<Sizes>(&attr)) add(simpler_lists(*list));
  if (const auto* number = std::get_if<double>(&attr)) add(simpler_numbers(*number));
  if (kind_of(attr) == AttrKind::DType) add(kPlainDTypes);
  if (kind_of(attr) == AttrKind::String && spec != nullptr) add(spec->choices);
  if (const auto* tensor = std::get_if<Tensor>(&attr)) {
    add(std::array{Tensor::filled(DType::F32, tensor->shape(), 1),
                   Tensor::filled(tensor->dtype(), tensor->shape(), 1)});
  }
  return simpler;
}

Edit edit_attrs(const Site& site, const std::function<void(Attrs&)>& edit) {
  return [&site, edit](Sketch& sketch) {
    edit(sketch.binding(site).attrs);
    return true;
  };
}

Edit edit_leaf(const Leaf& leaf, const TensorMap& map) {
  return [&leaf, map](Sketch& sketch) {
    sketch.map_leaf(leaf, map);
    return true;
  };
}

TensorMap fill_with(double element) {
  return [element](const Tensor& value) { return Tensor::filled(value.dtype(), value.shape(), element); };
}

/// 1, 2, 3, ..., or with every other one negative: plain to read, and any misplaced element shows.
TensorMap count_up(bool alternate) {
  return [alternate](const Tensor& value) {
    Sizes elements(value.size());
    for (int64_t i = 0; i < value.size(); ++i) elements[i] = (i % 97 + 1) * (alternate && i % 2 == 0 ? -1 : 1);
    return Tensor::from_ints(value.dtype(), value.shape(), elements);
  };
}

/// Repeats the element that is furthest one way, which is the likeliest to matter.
TensorMap fill_with_extreme(double direction) {
  return [direction](const Tensor& value) {
    if (value.size() == 0) return value;
    const std::vector<double> elements = value.to_doubles();
    return fill_with(std::ranges::max(elements, {}, [&](double element) { return element * direction; }))(value);
  };
}

bool make_constant(Sketch& sketch, const Leaf& leaf) {
  Function& main = sketch.main();
  std::erase(main.body.params, leaf.var);
  main.vars[leaf.var.id].default_value = nullptr;
  sketch.add_constant(leaf.function_index, leaf.var, *leaf.value);
  return true;
}

bool drop_default(Sketch& sketch, const Leaf& leaf) {
  const auto old = std::exchange(sketch.main().vars[leaf.var.id].default_value, nullptr);
  for (auto& run : sketch.runs) run.emplace(leaf.var, *old);
  return true;
}

bool make_input(Sketch& sketch, const Leaf& leaf) {
  const auto unbind = [&](Block& block) {
    std::erase_if(block.bindings, [&](const Binding& binding) { return binding.results == Vars{leaf.var}; });
  };
  unbind(sketch.main().body);
  edit_each_binding(sketch.main().body, [&](Binding& binding) { std::ranges::for_each(binding.blocks, unbind); });
  sketch.add_input(leaf.var, {*leaf.value});
  return true;
}

}  // namespace

Edits simplify_attrs(const Original& original) {
  Edits edits;
  for (const Site& site : original.sites()) {
    if (site.binding->kind() != OpKind::Tensor || site.binding->attrs.empty()) continue;
    edits.push_back(edit_attrs(site, [](Attrs& attrs) { attrs = {}; }));
    for (const Attrs::Entry& entry : site.binding->attrs) {
      edits.push_back(edit_attrs(site, [&entry](Attrs& attrs) { attrs.erase(entry.first); }));
      for (const Attr& simpler : simpler_attrs(entry.second, site.binding->op->find_attr(entry.first))) {
        edits.push_back(edit_attrs(site, [&entry, simpler](Attrs& attrs) { attrs.set(entry.first, simpler); }));
      }
    }
  }
  for (const Leaf& leaf : original.leaves()) {
    if (!leaf.role.steers || leaf.is_param || !is_int(leaf.type.dtype()) || leaf.value->size() > kMaxEditedElements)
      continue;
    for (const Sizes& list : simpler_lists(leaf.value->to_ints())) {
      edits.push_back(
          edit_leaf(leaf, [list](const Tensor& old) { return Tensor::from_ints(old.dtype(), old.shape(), list); }));
    }
  }
  return edits;
}

Edits simplify_leaves(const Original& original) {
  Edits edits;
  for (const Leaf& leaf : original.leaves()) {
    if (leaf.function_index != original.main_index() || !leaf.value) continue;
    const bool has_default = original.main().vars[leaf.var.id].default_value != nullptr;
    if (has_default && leaf.role.is_data())
      edits.emplace_back([&leaf](Sketch& sketch) { return drop_default(sketch, leaf); });
    if (leaf.is_param && (has_default || !leaf.role.is_data()))
      edits.emplace_back([&leaf](Sketch& sketch) { return make_constant(sketch, leaf); });
    if (!leaf.is_param && leaf.role.is_data())
      edits.emplace_back([&leaf](Sketch& sketch) { return make_input(sketch, leaf); });
  }
  return edits;
}

Edits fill_values(const Original& original) {
  Edits edits;
  for (const bool constants_too : {true, false}) {
    edits.emplace_back([&original, constants_too](Sketch& sketch) {
      for (const Leaf& leaf : original.leaves()) {
        if (leaf.role.is_data() && (leaf.is_param || constants_too)) sketch.map_leaf(leaf, fill_with(1));
      }
      return true;
    });
  }
  for (const Leaf& leaf : original.leaves()) {
    if (!leaf.value || (leaf.role.steers && is_int(leaf.type.dtype()))) continue;
    if (!leaf.role.is_data()) edits.push_back(edit_leaf(leaf, fill_with(0)));
    if (is_uniform(*leaf.value)) continue;
    for (const TensorMap& map :
         {fill_with(1), fill_with(-1), fill_with_extreme(1), fill_with_extreme(-1), count_up(false), count_up(true)}) {
      edits.push_back(edit_leaf(leaf, map));
    }
  }
  return edits;
}

Edits simplify_elements(const Original& original) {
  Edits edits;
  for (const Leaf& leaf : original.leaves()) {
    if (!leaf.value || leaf.value->size() == 0 || (leaf.role.steers && is_int(leaf.type.dtype()))) continue;
    const Tensor& value = *leaf.value;
    const bool uniform = is_uniform(value);
    for (const double simpler : uniform ? simpler_numbers(value.as_double(0)) : std::vector<double>{0, 1})
      edits.push_back(edit_leaf(leaf, fill_with(simpler)));
    for (int64_t i = 0; !uniform && value.size() <= kMaxEditedElements && i < value.size(); ++i) {
      for (const double simpler : simpler_numbers(value.as_double(i))) {
        edits.push_back(edit_leaf(leaf, [i, simpler](const Tensor& old) {
          return i < old.size() ? with_element(old, i, Tensor::scalar(old.dtype(), simpler)) : old;
        }));
      }
    }
  }
  return edits;
}

}  // namespace irvet

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "generators/patterns/perturb.h"
#include "generators/program/operators.h"
#include "generators/values.h"

namespace irvet {
namespace {

constexpr int kTries = 8;

int64_t nudge(Random& random, int64_t value) {
  if (value > std::numeric_limits<int32_t>::max() || value < std::numeric_limits<int32_t>::min())
    return random.between(-3, 3);
  return random.pick<int64_t>(
      {value + 1, value + 1, value - 1, value - 1, value + 2, 0, 1, -1, -value, random.between(-4, 4)});
}

void nudge(Random& random, Sizes& values) {
  if (values.empty()) return values.push_back(random.between(-2, 2));
  const size_t at = random.index(values.size());
  switch (random.index(10)) {
    case 0:
    case 1:
      return random.shuffle(values);
    case 2:
      std::ranges::sort(values);
      return;
    case 3:
      values.erase(values.begin() + static_cast<int64_t>(at));
      return;
    case 4:
      return values.push_back(random.between(-2, 3));
    case 5:
      return values.assign(values.size(), nudge(random, values[at]));
    default:
      values[at] = nudge(random, values[at]);
  }
}

/// Changes that edit a copy of a binding. Each says whether it found something to change.
class Editor {
 public:
  Editor(Draft& draft, Binding& binding, size_t& result_count)
      : draft_(draft), random_(draft.random), binding_(binding), op_(*binding.op), result_count_(result_count) {}

  bool edit() {
    using Change = bool (Editor::*)();
    constexpr std::array<Change, 10> kChanges{
        &Editor::change_attr,          &Editor::change_steering, &Editor::borrow,        &Editor::flip_axes,
        &Editor::swap_operands,        &Editor::repeat_operand,  &Editor::drop_optional, &Editor::interpose,
        &Editor::change_operand_count, &Editor::reorder_axes};
    const double attrs = std::min<double>(static_cast<double>(generated_attrs()), 3);
    const bool has_choices = attrs > 0 || op_.operands.size() > 1;
    const double borrowing = op_.propose && has_choices ? (op_.traits.elementwise ? 1 : 2 + attrs) : 0;
    const std::array weights{2 * attrs, 5.0, borrowing, 3.0, 2.5, 0.7, 1.5, 0.7, 1.5, 4.0};
    for (int tries = 0; tries < kTries; ++tries) {
      if ((this->*kChanges[random_.weighted(weights)])()) return true;
    }
    return false;
  }

  bool edit_attr_or_results() {
    const int64_t most = std::min<int64_t>(op_.max_results, static_cast<int64_t>(result_count_) + 2);
    if (most > op_.min_results && (op_.attrs.empty() || random_.chance(0.5))) {
      const auto count = static_cast<size_t>(random_.between(op_.min_results, most));
      return std::exchange(result_count_, count) != count;
    }
    return !op_.attrs.empty() && change_attr();
  }

  void respell() {
    if (random_.chance(0.6)) flip_axes();
    if (random_.chance(0.5)) reorder_axes();
    if (op_.traits.commutative && random_.chance(0.3)) swap_operands();
    if (random_.chance(0.2)) drop_optional();
    const Attrs stated = binding_.attrs;
    for (const auto& [name, value] : stated) {
      if (random_.chance(0.25) && !op_.find_attr(name)->default_value) binding_.attrs.erase(name);
    }
  }

 private:
  const OperandSpec& spec(size_t index) const { return *op_.operand_spec(index); }
  const Tensor* constant(size_t index) const {
    return binding_.operand(index) ? draft_.function().type(binding_.operand(index)).constant() : nullptr;
  }
  size_t generated_attrs() const { return std::ranges::count(op_.attrs, true, &AttrSpec::generated); }
  bool is_data(size_t index) const { return !spec(index).steers && spec(index).indexes < 0; }

  /// The position of some operand that is there and passes the test.
  std::optional<size_t> pick_operand(const std::function<bool(size_t)>& suits) {
    std::vector<size_t> positions;
    for (size_t i = 0; i < binding_.operands.size(); ++i) {
      if (binding_.operands[i] && suits(i)) positions.push_back(i);
    }
    return positions.empty() ? std::nullopt : std::optional(random_.pick(positions));
  }

  void set_ints(size_t index, const Sizes& values) {
    const Tensor old = *constant(index);
    const Sizes shape = old.size() == std::ssize(values) ? old.shape() : Sizes{std::ssize(values)};
    binding_.operands[index] = draft_.private_constant(Tensor::from_ints(old.dtype(), shape, values));
  }

  bool change_attr() {
    if (generated_attrs() == 0) return false;
    const AttrSpec& attr = op_.attrs[random_.index(generated_attrs())];
    const Attr* current = binding_.find_attr(attr.name);
    if (binding_.attrs.find(attr.name) != nullptr && !attr.required && random_.chance(0.2)) {
      binding_.attrs.erase(attr.name);
      return true;
    }
    const std::optional<Attr> changed = draw_attr(attr, current);
    if (!changed || (current != nullptr && identical(*current, *changed))) return false;
    binding_.attrs.set(attr.name, *changed);
    return true;
  }

  std::optional<Attr> draw_attr(const AttrSpec& attr, const Attr* current) {
    if (!draft_.swarm.numbers.empty() && random_.chance(0.25)) {
      constexpr double kLargestInt = 64;
      const double number = random_.pick(draft_.swarm.numbers);
      // A float of another sign or size than the usual one may be outside what the operator is defined for.
      if (attr.kind == AttrKind::Float && current != nullptr && number * std::get<double>(*current) > 0 &&
          std::abs(number) <= 1)
        return number;
      if (attr.kind == AttrKind::Int && attr.choices.empty() && std::abs(number) <= kLargestInt)
        return static_cast<int64_t>(number);
    }
    const bool is_number = attr.kind == AttrKind::Float && current != nullptr;
    if (is_number && (attr.choices.empty() || random_.chance(0.25)))
      return std::get<double>(*current) * random_.pick({1.00001, 1.001, 0.99, 1.2, 0.5});
    if (attr.kind == AttrKind::DType && (attr.choices.empty() || attr.required)) return draft_.draw_dtype(kAnyDType);
    if (!attr.choices.empty()) return random_.pick(attr.choices);
    if (current == nullptr) return std::nullopt;
    if (attr.kind == AttrKind::Int) return nudge(random_, std::get<int64_t>(*current));
    if (attr.kind == AttrKind::Tensor) {
      const auto& value = std::get<Tensor>(*current);
      return draw_uniform(random_, value.dtype(), value.shape(), random_.chance(0.3));
    }
    if (attr.kind != AttrKind::Ints) return std::nullopt;
    Sizes values = std::get<Sizes>(*current);
    nudge(random_, values);
    return values;
  }

  bool change_steering() {
    const auto index = pick_operand([&](size_t i) { return spec(i).steers && constant(i) != nullptr; });
    if (!index) return false;
    const Tensor old = *constant(*index);
    if (!is_int(old.dtype())) {
      const Tensor element = Tensor::scalar(old.dtype(), random_.pick({0.0, 0.5, 1.0, 1.5, 2.0, 3.0, -1.0}));
      if (old.size() > 0)
        binding_.operands[*index] =
            draft_.private_constant(with_element(old, random_.between(0, old.size() - 1), element));
      return old.size() > 0;
    }
    Sizes values = old.to_ints();
    if (!values.empty() && random_.chance(0.1)) {
      values[random_.index(values.size())] =
          random_.pick<int64_t>({std::numeric_limits<int64_t>::max(), std::numeric_limits<int64_t>::min(),
                                 std::numeric_limits<int32_t>::max(), 100, -100});
    } else {
      nudge(random_, values);
    }
    if (values == old.to_ints()) return false;
    set_ints(*index, values);
    return true;
  }

  /// Takes one attribute, or one optional or steering operand, or the number of results, from a fresh proposal.
  bool borrow() {
    Binding donor;
    std::vector<std::optional<Tensor>> constants;
    draft_.attempt([&] {
      if (!propose(draft_, op_, binding_.operand(op_.subject_operand), {.binding = &binding_, .keep_attrs = false}))
        return false;
      donor = draft_.bindings().back();
      for (const Type& type : draft_.function().types(donor.operands)) {
        constants.push_back(type.constant() != nullptr ? std::optional(*type.constant()) : std::nullopt);
      }
      return false;
    });
    std::vector<std::function<void()>> loans;
    for (const auto& [name, value] : donor.attrs) {
      const Attr* own = binding_.find_attr(name);
      if (own == nullptr || !identical(*own, value)) loans.emplace_back([&] { binding_.attrs.set(name, value); });
    }
    for (size_t i = 0; i < constants.size(); ++i) {
      if (!constants[i] || (is_data(i) && spec(i).presence != Presence::Optional)) continue;
      loans.emplace_back([&, i] {
        binding_.operands.resize(std::max(binding_.operands.size(), i + 1));
        binding_.operands[i] = draft_.private_constant(*constants[i]);
      });
    }
    if (donor.results.size() > result_count_) loans.emplace_back([&] { result_count_ = donor.results.size(); });
    if (!loans.empty()) random_.pick(loans)();
    return !loans.empty();
  }

  /// Counts axes from the other end. An operator that adds axes counts in its result, which has one more for each.
  Sizes flipped(Sizes axes) {
    const Type subject = draft_.type(binding_.operand(op_.subject_operand));
    const int64_t rank = (subject.has_rank() ? subject.rank() : 1) + (binding_.is("Unsqueeze") ? std::ssize(axes) : 0);
    const size_t always = axes.empty() ? 0 : random_.index(axes.size());
    for (size_t i = 0; i < axes.size(); ++i) {
      if (i == always || random_.chance(0.6)) axes[i] += axes[i] < 0 ? rank : -rank;
    }
    return axes;
  }

  bool flip_axes() {
    if (const auto index = pick_operand([&](size_t i) { return names_axes(spec(i).name) && constant(i) != nullptr; })) {
      set_ints(*index, flipped(constant(*index)->to_ints()));
      return true;
    }
    if (const Attr* axis = binding_.find_attr("axis")) {
      binding_.attrs.set("axis", flipped({std::get<int64_t>(*axis)}).front());
      return true;
    }
    return false;
  }

  /// Lists the axes in another order, with the lists that have an entry for each axis, or two. Mostly two neighbours
  /// swap, since a rewrite that ignores the order must still see what it looks for.
  bool reorder_axes() {
    const auto axes = pick_operand([&](size_t i) { return names_axes(spec(i).name) && constant(i) != nullptr; });
    const int64_t count = axes ? constant(*axes)->size() : 0;
    if (count < 2) return false;
    const int64_t length = random_.chance(0.75) ? 2 : count;
    // Leading axes, such as the batch, are mostly left alone by the operator.
    const int64_t start = random_.chance(0.5) ? count - length : random_.between(0, count - length);
    for (size_t i = 0; i < binding_.operands.size(); ++i) {
      const Tensor* list = constant(i);
      if (list == nullptr || !spec(i).steers || !is_int(list->dtype()) || list->size() % count != 0) continue;
      Sizes values = list->to_ints();
      for (auto first = values.begin(); first != values.end(); first += count)
        std::reverse(first + start, first + start + length);
      set_ints(i, values);
    }
    return true;
  }

  std::optional<std::pair<size_t, size_t>> pick_peers() {
    const auto first = pick_operand([&](size_t i) { return is_data(i) && spec(i).tie != 0; });
    if (!first) return std::nullopt;
    const auto second =
        pick_operand([&](size_t i) { return i != *first && is_data(i) && spec(i).tie == spec(*first).tie; });
    return second ? std::optional(std::pair(*first, *second)) : std::nullopt;
  }

  bool swap_operands() {
    const auto peers = pick_peers();
    if (peers) std::swap(binding_.operands[peers->first], binding_.operands[peers->second]);
    return peers.has_value();
  }

  bool repeat_operand() {
    const auto peers = pick_peers();
    if (!peers || constant(peers->first) != nullptr) return false;
    binding_.operands[peers->second] = binding_.operands[peers->first];
    return true;
  }

  bool drop_optional() {
    const auto index = pick_operand([&](size_t i) { return spec(i).presence == Presence::Optional; });
    if (!index) return false;
    binding_.operands[*index] = {};
    while (!binding_.operands.back()) binding_.operands.pop_back();
    return true;
  }

  bool change_operand_count() {
    if (op_.operands.back().presence == Presence::Variadic) {
      const Type last = draft_.type(binding_.operands.back());
      if (!last.has_rank()) return false;
      if (binding_.operands.size() > 1 && random_.chance(0.3)) {
        binding_.operands.pop_back();
      } else {
        const Var extra = draft_.value_of(last.dtype(), last.shape(), 0.4);
        binding_.operands.insert(binding_.operands.begin() + random_.between(0, std::ssize(binding_.operands)), extra);
      }
      return true;
    }
    if (std::cmp_greater_equal(result_count_, op_.max_results) || op_.max_results > 5) return false;
    result_count_ = random_.between(static_cast<int64_t>(result_count_) + 1, op_.max_results);
    return true;
  }

  /// Puts another operator between this one and one of its operands, or reads some other value of that type.
  bool interpose() {
    const auto index = pick_operand([&](size_t i) { return is_data(i) && constant(i) == nullptr; });
    if (!index) return false;
    Var& operand = binding_.operands[*index];
    const Type type = draft_.type(operand);
    if (!type.has_rank()) return false;
    const Var old = std::exchange(operand, random_.chance(0.5) ? draft_.value_of(type.dtype(), type.shape(), 0)
                                                               : add_same_type_reader(draft_, operand));
    return operand != old;
  }

  Draft& draft_;
  Random& random_;
  Binding& binding_;
  const Op& op_;
  size_t& result_count_;
};

std::optional<Vars> place_sibling(Draft& draft, const Binding& binding) {
  const auto siblings = draft.vocabulary.siblings.find(binding.op);
  if (siblings == draft.vocabulary.siblings.end() || siblings->second.empty()) return std::nullopt;
  Binding sibling{.op = draft.random.pick(siblings->second), .operands = binding.operands};
  for (const auto& [name, value] : binding.attrs) {
    if (sibling.op->find_attr(name) != nullptr) sibling.attrs.set(name, value);
  }
  if (auto results = place_exactly(draft, sibling, sibling.op->min_results)) return results;
  sibling.operands = {binding.operand(binding.op->subject_operand)};
  return sibling.op->subject_operand == 0 ? place_refitted(draft, sibling, true) : std::nullopt;
}

/// The position of the operand that the pattern computes, which a new proposal must keep to stay connected.
size_t main_operand(Draft& draft, const Binding& binding) {
  const Op& op = *binding.op;
  size_t main = op.subject_operand;
  if (!op.traits.elementwise && op.operands.back().presence != Presence::Variadic) return main;
  const auto age = [&](size_t i) {
    return draft.type(binding.operands[i]).constant() != nullptr ? 0 : binding.operands[i].id + 1;
  };
  for (size_t i = 0; i < binding.operands.size(); ++i) {
    const OperandSpec& spec = *op.operand_spec(i);
    const bool is_peer = spec.presence != Presence::Optional && spec.tie == op.operand_spec(op.subject_operand)->tie;
    if (is_peer && age(i) > age(main)) main = i;
  }
  return main;
}

}  // namespace

void respell(Draft& draft, Binding& binding) {
  draft.attempt([&] {
    Binding respelled = binding;
    size_t count = binding.op->min_results;
    Editor(draft, respelled, count).respell();
    const auto type_of = [&](const Binding& form) {
      return infer_tensor_op(form, draft.function().types(form.operands)).front();
    };
    if (!identical(type_of(binding), type_of(respelled))) return false;
    binding = std::move(respelled);
    return true;
  });
}

std::optional<Vars> place_exactly(Draft& draft, Binding binding, size_t result_count) {
  Vars results;
  const bool placed = draft.attempt([&] {
    binding.results.clear();
    for (size_t i = 0; i < result_count; ++i) binding.results.push_back(draft.function().new_var());
    results = draft.place(std::move(binding));
    return true;
  });
  return placed ? std::optional(std::move(results)) : std::nullopt;
}

std::optional<Vars> place_near_twin(Draft& draft, const Binding& binding) {
  std::optional<Vars> results;
  for (int tries = 0; tries < kTries && !results; ++tries) {
    draft.attempt([&] {
      Binding twin = binding;
      size_t count = binding.results.size();
      if (Editor(draft, twin, count).edit_attr_or_results()) results = place_exactly(draft, std::move(twin), count);
      return results.has_value();
    });
  }
  return results;
}

std::optional<Vars> place_refitted(Draft& draft, const Binding& binding, bool keep_attrs) {
  const size_t subject = binding.op->subject_operand;
  const size_t main = main_operand(draft, binding);
  Binding model = binding;
  std::swap(model.operands[subject], model.operands[main]);
  for (int tries = 0; tries < kTries / 2; ++tries) {
    if (auto results = propose(draft, *model.op, model.operands[subject], {&model, keep_attrs, main})) return results;
  }
  return std::nullopt;
}

std::optional<Vars> place_perturbed(Draft& draft, const Binding& binding, size_t result_count) {
  const bool is_plain = binding.op->attrs.empty() && binding.op->operands.size() == 1;
  for (int tries = 0; tries < kTries; ++tries) {
    const double kind = draft.random.unit();
    std::optional<Vars> results;
    if (kind < (is_plain ? 0.5 : 0.1)) {
      results = place_sibling(draft, binding);
    } else if (kind < (binding.op->attrs.size() > 2 ? 0.42 : 0.3)) {
      results = place_refitted(draft, binding, false);
    } else {
      draft.attempt([&] {
        Binding edited = binding;
        size_t count = result_count;
        Editor editor(draft, edited, count);
        if (!editor.edit()) return false;
        if (binding.op->attrs.size() > 1 && draft.random.chance(0.3)) editor.edit();
        results = place_exactly(draft, std::move(edited), count);
        return results.has_value();
      });
    }
    if (results) return results;
  }
  return std::nullopt;
}

}  // namespace irvet

#include "properties/search/input_space.h"

#include <algorithm>

#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/solver/same_shapes.h"

namespace irvet {

InputSpace::InputSpace(const Module& program, Inputs base, const Ranges& ranges, bool allows_negative_indices)
    : base_(std::move(base)), sizes_(bind_sizes(name_unknown_sizes(program).main(), base_)) {
  const Function& main = program.main();
  const std::vector<Role> roles = find_roles(main);
  for (size_t i = 0; i < base_.size(); ++i) {
    if (!base_[i] || base_[i]->size() == 0) continue;
    const Var param = main.body.params[i];
    const std::string& name = main.vars[param.id].name;
    const Role& role = roles[param.id];
    Slot slot{i, Slot::Kind::Data, base_[i]->dtype()};
    if (!role.tables.empty()) {
      const auto size = static_cast<Number>(table_size(role, sizes_));
      slot = {i, Slot::Kind::Index, slot.dtype, {allows_negative_indices ? -size : 0, size - 1}};
    } else if (role.steers) {
      slot = {i, Slot::Kind::Steering, slot.dtype, {-8, 600}};
    } else if (is_mask(name)) {
      slot = {i, Slot::Kind::Mask, slot.dtype, {0, 1}};
    }
    if (const auto given = ranges.find(name); given != ranges.end()) {
      const Range& range = given->second;
      if (slot.kind == Slot::Kind::Mask && (range.low < 0 || range.high > 1)) slot.kind = Slot::Kind::Data;
      slot.range = range;
    }
    slots_.push_back(slot);
  }
  std::ranges::stable_sort(slots_, {}, [&](const Slot& slot) { return base_[slot.position]->size(); });
}

bool InputSpace::edit(Inputs& inputs, const Slot& slot, const Edit& element) const {
  Tensor& tensor = *inputs[slot.position];
  std::vector<Number> values = numbers_of(tensor);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const Number value = nearest_in(slot.dtype, element(i, values[i]));
    const bool fits = slot.kind != Slot::Kind::Mask || value == 0 || value == 1;
    if (fits && slot.range.contains(value)) values[i] = value;
  }
  const Tensor edited = tensor_of(slot.dtype, tensor.shape(), values);
  return std::exchange(tensor, edited) != edited;
}

bool InputSpace::fill(Inputs& inputs, const Slot& slot, Number value) const {
  return edit(inputs, slot, [&](int64_t, Number) { return value; });
}

Candidate InputSpace::varied(std::function<bool(Inputs&)> change) const {
  return [this, change = std::move(change)] {
    Inputs inputs = base_;
    return change(inputs) ? std::optional(std::move(inputs)) : std::nullopt;
  };
}

}  // namespace irvet

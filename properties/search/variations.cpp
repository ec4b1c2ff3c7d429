#include "properties/search/variations.h"

#include <algorithm>
#include <cmath>

namespace irvet {
namespace {

constexpr size_t kMostSingleSlots = 8;

std::span<const Slot> single_slots(const InputSpace& space) {
  return std::span(space.slots()).first(std::min(space.slots().size(), kMostSingleSlots));
}

/// With a `sign` other than 0, every element has that one.
Candidate scaled(const InputSpace& space, std::span<const Slot> slots, Number factor, int sign = 0) {
  return space.varied([&space, slots, factor, sign](Inputs& inputs) {
    bool changed = false;
    for (const Slot& slot : slots) {
      const bool is_in_reach = slot.dtype != DType::F16 || (factor >= 1e-4 && factor <= 1e3);
      if (slot.kind != Slot::Kind::Data || !is_in_reach || (!is_float(slot.dtype) && factor < 1)) continue;
      // Round numbers would hide what is lost at the low end.
      const Number offset = is_float(slot.dtype) ? 0 : 1;
      changed |= space.edit(inputs, slot, [&](int64_t, Number value) {
        return (sign == 0 ? value : sign * std::abs(value)) * factor + offset;
      });
    }
    return changed;
  });
}

}  // namespace

Pools pools_of(const InputSpace& space, const Landmarks& landmarks, size_t count) {
  Pools pools;
  for (const Slot& slot : space.slots()) {
    if (slot.kind == Slot::Kind::Mask || slot.kind == Slot::Kind::Steering) continue;
    for (const Number value : std::span(landmarks.values).first(std::min(count, landmarks.values.size()))) {
      std::vector<Number>& pool = pools[slot.position];
      // The value itself is what an equality needs.
      pool.insert(pool.end(), 3, value);
      std::ranges::copy(neighbourhood(value, slot.dtype), std::back_inserter(pool));
    }
  }
  return pools;
}

Candidates mixtures(const InputSpace& space, Pools pools, int count) {
  const auto shared = std::make_shared<const Pools>(std::move(pools));
  Candidates candidates;
  for (int number = 0; !shared->empty() && number < count; ++number) {
    candidates.push_back(space.varied([&space, shared, number](Inputs& inputs) {
      Random random(number);
      bool changed = false;
      for (const Slot& slot : space.slots()) {
        const auto pool = shared->find(slot.position);
        if (pool == shared->end()) continue;
        const double share = number % 2 == 0 ? 0.9 : 0.5;
        changed |= space.edit(inputs, slot, [&](int64_t, Number value) {
          return random.chance(share) ? random.pick(pool->second) : value;
        });
      }
      return changed;
    }));
  }
  return candidates;
}

Candidates at_landmarks(const InputSpace& space, const Landmarks& landmarks) {
  constexpr size_t kNeighbours = 7;
  // The values themselves come before any neighbour.
  Candidates exact;
  Candidates beside;
  const auto add = [&](std::span<const Slot> slots, Number value, size_t neighbour) {
    (neighbour == 0 ? exact : beside).push_back(space.varied([&space, slots, value, neighbour](Inputs& inputs) {
      bool changed = false;
      for (const Slot& slot : slots) {
        const std::vector<Number> around = neighbourhood(value, slot.dtype);
        if (slot.kind != Slot::Kind::Mask && neighbour < around.size())
          changed |= space.fill(inputs, slot, around[neighbour]);
      }
      return changed;
    }));
  };
  for (const Number value : landmarks.values) {
    for (size_t neighbour = 0; neighbour < kNeighbours; ++neighbour) {
      for (const Slot& slot : single_slots(space)) add({&slot, 1}, value, neighbour);
      if (space.slots().size() > 1) add(space.slots(), value, neighbour);
    }
  }
  std::ranges::move(beside, std::back_inserter(exact));
  return exact;
}

Candidates spreads(const InputSpace& space, const Pools& centres) {
  Candidates candidates;
  for (const Slot& slot : single_slots(space)) {
    const auto pool = centres.find(slot.position);
    for (const Number centre : pool != centres.end() ? pool->second : std::vector<Number>()) {
      for (const int side : {1, -1, 0}) {
        candidates.push_back(space.varied([&space, &slot, centre, side](Inputs& inputs) {
          Random random(side);
          return space.edit(inputs, slot, [&](int64_t, Number) {
            const Number step = (std::abs(centre) + (is_float(slot.dtype) ? 0 : 4)) * random.unit();
            return centre + step * (side != 0 ? side : random.pick({1, -1}));
          });
        }));
      }
    }
  }
  return candidates;
}

Candidates magnitudes(const InputSpace& space, const Landmarks& landmarks) {
  std::vector<Number> factors = landmarks.scales;
  for (const int power : {-3, 2, -5, 4, -7, 1, -2, 3, -4, 6, -6, -1, 5, -9, 9, 7})
    factors.push_back(std::pow(Number{10}, power));
  Candidates candidates;
  for (const Number factor : factors) candidates.push_back(scaled(space, space.slots(), factor));
  for (const Number factor : factors) {
    for (const int sign : {1, -1}) candidates.push_back(scaled(space, space.slots(), factor, sign));
  }
  if (space.slots().size() == 1) return candidates;
  for (const Number factor : factors) {
    for (const Slot& slot : single_slots(space)) candidates.push_back(scaled(space, {&slot, 1}, factor));
  }
  return candidates;
}

Candidates mask_patterns(const InputSpace& space) {
  using Pattern = bool (*)(int64_t row, int64_t column, int64_t width);
  constexpr Pattern kPatterns[] = {
      [](int64_t row, int64_t column, int64_t width) { return column >= std::min((width + row) / 2, width - 1); },
      [](int64_t row, int64_t column, int64_t) { return (row + column) % 3 != 1; },
      [](int64_t row, int64_t, int64_t) { return row > 0; },
      [](int64_t row, int64_t column, int64_t width) { return column < std::max<int64_t>((width - row) / 2, 1); },
      [](int64_t, int64_t column, int64_t width) { return column == width - 1; },
      [](int64_t, int64_t, int64_t) { return false; },
      [](int64_t, int64_t, int64_t) { return true; },
  };
  Candidates candidates;
  for (const Pattern keeps : kPatterns) {
    candidates.push_back(space.varied([&space, keeps](Inputs& inputs) {
      bool changed = false;
      for (const Slot& slot : space.slots()) {
        if (slot.kind != Slot::Kind::Mask && (slot.dtype != DType::Bool || slot.kind != Slot::Kind::Data)) continue;
        const Sizes shape = inputs[slot.position]->shape();
        const int64_t width = shape.empty() ? 1 : shape.back();
        changed |= space.edit(inputs, slot, [&](int64_t at, Number) { return keeps(at / width, at % width, width); });
      }
      return changed;
    }));
  }
  return candidates;
}

Candidates extremes(const InputSpace& space, const Landmarks& landmarks) {
  Candidates candidates;
  for (const Slot& slot : single_slots(space)) {
    if (slot.kind == Slot::Kind::Mask || slot.kind == Slot::Kind::Steering) continue;
    std::vector<Number> ends{slot.range.high, slot.range.low};
    if (slot.kind == Slot::Kind::Index) ends.push_back(-1);
    if (is_float(slot.dtype) && landmarks.tests_for_nan) ends.push_back(NAN);
    for (const Number end : ends) {
      candidates.push_back(space.varied([&space, &slot, end](Inputs& inputs) {
        return space.edit(inputs, slot, [&](int64_t at, Number value) { return at % 2 == 0 ? end : value; });
      }));
    }
  }
  return candidates;
}

}  // namespace irvet

#include "properties/search/crossings.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>

#include "verifier/numerics/movement.h"

namespace irvet {
namespace {

/// For each turn, on how many of its elements the operand is below.
enum class Side : uint8_t { NotReached, None, Some, All };
using Sides = std::vector<Side>;

Side side_of(const Turn& turn, const Values& values) {
  const Value& operand = values[turn.binding->operands[turn.operand].id];
  if (operand.kind() != ValueKind::Tensor) return Side::NotReached;
  const Array& x = operand.array();
  int64_t below = 0;
  int64_t count = x.size();
  if (turn.other) {
    const Array& y = values[turn.binding->operands[*turn.other].id].array();
    const auto fits = [](int64_t a, int64_t b) { return a == b || a == 1 || b == 1; };
    const auto rank = std::min(x.rank(), y.rank());
    if (x.dtype == DType::Bool || x.dtype != y.dtype ||
        !std::equal(x.shape().rbegin(), x.shape().rbegin() + rank, y.shape().rbegin(), fits))
      return Side::None;
    const Tensor less = Arithmetic().compare(Comparison::Less, x, y).mid;
    below = std::ranges::count(less.lanes<int64_t>(), 1);
    count = less.size();
  } else {
    for (int64_t i = 0; i < count; ++i) below += number_at(x.mid, i) < turn.threshold ? 1 : 0;
  }
  return below == 0 ? Side::None : below == count ? Side::All : Side::Some;
}

/// Nothing if no value of the dtype lies between the two, which have one sign.
std::optional<Number> between(Number low, Number high, DType dtype) {
  const bool are_far = low != 0 && high != 0 && (high / low > 4 || low / high > 4);
  const Number middle = nearest_in(dtype, are_far ? std::copysign(std::sqrt(low * high), low) : (low + high) / 2);
  return middle > low && middle < high ? std::optional(middle) : std::nullopt;
}

class Sweeper {
 public:
  Sweeper(const Pair& pair, const InputSpace& space, const Landmarks& landmarks, int64_t runs,
          const EvalOptions& limits)
      : pair_(pair), space_(space), landmarks_(landmarks), runs_left_(runs), options_(limits) {
    for (size_t i = 0; i < landmarks.turns.size(); ++i) turns_.emplace(landmarks.turns[i].binding, i);
  }

  Crossings sweep() {
    constexpr size_t kMostLines = 6;
    std::vector<Slot> slots;
    std::ranges::copy_if(space_.slots(), std::back_inserter(slots),
                         [](const Slot& slot) { return slot.kind != Slot::Kind::Mask && slot.dtype != DType::Bool; });
    std::vector<std::vector<Slot>> lines;
    for (const Slot& slot : std::span(slots).first(std::min(slots.size(), kMostLines))) lines.push_back({slot});
    if (slots.size() > 1) lines.emplace_back(slots.rbegin(), slots.rend());

    starts_.push_back(space_.base());
    reached_ = sides_at(space_.base());
    for (size_t start = 0; start < starts_.size(); ++start) {
      for (const std::vector<Slot>& line : lines) sweep_line({starts_[start], line});
    }
    return std::move(found_);
  }

 private:
  /// The inputs that are `start` with these parameters all set to one value.
  struct Line {
    const Inputs& start;
    const std::vector<Slot>& slots;
  };
  struct Point {
    Number value = 0;
    Sides sides;
  };

  Sides sides_at(const Inputs& inputs) {
    --runs_left_;
    Sides sides(landmarks_.turns.size(), Side::NotReached);
    options_.on_step = [&](const Pause& pause) {
      const auto [first, last] = turns_.equal_range(&pause.binding);
      for (auto turn = first; turn != last; ++turn) {
        Side& side = sides[turn->second];
        if (side == Side::NotReached) side = side_of(landmarks_.turns[turn->second], *pause.stack.back().values);
      }
    };
    if (std::ranges::count(landmarks_.turns, false, &Turn::is_in_result) > 0)
      pair_.runner.concrete(pair_.before, inputs, options_);
    if (std::ranges::count(landmarks_.turns, true, &Turn::is_in_result) == 0) return sides;
    if (const auto matched = inputs_for(pair_.after, pair_.before, inputs))
      pair_.runner.concrete(pair_.after, *matched, options_);
    return sides;
  }

  Inputs inputs_on(const Line& line, Number value) const {
    Inputs inputs = line.start;
    for (const Slot& slot : line.slots) space_.fill(inputs, slot, value);
    return inputs;
  }

  Point visit(const Line& line, Number value) {
    constexpr size_t kMostStarts = 5;
    const Inputs inputs = inputs_on(line, value);
    Point point{value, sides_at(inputs)};
    bool is_new_ground = false;
    for (size_t i = 0; i < reached_.size(); ++i) {
      if (reached_[i] != Side::NotReached || point.sides[i] == Side::NotReached) continue;
      reached_[i] = point.sides[i];
      is_new_ground = true;
    }
    if (is_new_ground && starts_.size() < kMostStarts) starts_.push_back(inputs);
    return point;
  }

  std::set<Number> grid_for(const Slot& slot) const {
    std::vector<Number> values = landmarks_.values;
    values.resize(std::min<size_t>(values.size(), 16));
    for (const Number size : {1e-9L, 1e-4L, 0.1L, 1.0L, 10.0L, 1e3L, 1e6L, 1e12L}) values.push_back(size);
    // Integers do not overflow into infinities, and an id may have any size.
    if (!is_float(slot.dtype)) values.push_back(0x1p62L);
    std::set<Number> grid;
    for (const Number value : values) {
      for (const Number each : {value, -value, Number{0}, slot.range.low, slot.range.high}) {
        const Number held = nearest_in(slot.dtype, each);
        if (std::isfinite(each) && std::isfinite(held) && slot.range.contains(held)) grid.insert(held);
      }
    }
    return grid;
  }

  void sweep_line(const Line& line) {
    std::optional<Point> previous;
    for (const Number value : grid_for(line.slots.front())) {
      if (runs_left_ <= 0) return;
      Point point = visit(line, value);
      // Beside 0 lies only underflow, and 0 itself is a landmark.
      const bool is_at_zero = previous && is_float(line.slots.front().dtype) && previous->value * value == 0;
      if (previous && !is_at_zero) bisect(line, *previous, point);
      previous = std::move(point);
    }
  }

  void bisect(const Line& line, const Point& low, const Point& high) {
    if (low.sides == high.sides || runs_left_ <= 0) return;
    const std::optional<Number> value = between(low.value, high.value, line.slots.front().dtype);
    if (!value) return note_crossing(line, low.value, high.value);
    const Point middle = visit(line, *value);
    bisect(line, low, middle);
    bisect(line, middle, high);
  }

  void note_crossing(const Line& line, Number low, Number high) {
    const Number size = std::abs(high);
    if (line.slots.size() == 1) found_.centres[line.slots.front().position].push_back(high);
    // Just beside a turn, rounding leaves open which side a correct run takes.
    for (const Number value : {low, high, low - size * 2e-5L, high + size * 2e-5L, low - size / 100, high + size / 100,
                               low - size / 2, high + size}) {
      for (const int64_t stride : {1, 2}) {
        found_.candidates.push_back([&space = space_, start = line.start, slots = line.slots, value, stride] {
          Inputs inputs = start;
          bool changed = false;
          for (const Slot& slot : slots)
            changed |= space.edit(inputs, slot, [&](int64_t at, Number old) { return at % stride == 0 ? value : old; });
          return changed ? std::optional(inputs) : std::nullopt;
        });
      }
      if (line.slots.size() == 1) found_.pools[line.slots.front().position].push_back(value);
    }
  }

  const Pair& pair_;
  const InputSpace& space_;
  const Landmarks& landmarks_;
  int64_t runs_left_;
  EvalOptions options_;
  std::multimap<const Binding*, size_t> turns_;
  std::deque<Inputs> starts_;
  Sides reached_;
  Crossings found_;
};

}  // namespace

Crossings find_crossings(const Pair& pair, const InputSpace& space, const Landmarks& landmarks, int64_t runs,
                         const EvalOptions& limits) {
  // With fewer, not one line could be swept.
  constexpr int64_t kFewestRuns = 40;
  if (landmarks.turns.empty() || runs < kFewestRuns) return {};
  return Sweeper(pair, space, landmarks, runs, limits).sweep();
}

}  // namespace irvet

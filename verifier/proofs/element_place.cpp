#include "verifier/proofs/element_place.h"

#include <algorithm>

#include "verifier/support/error.h"
#include "verifier/support/strings.h"

namespace irvet {

Conds with(Conds conditions, const Cond& last) {
  conditions.push_back(last);
  return conditions;
}

Cond same_place(const Index& a, const Index& b, const Shape& shape) {
  const Cond by_offset = a.offset_in(shape) == b.offset_in(shape);
  if (!a.coordinates || !b.coordinates || by_offset.is_true()) return by_offset;
  Cond by_coordinates = true;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    by_coordinates = by_coordinates && (*a.coordinates)[axis] == (*b.coordinates)[axis];
  }
  return by_coordinates;
}

Cond is_inside(const Shape& coordinates, const Shape& shape) {
  Cond inside = true;
  for (size_t axis = 0; axis < shape.size(); ++axis) inside = inside && coordinates[axis] < shape[axis];
  return inside;
}

Satisfiable SizeFacts::satisfiable(const Conds& conditions) {
  if (std::ranges::any_of(conditions, &Cond::is_false)) return Satisfiable::No;
  if (std::ranges::any_of(conditions, &Cond::is_unknown)) return Satisfiable::Unknown;
  const std::string key = join(conditions, ";", [](const Cond& condition) { return to_text(condition); });
  if (const auto found = answers_.find(key); found != answers_.end()) return found->second;
  return answers_[key] = find_sizes(conditions, question_, options_).satisfiable;
}

bool SizeFacts::follows(const Conds& assumed, const Cond& claim) {
  return satisfiable(with(assumed, !claim)) == Satisfiable::No;
}

ElementPlace ElementPlace::anywhere_in(const Shape& shape, Conds assumed) {
  Shape coordinates;
  for (size_t axis = 0; axis < shape.size(); ++axis) coordinates.push_back(Dim::named(fmt::format("?index{}", axis)));
  const Dim offset = Dim::named("?offset");
  return {{coordinates, offset},
          with(std::move(assumed), is_inside(coordinates, shape)),
          offset == Index{coordinates}.offset_in(shape)};
}

bool ElementPlace::decide(const Cond& condition, SizeFacts& facts, Choices& sides) {
  if (facts.follows(assumed, condition)) return true;
  if (facts.follows(assumed, !condition)) return false;
  const bool holds = sides.pick(2) == 0;
  assumed.push_back(holds ? condition : !condition);
  return holds;
}

std::vector<size_t> ElementPlace::classify(const std::vector<Read>& reads, const Dataflow& flow,
                                           SizeFacts& facts) const {
  std::vector<size_t> classes;
  for (const Read& read : reads) {
    const auto coincides = [&](size_t other) {
      if (classes[other] != other || reads[other].leaf != read.leaf) return false;
      const Cond same = same_place(reads[other].index, read.index, flow.type(read.leaf).shape());
      return facts.follows(assumed, same) || facts.follows(with(assumed, offset_fits), same);
    };
    size_t first = 0;
    while (first < classes.size() && !coincides(first)) ++first;
    classes.push_back(first);
  }
  return classes;
}

}  // namespace irvet

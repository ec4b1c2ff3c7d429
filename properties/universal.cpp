#include "properties/universal.h"
#include "verifier/support/property.h"

#include <algorithm>

namespace irvet {
namespace {

/// 0 for a name that is not universal.
uint32_t bit_of(std::string_view name) {
  const std::vector<UniversalProperty>& all = universal_properties();
  const auto found = std::ranges::find(all, name, &UniversalProperty::name);
  return found == all.end() ? 0 : uint32_t{1} << (found - all.begin());
}

}  // namespace

const std::vector<UniversalProperty>& universal_properties() {
  static const std::vector<UniversalProperty> properties{
      {Property::kNoCrash, "The pass does not raise, exit, or return something other than a program"},
      {Property::kTerminates, "The pass ends within its limits of time and memory"},
      {Property::kWellFormed, "Each name in the result is bound once, before its uses, and in their scope"},
      {Property::kWellTyped, "The result keeps every type rule, and no stated type is stale"},
      {Property::kRuns, "The result loads and executes if the original did"},
      {Property::kSameInterface, "The result takes the same inputs and gives the same results"},
      {Property::kSameDtypes, "Inputs and results keep their dtypes"},
      {Property::kSameShapes, "At all sizes where the original is valid, the result is too, with the same shapes"},
      {Property::kSameValues, "Results keep their values, within the derived tolerance"},
      {Property::kSameSpecials, "An infinity that comes exactly stays what it was"},
      {Property::kSameEffects, "The same effects happen in the same order, with the same values"},
      {Property::kDeterministic, "The pass gives the same result each time"},
      {Property::kSameAliasing, "No result shares memory with an input or a result that it did not"},
      {Property::kSameMutation, "Inputs end with the same contents"},
  };
  return properties;
}

void PropertySet::add(std::string_view name) {
  const uint32_t bit = bit_of(name);
  universal |= bit;
  if (bit == 0 && !contains(name)) others.emplace_back(name);
}

void PropertySet::add(const PropertySet& more) {
  universal |= more.universal;
  for (const std::string& name : more.others) add(name);
}

bool PropertySet::contains(std::string_view name) const {
  return (universal & bit_of(name)) != 0 || std::ranges::count(others, name) > 0;
}

Strings PropertySet::names() const {
  Strings all;
  const std::vector<UniversalProperty>& properties = universal_properties();
  for (size_t i = 0; i < properties.size(); ++i) {
    if ((universal >> i & 1) != 0) all.emplace_back(properties[i].name);
  }
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

}  // namespace irvet

#include "properties/universal.h"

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
      {"no-crash", "The pass does not raise, exit, or return something other than a program"},
      {"terminates", "The pass ends within its limits of time and memory"},
      {"well-formed", "Each name in the result is bound once, before its uses, and in their scope"},
      {"well-typed", "The result keeps every type rule, and no stated type is stale"},
      {"runs", "The result loads and executes if the original did"},
      {"same-interface", "The result takes the same inputs and gives the same results"},
      {"same-dtypes", "Inputs and results keep their dtypes"},
      {"same-shapes", "At all sizes where the original is valid, the result is too, with the same shapes"},
      {"same-values", "Results keep their values, within the derived tolerance"},
      {"same-specials", "An infinity that comes exactly stays what it was"},
      {"same-effects", "The same effects happen in the same order, with the same values"},
      {"deterministic", "The pass gives the same result each time"},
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

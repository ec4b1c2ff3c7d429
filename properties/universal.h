#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "verifier/ir/attrs.h"

namespace irvet {

/// A property that every pass is held to.
struct UniversalProperty {
  std::string_view name;
  std::string_view summary;
};
const std::vector<UniversalProperty>& universal_properties();

/// Names of properties. The universal ones are bits, since a campaign makes such a set for every case.
struct PropertySet {
  uint32_t universal = 0;
  Strings others;

  void add(std::string_view name);
  void add(const PropertySet& more);
  bool contains(std::string_view name) const;
  /// The universal ones first, in their order.
  Strings names() const;
};

}  // namespace irvet

#include "driver/registry.h"

#include <algorithm>

#include "verifier/composites/composite.h"

namespace irvet {

void Registry::add_ops(std::string_view text, std::string_view origin) {
  if (std::ranges::count(ops_texts, text) > 0) return;
  const std::vector<const Op*> added = load_ops(text, origin, ops);
  if (added.empty()) throw InputError("{} defines no operator", origin);
  for (const Op* op : added) std::ranges::move(body_patterns(*op), std::back_inserter(patterns));
  ops_texts.emplace_back(text);
}

}  // namespace irvet

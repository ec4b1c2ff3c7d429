#include "properties/values/draws.h"

#include <algorithm>

#include "properties/values/cone.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

std::string name_of_draw(const Function& function, const Binding& binding) {
  return fmt::format("{} {}", distribution_of(binding), function.vars[binding.result().id].name);
}

}  // namespace

Draws::Draws(const Module& before, const Module& after) {
  std::multiset<std::string> names;
  std::set<std::string_view> distributions;
  for (const Module* program : {&before, &after}) {
    for (const auto [function, binding] : cone_of(*program, program->main(), program->main().body.results)) {
      const std::string_view distribution = distribution_of(*binding);
      if (distribution.empty()) continue;
      live_.insert(binding);
      const std::string name = name_of_draw(*function, *binding);
      if (program == &before) {
        names.insert(name);
        has_twins_ |= !distributions.insert(distribution).second;
      }
      names_tell_ &= names.count(name) == 1 && !function->vars[binding->result().id].name.empty();
    }
  }
}

uint16_t Draws::next_seed(const Function& function, const Binding& binding, Tally& tally) const {
  if (!live_.contains(&binding)) return 0;
  const std::string name = names_tell_ ? name_of_draw(function, binding) : std::string(distribution_of(binding));
  return static_cast<uint16_t>(hash_text(name) + tally.counts[name]++);
}

void Draws::note_shape(const Binding& binding, const Sizes& shape, Tally& tally) const {
  if (live_.contains(&binding)) tally.drawn.emplace(distribution_of(binding), shape);
}

bool Draws::are_paired(const Tally& before, const Tally& after) const {
  return after.drawn.empty() || ((names_tell_ || !has_twins_) && std::ranges::includes(before.drawn, after.drawn));
}

}  // namespace irvet

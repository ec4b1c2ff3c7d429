#include "properties/values/cone.h"

#include <algorithm>
#include <set>

#include "verifier/ir/analysis.h"

namespace irvet {

std::vector<Located> cone_of(const Module& program, const Function& function, const Vars& vars) {
  const std::vector<const Binding*> definitions = find_definitions(function);
  std::set<const Binding*> needed;
  for (Vars pending = vars; !pending.empty();) {
    const Binding* binding = definitions[pending.back().id];
    pending.pop_back();
    if (binding != nullptr && needed.insert(binding).second)
      for_each_use(*binding, [&](Var used) { pending.push_back(used); });
  }
  std::vector<Located> cone;
  std::set<std::string> callees;
  for_each_binding(function.body, [&](const Binding& binding) {
    if (!needed.contains(&binding)) return;
    cone.push_back({&function, &binding});
    if (binding.kind() != OpKind::Call && binding.kind() != OpKind::Closure) return;
    const auto& name = binding.attr<std::string>("callee");
    if (callees.insert(name).second) callees.merge(reachable_functions(program, *program.find_function(name)));
  });
  for (const std::string& name : callees) {
    const Function* callee = program.find_function(name);
    for_each_binding(callee->body, [&](const Binding& binding) { cone.push_back({callee, &binding}); });
  }
  return cone;
}

std::vector<bool> results_behind(const Module& program, const std::function<bool(const Located&)>& is_wanted) {
  std::vector<bool> behind;
  for (const Var result : program.main().body.results)
    behind.push_back(std::ranges::any_of(cone_of(program, program.main(), {result}), is_wanted));
  return behind;
}

}  // namespace irvet

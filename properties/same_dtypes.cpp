#include "properties/same_dtypes.h"

#include <algorithm>

#include "properties/same_interface.h"
#include "verifier/support/property.h"
#include "verifier/text/text.h"

namespace irvet {

Observation observe_dtypes(const Module& before, const Module& after) {
  const Function& was = before.main();
  const Function& now = after.main();
  const auto matches = match_params(now, was);
  for (size_t i = 0; i < matches.size(); ++i) {
    if (!matches[i]) continue;
    const Var param = now.body.params[i];
    const Type& original = was.type(was.body.params[*matches[i]]);
    if (!join(original, now.type(param)).is_none()) continue;
    return difference(
        Property::kSameDtypes,
        fmt::format("input {} was {}, and is now {}", printed_names(now)[param.id], original, now.type(param)),
        "input");
  }
  for (size_t i = 0; i < std::min(was.body.results.size(), now.body.results.size()); ++i) {
    const Type& a = was.type(was.body.results[i]);
    const Type& b = now.type(now.body.results[i]);
    if (join(a, b).is_none())
      return difference(Property::kSameDtypes, fmt::format("result {} was {}, and is now {}", i, a, b), "result");
  }
  return {Property::kSameDtypes};
}

}  // namespace irvet

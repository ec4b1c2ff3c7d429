#include "driver/gate/migrate.h"

#include "driver/findings/cause.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

BugKey as_in_version_1(BugKey cause) {
  if (cause.symptom.property == Property::kWellTyped) cause.symptom = {filed_under(Property::kWellTyped)};
  for (std::string& mark : cause.marks) mark = parse_dtype(mark) ? "a dtype" : mark.substr(0, mark.find('='));
  return cause;
}

}  // namespace

bool stood_for_in_version_1(const BugKey& stored, const BugKey& replayed, const Finding& finding) {
  if (is_unrepeatable(finding.key)) return finding.key == unrepeatable_key(stored.passes, stored.symptom);
  BugKey known = as_in_version_1(replayed);
  known.marks = replayed.ops.empty() ? Strings() : stored.marks;
  return is_form_of(as_in_version_1(finding.cause), known);
}

}  // namespace irvet

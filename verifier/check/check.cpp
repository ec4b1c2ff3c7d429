#include "verifier/check/check.h"

#include "verifier/check/located.h"
#include "verifier/text/text.h"

namespace irvet {

Diagnostic locate(const TypeError& error, const Function& function, const Binding* binding) {
  Diagnostic diagnostic{error.label(), error.what(), function.name};
  if (binding == nullptr) return diagnostic;
  diagnostic.op = binding->name();
  if (!binding->results.empty() && binding->result().id < function.vars.size()) {
    diagnostic.at = binding->result();
    diagnostic.at_name = printed_names(function)[diagnostic.at.id];
  }
  return diagnostic;
}

std::string to_text(const Diagnostic& diagnostic) {
  std::string place = diagnostic.op;
  if (!diagnostic.at_name.empty()) place += " " + diagnostic.at_name;
  if (!diagnostic.function.empty()) place += (place.empty() ? "in @" : " in @") + diagnostic.function;
  return fmt::format("{}{}{} [{}]", place, place.empty() ? "" : ": ", diagnostic.message, diagnostic.label);
}

Module checked(const Module& module) {
  if (const auto fault = check_well_formed(module)) throw InputError(to_text(*fault));
  Inference inference = infer_types(module);
  if (inference.error) throw InputError(to_text(*inference.error));
  return inference.module;
}

}  // namespace irvet

// The functions of a maths library that no kernel of ours vectorizes. Each is monotone, which gives its bounds.
#include <cmath>

#include "verifier/ops/tensor/family.h"

namespace irvet::ops {
namespace {

/// As for Exp and Log.
constexpr double kLibraryUlps = 4;

Op library_function(const char* name, const char* summary, double (*function)(double), Domain domain = Domain::Any) {
  return {
      .name = name,
      .summary = summary,
      .operands = {operand("input", kFloats)},
      .traits = {.elementwise = true},
      .infer = [](Checks& c) { return Types{c.type(0)}; },
      .kernel = [function](KernelCall& call) { return Arrays{call.math.monotone(call[0], function, kLibraryUlps)}; },
      .propose = [domain](Proposal& p) { p.add_subject(domain); },
      .frequency = Frequency::Rare};
}

}  // namespace

std::vector<Op> transcendental_ops() {
  return {library_function("Acos", "The arc cosine", std::acos),
          library_function("Acosh", "The inverse hyperbolic cosine", std::acosh, Domain::Positive),
          library_function("Asin", "The arc sine", std::asin),
          library_function("Asinh", "The inverse hyperbolic sine", std::asinh),
          library_function("Atan", "The arc tangent", std::atan),
          library_function("Atanh", "The inverse hyperbolic tangent", std::atanh),
          // Not monotone, but the end of an interval that is farther from 0 still moves it the most.
          library_function("Cosh", "The hyperbolic cosine", std::cosh, Domain::Small),
          library_function("Expm1", "exp(X) - 1", std::expm1, Domain::Small),
          library_function("Log1p", "log(1 + X)", std::log1p, Domain::Positive),
          library_function("Sinh", "The hyperbolic sine", std::sinh, Domain::Small)};
}

}  // namespace irvet::ops

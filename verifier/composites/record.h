#pragma once

#include <span>

#include "verifier/composites/definition.h"
#include "verifier/numerics/arithmetic.h"

// The parts of a composite's record that follow from its definition.
namespace irvet::composite {

Types infer(Checks& c);

/// Checks the operands as it goes, so it needs no run of the type rule first. Throws as `evaluate_op` does.
Arrays evaluate(const Binding& binding, std::span<const Array* const> operands, const Arithmetic& math);

/// Sets what the generator reads, once all else is set.
void set_proposer(Op& op);

}  // namespace irvet::composite

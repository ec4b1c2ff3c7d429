#pragma once

#include "properties/regions/cut_trace.h"
#include "properties/regions/region.h"

namespace irvet {

/// The region as two small programs with one interface, and their inputs in this run.
FailingRegion excerpt_of(const CutTrace& cut, const Region& region);

/// Adds the original's own names, and the worst element.
void describe(FailingRegion& failing, const Module& original, const CutTrace& cut, const Region& region,
              const Array& bounds, const Fit& fit);

}  // namespace irvet

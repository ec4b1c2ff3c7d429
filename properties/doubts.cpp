#include "properties/doubts.h"

namespace irvet {

std::span<const DoubtRow> all_doubts() {
  static constexpr DoubtRow kRows[] = {
      {Doubt::KernelDiffers, "kernel-differs", "the runtime disagrees with irvet on the original",
       "The elements or shapes on which they disagree"},
      {Doubt::Unconfirmed, "unconfirmed", "the runtime shows no such difference",
       "The elements or shapes that the runtime gets right for the result"},
      {Doubt::Unsteady, "unsteady", "the runtime cannot run the original, or gives other values each time",
       "Values that only the runtime could compute"},
      {Doubt::LeftOpen, "left-open", "the specification leaves the result open there, and the runtime cannot tell",
       "Finite elements that the result's own bounds leave undecided"},
      {Doubt::IllConditioned, "ill-conditioned", "the original leaves its own error bounds",
       "The results in which it does"},
      {Doubt::SmallDifference, "small-difference", "a rounded constant could explain so small a difference",
       "Elements within eight radii, unless the result has no new constant and differs in f64 too"},
      {Doubt::Overflow, "overflow", "regrouping can overflow so near the end of the range",
       "Elements that depend on a value of 1e36 or more, and are right when the result runs in f64"},
      {Doubt::NanForInfinity, "nan-for-infinity", "regrouping can turn an infinite sum or product into NaN",
       "Such elements of a result whose operators changed"},
      {Doubt::Requantized, "requantized", "its contract lets it quantize anew",
       "Results that depend on a quantizer whose scale is new or gone"},
      {Doubt::UnpairedDraws, "unpaired-draws", "the random numbers of the two programs cannot be paired",
       "Results that depend on a random operator"},
      {Doubt::MadeUpValue, "made-up-value", "irvet made up the value of an operator that nothing can run",
       "Results that depend on that operator"},
      {Doubt::InferenceDiffers, "inference-differs", "the format's own inference rejects the original's types",
       "Stated types. All else is still checked"},
      {Doubt::HarmlessTypeError, "harmless-type-error",
       "the format's checker accepts the result, and the runtime shows no harm", "That one type rule"},
      {Doubt::TiedSizes, "tied-sizes", "a runtime need not hold inputs to the names of their dims",
       "Inputs that differ in two dims to which the result gives one name"},
      {Doubt::DroppedDefault, "dropped-default", "no value that was given for it made a difference",
       "The loss of one input that has a default"},
  };
  return kRows;
}

const DoubtRow& row_of(Doubt doubt) { return all_doubts()[static_cast<size_t>(doubt)]; }

}  // namespace irvet

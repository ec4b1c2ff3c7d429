#pragma once

#include <map>
#include <optional>
#include <vector>

#include "verifier/ir/rewrite.h"

// Quantized constants, and the original's constants that they stand for.
namespace irvet {

using OperandValues = std::vector<std::optional<Tensor>>;

/// The operands from `first` on. Nothing unless all follow from constants. One that is left out stays so.
std::optional<OperandValues> constant_operands(const Rewriter& rewriter, const Binding& binding, size_t first = 0);

/// A constant that comes from levels, with how far each element is from the next value that it could have.
struct RoundedWeight {
  Tensor values;
  Tensor steps;
  DType levels = DType::I8;
};

/// Nothing unless the binding dequantizes a constant, or moves the elements of one that was.
std::optional<RoundedWeight> rounded_weight(const Rewriter& rewriter, const Binding& binding);

class OriginalWeights {
 public:
  explicit OriginalWeights(const Function& main);

  bool has_one_of(const Type& type) const;
  /// The nearest constant that rounds to the weight, as it is or transposed. Nothing if the steps waste the levels.
  std::optional<Tensor> source_of(const RoundedWeight& weight) const;

 private:
  std::vector<Tensor> shaped_like(const Tensor& values, bool transposed) const;

  /// By their dims other than 1.
  std::multimap<Sizes, Tensor> constants_;
};

}  // namespace irvet

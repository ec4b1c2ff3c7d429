#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "families/runtime.h"
#include "verifier/numerics/arithmetic.h"

namespace irvet {

/// One use of an operator that irvet cannot run itself. A value of a type that irvet lacks, such as a sequence, is
/// never computed alone: it is a closure over its operator, and that becomes part of each call that reads it.
class NodeCall {
 public:
  /// The call gives the results at the positions in `wanted`.
  NodeCall(const Module& program, const Function& function, const Binding& binding, const Values& operands,
           std::vector<size_t> wanted, std::optional<uint16_t> seed);

  /// The value of a result that is not computed.
  static Value deferred(const Function& function, const Binding& binding, Values operands, size_t result);

  /// Two calls with one key are one function of their operands.
  uint64_t key() const { return key_; }
  const std::vector<Array>& operands() const { return operands_; }
  /// The midpoints, in the operands' own dtypes.
  std::vector<Tensor> centre() const;
  /// Whether the operand is a setting, such as axes or a scale, that kernels want as a constant.
  bool is_setting(size_t operand) const { return is_setting_[operand]; }
  /// Of all operands together.
  int64_t elements() const;
  bool is_whole_program() const { return is_whole_; }

  /// A result for each list of operands, all of which have the same settings. Throws Unsupported.
  std::vector<RuntimeResult> run(Runtime& runtime, const std::vector<std::vector<Tensor>>& operand_lists) const;

 private:
  Vars add(const Function& function, Binding binding, const Values& operands);

  const Module& program_;
  bool is_whole_ = false;
  Function main_;
  uint64_t key_ = 0;
  std::vector<Array> operands_;
  std::vector<bool> is_setting_;
};

/// The results of a call in a bounded run: the runtime's values at the centre, with radii from how far they move when
/// the operands move within their own. Nothing if the runtime fails at the centre. Throws Undecided and Unsupported.
std::optional<std::vector<Array>> measure(const NodeCall& call, Runtime& runtime, const ArithmeticOptions& arithmetic,
                                          int samples, bool is_seeded);

}  // namespace irvet

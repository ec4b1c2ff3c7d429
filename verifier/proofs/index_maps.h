#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "verifier/ir/module.h"

// Data movement, as maps from an index of the result to an index of an operand.
namespace irvet {

/// A place in a tensor, by its coordinates, its row-major offset, or both. Reshaping keeps the offset and transposing
/// keeps the coordinates, so carrying each for as long as it lasts avoids most nonlinear arithmetic.
struct Index {
  std::optional<Shape> coordinates;
  std::optional<Dim> offset;

  Shape coordinates_in(const Shape& shape) const;
  Dim offset_in(const Shape& shape) const;
};

/// One element of a leaf.
struct Read {
  Var leaf;
  Index index;
};

/// How one element is computed, with all data movement resolved.
struct Element {
  DType dtype = DType::F32;
  /// Exactly one of these three is set. `read` is a position in the tracer's reads.
  std::optional<size_t> read;
  std::optional<Tensor> constant;
  const Binding* operation = nullptr;
  /// Of an element-wise operation. One that is left out has none of the three.
  std::vector<Element> operands;

  bool is_given() const { return read || constant || operation != nullptr; }
};

/// Typed operators over leaves.
class Dataflow {
 public:
  virtual ~Dataflow() = default;
  virtual const Type& type(Var var) const = 0;
  virtual std::string name(Var var) const = 0;
  /// Null for a leaf.
  virtual const Binding* operation(Var var) const = 0;
  /// An element of a leaf as a scalar, if it is known.
  virtual std::optional<Tensor> element(Var leaf, const Index& index) const = 0;
};

/// Whether the tracer can follow the operator, given that what steers it is known.
bool can_trace(const Binding& binding);

class ElementTracer {
 public:
  /// `decide` says which side of a condition on sizes and coordinates to follow.
  ElementTracer(const Dataflow& flow, std::function<bool(const Cond&)> decide)
      : flow_(flow), decide_(std::move(decide)) {}

  /// Throws Unsupported for an operator that neither works element by element nor has an index map.
  Element at(Var var, const Index& index);

  const std::vector<Read>& reads() const { return reads_; }

 private:
  Element elementwise(const Binding& binding, const Type& result, const Index& index);
  Element moved(const Binding& binding, Var var, const Index& index);
  Element concatenated(const Binding& binding, Shape coordinates);
  Element padded(const Binding& binding, Shape coordinates);
  Shape sliced(const Binding& binding, Shape coordinates) const;
  Shape gathered(const Binding& binding, const Shape& coordinates) const;
  Shape unsplit(const Binding& binding, Var part, Shape coordinates) const;
  Element only_element(Var var);
  Shape list(Var var) const;
  /// The operand that lists axes, counted from the front; or the first `count` axes, if it is left out.
  Sizes axes(Var var, int64_t rank, size_t count) const;

  const Dataflow& flow_;
  std::function<bool(const Cond&)> decide_;
  std::vector<Read> reads_;
  int steps_ = 0;
};

/// The index into an operand that is broadcast to `result`. Axes that only the operand has get 0.
Index broadcast_index(const Index& index, const Shape& result, const Shape& operand);

}  // namespace irvet

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "verifier/ir/dim.h"
#include "verifier/tensor/tensor.h"

namespace irvet {

/// Beware that `Shape{n}` is one dim, and `Shape(n)` is n zeros.
using Shape = std::vector<Dim>;

Shape to_shape(const Sizes& sizes);
/// The sizes, if every dim is a constant.
std::optional<Sizes> to_sizes(const Shape& shape);
Dim element_count(const Shape& shape);
std::string to_text(const Shape& shape);

enum class TypeKind : uint8_t {
  None,  ///< Not stated, or not inferred yet.
  Tensor,
  Tuple,
  Function,
  Sequence,  ///< Any number of tensors of one dtype.
  Optional,  ///< A tensor or a sequence, or nothing.
  Data,      ///< An algebraic data type of the module, by name.
  Opaque,    ///< A foreign type that irvet does not model.
};

class Type;
using Types = std::vector<Type>;

/// The type of a value: immutable and cheap to copy. A tensor type may also say what the tensor holds. Those
/// contents are a finding of the type checker: they are not printed, and `identical` ignores them.
/// Making one that passes a limit of verifier/support/limits.h throws PastLimit.
class Type {
 public:
  /// Integer tensors of up to this many elements carry symbolic values.
  static constexpr int64_t kMaxValues = 64;

  Type() = default;
  /// A tensor.
  Type(DType dtype, Shape shape);
  static Type unranked(DType dtype);
  static Type tuple(Types fields);
  static Type function(Types params, Types results);
  static Type data(std::string name);
  /// `item` covers each of its tensors.
  static Type sequence(const Type& item);
  /// A sequence that is known to have just these.
  static Type sequence(DType dtype, Types items);
  static Type optional(const Type& item);
  /// `description` is the foreign format's own, or empty if not even that is known.
  static Type opaque(std::string description = {});
  /// The type of a constant, which carries it.
  static Type of(const Tensor& constant);

  TypeKind kind() const { return node_ ? node_->kind : TypeKind::None; }
  bool is_none() const { return !node_; }
  bool is_tensor() const { return kind() == TypeKind::Tensor; }
  bool is_container() const { return kind() == TypeKind::Sequence || kind() == TypeKind::Optional; }

  // Of a tensor.
  DType dtype() const { return node_->dtype; }
  bool has_rank() const { return node_ && node_->has_rank; }
  int64_t rank() const { return static_cast<int64_t>(node_->shape.size()); }
  const Shape& shape() const { return node_->shape; }
  /// A negative axis counts from the end.
  const Dim& dim(int64_t axis) const { return node_->shape.at(axis < 0 ? axis + rank() : axis); }
  /// The sizes, if it is a tensor whose dims are all constants.
  std::optional<Sizes> sizes() const;
  Type with_dtype(DType dtype) const;

  /// The tensor, if the value is a constant.
  const Tensor* constant() const { return contents_ && contents_->constant ? &*contents_->constant : nullptr; }
  /// The elements of a small integer or bool tensor, in row-major order, if they are known. Some may be unknown dims.
  std::optional<Shape> values() const;
  Type with_values(Shape values) const;
  /// The types of a sequence's tensors, if their number is known.
  const Types* items() const { return contents_ && kind() == TypeKind::Sequence ? &contents_->items : nullptr; }
  /// Without a constant, values or items.
  Type plain() const;

  /// What a container holds.
  const Type& item() const { return node_->fields.front(); }

  /// A tuple's fields, or a function's parameters.
  const Types& fields() const { return node_->fields; }
  const Types& results() const { return node_->results; }
  /// A data type's name, or an opaque type's description.
  const std::string& name() const { return node_->name; }

  /// With the given sizes put in, at any depth.
  Type substitute(const SizeMap& sizes) const;
  void collect_size_names(std::set<std::string>& names) const;

  friend bool identical(const Type& a, const Type& b);

 private:
  struct Node {
    TypeKind kind = TypeKind::None;
    DType dtype = DType::F32;
    bool has_rank = false;
    Shape shape;
    Types fields;
    Types results;
    std::string name;
    int nesting = 0;
    size_t parts = 0;
  };
  struct Contents {
    std::optional<Tensor> constant;
    Shape values;
    Types items;
  };
  explicit Type(Node node);

  std::shared_ptr<const Node> node_;
  std::shared_ptr<const Contents> contents_;
};

/// Whether the two are written alike. Unknown dims are alike here, though they need not be equal.
bool identical(const Type& a, const Type& b);

/// Whether one value could have both types: nothing that both state is provably different.
bool consistent(const Type& a, const Type& b);

/// The most exact type that covers both, with dims that differ made unknown. None if kinds or dtypes differ.
Type join(const Type& a, const Type& b);

/// `f32[2,N,?]`, `f32[*]` for an unknown rank, `(f32[2], i64[])`, `fn(f32[2]) -> (f32[2])`, `seq(f32[?])`,
/// `optional(f32[2])`, `List`, `opaque "..."`.
std::string to_text(const Type& type);

}  // namespace irvet

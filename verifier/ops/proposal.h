#pragma once

#include <cstdint>
#include <string_view>

#include "verifier/ir/attrs.h"
#include "verifier/ir/type.h"
#include "verifier/support/random.h"

namespace irvet {

/// The values for which an operand gives a meaningful result. The generator mostly, not always, keeps to it.
enum class Domain : uint8_t { Any, Positive, NonZero, Small };

/// How an operator's record asks the generator for operands, in order, and sets attributes. The record proposes and
/// its type rule judges, so a proposal may sometimes be wrong. Attributes that it does not set come from their choices.
class Proposal {
 public:
  virtual ~Proposal() = default;

  virtual Random& random() = 0;
  /// The type of the value to build on. It has a rank; its dims may be symbolic or unknown.
  virtual const Type& subject() const = 0;
  /// A size that the dim has in a typical run of this program.
  virtual int64_t size(const Dim& dim) const = 0;
  /// A new small size, often equal to others in the program, and now and then 0 or 1.
  virtual int64_t draw_size(int64_t at_least) = 0;
  /// One of these dtypes, preferring those that this case uses.
  virtual DType draw_dtype(DTypeSet among) = 0;

  virtual void add_subject(Domain domain = Domain::Any) = 0;
  /// Some value of this type: one in scope, a new input or a new constant.
  virtual void add(DType dtype, const Shape& shape, Domain domain = Domain::Any) = 0;
  /// Some value whose shape broadcasts with this one. With `may_widen`, the result may be larger than it.
  virtual void add_broadcast(DType dtype, const Shape& shape, bool may_widen, Domain domain = Domain::Any) = 0;
  /// A weight: like `add`, but most often a constant.
  virtual void add_weight(DType dtype, const Shape& shape, Domain domain = Domain::Any) = 0;
  virtual void add_constant(Tensor value) = 0;
  /// An i64 vector with these elements: a constant, or shape arithmetic where they are symbolic.
  virtual void add_sizes(const Shape& values) = 0;
  /// Leaves an optional operand out.
  virtual void skip() = 0;

  virtual void set(std::string_view attr, Attr value) = 0;
  /// Keeps an attribute at its default.
  virtual void leave(std::string_view attr) = 0;
  virtual void set_result_count(int count) = 0;
  /// The operator does not suit this subject. The record returns at once.
  virtual void give_up() = 0;
};

}  // namespace irvet

#pragma once

#include <map>
#include <string>
#include <vector>

#include "verifier/proofs/index_maps.h"
#include "verifier/solver/smt.h"

namespace irvet {

/// How far two floats must be apart to differ.
enum class Gap : uint8_t {
  Bits,
  Value,  ///< 0 and -0 are alike.
  Gross,  ///< The first is finite, and the second is not within 1% of it.
};

/// Asks whether two elements can differ. Over Theory::Bits integers are bit-vectors and floats are IEEE 754's, with 0
/// and -0 apart and all NaNs alike. Over Theory::Reals floats are real numbers.
///
/// An operator that has no formula here is taken to be any function, which can spoil a proof but never fake one.
/// Methods throw Unsupported for what the theory cannot say.
class ElementQuery {
 public:
  /// `classes` has, for each read, the first read that is known to be of the same element.
  ElementQuery(Theory theory, std::vector<size_t> classes) : classes_(std::move(classes)) { query_.theory = theory; }

  void assume(const Element& condition);
  /// Requires that the two differ where ONNX specifies the first. False if they are one and the same formula.
  bool require_different(const Element& before, const Element& after, Gap gap = Gap::Bits);
  /// The same, where an element that ONNX leaves open counts as a difference too.
  bool require_distinct(const Element& before, const Element& after, Gap gap);
  /// Requires that a read lies between two scalars of its dtype.
  void require_between(size_t read, const Tensor& low, const Tensor& high);
  /// Requires that a float read is 0, or at least this large.
  void require_magnitude(size_t read, const Tensor& least);

  const SmtQuery& query() const { return query_; }
  /// What a read gives in a model, as a scalar.
  Tensor value(size_t read, DType dtype, const SmtAnswer& answer) const;

 private:
  struct Term {
    std::string text;
    /// Where ONNX specifies the value.
    std::string defined = "true";
  };

  bool over_reals() const { return query_.theory == Theory::Reals; }
  std::string sort(DType dtype) const;
  /// A name for the formula: the same name each time.
  std::string named(DType dtype, const std::string& formula);
  /// An unknown of this dtype: the same for the same key.
  std::string unknown(DType dtype, const std::string& key);
  std::string literal(const Tensor& scalar) const;
  std::string number(DType dtype, double value) const { return literal(Tensor::scalar(dtype, value)); }

  Term term(const Element& element);
  Term operation(const Element& element, const std::vector<std::string>& x);
  Term cast(DType from, DType to, const std::string& x) const;
  /// By the operator's name. Nothing if it has no formula.
  std::optional<Term> arithmetic(std::string_view op, DType dtype, const std::vector<std::string>& x);
  std::string extremum(bool largest, DType dtype, const std::string& a, const std::string& b);
  std::string less(DType dtype, const std::string& a, const std::string& b) const;
  std::string alike(DType dtype, const std::string& was, const std::string& now, Gap gap) const;
  std::string equal(DType dtype, const std::string& a, const std::string& b) const;

  std::vector<size_t> classes_;
  SmtQuery query_;
  std::map<std::string, std::string> names_;
  std::map<std::string, size_t> unknowns_;
};

}  // namespace irvet

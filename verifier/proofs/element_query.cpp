#include "verifier/proofs/element_query.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "verifier/ir/equality.h"
#include "verifier/ops/op.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

/// An operator's formula in each kind of number, with `{0}` and `{1}` for its operands. Empty where it has none.
struct Formula {
  std::string_view op;
  std::string_view ieee;
  std::string_view real;
  std::string_view signed_bits;
  std::string_view unsigned_bits;
};

constexpr Formula kFormulas[] = {
    {"Add", "(fp.add RNE {0} {1})", "(+ {0} {1})", "(bvadd {0} {1})", "(bvadd {0} {1})"},
    {"Sub", "(fp.add RNE {0} (fp.neg {1}))", "(- {0} {1})", "(bvsub {0} {1})", "(bvsub {0} {1})"},
    {"Mul", "(fp.mul RNE {0} {1})", "(* {0} {1})", "(bvmul {0} {1})", "(bvmul {0} {1})"},
    {"Div", "(fp.div RNE {0} {1})", "(/ {0} {1})", "(bvsdiv {0} {1})", "(bvudiv {0} {1})"},
    {"Neg", "(fp.neg {0})", "(- {0})", "(bvneg {0})", ""},
    {"Abs", "(fp.abs {0})", "(ite (< {0} 0.0) (- {0}) {0})", "(ite (bvslt {0} (bvsub {0} {0})) (bvneg {0}) {0})",
     "{0}"},
    {"Sqrt", "(fp.sqrt RNE {0})", "", "", ""},
    {"Floor", "(fp.roundToIntegral RTN {0})", "", "", ""},
    {"Ceil", "(fp.roundToIntegral RTP {0})", "", "", ""},
    {"Round", "(fp.roundToIntegral RNE {0})", "", "", ""},
    {"IsNaN", "(fp.isNaN {0})", "", "", ""},
};

/// The widths of exponent and significand, as SMT-LIB writes them.
std::string_view float_format(DType dtype) {
  if (dtype == DType::F16) return "5 11";
  if (dtype == DType::BF16) return "8 8";
  return dtype == DType::F32 ? "8 24" : "11 53";
}

bool is_signed(DType dtype) { return kSignedInts.contains(dtype); }

std::string bits_sort(DType dtype) { return fmt::format("(_ BitVec {})", bit_width(dtype)); }

std::string from_bits(DType dtype, const std::string& bits) {
  return is_float(dtype) ? fmt::format("((_ to_fp {}) {})", float_format(dtype), bits) : bits;
}

std::string real_literal(double value) {
  if (!std::isfinite(value)) throw Unsupported("{} is not a real number", value);
  // Every double has a finite decimal form, of at most this many places.
  std::string digits = fmt::format("{:.1074f}", std::abs(value));
  digits.resize(std::max(digits.find_last_not_of('0') + 1, digits.find('.') + 2));
  return value < 0 ? "(- " + digits + ")" : digits;
}

std::string both(const std::string& a, const std::string& b) {
  if (a == "true" || a == b) return b;
  return b == "true" ? a : fmt::format("(and {} {})", a, b);
}

std::string read_key(size_t read) { return fmt::format("read {}", read); }

}  // namespace

void ElementQuery::assume(const Element& condition) { query_.require(term(condition).text); }

bool ElementQuery::require_different(const Element& before, const Element& after, Gap gap) {
  const Term was = term(before);
  const Term now = term(after);
  query_.require(was.defined);
  query_.require(fmt::format("(not (and {} {}))", now.defined, alike(before.dtype, was.text, now.text, gap)));
  return was.text != now.text || (now.defined != "true" && now.defined != was.defined);
}

bool ElementQuery::require_distinct(const Element& before, const Element& after, Gap gap) {
  const Term was = term(before);
  const Term now = term(after);
  if (was.text == now.text && was.defined == now.defined) return false;
  query_.require(
      fmt::format("(not (and {} {} {}))", was.defined, now.defined, alike(before.dtype, was.text, now.text, gap)));
  return true;
}

void ElementQuery::require_between(size_t read, const Tensor& low, const Tensor& high) {
  const DType dtype = low.dtype();
  if (dtype == DType::Bool) return;
  const std::string x = unknown(dtype, read_key(classes_[read]));
  query_.require(fmt::format("(not (or {} {}))", less(dtype, x, literal(low)), less(dtype, literal(high), x)));
  if (is_float(dtype)) query_.require(equal(dtype, x, x));
}

void ElementQuery::require_magnitude(size_t read, const Tensor& least) {
  const std::string x = unknown(least.dtype(), read_key(classes_[read]));
  query_.require(fmt::format("(or (fp.isZero {0}) (fp.geq (fp.abs {0}) {1}))", x, literal(least)));
}

std::string ElementQuery::alike(DType dtype, const std::string& was, const std::string& now, Gap gap) const {
  std::string same = fmt::format("(= {} {})", was, now);
  if (gap == Gap::Bits || !is_float(dtype)) return same;
  if (gap == Gap::Value) return fmt::format("(or {} {})", same, equal(dtype, was, now));
  return fmt::format(
      "(or (fp.isNaN {0}) (fp.isInfinite {0}) (fp.leq (fp.abs (fp.sub RNE {0} {1})) (fp.mul RNE (fp.abs {0}) {2})))",
      was, now, number(dtype, 0x1p-7));
}

Tensor ElementQuery::value(size_t read, DType dtype, const SmtAnswer& answer) const {
  const auto found = unknowns_.find(read_key(classes_[read]));
  const SmtValue model = found == unknowns_.end() ? SmtValue() : answer.values[found->second];
  if (over_reals() && is_float(dtype)) return Tensor::scalar(dtype, model.real);
  std::string bytes(bit_width(dtype) / 8, '\0');
  std::memcpy(bytes.data(), &model.bits, bytes.size());
  return Tensor::from_bytes(dtype, {}, bytes);
}

std::string ElementQuery::sort(DType dtype) const {
  if (dtype == DType::Bool) return "Bool";
  if (over_reals() && !is_float(dtype)) throw Unsupported("integers are not real numbers");
  if (over_reals()) return "Real";
  return is_float(dtype) ? fmt::format("(_ FloatingPoint {})", float_format(dtype)) : bits_sort(dtype);
}

std::string ElementQuery::named(DType dtype, const std::string& formula) {
  if (!formula.starts_with('(')) return formula;
  const auto [entry, is_new] = names_.try_emplace(formula, fmt::format("t{}", names_.size()));
  if (is_new) query_.body += fmt::format("(define-fun {} () {} {})\n", entry->second, sort(dtype), formula);
  return entry->second;
}

std::string ElementQuery::unknown(DType dtype, const std::string& key) {
  // A float is declared by its bits, so that a model gives them.
  const bool by_bits = is_float(dtype) && !over_reals();
  const auto [entry, is_new] = unknowns_.try_emplace(key, query_.unknowns.size());
  if (is_new) query_.declare(by_bits ? bits_sort(dtype) : sort(dtype));
  const std::string& symbol = query_.unknowns[entry->second].first;
  return by_bits ? named(dtype, from_bits(dtype, symbol)) : symbol;
}

std::string ElementQuery::literal(const Tensor& scalar) const {
  const DType dtype = scalar.dtype();
  if (dtype == DType::Bool) return scalar.as_int(0) != 0 ? "true" : "false";
  if (sort(dtype) == "Real") return real_literal(scalar.as_double(0));
  uint64_t bits = 0;
  const std::string bytes = scalar.to_bytes();
  std::memcpy(&bits, bytes.data(), bytes.size());
  return from_bits(dtype, fmt::format("(_ bv{} {})", bits, bit_width(dtype)));
}

ElementQuery::Term ElementQuery::term(const Element& element) {
  if (element.read) return {unknown(element.dtype, read_key(classes_[*element.read]))};
  if (element.constant) return {named(element.dtype, literal(*element.constant))};
  const Binding& binding = *element.operation;
  const std::optional<Tensor>& exponent = element.operands.back().constant;
  if (over_reals() && binding.is("Pow") && exponent && exponent->as_double(0) == 2) {
    const Term base = term(element.operands[0]);
    return {named(element.dtype, fmt::format("(* {0} {0})", base.text)), base.defined};
  }
  std::vector<Term> operands;
  std::vector<std::string> texts;
  std::string defined = "true";
  for (const Element& operand : element.operands) {
    operands.push_back(operand.is_given() ? term(operand) : Term());
    texts.push_back(operands.back().text);
    defined = both(defined, operands.back().defined);
  }
  if (binding.is("Where") && defined != "true") {
    defined =
        both(operands[0].defined, fmt::format("(ite {} {} {})", texts[0], operands[1].defined, operands[2].defined));
  }
  // Z3 cannot show that a float sum or product commutes.
  if (binding.op->traits.commutative && texts.size() == 2) std::ranges::sort(texts);
  const Term result = operation(element, texts);
  return {named(element.dtype, result.text), both(defined, result.defined)};
}

ElementQuery::Term ElementQuery::operation(const Element& element, const std::vector<std::string>& x) {
  const Binding& binding = *element.operation;
  const std::string& op = binding.name();
  const DType dtype = element.operands[0].dtype;
  if (op == "Cast" || op == "CastLike") return cast(dtype, element.dtype, x[0]);
  if (op == "Where") return {fmt::format("(ite {} {} {})", x[0], x[1], x[2])};
  if (op == "Not") return {fmt::format("(not {})", x[0])};
  if (op == "And" || op == "Or") return {fmt::format("({} {} {})", op == "And" ? "and" : "or", x[0], x[1])};
  if (op == "Xor") return {fmt::format("(xor {} {})", x[0], x[1])};
  if (op == "Equal") return {equal(dtype, x[0], x[1])};
  if (op.starts_with("Less") || op.starts_with("Greater")) {
    const std::string strictly = op.starts_with("Less") ? less(dtype, x[0], x[1]) : less(dtype, x[1], x[0]);
    return {op.ends_with("OrEqual") ? fmt::format("(or {} {})", strictly, equal(dtype, x[0], x[1])) : strictly};
  }
  if (op == "Relu") return {extremum(true, dtype, x[0], number(dtype, 0))};
  if (op == "Clip" || op == "Max" || op == "Min" || op == "Sum") {
    std::string result = x[0];
    for (size_t i = 1; i < x.size(); ++i) {
      if (x[i].empty()) continue;
      const bool largest = op == "Max" || (op == "Clip" && i == 1);
      result = op == "Sum" ? arithmetic("Add", dtype, {result, x[i]})->text : extremum(largest, dtype, result, x[i]);
    }
    return {result};
  }
  const std::optional<Term> known =
      op == "Reciprocal" ? arithmetic("Div", dtype, {number(dtype, 1), x[0]}) : arithmetic(op, dtype, x);
  if (known) return *known;
  return {unknown(element.dtype, fmt::format("{} {:x} {}", op, hash_operation(binding), join(x, " ")))};
}

std::optional<ElementQuery::Term> ElementQuery::arithmetic(std::string_view op, DType dtype,
                                                           const std::vector<std::string>& x) {
  const auto* formula = std::ranges::find(kFormulas, op, &Formula::op);
  if (formula == std::end(kFormulas)) return std::nullopt;
  const std::string_view of_floats = over_reals() ? formula->real : formula->ieee;
  const std::string_view of_integers = is_signed(dtype) ? formula->signed_bits : formula->unsigned_bits;
  const std::string_view pattern = is_float(dtype) ? of_floats : of_integers;
  if (pattern.empty()) return std::nullopt;
  Term result{fmt::format(fmt::runtime(pattern), x.front(), x.back())};
  if (op == "Div" && (over_reals() || !is_float(dtype)))
    result.defined = fmt::format("(distinct {} {})", x[1], number(dtype, 0));
  return result;
}

ElementQuery::Term ElementQuery::cast(DType from, DType to, const std::string& x) const {
  if (from == to) return {x};
  if (to == DType::Bool) return {fmt::format("(not {})", equal(from, x, number(from, 0)))};
  if (from == DType::Bool) return {fmt::format("(ite {} {} {})", x, number(to, 1), number(to, 0))};
  if (over_reals()) {
    if (!is_lossless_cast(from, to)) throw Unsupported("a cast rounds");
    return {x};
  }
  if (is_float(to)) {
    return {fmt::format("((_ {} {}) RNE {})", kUnsignedInts.contains(from) ? "to_fp_unsigned" : "to_fp",
                        float_format(to), x)};
  }
  const int width = bit_width(to);
  if (is_float(from)) {
    const std::string wide = cast(from, DType::F64, x).text;
    const double limit = std::ldexp(1, is_signed(to) ? width - 1 : width);
    const double below = std::min(lowest_value(to) - 1, std::nextafter(lowest_value(to), -INFINITY));
    return {fmt::format("((_ {} {}) RTZ {})", is_signed(to) ? "fp.to_sbv" : "fp.to_ubv", width, x),
            fmt::format("(and (fp.gt {0} {1}) (fp.lt {0} {2}))", wide, number(DType::F64, below),
                        number(DType::F64, limit))};
  }
  if (width <= bit_width(from)) return {fmt::format("((_ extract {} 0) {})", width - 1, x)};
  return {fmt::format("((_ {} {}) {})", is_signed(from) ? "sign_extend" : "zero_extend", width - bit_width(from), x)};
}

/// As IEEE 754's maximum and minimum: NaN wins, and -0 is below 0.
std::string ElementQuery::extremum(bool largest, DType dtype, const std::string& a, const std::string& b) {
  const std::string& low = largest ? a : b;
  const std::string& high = largest ? b : a;
  std::string takes_b = less(dtype, low, high);
  if (is_float(dtype) && !over_reals()) {
    takes_b = fmt::format("(or (fp.isNaN {}) {} (and (fp.isNegative {}) (fp.isPositive {})))", b, takes_b, low, high);
  }
  return named(dtype, fmt::format("(ite {} {} {})", takes_b, b, a));
}

std::string ElementQuery::less(DType dtype, const std::string& a, const std::string& b) const {
  const std::string_view of_floats = over_reals() ? "<" : "fp.lt";
  const std::string_view of_integers = is_signed(dtype) ? "bvslt" : "bvult";
  return fmt::format("({} {} {})", is_float(dtype) ? of_floats : of_integers, a, b);
}

std::string ElementQuery::equal(DType dtype, const std::string& a, const std::string& b) const {
  return fmt::format("({} {} {})", is_float(dtype) && !over_reals() ? "fp.eq" : "=", a, b);
}

}  // namespace irvet

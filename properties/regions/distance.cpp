#include "properties/regions/distance.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "verifier/numerics/balls.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

double share_apart(double a, double b, double typical) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  if (!std::isfinite(a - b)) return 1;
  return std::min(1.0, std::abs(a - b) / (std::max(std::abs(a), std::abs(b)) + typical));
}

double root_of_mean(double squares, int64_t count) {
  return count > 0 ? std::sqrt(squares / static_cast<double>(count)) : 0;
}

/// Bounds that are too wide to say anything still pass an error that such arithmetic usually has.
double plausible_error(const Array& bounds, Numerics budget) {
  if (!bounds.lineage.coarse) return 1e-4;
  return budget == Numerics::Int8 ? 0.2 : budget == Numerics::BF16 ? 0.04 : 0.01;
}

}  // namespace

Fingerprint::Fingerprint(const Tensor& tensor) {
  std::vector<double> sizes;
  for (size_t i = 0; i < elements.size() && tensor.size() > 0; ++i) {
    const bool takes_all = tensor.size() <= std::ssize(elements);
    elements[i] = tensor.as_double(static_cast<int64_t>((takes_all ? i : mix_bits(i + 1)) % tensor.size()));
    if (std::isfinite(elements[i]) && elements[i] != 0) sizes.push_back(std::abs(elements[i]));
  }
  if (sizes.empty()) return;
  const auto middle = sizes.begin() + (std::ssize(sizes) - 1) / 2;
  std::ranges::nth_element(sizes, middle);
  typical = *middle;
}

double distance_between(const Fingerprint& a, const Fingerprint& b) {
  double squares = 0;
  for (size_t i = 0; i < a.elements.size(); ++i) {
    const double share = share_apart(a.elements[i], b.elements[i], std::min(a.typical, b.typical));
    squares += share * share;
  }
  return root_of_mean(squares, std::ssize(a.elements));
}

double distance_between(const Tensor& a, const Tensor& b) {
  const double typical = std::min(Fingerprint(a).typical, Fingerprint(b).typical);
  double squares = 0;
  for (int64_t i = 0; i < a.size(); ++i) {
    const double share = share_apart(a.as_double(i), b.as_double(i), typical);
    squares += share * share;
  }
  return root_of_mean(squares, a.size());
}

bool Fit::holds() const { return is_telling && worst_radii <= kAllowedRadii; }

Fit fit_of(const Array& bounds, const Tensor& tensor, Numerics budget) {
  const Balls balls(bounds);
  const double typical = Fingerprint(bounds.mid).typical;
  // As for the results of a whole run.
  const double useful_share = bounds.lineage.coarse ? 0.25 : 0.01;
  const bool are_integers = !is_float(bounds.dtype) && !is_float(tensor.dtype());
  Fit fit;
  int64_t finite = 0;
  int64_t same = 0;
  bool strays = false;
  for (int64_t i = 0; i < bounds.size(); ++i) {
    const Ball ball = balls[i];
    const double value = tensor.as_double(i);
    const bool is_same = value == ball.mid && (!are_integers || tensor.as_int(i) == bounds.mid.as_int(i));
    const double share = share_apart(ball.mid, value, typical);
    const double reach = ball.radius == 0 ? 0 : ball.reach() / (std::abs(ball.mid) + typical);
    fit.overflows |= std::isfinite(ball.mid) && !std::isfinite(value);
    same += is_same ? 1 : 0;
    if (!ball.is_decided()) {
      strays |= !is_same && !std::isnan(ball.mid) && (are_integers || share > useful_share);
      continue;
    }
    ++finite;
    fit.error += share * share;
    fit.bound += std::min(1.0, reach * reach);
    const double distance = std::abs(value - ball.mid);
    if (is_same || distance < fit.worst_radii * ball.radius) continue;
    fit.worst_radii = ball.radius > 0 && !std::isnan(distance) ? distance / ball.radius : INFINITY;
    fit.worst_element = i;
  }
  fit.error = root_of_mean(fit.error, finite);
  fit.bound = root_of_mean(fit.bound, finite);
  fit.is_bounded = !strays && 2 * std::max(finite, same) >= bounds.size();
  fit.is_telling = fit.is_bounded && (fit.bound <= useful_share || fit.error <= plausible_error(bounds, budget));
  return fit;
}

}  // namespace irvet

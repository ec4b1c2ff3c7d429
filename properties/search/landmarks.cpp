#include "properties/search/landmarks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/ops/op.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

constexpr size_t kMostValues = 64;
constexpr size_t kMostTurns = 48;
constexpr int64_t kListedElements = 64;
constexpr int64_t kLargestSize = 1 << 20;

/// How promising a landmark is, from the most.
enum Promise : uint8_t { kNewTurn, kComparison, kNewOperator, kAnyOperator, kPromises };

/// The bits of a float's significand.
int digits_of(DType dtype) {
  if (dtype == DType::F16) return 11;
  if (dtype == DType::BF16) return 8;
  return dtype == DType::F32 ? 24 : 53;
}

/// The first values that a cast loses.
std::vector<Number> limits_of_cast(DType from, DType to) {
  if (is_lossless_cast(from, to)) return {};
  if (to == DType::Bool) return {0, 0.5};
  if (is_int(to)) return {nearest_in(to, INFINITY), nearest_in(to, -INFINITY), 0.5};
  if (kPacked.contains(to)) return {highest_value(to)};
  const Number first_lost = std::ldexp(Number{1}, digits_of(to)) + 1;
  // The range of bf16 is that of f32, at whose end sound rewrites overflow.
  if (to == DType::BF16 || to == DType::F64) return {first_lost};
  return {first_lost, highest_value(to), to == DType::F16 ? 0x1p-24 : 0x1p-149};
}

/// Where a function of one operand has a corner, a step or a pole, or overflows.
std::vector<Number> corners_of(const Binding& binding) {
  constexpr std::string_view kAtZero[] = {"Abs",        "Elu",  "LeakyRelu", "Log", "PRelu",
                                          "Reciprocal", "Relu", "Sign",      "Sqrt"};
  if (std::ranges::count(kAtZero, binding.name()) > 0) return {0};
  if (binding.is("Round")) return {0.5, 1.5, 2.5, -0.5};
  if (binding.is("Floor") || binding.is("Ceil")) return {1, -1};
  if (binding.is("Exp") || binding.is("Softplus")) return {89, -104};
  return {};
}

bool is_comparison(const Binding& binding) {
  return binding.is("Equal") || binding.name().starts_with("Less") || binding.name().starts_with("Greater");
}

bool compares_operands(const Binding& binding) {
  return is_comparison(binding) || binding.is("Min") || binding.is("Max") || binding.is("Clip");
}

/// Of an operator and its constants, whatever else it reads.
uint64_t local_hash(const Function& function, const Binding& binding) {
  uint64_t hash = hash_operation(binding);
  for (size_t i = 0; i < binding.operands.size(); ++i) {
    if (!binding.operands[i]) continue;
    const Type& type = function.type(binding.operands[i]);
    const uint64_t of_operand = type.constant() != nullptr ? type.constant()->hash()
                                : type.is_tensor()         ? static_cast<uint64_t>(type.dtype())
                                                           : 0;
    hash += hash_combine(binding.op->traits.commutative ? 0 : i, of_operand);
  }
  return hash;
}

void for_each_operator(const Module& program, const std::function<void(const Function&, const Binding&)>& visit) {
  for (const auto& function : program.functions()) {
    for_each_binding(function->body, [&](const Binding& binding) {
      if (binding.kind() != OpKind::Const) visit(*function, binding);
    });
  }
}

class LandmarkFinder {
 public:
  void add(const Function& function, const Binding& binding, bool is_in_result, bool is_new) {
    landmarks_.tests_for_nan |= binding.is("IsNaN");
    const Promise of_turns = is_new ? kNewTurn : is_comparison(binding) ? kComparison : kAnyOperator;
    const Promise of_others = is_new ? kNewOperator : kAnyOperator;
    for (size_t i = 0; i < binding.operands.size(); ++i) {
      if (!binding.operands[i]) continue;
      if (i > 0 && compares_operands(binding)) turns_[of_turns].push_back({&binding, is_in_result, 0, i});
      const Type& type = function.type(binding.operands[i]);
      const OperandSpec* spec = binding.kind() == OpKind::Tensor ? binding.op->operand_spec(i) : nullptr;
      add_sizes(type);
      if (spec == nullptr || !spec->steers) add_elements(type, compares_operands(binding) ? of_turns : of_others);
    }
    for (const AttrSpec& spec : binding.op->attrs) {
      const Attr* value = spec.kind == AttrKind::Float ? binding.find_attr(spec.name) : nullptr;
      if (value != nullptr) add_value(std::get<double>(*value), of_others);
    }
    std::vector<Number> corners = corners_of(binding);
    if (binding.is("Cast") || binding.is("CastLike")) {
      const Type& from = function.type(binding.operands[0]);
      if (from.is_tensor()) corners = limits_of_cast(from.dtype(), function.type(binding.result()).dtype());
    }
    for (const Number corner : corners) {
      add_value(corner, of_turns);
      turns_[of_turns].push_back({&binding, is_in_result, 0, std::nullopt, corner});
    }
  }

  Landmarks finish() {
    for (const Number plain : {0.0, 1.0, 0.25, 2.5}) values_[kNewOperator].push_back(plain);
    for (int promise = 0; promise < kPromises; ++promise) {
      for (const Number value : values_[promise]) {
        if (landmarks_.values.size() < kMostValues && std::ranges::count(landmarks_.values, value) == 0)
          landmarks_.values.push_back(value);
      }
      if (promise == kNewTurn) note_decisive_values();
      for (const Turn& turn : turns_[promise]) {
        if (landmarks_.turns.size() < kMostTurns) landmarks_.turns.push_back(turn);
      }
    }
    landmarks_.sizes.assign(sizes_.rbegin(), sizes_.rend());
    return std::move(landmarks_);
  }

 private:
  void note_decisive_values() {
    landmarks_.decisive_values = landmarks_.values.size();
    // What is compared or cast may be a size.
    for (const Number value : landmarks_.values) {
      if (value > 1 && value < kLargestSize) sizes_.insert(static_cast<int64_t>(value));
    }
  }

  void add_elements(const Type& type, Promise promise) {
    const Tensor* constant = type.constant();
    if (constant == nullptr || constant->size() == 0 || constant->dtype() == DType::Bool) return;
    // Of a weight, only as much as shows whether it is one value throughout.
    const int64_t listed = constant->size() <= kListedElements || promise == kNewTurn ? kListedElements : 1;
    for (int64_t i = 0; i < std::min(constant->size(), listed); ++i) add_value(number_at(*constant, i), promise);
  }

  void add_value(Number value, Promise promise) {
    const Number size = std::abs(value);
    constexpr Number kEpsilon = 1e-2;
    constexpr size_t kMostScales = 8;
    const bool is_new = promise == kNewTurn || promise == kNewOperator;
    if (is_new && size > 1e-34 && size < kEpsilon && landmarks_.scales.size() < kMostScales &&
        std::ranges::count(landmarks_.scales, std::sqrt(size)) == 0)
      landmarks_.scales.push_back(std::sqrt(size));
    // Far from 1 a sound regrouping overflows or underflows, so it takes a reason to go there.
    const bool is_moderate = size == 0 || (size >= 1e-12 && size <= 1e12);
    if (!std::isnan(value) && (is_moderate || promise == kNewTurn) && values_[promise].size() < 4 * kMostValues)
      values_[promise].push_back(value);
  }

  void add_sizes(const Type& type) {
    const Tensor* constant = type.constant();
    if (constant == nullptr) return;
    Sizes sizes = constant->shape();
    if (is_int(constant->dtype()) && constant->size() <= kListedElements)
      std::ranges::copy(constant->to_ints(), std::back_inserter(sizes));
    for (const int64_t size : sizes) {
      if (size > -kLargestSize && size < kLargestSize && std::abs(size) > 1) sizes_.insert(std::abs(size));
    }
  }

  Landmarks landmarks_;
  std::array<std::vector<Number>, kPromises> values_;
  std::array<std::vector<Turn>, kPromises> turns_;
  std::set<int64_t> sizes_;
};

}  // namespace

Landmarks find_landmarks(const Module& before, const Module& after) {
  struct Counted {
    const Function* function;
    const Binding* binding;
    bool is_in_result;
    uint64_t hash;
  };
  std::vector<Counted> operators;
  std::map<uint64_t, int> surplus;
  for (const bool is_in_result : {true, false}) {
    for_each_operator(is_in_result ? after : before, [&](const Function& function, const Binding& binding) {
      operators.push_back({&function, &binding, is_in_result, local_hash(function, binding)});
      surplus[operators.back().hash] += is_in_result ? 1 : -1;
    });
  }
  LandmarkFinder finder;
  for (const Counted& each : operators)
    finder.add(*each.function, *each.binding, each.is_in_result, surplus[each.hash] != 0);
  return finder.finish();
}

std::vector<Number> neighbourhood(Number value, DType dtype) {
  const Number at = nearest_in(dtype, value);
  std::vector<Number> around{at, at + 1, at - 1, 2 * at + 1, -at};
  if (is_float(dtype)) {
    const Number ulp = at == 0 ? 1e-3 : std::ldexp(Number{1}, std::ilogb(at) + 1 - digits_of(dtype));
    around = {at, at + ulp, at - ulp, at * 1.01L, at * 0.99L, at * 3, -at};
  }
  std::vector<Number> distinct;
  for (const Number each : around) {
    const Number held = nearest_in(dtype, each);
    if (!std::isnan(held) && std::ranges::count(distinct, held) == 0) distinct.push_back(held);
  }
  return distinct;
}

}  // namespace irvet

#include "generators/oddities.h"

#include <algorithm>
#include <cmath>

#include "generators/shrink/reducers.h"
#include "generators/values.h"
#include "verifier/ir/analysis.h"

namespace irvet {
namespace {

/// An edition is old if it is more than so many before the plainest.
constexpr int kRecentEditions = 5;

bool is_rare_dtype(DType dtype) {
  return !DTypeSet{DType::F32, DType::F16, DType::I64, DType::I32, DType::I8, DType::U8, DType::Bool}.contains(dtype);
}

/// The smallest epsilon in use is 1e-12, and what f16 cannot hold is seldom an activation or a weight.
bool is_special_number(DType dtype, Number number) {
  const Number size = std::abs(number);
  if (!is_float(dtype)) return size >= 1 << 24;
  return number == 0 ? std::signbit(number) : std::isnan(size) || size < 5e-13 || size >= 6e4;
}

bool has_special_number(const Tensor& tensor) {
  return std::ranges::any_of(numbers_of(tensor), [&](Number each) { return is_special_number(tensor.dtype(), each); });
}

Tensor with_usual_numbers(const Tensor& tensor, Number usual) {
  std::vector<Number> numbers = numbers_of(tensor);
  for (Number& number : numbers) {
    if (is_special_number(tensor.dtype(), number)) number = number == 0 ? 0 : number < 0 ? -usual : usual;
  }
  return tensor_of(tensor.dtype(), tensor.shape(), numbers);
}

void add_oddities_of_types(const Function& function, std::set<Oddity>& oddities) {
  const std::vector<Role> roles = find_roles(function);
  for_each_definition(function.body, [&](Var var) {
    const Type& type = function.type(var);
    if (!type.is_tensor()) return;
    if (is_rare_dtype(type.dtype())) oddities.insert(Oddity::RareDType);
    // An empty list of axes or sizes is a way to say something, and no data.
    if (type.has_rank() && !roles[var.id].steers &&
        std::ranges::any_of(type.shape(), [](const Dim& dim) { return dim.is(0); }))
      oddities.insert(Oddity::EmptyTensor);
  });
}

Edits edits_against(Oddity oddity, const Original& original, const Editions* editions) {
  Edits edits;
  switch (oddity) {
    case Oddity::EmptyTensor:
      for (const int64_t size : {1, 2})
        edits.emplace_back([=](Sketch& sketch) { return resize_dims(sketch, 0, size); });
      return edits;
    case Oddity::SpecialValue:
      for (const Number usual : {3.0L, 1000.0L}) {
        edits.emplace_back([&original, usual](Sketch& sketch) {
          for (const Leaf& leaf : original.leaves()) {
            if (!leaf.role.is_data()) continue;
            sketch.map_leaf(leaf, [&](const Tensor& value) { return with_usual_numbers(value, usual); });
          }
          return true;
        });
      }
      return edits;
    case Oddity::RareDType:
      return simplify_dtypes(original);
    case Oddity::OldEdition:
      for (const int age : {0, kRecentEditions}) {
        edits.emplace_back([=](Sketch& sketch) {
          // Editing drops the bytes of a given model, which would keep their own edition.
          sketch.main();
          editions->set(sketch.spelling, editions->plainest - age);
          return true;
        });
      }
  }
  return edits;
}

}  // namespace

std::string_view to_text(Oddity oddity) {
  constexpr std::string_view kNames[] = {"an empty tensor", "a special value", "a rare dtype", "an old edition"};
  return kNames[static_cast<int>(oddity)];
}

std::set<Oddity> oddities_of(const Case& test_case, const Editions* editions) {
  std::set<Oddity> oddities;
  for (const auto& function : test_case.program.functions()) add_oddities_of_types(*function, oddities);
  const Original original(test_case);
  for (const Leaf& leaf : original.leaves()) {
    if (!leaf.value || leaf.role.steers) continue;
    if (leaf.value->size() == 0) oddities.insert(Oddity::EmptyTensor);
    if (has_special_number(*leaf.value)) oddities.insert(Oddity::SpecialValue);
  }
  if (editions == nullptr) return oddities;
  const int wish = editions->in(test_case.spelling);
  const int oldest = editions->plainest - kRecentEditions;
  const bool is_as_given = test_case.program.source() != nullptr;
  if (wish < oldest && (is_as_given || editions->granted(test_case.program, wish) < oldest))
    oddities.insert(Oddity::OldEdition);
  return oddities;
}

std::vector<Case> cases_without(Oddity oddity, const Case& test_case, const Editions* editions) {
  const Original original(test_case);
  std::vector<Case> cases;
  for (const Edit& edit : edits_against(oddity, original, editions)) {
    Sketch sketch(original);
    std::optional<Case> candidate = edit(sketch) ? sketch.settle() : std::nullopt;
    if (candidate && still_runs(original, *candidate)) cases.push_back(std::move(*candidate));
  }
  return cases;
}

}  // namespace irvet

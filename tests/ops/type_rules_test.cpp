// Properties of every type rule, tried on variations of the worked cases.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "tests/ops/cases.h"
#include "verifier/check/check.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ops/kernel_call.h"
#include "verifier/support/limits.h"
#include "verifier/support/random.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet::test {
namespace {

std::vector<OpCase> all_cases() {
  std::vector<OpCase> cases = read_cases("values.txt");
  std::ranges::move(composite_cases(), std::back_inserter(cases));
  return cases;
}

Types operand_types(const OpCase& op_case) { return checked(op_case.module).main().types(op_case.binding().operands); }

std::string describe(const Binding& binding, const Types& operands) {
  std::string text = binding.name();
  for (const Type& type : operands) text += " " + (type.constant() ? to_text(*type.constant(), 12) : to_text(type));
  for (const auto& [name, value] : binding.attrs) text += " " + name + "=" + attr_text(value);
  return text;
}

/// A type that says less: no contents, no rank, or some dims unknown or named. `sizes` gets the names' values.
Type blurred(const Type& type, Random& random, SizeMap& sizes) {
  if (type.is_none() || random.chance(0.4)) return type;
  if (random.chance(0.15)) return Type::unranked(type.dtype());
  Shape shape = type.shape();
  for (Dim& dim : shape) {
    // An empty operand of Resize is one that is left out, which a type that hides its size cannot show.
    if (random.chance(0.3) || (dim.is(0) && type.rank() == 1)) continue;
    const std::string name = fmt::format("n{}", sizes.size());
    sizes[name] = dim.value();
    dim = random.chance(0.2) ? Dim::unknown() : Dim::named(name);
  }
  return Type(type.dtype(), shape);
}

TEST(TypeRules, AgreeWithThemselvesWhenTheyKnowLess) {
  Random random(1);
  for (const OpCase& op_case : all_cases()) {
    const Types exact_operands = operand_types(op_case);
    const Types exact = infer_tensor_op(op_case.binding(), exact_operands);
    for (int trial = 0; trial < 50; ++trial) {
      SizeMap sizes;
      Types operands;
      for (const Type& type : exact_operands) operands.push_back(blurred(type, random, sizes));
      SCOPED_TRACE(describe(op_case.binding(), operands));
      std::vector<Constraint> constraints;
      const Types results = infer_tensor_op(op_case.binding(), operands, &constraints);
      for (size_t i = 0; i < exact.size(); ++i) {
        ASSERT_TRUE(consistent(results[i].substitute(sizes), exact[i])) << to_text(results[i]);
      }
      for (const Constraint& constraint : constraints) {
        ASSERT_FALSE(constraint.condition.substitute(sizes).is_false()) << constraint.label;
      }
    }
  }
}

int64_t odd_int(Random& random) {
  constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
  if (random.chance(0.7)) return random.between(-3, 4);
  return random.pick<int64_t>({-kMax - 1, -kMax, kMax, kMax / 2, -kMax / 2, 1LL << 32, (1LL << 31) - 1, 100});
}

double odd_float(Random& random) { return random.pick<double>({0, -1, 0.3, 2, 1e-30, 1e30, INFINITY, -INFINITY, NAN}); }

Sizes odd_list(Random& random, Sizes list) {
  if (list.empty() || random.chance(0.3)) list.resize(random.index(5), 1);
  for (int64_t& value : list) value = random.chance(0.5) ? odd_int(random) : value;
  return list;
}

void spoil_attr(Random& random, Binding& binding) {
  const AttrSpec& spec = random.pick(binding.op->attrs);
  const std::string_view name = spec.name;
  if (spec.kind == AttrKind::Int) binding.attrs.set(name, odd_int(random));
  if (spec.kind == AttrKind::Float) binding.attrs.set(name, odd_float(random));
  if (spec.kind == AttrKind::Ints) binding.attrs.set(name, odd_list(random, binding.attr_or(name, Sizes{})));
  if (spec.kind == AttrKind::DType) binding.attrs.set(name, random.pick(kAllDTypes));
  if (spec.kind != AttrKind::String) return;
  if (!spec.choices.empty()) return binding.attrs.set(name, random.pick(spec.choices));
  std::string text = binding.attr_or(name, std::string());
  text.replace(random.index(text.size() + 1), random.index(2), random.pick({"", "i", "j", ",", "...", ".", "->"}));
  binding.attrs.set(name, text);
}

Tensor spoiled(Random& random, const Tensor& tensor, DType dtype) {
  Sizes shape = tensor.shape();
  if (random.chance(0.2)) shape.resize(random.index(shape.size() + 2), 1);
  if (!shape.empty() && random.chance(0.5)) shape[random.index(shape.size())] = random.between(0, 3);
  std::vector<double> floats = tensor.to_doubles();
  Sizes ints = tensor.to_ints();
  floats.resize(element_count(shape), 1);
  ints.resize(floats.size(), 1);
  for (size_t i = 0; i < ints.size(); ++i) {
    if (random.chance(0.4)) std::tie(ints[i], floats[i]) = std::pair(odd_int(random), odd_float(random));
  }
  return is_float(dtype) ? Tensor::from_doubles(dtype, shape, floats) : Tensor::from_ints(dtype, shape, ints);
}

void spoil(Random& random, Binding& binding, Types& operands) {
  if (!binding.op->attrs.empty() && random.chance(0.4)) return spoil_attr(random, binding);
  Type& type = operands[random.index(operands.size())];
  if (type.is_none()) return;
  type = Type::of(spoiled(random, *type.constant(), random.chance(0.1) ? random.pick(kAllDTypes) : type.dtype()));
}

/// Whether it ran. The errors that blame the program or its size are the only ones allowed.
bool runs(const Binding& binding, const Types& operands, const Arithmetic& math) {
  Arrays arrays;
  arrays.reserve(operands.size());
  std::vector<const Array*> pointers;
  for (const Type& type : operands) {
    pointers.push_back(type.is_none() ? nullptr : &arrays.emplace_back(math.leaf(*type.constant())));
  }
  try {
    infer_tensor_op(binding, operands);
    evaluate_op(binding, pointers, math);
    return true;
  } catch (const TypeError&) {
  } catch (const RunError&) {
  } catch (const Undecided&) {
  } catch (const OutOfMemory&) {
  } catch (const PastLimit&) {
  }
  return false;
}

TEST(TypeRules, ShieldTheKernelsFromOddOperandsAndAttributes) {
  const WorkspaceScope small({.max_tensor_bytes = 1 << 18});
  Random random(2);
  int tried = 0;
  int ran = 0;
  for (const OpCase& op_case : all_cases()) {
    const Types original = operand_types(op_case);
    for (int trial = 0; trial < (op_case.binding().op->composite ? 60 : 200); ++trial, ++tried) {
      Binding binding = op_case.binding();
      Types operands = original;
      for (int edits = random.pick({1, 1, 2, 3}); edits > 0; --edits) spoil(random, binding, operands);
      const Arithmetic math({.bounds = trial % 2 == 0 ? std::optional(Numerics::Rounding) : std::nullopt});
      EXPECT_NO_THROW(ran += runs(binding, operands, math) ? 1 : 0) << describe(binding, operands);
    }
  }
  EXPECT_GT(ran, tried / 4);
  EXPECT_LT(ran, tried * 3 / 4);
}

}  // namespace
}  // namespace irvet::test

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "generators/case.h"

// The one total order that shrinking descends, which is why it ends.
namespace irvet {

/// Compared in order: passes, runs, operators, definitions, results, kinds of operator, operands, sharing, symbolic
/// dims, ranks, dims, dtypes, kinds of leaf, attributes, values.
using CaseSize = std::array<double, 15>;

CaseSize size_of(const Case& test_case);

/// Equal for equal cases, and nearly never otherwise.
uint64_t fingerprint(const Case& test_case);

/// The operators that stand for "any operator", simplest first.
inline constexpr std::array<std::string_view, 4> kPlainOps{"Identity", "Neg", "Abs", "Add"};

/// The operator that stands for a family which passes treat alike, such as the reductions. Itself if it has none.
std::string_view family_head(std::string_view op);

/// The dtypes that stand for "any dtype", simplest first.
inline constexpr std::array kPlainDTypes{DType::F32, DType::I64, DType::I32, DType::F64, DType::F16};

}  // namespace irvet

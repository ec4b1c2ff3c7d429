#pragma once

#include <initializer_list>
#include <string_view>

#include "verifier/ops/op.h"

// Short ways to write a record's operands and attributes.
namespace irvet::ops {

inline constexpr DTypeSet kBool{DType::Bool};
inline constexpr DTypeSet kBytes{DType::I8, DType::U8};
inline constexpr DTypeSet kI64{DType::I64};
inline constexpr DTypeSet kIndexInts{DType::I32, DType::I64};
/// For the operators that convert or reshape.
inline constexpr DTypeSet kAnyOrPacked = kAnyDType | kPacked;
/// What ONNX allows where it sums.
inline constexpr DTypeSet kWideNumbers = kFloats | DTypeSet{DType::I32, DType::I64, DType::U32, DType::U64};

OperandSpec operand(std::string_view name, DTypeSet dtypes = kAnyDType, char tie = 'T');
OperandSpec steering(std::string_view name, DTypeSet dtypes = kI64, char tie = 0);
/// Its elements index the first operand.
OperandSpec indices_operand();
OperandSpec optional(OperandSpec spec);
OperandSpec variadic(OperandSpec spec);

/// An integer that is 0 or 1.
AttrSpec flag(std::string_view name, bool default_value = false);
AttrSpec int_attr(std::string_view name, int64_t default_value);
/// In these two, the first choice is the default.
AttrSpec float_attr(std::string_view name, std::initializer_list<double> choices);
AttrSpec string_attr(std::string_view name, std::initializer_list<const char*> choices);
/// The dtype in which an operator does its inner work.
AttrSpec stash_type_attr();
/// Whether a number beyond an 8-bit float's range becomes its largest. It does unless this is 0.
AttrSpec saturate_attr();
/// One whose default depends on the operands.
AttrSpec optional_attr(std::string_view name, AttrKind kind);
AttrSpec required_attr(std::string_view name, AttrKind kind);

/// The value of a `flag`.
bool is_set(const Binding& binding, std::string_view flag_name);

}  // namespace irvet::ops

#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace irvet {

/// A reason why a difference that was seen may not be the pass's fault. It makes the case inconclusive, unless
/// something differs outside its scope.
enum class Doubt : uint8_t {
  KernelDiffers,
  Unconfirmed,
  Unsteady,
  LeftOpen,
  IllConditioned,
  SmallDifference,
  Overflow,
  NanForInfinity,
  Requantized,
  UnpairedDraws,
  MadeUpValue,
  InferenceDiffers,
  HarmlessTypeError,
  TiedSizes,
  DroppedDefault,
};

struct DoubtRow {
  Doubt doubt;
  std::string_view name;
  /// It follows `but` in a report.
  std::string_view reason;
  /// All that it may excuse.
  std::string_view scope;
};

/// In the order of Doubt. tests/properties/doubts_test.cpp has, for each, a false alarm that it stops and a bug that it
/// must not hide.
std::span<const DoubtRow> all_doubts();
const DoubtRow& row_of(Doubt doubt);

}  // namespace irvet

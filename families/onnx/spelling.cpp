#include "families/onnx/spelling.h"

#include <functional>

#include "families/onnx/downgrade.h"
#include "families/onnx/history.h"
#include "families/onnx/onnx.h"

namespace irvet {
namespace {

/// A choice, and the field that holds it.
struct SpelledField {
  SpellingChoice choice;
  std::function<size_t(const OnnxSpelling&)> get;
  std::function<void(OnnxSpelling&, size_t)> set;
};

template <class Field>
SpelledField choice(std::string key, Field OnnxSpelling::* field, Strings values, std::vector<double> weights) {
  return {{std::move(key), std::move(values), std::move(weights)},
          [field](const OnnxSpelling& spelling) { return static_cast<size_t>(spelling.*field); },
          [field](OnnxSpelling& spelling, size_t value) { spelling.*field = static_cast<Field>(value); }};
}

SpelledField flag(std::string key, bool OnnxSpelling::* field, double chance) {
  return choice(std::move(key), field, {"false", "true"}, {1 - chance, chance});
}

SpelledField opset_field() {
  // From 9 to 23. Old forms have code of their own in most passes, and later opsets than these load in few targets.
  SpellingChoice opsets{.key = "opset",
                        .weights = {11, 9, 8, 4, 12, 2, 2, 2, 9, 16, 2, 3, 8, 2, 10},
                        .plainest = static_cast<size_t>(OnnxSpelling{}.opset - kOldestExportedOpset)};
  for (int opset = kOldestExportedOpset; opset <= kNewestOpset; ++opset) opsets.values.push_back(std::to_string(opset));
  return {
      opsets, [](const OnnxSpelling& spelling) { return static_cast<size_t>(spelling.opset - kOldestExportedOpset); },
      [](OnnxSpelling& spelling, size_t value) { spelling.opset = kOldestExportedOpset + static_cast<int>(value); }};
}

// Most rewrites look only at initializers, and many fire only with value_info, so those are the likeliest.
const std::vector<SpelledField>& spelled_fields() {
  static const std::vector<SpelledField> all{
      opset_field(),
      choice("constants", &OnnxSpelling::constants, {"initializers", "nodes", "short_nodes", "mixed"}, {14, 2, 2, 2}),
      choice("order", &OnnxSpelling::order, {"program", "reversed", "by_depth"}, {6, 3, 1}),
      choice("names", &OnnxSpelling::names, {"plain", "numeric", "generated", "suffixed", "late"}, {6, 1, 1, 1, 1}),
      flag("defaults", &OnnxSpelling::defaults, 0.3),
      flag("typed_data", &OnnxSpelling::typed_data, 0.25),
      flag("empty_inputs", &OnnxSpelling::empty_inputs, 0.12),
      flag("node_names", &OnnxSpelling::node_names, 0.5),
      flag("value_info", &OnnxSpelling::value_info, 0.65),
  };
  return all;
}

}  // namespace

OnnxSpelling onnx_spelling(const Spelling& spelling) {
  OnnxSpelling own;
  for (const SpelledField& field : spelled_fields()) field.set(own, field.choice.value_in(spelling));
  return own;
}

Spelling spelling_of(const OnnxSpelling& spelling) {
  Spelling listed;
  for (const SpelledField& field : spelled_fields()) field.choice.set(listed, field.get(spelling));
  return listed;
}

const Spellings& onnx_spellings() {
  static const Editions opsets{
      .key = "opset",
      .plainest = OnnxSpelling{}.opset,
      .landmarks = {9, 13, 23, 17},
      .fits_program = fits_opset,
      .fits_binding = fits_opset,
      .granted = [](const Module& program, int wish) { return choose_opset(program, wish, std::nullopt); }};
  static const Spellings all = [] {
    Spellings spellings{.editions = &opsets};
    for (const SpelledField& field : spelled_fields()) spellings.choices.push_back(field.choice);
    // Some fusions need the opset that has their fused operator, and some rewrites match only an old form.
    for (const int opset : {10, 13, 17, 18, 23, 23})
      spellings.inviting.push_back(spelling_of({.opset = opset, .value_info = true}));
    return spellings;
  }();
  return all;
}

}  // namespace irvet

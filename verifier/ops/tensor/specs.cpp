#include "verifier/ops/tensor/specs.h"

#include <string>

namespace irvet::ops {

OperandSpec operand(std::string_view name, DTypeSet dtypes, char tie) {
  return {.name = std::string(name), .dtypes = dtypes, .tie = tie};
}

OperandSpec steering(std::string_view name, DTypeSet dtypes, char tie) {
  return {.name = std::string(name), .dtypes = dtypes, .tie = tie, .steers = true};
}

OperandSpec indices_operand() { return {.name = "indices", .dtypes = kIndexInts, .tie = 0, .indexes = 0}; }

OperandSpec optional(OperandSpec spec) {
  spec.presence = Presence::Optional;
  return spec;
}

OperandSpec variadic(OperandSpec spec) {
  spec.presence = Presence::Variadic;
  return spec;
}

AttrSpec flag(std::string_view name, bool default_value) {
  AttrSpec spec = int_attr(name, default_value ? 1 : 0);
  spec.choices = {int64_t{0}, int64_t{1}};
  return spec;
}

AttrSpec int_attr(std::string_view name, int64_t default_value) {
  return {.name = std::string(name), .kind = AttrKind::Int, .default_value = default_value};
}

AttrSpec float_attr(std::string_view name, std::initializer_list<double> choices) {
  AttrSpec spec = optional_attr(name, AttrKind::Float);
  for (const double choice : choices) spec.choices.emplace_back(choice);
  spec.default_value = spec.choices.front();
  return spec;
}

AttrSpec string_attr(std::string_view name, std::initializer_list<const char*> choices) {
  AttrSpec spec = optional_attr(name, AttrKind::String);
  for (const char* choice : choices) spec.choices.emplace_back(std::string(choice));
  spec.default_value = spec.choices.front();
  return spec;
}

AttrSpec stash_type_attr() { return {.name = "stash_type", .kind = AttrKind::DType, .default_value = DType::F32}; }

AttrSpec saturate_attr() { return {.name = "saturate", .generated = false}; }

AttrSpec optional_attr(std::string_view name, AttrKind kind) { return {.name = std::string(name), .kind = kind}; }

AttrSpec required_attr(std::string_view name, AttrKind kind) {
  return {.name = std::string(name), .kind = kind, .required = true};
}

bool is_set(const Binding& binding, std::string_view flag_name) { return binding.attr<int64_t>(flag_name) != 0; }

}  // namespace irvet::ops

#include "verifier/eval/value.h"

#include <utility>

#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet {

struct Value::Compound {
  ValueKind kind;
  Values fields;
  std::string constructor;
  Code code;

  Compound(ValueKind kind, Values fields, std::string constructor, Code code)
      : kind(kind), fields(std::move(fields)), constructor(std::move(constructor)), code(code) {}
  Compound(const Compound&) = delete;
  Compound& operator=(const Compound&) = delete;

  /// Takes over what only it holds, so that freeing a list of a million cells does not recurse.
  ~Compound() {
    while (!fields.empty()) {
      const std::shared_ptr<Compound> field = std::move(fields.back().compound_);
      fields.pop_back();
      if (field.use_count() != 1) continue;
      for (Value& inner : field->fields) fields.push_back(std::move(inner));
      field->fields.clear();
    }
  }
};

Value Value::tuple(Values fields) {
  return Value(std::make_shared<Compound>(ValueKind::Tuple, std::move(fields), "", Code()));
}

Value Value::data(std::string constructor, Values fields) {
  return Value(std::make_shared<Compound>(ValueKind::Data, std::move(fields), std::move(constructor), Code()));
}

Value Value::closure(Code code, Values captured) {
  return Value(std::make_shared<Compound>(ValueKind::Closure, std::move(captured), "", code));
}

ValueKind Value::kind() const {
  if (array_) return ValueKind::Tensor;
  return compound_ ? compound_->kind : ValueKind::None;
}

const Array& Value::array() const {
  ensure(array_ != nullptr, "the value is a tensor");
  return *array_;
}

const Value::Compound& Value::compound() const {
  ensure(compound_ != nullptr, "the value has fields");
  return *compound_;
}

const Values& Value::fields() const { return compound().fields; }

const std::string& Value::constructor() const { return compound().constructor; }

const Value::Code& Value::code() const { return compound().code; }

namespace {

std::string value_text(const Value& value, int depth_left) {
  constexpr int64_t kShownElements = 32;
  if (value.kind() == ValueKind::None) return "(no value)";
  if (value.kind() == ValueKind::Tensor) return to_text(value.array().mid, kShownElements);
  if (value.kind() == ValueKind::Closure) return "(a closure in @" + value.code().function->name + ")";
  if (depth_left == 0) return "...";
  const auto field_text = [&](const Value& field) { return value_text(field, depth_left - 1); };
  return value.constructor() + "(" + join(value.fields(), ", ", field_text) + ")";
}

}  // namespace

std::string to_text(const Value& value) { return value_text(value, 6); }

}  // namespace irvet

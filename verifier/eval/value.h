#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "verifier/ir/module.h"
#include "verifier/numerics/array.h"

namespace irvet {

/// A value for each of main's parameters, by position. One that has a default may be left out.
using Inputs = std::vector<std::optional<Tensor>>;

class Value;
using Values = std::vector<Value>;

enum class ValueKind : uint8_t { None, Tensor, Tuple, Data, Closure };

/// What a variable holds at run time: immutable and cheap to copy.
class Value {
 public:
  /// The code of a closure. A lambda's fields are the values of its free variables; a function's are its first
  /// arguments.
  struct Code {
    const Function* function = nullptr;
    const Binding* lambda = nullptr;
  };

  Value() = default;
  explicit Value(Array array) : array_(std::make_shared<const Array>(std::move(array))) {}
  static Value tuple(Values fields);
  static Value data(std::string constructor, Values fields);
  /// These two are data. An optional value that is there is that value itself.
  static Value sequence(Values items) { return data("seq", std::move(items)); }
  static Value nothing() { return data("nothing", {}); }
  static Value closure(Code code, Values captured);

  ValueKind kind() const;
  bool is_nothing() const { return kind() == ValueKind::Data && constructor() == "nothing"; }
  const Array& array() const;
  const Values& fields() const;
  const std::string& constructor() const;
  const Code& code() const;

 private:
  struct Compound;
  explicit Value(std::shared_ptr<Compound> compound) : compound_(std::move(compound)) {}
  const Compound& compound() const;

  std::shared_ptr<const Array> array_;
  std::shared_ptr<Compound> compound_;
};

/// For people. Long tensors and deep data are cut short.
std::string to_text(const Value& value);

}  // namespace irvet

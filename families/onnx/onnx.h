#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "families/onnx/spelling.h"
#include "verifier/check/check.h"
#include "verifier/eval/value.h"
#include "verifier/ir/module.h"
#include "verifier/ops/op.h"

// ONNX import and export. No protobuf type leaves this folder.
namespace irvet {

struct OnnxImport {
  /// Not yet checked or typed, and with the bytes as its source. Faults of scope, operands, attributes and stated
  /// types are kept, for the checkers to find. Parameters and results have their ONNX names.
  Module module;
  /// The spelling that comes nearest to the model's.
  OnnxSpelling spelling;
  /// A breach of ONNX's rules that the IR cannot show, such as an operator that its opset lacks.
  std::optional<Diagnostic> error;
};

enum class OnnxDialect : uint8_t {
  Standard,
  /// Of a runtime that adds operators and dtypes to ONNX's own domain. What the opset lacks is opaque, not an error.
  Extended,
};

/// By the names of values.
using NamedTypes = std::map<std::string, Type>;

/// Lifts a model. A node becomes the operator of `ops` that has its domain and name.
/// What irvet does not model becomes opaque, and its results have the types that the model states, or
/// else those in `observed`. External data is mapped, from inside `folder` only, and large initializers share the bytes
/// that they lie in. Throws InputError if the bytes are not a model, or its external data cannot be read.
OnnxImport import_onnx(Bytes bytes, const std::string& folder = {}, OnnxDialect dialect = OnnxDialect::Standard,
                       const NamedTypes& observed = {}, const OpRegistry& ops = standard_ops());
/// Lifts the source of an earlier import again.
OnnxImport import_onnx(const Source& source, OnnxDialect dialect = OnnxDialect::Standard,
                       const NamedTypes& observed = {}, const OpRegistry& ops = standard_ops());

/// Writes a valid, typed program. A composite is written as its body if it has no domain and is not ONNX's, or if no
/// opset has both it and the rest. Throws Unsupported if ONNX cannot express it.
std::string export_onnx(const Module& module, const OnnxSpelling& spelling = {});

/// Whether the exporter can write it at this opset, and need not raise it.
bool fits_opset(const Module& module, int opset);

/// One whole file: what the module was lifted from, with any external data in it, or else its export. Throws
/// Unsupported if that is over 2 GB.
std::string onnx_bytes(const Module& module, const OnnxSpelling& spelling = {});
std::string onnx_bytes(const Source& source);

/// The names that main's parameters have in ONNX: their own, unless those are missing or repeated.
Strings onnx_input_names(const Module& module);

/// A TensorProto, as in `input_0.pb`. Throws InputError if it is not one, and Unsupported for a dtype that irvet lacks.
std::pair<std::string, Tensor> import_onnx_tensor(std::string_view bytes);
std::string export_onnx_tensor(const std::string& name, const Tensor& tensor);
/// The same for a TensorProto, a SequenceProto or an OptionalProto, as the type says.
Value import_onnx_value(std::string_view bytes, const Type& type);
std::string export_onnx_value(const std::string& name, const Value& value, const Type& type);

}  // namespace irvet

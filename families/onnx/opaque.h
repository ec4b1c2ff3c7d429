#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "families/onnx/proto.h"

// The encoding of a node that irvet does not model. It is a model of that one node, with the opsets and the local
// functions that give it its meaning. Its names are canonical, so that renaming does not look like a change.
namespace irvet {

/// By canonical domain.
using Opsets = std::map<std::string, int64_t>;

Opsets read_opsets(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports);
void write_opsets(const Opsets& opsets, google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports);

/// The local function that the node calls, or null.
const onnx::FunctionProto* find_callee(const onnx::ModelProto& model, const onnx::NodeProto& node);

struct OpaqueNode {
  std::string encoding;
  /// The node's inputs, then the outer values that its subgraphs read.
  Strings operands;
};

OpaqueNode encode_opaque(const onnx::NodeProto& node, const Opsets& opsets, const onnx::ModelProto& model);

/// Of a random operator that has no seed of its own. Empty for any other.
std::string_view distribution_of(const onnx::NodeProto& node);

/// Throws Unsupported if the binding did not come from ONNX.
onnx::ModelProto decode_opaque(const Binding& binding);

/// The node of a decoded binding under these names. Names in its subgraphs come from `fresh_name`.
onnx::NodeProto restore_opaque(const onnx::ModelProto& decoded, const Strings& operands, const Strings& results,
                               const std::function<std::string()>& fresh_name);

}  // namespace irvet

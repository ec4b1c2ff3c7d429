#pragma once

#include <optional>
#include <string>

#include "families/onnx/history.h"
#include "families/onnx/proto.h"

// What one node means, apart from its graph.
namespace irvet {

/// A node uses what its opset lacks. The message completes `opset N has no ...`.
class NotInOpset : public Error {
  using Error::Error;
};

/// The node's attributes, as the operator's record has them. Those that are wrong in a way that the checker can see
/// stay. Throws NotInOpset or MalformedOnnx, and Unsupported for what the IR does not model.
Attrs read_attrs(const onnx::NodeProto& node, const Op& op, const OpHistory& history, int opset);

/// Throws NotInOpset if the opset's form of the operator lacks one of the binding's operands, dtypes or values.
void check_in_opset(const TypedBinding& typed, const OpHistory& history, int opset);

/// The value of a Constant node. Throws as `read_attrs` does.
Tensor read_constant(const onnx::NodeProto& node, int opset);

/// The type of a Constant node that holds a tensor of any dtype, else None.
Type constant_type(const onnx::NodeProto& node);

/// The function with the call's attributes, or else its own defaults, in place of references to them.
onnx::FunctionProto specialize(onnx::FunctionProto function, const onnx::NodeProto& call);

}  // namespace irvet

#pragma once

#include <onnx/onnx_pb.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "verifier/ir/module.h"
#include "verifier/support/error.h"

// Tensors, types and attributes to and from their messages. For this folder's sources only.
namespace irvet {

/// A message breaks ONNX's rules in a way that leaves nothing to lift.
class MalformedOnnx : public InputError {
  using InputError::InputError;
};

std::optional<DType> dtype_from_onnx(int64_t code);
int dtype_to_onnx(DType dtype);

/// None for a dtype that irvet lacks. Throws MalformedOnnx if the elements do not fit the dims.
/// `elements`, if not null, are those that the message has been read without.
std::optional<Tensor> read_tensor(const onnx::TensorProto& proto, const Bytes* elements = nullptr);
void write_tensor(const Tensor& tensor, bool typed_data, onnx::TensorProto& proto);

/// None if the message states nothing, and opaque if irvet lacks the type.
Type read_type(const onnx::TypeProto& proto);
/// The type of a tensor of any dtype.
Type read_type(int32_t dtype, const google::protobuf::RepeatedField<int64_t>& dims);
/// Throws Unsupported for a type that ONNX lacks.
void write_type(const Type& type, onnx::TypeProto& proto);
/// A container as a type that irvet lacks, for one that only a runtime can make. Any other type stays.
Type as_opaque(const Type& type);

/// None for a kind that the IR lacks. Throws MalformedOnnx if the message does not say its kind.
std::optional<Attr> read_attr(const onnx::AttributeProto& proto);
void write_attr(const std::string& name, const Attr& attr, bool typed_data, onnx::NodeProto& node);

/// The values of a string or message field that is newer than the library's definition of the message.
std::vector<std::string> newer_field(const google::protobuf::UnknownFieldSet& fields, int number);

/// The default domain has two names. This gives the empty one for both.
inline std::string canonical_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

/// Calls `visit` on the graphs among a node's attributes.
template <class Visit>
void for_each_subgraph(onnx::NodeProto& node, const Visit& visit) {
  for (onnx::AttributeProto& attr : *node.mutable_attribute()) {
    if (attr.has_g()) visit(*attr.mutable_g());
    for (onnx::GraphProto& graph : *attr.mutable_graphs()) visit(graph);
  }
}

}  // namespace irvet

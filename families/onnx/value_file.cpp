// The files in which ONNX's test data has sequences and optional values.
#include "families/onnx/onnx.h"
#include "families/onnx/proto.h"
// It needs the definitions that proto.h makes.
#include <onnx/onnx-data_pb.h>

namespace irvet {
namespace {

Value read_value(const onnx::TensorProto& proto) {
  const std::optional<Tensor> tensor = read_tensor(proto);
  if (!tensor) throw Unsupported("it has ONNX dtype {}, which irvet lacks", proto.data_type());
  return Value(Array{tensor->dtype(), *tensor});
}

Value read_value(const onnx::SequenceProto& proto) {
  Values items;
  for (const onnx::TensorProto& item : proto.tensor_values()) items.push_back(read_value(item));
  return Value::sequence(std::move(items));
}

Value read_value(const onnx::OptionalProto& proto) {
  if (proto.has_tensor_value()) return read_value(proto.tensor_value());
  return proto.has_sequence_value() ? read_value(proto.sequence_value()) : Value::nothing();
}

template <class Proto>
Value parse_value(std::string_view bytes, const Type& type) {
  Proto proto;
  if (!proto.ParseFromString(std::string(bytes))) throw InputError("it holds no {}, or is cut short", to_text(type));
  return read_value(proto);
}

void write_items(const Value& value, onnx::SequenceProto& proto) {
  proto.set_elem_type(onnx::SequenceProto::TENSOR);
  for (const Value& item : value.fields()) write_tensor(item.array().mid, false, *proto.add_tensor_values());
}

}  // namespace

Value import_onnx_value(std::string_view bytes, const Type& type) {
  if (type.kind() == TypeKind::Sequence) return parse_value<onnx::SequenceProto>(bytes, type);
  if (type.kind() == TypeKind::Optional) return parse_value<onnx::OptionalProto>(bytes, type);
  return parse_value<onnx::TensorProto>(bytes, type);
}

std::string export_onnx_value(const std::string& name, const Value& value, const Type& type) {
  if (!type.is_container()) return export_onnx_tensor(name, value.array().mid);
  if (type.kind() == TypeKind::Sequence) {
    onnx::SequenceProto proto;
    proto.set_name(name);
    write_items(value, proto);
    return proto.SerializeAsString();
  }
  onnx::OptionalProto proto;
  proto.set_name(name);
  proto.set_elem_type(type.item().is_tensor() ? onnx::OptionalProto::TENSOR : onnx::OptionalProto::SEQUENCE);
  if (value.kind() == ValueKind::Tensor) write_tensor(value.array().mid, false, *proto.mutable_tensor_value());
  if (value.kind() == ValueKind::Data && !value.is_nothing()) write_items(value, *proto.mutable_sequence_value());
  return proto.SerializeAsString();
}

}  // namespace irvet

#include "families/onnx/proto.h"

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cstring>

#include "families/onnx/onnx.h"

namespace irvet {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

/// By DType. The packed ones are newer than the schema that irvet is built with.
constexpr int kDTypeCodes[] = {TensorProto::BOOL,
                               TensorProto::INT8,
                               TensorProto::INT16,
                               TensorProto::INT32,
                               TensorProto::INT64,
                               TensorProto::UINT8,
                               TensorProto::UINT16,
                               TensorProto::UINT32,
                               TensorProto::UINT64,
                               TensorProto::FLOAT16,
                               TensorProto::BFLOAT16,
                               TensorProto::FLOAT,
                               TensorProto::DOUBLE,
                               26,
                               22,
                               25,
                               21,
                               23,
                               17,
                               18,
                               19,
                               20};

/// A typed field holds each element's bits in the low bytes of an entry.
template <class Field>
std::string low_bytes(const Field& field, size_t width) {
  std::string bytes(field.size() * width, '\0');
  for (int i = 0; i < field.size(); ++i) std::memcpy(&bytes[i * width], &field[i], width);
  return bytes;
}

std::string typed_bytes(const TensorProto& proto, DType dtype) {
  const size_t width = bit_width(dtype) / 8;
  if (dtype == DType::F32) return low_bytes(proto.float_data(), width);
  if (dtype == DType::F64) return low_bytes(proto.double_data(), width);
  if (dtype == DType::I64) return low_bytes(proto.int64_data(), width);
  if (dtype == DType::U32 || dtype == DType::U64) return low_bytes(proto.uint64_data(), width);
  return low_bytes(proto.int32_data(), width);
}

/// A file has several elements of under 8 bits in each byte, the first in its lowest bits.
std::string packed_bytes(const Tensor& tensor) {
  const int bits = value_bits(tensor.dtype());
  std::string elements = tensor.to_bytes();
  if (bits >= 8) return elements;
  std::string bytes((elements.size() * bits + 7) / 8, '\0');
  for (size_t i = 0; i < elements.size(); ++i)
    bytes[i * bits / 8] = static_cast<char>(bytes[i * bits / 8] | elements[i] << (i * bits % 8));
  return bytes;
}

std::string unpacked_bytes(std::string_view bytes, int bits, int64_t count) {
  std::string elements(count, '\0');
  for (size_t i = 0; i < elements.size(); ++i)
    elements[i] = static_cast<char>(bytes[i * bits / 8] >> (i * bits % 8) & ((1 << bits) - 1));
  return elements;
}

template <class Field, class Range>
void assign(Field& field, const Range& values) {
  field.Reserve(static_cast<int>(values.size()));
  for (const auto value : values) field.Add(static_cast<typename Field::value_type>(value));
}

void write_typed_data(const Tensor& constant, TensorProto& proto) {
  if (kPacked.contains(constant.dtype())) {
    for (const char byte : packed_bytes(constant)) proto.add_int32_data(static_cast<uint8_t>(byte));
    return;
  }
  const Tensor tensor = constant.widened();
  switch (tensor.dtype()) {
    case DType::F32:
      return assign(*proto.mutable_float_data(), tensor.lanes<float>());
    case DType::F64:
      return assign(*proto.mutable_double_data(), tensor.lanes<double>());
    case DType::I64:
      return assign(*proto.mutable_int64_data(), tensor.lanes<int64_t>());
    case DType::U32:
    case DType::U64:
      return assign(*proto.mutable_uint64_data(), tensor.lanes<int64_t>());
    case DType::F16:
    case DType::BF16:
      return assign(*proto.mutable_int32_data(),
                    Tensor::from_bytes(DType::U16, tensor.shape(), tensor.to_bytes()).to_ints());
    default:
      return assign(*proto.mutable_int32_data(), tensor.lanes<int64_t>());
  }
}

Dim read_dim(const onnx::TensorShapeProto::Dimension& dim) {
  // Exporters also write -1 and "?" for a size that they do not know.
  if (dim.has_dim_value() && dim.dim_value() >= 0) return dim.dim_value();
  if (dim.dim_param().empty() || dim.dim_param() == "?") return Dim::unknown();
  return Dim::named(dim.dim_param());
}

Type opaque_type(const onnx::TypeProto& proto) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetHideUnknownFields(true);
  std::string description;
  printer.PrintToString(proto, &description);
  description.erase(description.find_last_not_of(' ') + 1);
  return Type::opaque(std::move(description));
}

struct AttrWriter {
  AttributeProto& proto;
  bool typed_data;

  AttributeProto::AttributeType operator()(int64_t value) const {
    proto.set_i(value);
    return AttributeProto::INT;
  }
  AttributeProto::AttributeType operator()(double value) const {
    proto.set_f(static_cast<float>(value));
    return AttributeProto::FLOAT;
  }
  AttributeProto::AttributeType operator()(const std::string& value) const {
    proto.set_s(value);
    return AttributeProto::STRING;
  }
  AttributeProto::AttributeType operator()(const Sizes& values) const {
    assign(*proto.mutable_ints(), values);
    return AttributeProto::INTS;
  }
  AttributeProto::AttributeType operator()(const Floats& values) const {
    assign(*proto.mutable_floats(), values);
    return AttributeProto::FLOATS;
  }
  AttributeProto::AttributeType operator()(const Strings& values) const {
    proto.mutable_strings()->Add(values.begin(), values.end());
    return AttributeProto::STRINGS;
  }
  AttributeProto::AttributeType operator()(DType dtype) const { return (*this)(int64_t{dtype_to_onnx(dtype)}); }
  AttributeProto::AttributeType operator()(const Tensor& tensor) const {
    write_tensor(tensor, typed_data, *proto.mutable_t());
    return AttributeProto::TENSOR;
  }
};

}  // namespace

std::optional<DType> dtype_from_onnx(int64_t code) {
  const auto* found = std::ranges::find(kDTypeCodes, code);
  if (found == std::end(kDTypeCodes)) return std::nullopt;
  return static_cast<DType>(found - kDTypeCodes);
}

int dtype_to_onnx(DType dtype) { return kDTypeCodes[static_cast<int>(dtype)]; }

std::optional<Tensor> read_tensor(const TensorProto& proto, const Bytes* elements) {
  if (proto.data_type() == TensorProto::UNDEFINED) throw MalformedOnnx("tensor '{}' has no dtype", proto.name());
  const std::optional<DType> dtype = dtype_from_onnx(proto.data_type());
  if (!dtype) return std::nullopt;

  Sizes shape(proto.dims().begin(), proto.dims().end());
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    throw MalformedOnnx("tensor '{}' has a negative dim", proto.name());
  }
  const std::string typed = proto.raw_data().empty() ? typed_bytes(proto, *dtype) : "";
  const std::string_view bytes = elements != nullptr        ? elements->view()
                                 : proto.raw_data().empty() ? typed
                                                            : proto.raw_data();
  const int bits = value_bits(*dtype);
  const int64_t count = element_count(shape);
  if (count > std::ssize(bytes) * 8 || (count * bits + 7) / 8 != std::ssize(bytes)) {
    throw MalformedOnnx("tensor '{}' of type {} holds {} bytes", proto.name(), to_text(Type(*dtype, to_shape(shape))),
                        bytes.size());
  }
  if (bits < 8) return Tensor::stored(*dtype, std::move(shape), unpacked_bytes(bytes, bits, count));
  if (elements != nullptr) return Tensor::stored(*dtype, std::move(shape), *elements);
  return Tensor::constant(*dtype, std::move(shape), bytes);
}

void write_tensor(const Tensor& tensor, bool typed_data, TensorProto& proto) {
  proto.set_data_type(dtype_to_onnx(tensor.dtype()));
  assign(*proto.mutable_dims(), tensor.shape());
  if (typed_data) {
    write_typed_data(tensor, proto);
  } else {
    proto.set_raw_data(packed_bytes(tensor));
  }
}

Type read_type(const onnx::TypeProto& proto) {
  if (proto.value_case() == onnx::TypeProto::VALUE_NOT_SET) return {};
  if (proto.has_sequence_type()) {
    const Type item = read_type(proto.sequence_type().elem_type());
    return item.is_tensor() ? Type::sequence(item) : opaque_type(proto);
  }
  if (proto.has_optional_type()) {
    const Type item = read_type(proto.optional_type().elem_type());
    return item.is_tensor() || item.kind() == TypeKind::Sequence ? Type::optional(item) : opaque_type(proto);
  }
  if (!proto.has_tensor_type()) return opaque_type(proto);
  const onnx::TypeProto::Tensor& tensor = proto.tensor_type();
  if (tensor.elem_type() == TensorProto::UNDEFINED) return {};
  const std::optional<DType> dtype = dtype_from_onnx(tensor.elem_type());
  if (!dtype) return opaque_type(proto);
  if (!tensor.has_shape()) return Type::unranked(*dtype);
  Shape shape;
  for (const auto& dim : tensor.shape().dim()) shape.push_back(read_dim(dim));
  return {*dtype, std::move(shape)};
}

Type read_type(int32_t dtype, const google::protobuf::RepeatedField<int64_t>& dims) {
  onnx::TypeProto proto;
  proto.mutable_tensor_type()->set_elem_type(dtype);
  onnx::TensorShapeProto& shape = *proto.mutable_tensor_type()->mutable_shape();
  for (const int64_t size : dims) shape.add_dim()->set_dim_value(size);
  return read_type(proto);
}

void write_type(const Type& type, onnx::TypeProto& proto) {
  if (type.kind() == TypeKind::Opaque && google::protobuf::TextFormat::ParseFromString(type.name(), &proto)) return;
  if (type.kind() == TypeKind::Sequence)
    return write_type(type.item(), *proto.mutable_sequence_type()->mutable_elem_type());
  if (type.kind() == TypeKind::Optional)
    return write_type(type.item(), *proto.mutable_optional_type()->mutable_elem_type());
  if (!type.is_tensor()) throw Unsupported("ONNX has no type {}", to_text(type));
  onnx::TypeProto::Tensor& tensor = *proto.mutable_tensor_type();
  tensor.set_elem_type(dtype_to_onnx(type.dtype()));
  if (!type.has_rank()) return;
  onnx::TensorShapeProto& shape = *tensor.mutable_shape();
  for (const Dim& dim : type.shape()) {
    onnx::TensorShapeProto::Dimension& written = *shape.add_dim();
    if (dim.is_constant()) {
      written.set_dim_value(dim.value());
    } else if (const std::optional<std::string> name = dim.name()) {
      written.set_dim_param(*name);
    }
  }
}

Type as_opaque(const Type& type) {
  if (!type.is_container()) return type;
  onnx::TypeProto proto;
  write_type(type, proto);
  return opaque_type(proto);
}

std::optional<Attr> read_attr(const AttributeProto& proto) {
  switch (proto.type()) {
    case AttributeProto::UNDEFINED:
      throw MalformedOnnx("attribute '{}' has no type", proto.name());
    case AttributeProto::INT:
      return proto.i();
    case AttributeProto::FLOAT:
      return double{proto.f()};
    case AttributeProto::STRING:
      return proto.s();
    case AttributeProto::INTS:
      return Sizes(proto.ints().begin(), proto.ints().end());
    case AttributeProto::FLOATS:
      return Floats(proto.floats().begin(), proto.floats().end());
    case AttributeProto::STRINGS:
      return Strings(proto.strings().begin(), proto.strings().end());
    case AttributeProto::TENSOR:
      return read_tensor(proto.t());
    case AttributeProto::TYPE_PROTO:
      if (read_type(proto.tp()).kind() == TypeKind::Opaque) return std::nullopt;
      return to_text(read_type(proto.tp()));
    default:
      return std::nullopt;
  }
}

void write_attr(const std::string& name, const Attr& attr, bool typed_data, onnx::NodeProto& node) {
  AttributeProto& proto = *node.add_attribute();
  proto.set_name(name);
  proto.set_type(std::visit(AttrWriter{proto, typed_data}, attr));
}

std::vector<std::string> newer_field(const google::protobuf::UnknownFieldSet& fields, int number) {
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      values.push_back(field.length_delimited());
    }
  }
  return values;
}

std::pair<std::string, Tensor> import_onnx_tensor(std::string_view bytes) {
  TensorProto proto;
  if (!proto.ParseFromString(std::string(bytes))) throw InputError("not an ONNX tensor, or cut short");
  std::optional<Tensor> tensor = read_tensor(proto);
  if (!tensor) throw Unsupported("tensor '{}' has ONNX dtype {}, which irvet lacks", proto.name(), proto.data_type());
  return {proto.name(), std::move(*tensor)};
}

std::string export_onnx_tensor(const std::string& name, const Tensor& tensor) {
  TensorProto proto;
  proto.set_name(name);
  write_tensor(tensor, false, proto);
  return proto.SerializeAsString();
}

}  // namespace irvet

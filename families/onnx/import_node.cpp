#include "families/onnx/import_node.h"

#include <algorithm>
#include <map>

#include "verifier/ops/op.h"

namespace irvet {
namespace {

constexpr int kAttributeDefaultsField = 11;

/// These only matter for dtypes that irvet lacks, or in training.
bool is_inert(std::string_view attr) { return attr == "round_mode" || attr == "seed"; }

/// None for an attribute that says nothing.
std::optional<Attr> as_dtype(Attr value, const AttrSpec& spec) {
  const auto* code = std::get_if<int64_t>(&value);
  if (code == nullptr) return value;
  if (*code == onnx::TensorProto::UNDEFINED) return std::nullopt;
  if (*code < 0) throw MalformedOnnx("attribute '{}' is {}, which is no dtype", spec.name, *code);
  const std::optional<DType> dtype = dtype_from_onnx(*code);
  if (!dtype) throw Unsupported("irvet lacks ONNX's dtype {}", *code);
  return *dtype;
}

std::optional<Attr> read_op_attr(const onnx::AttributeProto& proto, const Op& op, const OpHistory& history, int opset) {
  if (!history.has_attr(proto.name(), opset)) throw NotInOpset("{} with attribute '{}'", op.name, proto.name());
  std::optional<Attr> value = read_attr(proto);
  if (!value) throw Unsupported("the IR cannot hold attribute '{}'", proto.name());
  if (const AttrSpec* spec = op.find_attr(proto.name())) {
    return spec->kind == AttrKind::DType ? as_dtype(std::move(*value), *spec) : value;
  }
  const bool is_onnx_attr = std::ranges::count(history.attrs, proto.name(), &NewAttr::name) > 0;
  if (is_onnx_attr && is_inert(proto.name())) return std::nullopt;
  if (is_onnx_attr || opset > kNewestOpset) throw Unsupported("irvet does not model attribute '{}'", proto.name());
  return value;
}

using AttrValues = std::map<std::string, onnx::AttributeProto>;

void substitute_attrs(onnx::NodeProto& node, const AttrValues& values) {
  for_each_subgraph(node, [&](onnx::GraphProto& graph) {
    for (onnx::NodeProto& inner : *graph.mutable_node()) substitute_attrs(inner, values);
  });
  auto& attrs = *node.mutable_attribute();
  for (int i = attrs.size() - 1; i >= 0; --i) {
    if (attrs[i].ref_attr_name().empty()) continue;
    const auto value = values.find(attrs[i].ref_attr_name());
    if (value == values.end()) {
      attrs.DeleteSubrange(i, 1);
      continue;
    }
    const std::string name = attrs[i].name();
    attrs[i] = value->second;
    attrs[i].set_name(name);
  }
}

}  // namespace

Attrs read_attrs(const onnx::NodeProto& node, const Op& op, const OpHistory& history, int opset) {
  Attrs attrs;
  for (const onnx::AttributeProto& proto : node.attribute()) {
    // ONNX reserves such names for tools' own notes.
    if (proto.name().starts_with("__")) continue;
    if (attrs.find(proto.name()) != nullptr) throw MalformedOnnx("attribute '{}' is given twice", proto.name());
    if (!proto.ref_attr_name().empty()) {
      throw MalformedOnnx("attribute '{}' refers to '{}' outside a function", proto.name(), proto.ref_attr_name());
    }
    std::optional<Attr> value = read_op_attr(proto, op, history, opset);
    if (value) attrs.set(proto.name(), std::move(*value));
  }
  return attrs;
}

void check_in_opset(const TypedBinding& typed, const OpHistory& history, int opset) {
  const Binding& binding = typed.binding;
  for (size_t i = 0; i < binding.operands.size(); ++i) {
    if (!history.has_operand(i, opset)) throw NotInOpset("{} with {} inputs", binding.name(), i + 1);
  }
  if (opset < 11 && binding.is("Gemm") && !binding.operand(2)) throw NotInOpset("Gemm without C");
  if (opset >= 11 && opset < 13 && binding.is("Resize") && !(binding.operand(1) && binding.operand(2))) {
    throw NotInOpset("Resize without roi and scales");
  }
  if (const std::optional<std::string> missing = missing_from_opset(typed, history, opset)) {
    throw NotInOpset("{} with {}", binding.name(), *missing);
  }
}

Tensor read_constant(const onnx::NodeProto& node, int opset) {
  if (node.attribute_size() != 1 || node.input_size() != 0 || node.output_size() != 1) {
    throw MalformedOnnx("a Constant has no inputs, one attribute and one output");
  }
  const std::string& form = node.attribute(0).name();
  if (opset < 12 && form.starts_with("value_")) throw NotInOpset("Constant with attribute '{}'", form);
  const std::optional<Attr> value = read_attr(node.attribute(0));
  if (!value || form.starts_with("value_string")) throw Unsupported("irvet lacks the Constant's type");

  const auto is = [&](std::string_view name, AttrKind kind) { return form == name && kind_of(*value) == kind; };
  if (is("value", AttrKind::Tensor)) return std::get<Tensor>(*value);
  if (is("value_int", AttrKind::Int)) return Tensor::list({std::get<int64_t>(*value)}).reshaped({});
  if (is("value_ints", AttrKind::Ints)) return Tensor::list(std::get<Sizes>(*value));
  if (is("value_float", AttrKind::Float)) return Tensor::scalar(DType::F32, std::get<double>(*value));
  if (!is("value_floats", AttrKind::Floats)) throw MalformedOnnx("a Constant has no such attribute as this '{}'", form);
  const auto& floats = std::get<Floats>(*value);
  return Tensor::from_doubles(DType::F32, {static_cast<int64_t>(floats.size())}, floats);
}

Type constant_type(const onnx::NodeProto& node) {
  if (node.op_type() != "Constant" || node.attribute_size() != 1) return {};
  const onnx::AttributeProto& attr = node.attribute(0);
  if (attr.has_t()) return read_type(attr.t().data_type(), attr.t().dims());
  if (!attr.has_sparse_tensor()) return {};
  return read_type(attr.sparse_tensor().values().data_type(), attr.sparse_tensor().dims());
}

onnx::FunctionProto specialize(onnx::FunctionProto function, const onnx::NodeProto& call) {
  AttrValues values;
  for (const std::string& bytes : newer_field(function.unknown_fields(), kAttributeDefaultsField)) {
    onnx::AttributeProto fallback;
    if (!fallback.ParseFromString(bytes))
      throw MalformedOnnx("a default of function '{}' is cut short", function.name());
    values[fallback.name()] = fallback;
  }
  for (const onnx::AttributeProto& attr : call.attribute()) values[attr.name()] = attr;
  for (onnx::NodeProto& node : *function.mutable_node()) substitute_attrs(node, values);
  return function;
}

}  // namespace irvet

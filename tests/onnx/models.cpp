#include "tests/onnx/models.h"

#include <google/protobuf/text_format.h>
#include <onnx/onnx_pb.h>

#include "verifier/support/strings.h"

namespace irvet {

std::string model_bytes(int opset, std::string_view graph, std::string_view rest) {
  onnx::ModelProto model;
  const std::string text = fmt::format("ir_version: 8 opset_import {{ version: {} }} graph {{ {} }}", opset, graph);
  ensure(google::protobuf::TextFormat::ParseFromString(text, &model), text);
  ensure(google::protobuf::TextFormat::MergeFromString(std::string(rest), &model), rest);
  return model.SerializeAsString();
}

std::string value(std::string_view field, std::string_view name, const Strings& dims, int dtype) {
  const std::string shape = join(dims, " ", [](const std::string& dim) {
    return std::isalpha(dim[0]) != 0 ? "dim { dim_param: '" + dim + "' }" : "dim { dim_value: " + dim + " }";
  });
  return fmt::format("{} {{ name: '{}' type {{ tensor_type {{ elem_type: {} shape {{ {} }} }} }} }} ", field, name,
                     dtype, shape);
}

std::string node(std::string_view op, std::string_view inputs, std::string_view outputs, std::string_view more) {
  const auto list = [](std::string_view names) {
    return join(names.empty() ? Strings() : split(names, ','), ",",
                [](const std::string& name) { return "'" + name + "'"; });
  };
  return fmt::format("node {{ op_type: '{}' input: [{}] output: [{}] {} }} ", op, list(inputs), list(outputs), more);
}

std::string int_attr(std::string_view name, int64_t number) {
  return fmt::format("attribute {{ name: '{}' type: INT i: {} }} ", name, number);
}

std::string ints_attr(std::string_view name, const Sizes& numbers) {
  return fmt::format("attribute {{ name: '{}' type: INTS ints: {} }} ", name, to_text(numbers));
}

std::string graph_attr(std::string_view name, std::string_view graph) {
  return fmt::format("attribute {{ name: '{}' type: GRAPH g {{ {} }} }} ", name, graph);
}

std::string model_text(const std::string& bytes) {
  onnx::ModelProto model;
  ensure(model.ParseFromString(bytes), "the bytes are a model");
  return model.ShortDebugString();
}

std::string fault_of(const std::string& bytes) {
  const OnnxImport imported = import_onnx(bytes);
  std::optional<Diagnostic> fault = imported.error ? imported.error : check_well_formed(imported.module);
  if (!fault) fault = infer_types(imported.module).error;
  return fault ? fault->label : "";
}

Module lifted(const std::string& bytes) {
  const OnnxImport imported = import_onnx(bytes);
  if (imported.error) throw InputError(to_text(*imported.error));
  return checked(imported.module);
}

}  // namespace irvet

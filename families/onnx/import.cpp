#include <algorithm>

#include "families/onnx/history.h"
#include "families/onnx/import_graph.h"
#include "families/onnx/model_file.h"

namespace irvet {
namespace {

/// Counts the choices that a model made. Its names, its order and the attributes that it states are in the program.
class SpellingSurvey {
 public:
  void add(const onnx::GraphProto& graph) {
    spelling_.value_info |= graph.value_info_size() > 0;
    initializers_ += graph.initializer_size();
    for (const onnx::TensorProto& tensor : graph.initializer()) add(tensor);
    for (const onnx::NodeProto& node : graph.node()) add(node);
  }

  OnnxSpelling nearest(int64_t opset) {
    spelling_.opset = static_cast<int>(std::clamp<int64_t>(opset, kOldestExportedOpset, kNewestOpset));
    spelling_.typed_data = typed_tensors_ > raw_tensors_;
    if (constant_nodes_ > 0 && initializers_ > 0) {
      spelling_.constants = ConstantForm::Mixed;
    } else if (constant_nodes_ > 0) {
      spelling_.constants = has_short_constant_ ? ConstantForm::ShortNodes : ConstantForm::Nodes;
    }
    return spelling_;
  }

 private:
  void add(const onnx::TensorProto& tensor) { ++(tensor.has_raw_data() ? raw_tensors_ : typed_tensors_); }

  void add(const onnx::NodeProto& node) {
    const bool is_constant = node.op_type() == "Constant";
    constant_nodes_ += is_constant ? 1 : 0;
    spelling_.node_names |= !node.name().empty();
    spelling_.empty_inputs |= node.op_type() != "Loop" && node.input_size() > 0 && node.input().rbegin()->empty();
    for (const onnx::AttributeProto& attr : node.attribute()) {
      has_short_constant_ |= is_constant && attr.name().starts_with("value_");
      if (attr.has_t()) add(attr.t());
      if (attr.has_g()) add(attr.g());
    }
  }

  OnnxSpelling spelling_;
  int initializers_ = 0;
  int constant_nodes_ = 0;
  bool has_short_constant_ = false;
  int raw_tensors_ = 0;
  int typed_tensors_ = 0;
};

Opsets model_opsets(const onnx::ModelProto& model) {
  // Imports came with IR version 3.
  return model.ir_version() < 3 && model.opset_import().empty() ? Opsets{{"", 1}} : read_opsets(model.opset_import());
}

void add_node_names(const onnx::GraphProto& graph, Source& source) {
  for (const onnx::NodeProto& node : graph.node()) {
    for (const std::string& output : node.output()) {
      if (!node.name().empty()) source.node_names.emplace(output, node.name());
    }
    for (const onnx::AttributeProto& attr : node.attribute()) {
      if (attr.has_g()) add_node_names(attr.g(), source);
    }
  }
}

OnnxImport lift_model_file(Bytes bytes, const FileFinder& find, OnnxDialect dialect, const NamedTypes& observed,
                           const OpRegistry& ops) {
  ModelFile file = read_model_file(bytes, find);
  const onnx::ModelProto& model = file.model;
  const Opsets opsets = model_opsets(model);
  ModelImport shared{model, dialect, observed, ops};
  for (const auto& [position, elements] : file.weights) shared.weights[&model.graph().initializer(position)] = elements;
  auto main = std::make_shared<const Function>(GraphLifter(shared, "main", opsets).lift_main());
  shared.functions.push_back(std::move(main));
  const auto source =
      std::make_shared<Source>(Source{"onnx", std::move(bytes), std::move(file.files), shared.stated_results});
  add_node_names(model.graph(), *source);

  SpellingSurvey survey;
  survey.add(model.graph());
  return {Module(std::move(shared.functions), {}).with_source(source),
          survey.nearest(opsets.contains("") ? opsets.at("") : OnnxSpelling{}.opset), std::move(shared.error)};
}

}  // namespace

OnnxImport import_onnx(Bytes bytes, const std::string& folder, OnnxDialect dialect, const NamedTypes& observed,
                       const OpRegistry& ops) {
  return lift_model_file(std::move(bytes), files_in(folder), dialect, observed, ops);
}

OnnxImport import_onnx(const Source& source, OnnxDialect dialect, const NamedTypes& observed, const OpRegistry& ops) {
  return lift_model_file(source.bytes, files_of(source), dialect, observed, ops);
}

}  // namespace irvet

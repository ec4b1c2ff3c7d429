#include "families/onnx/opaque.h"

#include <algorithm>

namespace irvet {
namespace {

constexpr int kNodeOverloadField = 8;
constexpr int kFunctionOverloadField = 13;

/// Renames the values of a node's subgraphs, scope by scope.
struct SubgraphRenamer {
  using Scope = std::map<std::string, std::string>;

  std::function<std::string()> name_local;
  std::function<std::string(const std::string&)> name_captured;

  void define(std::string& name, Scope& scope) const {
    if (name.empty()) return;
    std::string& renamed = scope[name];
    renamed = name_local();
    name = renamed;
  }

  void use(std::string& name, const Scope& scope) const {
    if (name.empty()) return;
    const auto local = scope.find(name);
    name = local != scope.end() ? local->second : name_captured(name);
  }

  void rename_subgraphs(onnx::NodeProto& node, const Scope& scope) const {
    for_each_subgraph(node, [&](onnx::GraphProto& graph) { rename_graph(graph, scope); });
  }

  void rename_graph(onnx::GraphProto& graph, Scope scope) const {
    for (onnx::ValueInfoProto& input : *graph.mutable_input()) define(*input.mutable_name(), scope);
    for (onnx::TensorProto& tensor : *graph.mutable_initializer()) define(*tensor.mutable_name(), scope);
    for (onnx::SparseTensorProto& sparse : *graph.mutable_sparse_initializer()) {
      define(*sparse.mutable_values()->mutable_name(), scope);
    }
    for (onnx::NodeProto& node : *graph.mutable_node()) {
      node.clear_name();
      for (std::string& input : *node.mutable_input()) use(input, scope);
      rename_subgraphs(node, scope);
      for (std::string& output : *node.mutable_output()) define(output, scope);
    }
    for (onnx::ValueInfoProto& output : *graph.mutable_output()) use(*output.mutable_name(), scope);
    graph.clear_value_info();
  }
};

bool same_signature(const onnx::FunctionProto& function, const onnx::NodeProto& node) {
  return function.name() == node.op_type() && canonical_domain(function.domain()) == canonical_domain(node.domain()) &&
         newer_field(function.unknown_fields(), kFunctionOverloadField) ==
             newer_field(node.unknown_fields(), kNodeOverloadField);
}

/// Gathers what a node needs from its model, at any depth.
struct Needs {
  const onnx::ModelProto& model;
  const Opsets& available;
  onnx::ModelProto& encoded;
  Opsets opsets;

  void add(onnx::NodeProto& node) {
    const auto opset = available.find(canonical_domain(node.domain()));
    if (opset != available.end()) opsets.insert(*opset);
    for_each_subgraph(node, [&](onnx::GraphProto& graph) {
      for (onnx::NodeProto& inner : *graph.mutable_node()) add(inner);
    });
    const onnx::FunctionProto* callee = find_callee(model, node);
    if (callee == nullptr || find_callee(encoded, node) != nullptr) return;
    onnx::FunctionProto& copy = *encoded.add_functions() = *callee;
    for (onnx::NodeProto& inner : *copy.mutable_node()) add(inner);
  }
};

std::string captured_name(size_t index) { return fmt::format("captured{}", index); }

}  // namespace

Opsets read_opsets(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const onnx::OperatorSetIdProto& import : imports) opsets[canonical_domain(import.domain())] = import.version();
  return opsets;
}

void write_opsets(const Opsets& opsets, google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
  for (const auto& [domain, version] : opsets) {
    onnx::OperatorSetIdProto& import = *imports.Add();
    import.set_domain(domain);
    import.set_version(version);
  }
}

const onnx::FunctionProto* find_callee(const onnx::ModelProto& model, const onnx::NodeProto& node) {
  for (const onnx::FunctionProto& function : model.functions()) {
    if (same_signature(function, node)) return &function;
  }
  return nullptr;
}

OpaqueNode encode_opaque(const onnx::NodeProto& node, const Opsets& opsets, const onnx::ModelProto& model) {
  onnx::ModelProto encoded;
  onnx::NodeProto& bare = *encoded.mutable_graph()->add_node();
  bare.set_op_type(node.op_type());
  bare.set_domain(canonical_domain(node.domain()));
  for (const std::string& overload : newer_field(node.unknown_fields(), kNodeOverloadField)) {
    bare.mutable_unknown_fields()->AddLengthDelimited(kNodeOverloadField, overload);
  }
  for (const std::string& input : node.input()) bare.add_input(input.empty() ? "" : "input");
  for (const std::string& output : node.output()) bare.add_output(output.empty() ? "" : "output");
  *bare.mutable_attribute() = node.attribute();
  std::sort(bare.mutable_attribute()->pointer_begin(), bare.mutable_attribute()->pointer_end(),
            [](const onnx::AttributeProto* a, const onnx::AttributeProto* b) { return a->name() < b->name(); });

  Strings captured;
  int locals = 0;
  const auto name_captured = [&](const std::string& name) {
    if (std::ranges::count(captured, name) == 0) captured.push_back(name);
    return captured_name(std::ranges::find(captured, name) - captured.begin());
  };
  SubgraphRenamer{[&] { return fmt::format("local{}", locals++); }, name_captured}.rename_subgraphs(bare, {});

  Needs needs{model, opsets, encoded};
  needs.add(bare);
  write_opsets(needs.opsets, *encoded.mutable_opset_import());

  Strings operands(node.input().begin(), node.input().end());
  operands.insert(operands.end(), captured.begin(), captured.end());
  return {encoded.SerializeAsString(), std::move(operands)};
}

std::string_view distribution_of(const onnx::NodeProto& node) {
  static const std::map<std::string_view, std::string_view> distributions{
      {"Bernoulli", "uniform"},       {"Multinomial", "multinomial"}, {"RandomNormal", "normal"},
      {"RandomNormalLike", "normal"}, {"RandomUniform", "uniform"},   {"RandomUniformLike", "uniform"}};
  const auto found = distributions.find(node.op_type());
  const bool has_seed = std::ranges::count(node.attribute(), "seed", &onnx::AttributeProto::name) > 0;
  return found == distributions.end() || has_seed || !canonical_domain(node.domain()).empty() ? "" : found->second;
}

onnx::ModelProto decode_opaque(const Binding& binding) {
  onnx::ModelProto decoded;
  const auto* encoding = std::get_if<std::string>(binding.attrs.find("node"));
  if (encoding == nullptr || !decoded.ParseFromString(*encoding) || decoded.graph().node_size() != 1) {
    throw Unsupported("an opaque operator is not one of ONNX's");
  }
  if (const auto* seed = std::get_if<int64_t>(binding.attrs.find("seed"))) {
    // ONNX Runtime's generator starts from a small seed with small numbers.
    constexpr double kSpread = 32003;
    write_attr("seed", static_cast<double>(*seed + 1) * kSpread, false, *decoded.mutable_graph()->mutable_node(0));
  }
  return decoded;
}

onnx::NodeProto restore_opaque(const onnx::ModelProto& decoded, const Strings& operands, const Strings& results,
                               const std::function<std::string()>& fresh_name) {
  onnx::NodeProto node = decoded.graph().node(0);
  const size_t inputs = std::min<size_t>(node.input_size(), operands.size());
  node.mutable_input()->Assign(operands.begin(), operands.begin() + static_cast<ptrdiff_t>(inputs));
  for (size_t i = 0; i < std::min<size_t>(node.output_size(), results.size()); ++i) {
    std::string& output = *node.mutable_output(static_cast<int>(i));
    if (!output.empty()) output = results[i];
  }
  const auto name_captured = [&](const std::string& name) {
    for (size_t i = inputs; i < operands.size(); ++i) {
      if (name == captured_name(i - inputs)) return operands[i];
    }
    throw Unsupported("an opaque {} lacks a value that its subgraph reads", node.op_type());
  };
  SubgraphRenamer{fresh_name, name_captured}.rename_subgraphs(node, {});
  return node;
}

}  // namespace irvet

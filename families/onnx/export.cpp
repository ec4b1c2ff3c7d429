#include <algorithm>
#include <climits>

#include "families/onnx/downgrade.h"
#include "families/onnx/history.h"
#include "families/onnx/layout.h"
#include "families/onnx/model_file.h"
#include "families/onnx/onnx.h"
#include "families/onnx/opaque.h"
#include "verifier/composites/composite.h"
#include "verifier/ir/analysis.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

/// The domain of the program's own functions.
constexpr const char* kLocalDomain = "local";
constexpr int kFirstVersionWithFunctions = 8;
/// The first with every field that the functions of opaque nodes may have.
constexpr int kFirstVersionWithOverloads = 10;

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// The attribute of a Constant node that can say the value without a tensor, if one can.
std::optional<Attrs::Entry> short_form(const Tensor& value) {
  if (value.rank() > 1 || value.size() == 0) return std::nullopt;
  if (value.dtype() == DType::I64) {
    return value.rank() == 0 ? Attrs::Entry{"value_int", value.as_int(0)} : Attrs::Entry{"value_ints", value.to_ints()};
  }
  if (value.dtype() != DType::F32) return std::nullopt;
  if (value.rank() == 0) return Attrs::Entry{"value_float", value.as_double(0)};
  return Attrs::Entry{"value_floats", value.to_doubles()};
}

class FunctionWriter {
 public:
  FunctionWriter(Function function, const OnnxSpelling& spelling)
      : function_(std::move(function)), spelling_(spelling) {
    downgrade(function_, spelling.opset, spelling.defaults);
    reorder(function_, spelling.order);
    names_ = assign_names(function_, spelling.names);
  }

  void write_main(onnx::GraphProto& graph) {
    for (const Var param : function_.body.params) {
      if (const auto& value = function_.vars[param.id].default_value) write_initializer(param, *value, graph);
    }
    for (size_t i = 0; i < function_.body.results.size(); ++i) {
      Type& type = function_.vars[function_.body.results[i].id].type;
      if (type.has_rank()) continue;
      if (i < function_.result_types.size()) {
        type = function_.result_types[i];
      } else if (type.is_tensor()) {
        throw Unsupported("ONNX needs the rank of result {}, which is not known", i);
      }
    }
    write_graph(function_.body, "main", graph);
  }

  void write_function(onnx::FunctionProto& function) {
    function.set_name(function_.name);
    function.set_domain(kLocalDomain);
    for (const Var param : function_.body.params) function.add_input(name(param));
    for (const Var result : function_.body.results) function.add_output(name(result));
    write_bindings(function_.body, *function.mutable_node(), nullptr);
  }

 private:
  std::string name(Var var) const { return var ? names_[var.id] : ""; }

  Strings names(const Vars& vars) const {
    Strings all;
    for (const Var var : vars) all.push_back(name(var));
    return all;
  }

  void write_value(Var var, onnx::ValueInfoProto& info) const {
    info.set_name(name(var));
    const Type& type = function_.type(var);
    if (type.kind() != TypeKind::Opaque || !type.name().empty()) write_type(type, *info.mutable_type());
  }

  void write_initializer(Var var, const Tensor& value, onnx::GraphProto& graph) const {
    onnx::TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(name(var));
    write_tensor(value, spelling_.typed_data, tensor);
  }

  void write_graph(const Block& block, const std::string& graph_name, onnx::GraphProto& graph) {
    graph.set_name(graph_name);
    for (const Var param : block.params) write_value(param, *graph.add_input());
    for (const Var result : block.results) write_value(result, *graph.add_output());
    write_bindings(block, *graph.mutable_node(), &graph);
  }

  void write_subgraph(const Block& block, const std::string& attr_name, onnx::NodeProto& node) {
    onnx::AttributeProto& attr = *node.add_attribute();
    attr.set_name(attr_name);
    attr.set_type(onnx::AttributeProto::GRAPH);
    write_graph(block, attr_name, *attr.mutable_g());
  }

  /// `graph` is null for a function's body, which has neither initializers nor value_info.
  void write_bindings(const Block& block, Nodes& nodes, onnx::GraphProto* graph) {
    for (const Binding& binding : block.bindings) {
      const ConstantForm form =
          binding.kind() == OpKind::Const ? next_constant_form(binding.attr<Tensor>("value")) : ConstantForm::Nodes;
      if (form == ConstantForm::Initializers && graph != nullptr) {
        write_initializer(binding.result(), binding.attr<Tensor>("value"), *graph);
        continue;
      }
      onnx::NodeProto& node = *nodes.Add();
      write_node(binding, form, node);
      if (spelling_.node_names) node.set_name(fmt::format("{}_{}", node.op_type(), node_count_++));
      // An opaque node's types cannot be inferred again.
      if (graph != nullptr && (spelling_.value_info || binding.kind() == OpKind::Opaque)) {
        write_value_info(binding, block, *graph);
      }
    }
  }

  void write_value_info(const Binding& binding, const Block& block, onnx::GraphProto& graph) const {
    for (const Var result : binding.results) {
      const Type& type = function_.type(result);
      const bool is_known = type.kind() != TypeKind::Opaque || !type.name().empty();
      if (is_known && std::ranges::count(block.results, result) == 0) write_value(result, *graph.add_value_info());
    }
  }

  ConstantForm next_constant_form(const Tensor& value) {
    // Before opset 9 a Constant node holds only floats, and it gained the packed dtypes late.
    if (spelling_.opset < 9 || kPacked.contains(value.dtype())) return ConstantForm::Initializers;
    if (spelling_.constants != ConstantForm::Mixed) return spelling_.constants;
    return static_cast<ConstantForm>(constant_count_++ % 3);
  }

  void write_node(const Binding& binding, ConstantForm form, onnx::NodeProto& node) {
    if (binding.kind() == OpKind::Opaque) {
      node = restore_opaque(decode_opaque(binding), names(binding.operands), names(binding.results),
                            [&] { return unused_name(); });
      return;
    }
    for (const Var operand : binding.operands) node.add_input(name(operand));
    for (const Var result : binding.results) node.add_output(name(result));
    switch (binding.kind()) {
      case OpKind::Const:
        return write_constant(binding.attr<Tensor>("value"), form, node);
      case OpKind::If:
        node.set_op_type("If");
        write_subgraph(binding.blocks[0], "then_branch", node);
        return write_subgraph(binding.blocks[1], "else_branch", node);
      case OpKind::Loop:
        node.set_op_type("Loop");
        while (node.input_size() < 2) node.add_input();
        return write_subgraph(binding.blocks[0], "body", node);
      case OpKind::Call:
        node.set_domain(kLocalDomain);
        return node.set_op_type(binding.attr<std::string>("callee"));
      default:
        return write_operator(binding, node);
    }
  }

  void write_constant(const Tensor& value, ConstantForm form, onnx::NodeProto& node) const {
    node.set_op_type("Constant");
    const bool shorten = form == ConstantForm::ShortNodes && spelling_.opset >= 12;
    const auto [attr_name, attr] = (shorten ? short_form(value) : std::nullopt).value_or(Attrs::Entry{"value", value});
    write_attr(attr_name, attr, spelling_.typed_data, node);
  }

  void write_operator(const Binding& binding, onnx::NodeProto& node) const {
    node.set_op_type(binding.is("identity") ? "Identity" : std::string(binding.op->bare_name()));
    if (!binding.op->domain().empty()) node.set_domain(std::string(binding.op->domain()));
    for (const auto& [attr_name, attr] : binding.attrs) write_attr(attr_name, attr, spelling_.typed_data, node);
    if (binding.is("Optional") && node.attribute_size() > 0) {
      onnx::AttributeProto& type = *node.mutable_attribute(0);
      type.clear_s();
      type.set_type(onnx::AttributeProto::TYPE_PROTO);
      write_type(function_.type(binding.result()).item(), *type.mutable_tp());
    }
    if (!spelling_.empty_inputs) return;
    const OpHistory& history = *find_history(*binding.op);
    for (size_t i = binding.operands.size(); i < binding.op->operands.size(); ++i) {
      if (history.has_operand(i, spelling_.opset)) node.add_input();
    }
  }

  std::string unused_name() {
    while (true) {
      std::string candidate = fmt::format("inner{}", inner_count_++);
      if (std::ranges::count(names_, candidate) == 0) return candidate;
    }
  }

  Function function_;
  const OnnxSpelling& spelling_;
  Strings names_;
  int node_count_ = 0;
  int constant_count_ = 0;
  int inner_count_ = 0;
};

/// Puts the functions that opaque nodes call into the model, and gives the opsets that those nodes need.
Opsets import_for_opaque_nodes(const Module& module, onnx::ModelProto& model) {
  Opsets opsets;
  std::set<std::string> functions;
  for_each_binding(module, [&](const Binding& binding) {
    if (binding.kind() != OpKind::Opaque) return;
    const onnx::ModelProto decoded = decode_opaque(binding);
    for (const auto& [domain, version] : read_opsets(decoded.opset_import())) {
      if (opsets.emplace(domain, version).first->second != version) {
        throw Unsupported("opaque nodes need two opsets of domain '{}'", domain);
      }
    }
    for (const onnx::FunctionProto& function : decoded.functions()) {
      if (function.domain() == kLocalDomain && module.find_function(function.name()) != nullptr) {
        throw Unsupported("an opaque node and the program each have a function '{}'", function.name());
      }
      if (functions.insert(function.SerializeAsString()).second) *model.add_functions() = function;
    }
  });
  return opsets;
}

/// Adds the domains of the program's operators. Opaque nodes have fixed those that are there.
void import_domains(const Module& module, Opsets& opsets) {
  const Opsets fixed = opsets;
  for_each_binding(module, [&](const Binding& binding) {
    const std::string domain(binding.op->domain());
    if (domain.empty()) return;
    if (fixed.contains(domain) && fixed.at(domain) < binding.op->domain_version)
      throw Unsupported("opaque nodes need an opset of domain '{}' that lacks {}", domain, binding.name());
    opsets[domain] = std::max(opsets[domain], binding.op->domain_version);
  });
}

/// The program, with bodies for the composites that ONNX cannot write there, and its opset.
std::pair<Module, int> expressible(const Module& module, int wish, std::optional<int> fixed) {
  const Module known = expand_composites(
      module, [](const Function&, const Binding& binding) { return find_history(*binding.op) == nullptr; });
  try {
    return {known, choose_opset(known, wish, fixed)};
  } catch (const Unsupported&) {
    const Module plain = expand_composites(known, [&](const Function& function, const Binding& binding) {
      return !fits_opset(function, binding, fixed.value_or(wish));
    });
    return {plain, choose_opset(plain, wish, fixed)};
  }
}

void require_no_recursion(const Module& module) {
  for (const Module::FunctionPtr& function : module.functions()) {
    const std::set<std::string> reachable = reachable_functions(module, *function);
    if (reachable.contains(function->name) || reachable.contains("main")) {
      throw Unsupported("ONNX has no recursion, and no calls of main");
    }
  }
}

}  // namespace

std::string export_onnx(const Module& program, const OnnxSpelling& spelling) {
  require_no_recursion(program);
  onnx::ModelProto model;
  Opsets opsets = import_for_opaque_nodes(program, model);
  OnnxSpelling chosen = spelling;
  const auto [module, opset] =
      expressible(program, spelling.opset, opsets.contains("") ? std::optional<int>(opsets[""]) : std::nullopt);
  chosen.opset = opset;
  import_domains(module, opsets);
  opsets[""] = chosen.opset;

  int version = std::max(ir_version_of(chosen.opset), model.functions().empty() ? 0 : kFirstVersionWithOverloads);
  if (module.functions().size() > 1) {
    version = std::max(version, kFirstVersionWithFunctions);
    opsets.emplace(kLocalDomain, 1);
  }
  model.set_ir_version(version);
  model.set_producer_name("irvet");
  write_opsets(opsets, *model.mutable_opset_import());

  for (const Module::FunctionPtr& function : module.functions()) {
    FunctionWriter writer(*function, chosen);
    if (function->name == "main") {
      writer.write_main(*model.mutable_graph());
    } else {
      onnx::FunctionProto& proto = *model.add_functions();
      writer.write_function(proto);
      write_opsets(opsets, *proto.mutable_opset_import());
    }
  }
  if (model.ByteSizeLong() > INT_MAX) throw Unsupported("the model is over 2 GB, which one ONNX file cannot hold");
  return model.SerializeAsString();
}

bool fits_opset(const Module& module, int opset) {
  try {
    return choose_opset(module, opset, std::nullopt) == opset;
  } catch (const Unsupported&) {
    return false;
  }
}

std::string onnx_bytes(const Module& module, const OnnxSpelling& spelling) {
  const Source* source = module.source();
  return source != nullptr && source->format == "onnx" ? onnx_bytes(*source) : export_onnx(module, spelling);
}

std::string onnx_bytes(const Source& source) { return as_one_file(source); }

}  // namespace irvet

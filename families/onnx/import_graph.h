#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "families/onnx/onnx.h"
#include "families/onnx/opaque.h"
#include "families/onnx/upgrade.h"

namespace irvet {

/// What the lifting of a model's graph and of its functions share.
struct ModelImport {
  /// A local function for one set of attributes and operand types.
  struct Instance {
    std::string name;
    Types results;
  };

  const onnx::ModelProto& model;
  OnnxDialect dialect;
  const NamedTypes& observed;
  const OpRegistry& ops;
  /// The elements of the initializers whose messages have none.
  std::map<const onnx::TensorProto*, Bytes> weights;
  Types stated_results;
  std::optional<Diagnostic> error;
  /// Those of the graph's inputs. Any other name of a dim says nothing.
  std::set<std::string> size_names;
  std::vector<Module::FunctionPtr> functions;
  std::set<std::string> function_names{"main"};
  std::map<std::string, Instance> instances;
  std::vector<const onnx::FunctionProto*> call_stack;
  /// By a function's name: how many instances have needed another.
  std::map<std::string, int> copies;
};

/// Lifts the model's graph or one local function. Faults of scope become variables that are bound late, twice or never.
class GraphLifter {
 public:
  GraphLifter(ModelImport& shared, std::string name, Opsets opsets);

  Function lift_main();
  /// An operand's type is None if the call leaves it out. Also gives the types of the results.
  Function lift_function(const onnx::FunctionProto& function, const Types& operands, Types& results);

 private:
  struct Scope {
    /// A function's input that the call leaves out is here as no variable.
    std::unordered_map<std::string, Var> vars;
    std::unordered_map<std::string, Type> stated;
  };

  void report(std::string label, std::string message, const onnx::NodeProto* node = nullptr);

  const Var* find(const std::string& name) const;
  Var use(const std::string& name);
  Var declare(const std::string& name);
  Var declare_local(const std::string& name);
  void define_outputs(const onnx::NodeProto& node, const Vars& results);
  Type with_known_sizes(const Type& type) const;
  void state_type(const onnx::ValueInfoProto& info);
  Type stated_type(const std::string& name) const;

  void open_graph(const onnx::GraphProto& graph);
  Vars close_graph(const onnx::GraphProto& graph);
  void lift_main_inputs(const onnx::GraphProto& graph);
  void lift_initializers(const onnx::GraphProto& graph);
  void lift_initializer(const onnx::TensorProto& tensor);
  Block lift_subgraph(const onnx::NodeProto& node, std::string_view attr, const Types& params);

  void lift_node(const onnx::NodeProto& node);
  void lift_modelled(const onnx::NodeProto& node);
  const Op* find_extension(const onnx::NodeProto& node) const;
  void lift_extension(const onnx::NodeProto& node, const Op& op);
  Binding start_binding(const Op& op, const onnx::NodeProto& node);
  void finish_binding(Binding binding, const onnx::NodeProto& node, const Types& results);
  void lift_operator(const onnx::NodeProto& node, int opset);
  void lift_if(const onnx::NodeProto& node);
  void lift_loop(const onnx::NodeProto& node);
  void lift_scan(const onnx::NodeProto& node);
  void lift_sequence_map(const onnx::NodeProto& node);
  Block idle_body(const Block& body, const Types& params);
  void lift_call(const onnx::NodeProto& node, const onnx::FunctionProto& callee);
  const ModelImport::Instance& instantiate(const onnx::FunctionProto& callee, const onnx::NodeProto& call,
                                           const Types& operands);
  void lift_opaque(const onnx::NodeProto& node);

  ModelImport& shared_;
  Opsets opsets_;
  LiftedFunction draft_;
  std::vector<Scope> scopes_;
  /// Names that were read before any definition.
  std::unordered_map<std::string, Var> pending_;
};

}  // namespace irvet

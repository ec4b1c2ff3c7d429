#include "families/onnx/import_graph.h"

#include <algorithm>
#include <climits>

#include "families/onnx/import_node.h"
#include "verifier/composites/composite.h"
#include "verifier/ops/op.h"
#include "verifier/support/limits.h"
#include "verifier/text/lexer.h"

namespace irvet {
namespace {

bool is_opaque(const Type& type) { return type.kind() == TypeKind::Opaque; }

/// A node that touches an opaque value is opaque itself, so that it is written back exactly as it was.
void require_modelled(const Types& types) {
  if (std::ranges::any_of(types, is_opaque)) throw Unsupported("a value has a type that irvet lacks");
}

bool is_packed(const Type& type) { return type.is_tensor() && kPacked.contains(type.dtype()); }

/// ONNX lets a few more operators than irvet have packed dtypes, so such a node is left to the runtime. `saturate` is
/// dropped where it says nothing.
void adapt_to_packed_dtypes(Binding& binding, const Types& operands) {
  const auto names_packed = [](const Attrs::Entry& attr) {
    const auto* tensor = std::get_if<Tensor>(&attr.second);
    const auto* dtype = std::get_if<DType>(&attr.second);
    return (tensor != nullptr && kPacked.contains(tensor->dtype())) || (dtype != nullptr && kPacked.contains(*dtype));
  };
  const bool has_packed = std::ranges::any_of(operands, is_packed) || std::ranges::any_of(binding.attrs, names_packed);
  const bool converts = binding.op->find_attr("saturate") != nullptr;
  const auto takes_packed = [](const OperandSpec& spec) { return !(spec.dtypes & kPacked).empty(); };
  if (has_packed && std::ranges::none_of(binding.op->operands, takes_packed))
    throw Unsupported("irvet does not model this operator on packed dtypes");
  if (converts && !has_packed) binding.attrs.erase("saturate");
}

bool has_initializer(const onnx::GraphProto& graph, const std::string& name) {
  return std::ranges::count(graph.initializer(), name, &onnx::TensorProto::name) > 0;
}

onnx::NodeProto constant_node(const std::string& name, const std::string& form,
                              onnx::AttributeProto::AttributeType kind) {
  onnx::NodeProto node;
  node.set_op_type("Constant");
  node.add_output(name);
  node.add_attribute()->set_name(form);
  node.mutable_attribute(0)->set_type(kind);
  return node;
}

Type stacked(const Type& type) {
  if (!type.has_rank()) return type.plain();
  Shape shape = type.shape();
  shape.insert(shape.begin(), Dim::unknown());
  return {type.dtype(), std::move(shape)};
}

/// What a loop may make of a carried value.
Type of_any_shape(const Type& type) {
  if (type.kind() == TypeKind::Sequence) return Type::sequence(of_any_shape(type.item()));
  if (type.kind() == TypeKind::Optional) return Type::optional(of_any_shape(type.item()));
  return type.is_tensor() ? Type::unranked(type.dtype()) : Type();
}

/// Of a count or a condition.
bool is_at_most_zero(const Type& type) {
  const std::optional<Shape> values = type.is_tensor() ? type.values() : std::nullopt;
  return values && values->size() == 1 && (values->front() <= 0).is_true();
}

Type join_if_typed(const Type& a, const Type& b) { return a.is_none() || b.is_none() ? Type() : join(a, b).plain(); }

/// Drops the last operands that are left out, and the last results too if they are optional.
void drop_unnamed(Binding& binding, const onnx::NodeProto& node, bool results_are_optional) {
  while (!binding.operands.empty() && !binding.operands.back()) binding.operands.pop_back();
  while (results_are_optional && std::ssize(binding.results) > binding.op->min_results &&
         node.output(static_cast<int>(binding.results.size()) - 1).empty()) {
    binding.results.pop_back();
  }
}

}  // namespace

GraphLifter::GraphLifter(ModelImport& shared, std::string name, Opsets opsets)
    : shared_(shared), opsets_(std::move(opsets)) {
  draft_.function.name = std::move(name);
}

void GraphLifter::report(std::string label, std::string message, const onnx::NodeProto* node) {
  if (shared_.error) return;
  shared_.error = {.label = std::move(label), .message = std::move(message), .function = draft_.function.name};
  if (node == nullptr) return;
  shared_.error->op = node->op_type();
  if (node->output_size() > 0) shared_.error->at_name = "%" + word_or_quoted(node->output(0));
}

// Names.

const Var* GraphLifter::find(const std::string& name) const {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    const auto found = scope->vars.find(name);
    if (found != scope->vars.end()) return &found->second;
  }
  return nullptr;
}

Var GraphLifter::use(const std::string& name) {
  if (name.empty()) return {};
  if (const Var* var = find(name)) return *var;
  Var& pending = pending_[name];
  if (!pending) pending = draft_.new_var(name);
  return pending;
}

/// The variable for a node's output, which is not yet in scope. Unlike an input, it may not hide an outer name.
Var GraphLifter::declare(const std::string& name) {
  if (const Var* var = find(name); var != nullptr && *var) return *var;
  const auto pending = pending_.find(name);
  const Var var = pending != pending_.end() ? pending->second : draft_.new_var(name);
  draft_.function.vars[var.id].type = stated_type(name);
  return var;
}

Var GraphLifter::declare_local(const std::string& name) {
  if (name.empty()) report("onnx.name", "an input or initializer has no name");
  Var& var = scopes_.back().vars[name];
  if (!var) var = draft_.new_var(name);
  draft_.function.vars[var.id].type = stated_type(name);
  return var;
}

void GraphLifter::define_outputs(const onnx::NodeProto& node, const Vars& results) {
  for (int i = 0; i < node.output_size(); ++i) {
    const std::string& name = node.output(i);
    if (name.empty()) continue;
    if (!scopes_.back().vars.emplace(name, results[i]).second && std::ranges::count(node.output(), name) > 1) {
      report("bound-twice", fmt::format("two outputs are named '{}'", name), &node);
    }
  }
}

Type GraphLifter::with_known_sizes(const Type& type) const {
  if (type.kind() == TypeKind::Sequence) return Type::sequence(with_known_sizes(type.item()));
  if (type.kind() == TypeKind::Optional) return Type::optional(with_known_sizes(type.item()));
  if (!type.has_rank()) return type;
  Shape shape = type.shape();
  for (Dim& dim : shape) {
    if (!dim.is_constant() && !shared_.size_names.contains(dim.name().value_or(""))) dim = Dim::unknown();
  }
  return {type.dtype(), std::move(shape)};
}

void GraphLifter::state_type(const onnx::ValueInfoProto& info) {
  Type type = with_known_sizes(read_type(info.type()));
  Type& stated = scopes_.back().stated[info.name()];
  if (stated.is_tensor() && type.is_tensor() && !consistent(stated, type)) {
    report("stated-type", fmt::format("'{}' is stated to be both {} and {}", info.name(), stated, type));
  }
  if (stated.is_none() || (!stated.has_rank() && type.has_rank())) stated = std::move(type);
}

Type GraphLifter::stated_type(const std::string& name) const {
  const auto found = scopes_.back().stated.find(name);
  return found == scopes_.back().stated.end() ? Type() : found->second;
}

// Graphs.

void GraphLifter::open_graph(const onnx::GraphProto& graph) {
  scopes_.emplace_back();
  for (const onnx::ValueInfoProto& info : graph.input()) state_type(info);
  for (const onnx::ValueInfoProto& info : graph.output()) state_type(info);
  for (const onnx::ValueInfoProto& info : graph.value_info()) {
    // Runtimes take an input's or output's own type, whatever a leftover entry says.
    if (!scopes_.back().stated.contains(info.name())) state_type(info);
  }
}

Vars GraphLifter::close_graph(const onnx::GraphProto& graph) {
  for (const onnx::NodeProto& node : graph.node()) lift_node(node);
  Vars results;
  for (const onnx::ValueInfoProto& output : graph.output()) {
    if (output.name().empty() || (!scopes_.back().vars.contains(output.name()) && find(output.name()) != nullptr)) {
      report("onnx.output", fmt::format("output '{}' of a graph is not defined in that graph", output.name()));
    }
    const Var result = use(output.name());
    results.push_back(result ? result : draft_.new_var());
  }
  scopes_.pop_back();
  return results;
}

/// Before IR version 4 every initializer is listed as an input, and is a constant all the same.
void GraphLifter::lift_main_inputs(const onnx::GraphProto& graph) {
  std::unordered_map<std::string, const onnx::TensorProto*> initializers;
  for (const onnx::TensorProto& tensor : graph.initializer()) initializers[tensor.name()] = &tensor;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    const auto initializer = initializers.find(input.name());
    if (initializer != initializers.end() &&
        (shared_.model.ir_version() < 4 || !dtype_from_onnx(initializer->second->data_type()))) {
      continue;
    }
    const Var param = declare_local(input.name());
    Type& type = draft_.function.vars[param.id].type;
    if (type.is_none()) {
      report("onnx.input", fmt::format("input '{}' has no type", input.name()));
      type = Type::opaque();
    }
    draft_.set_inferred(param, type);
    draft_.function.body.params.push_back(param);
  }
}

void GraphLifter::lift_initializer(const onnx::TensorProto& tensor) {
  const auto weight = shared_.weights.find(&tensor);
  std::optional<Tensor> value = read_tensor(tensor, weight != shared_.weights.end() ? &weight->second : nullptr);
  if (!value) {
    onnx::NodeProto node = constant_node(tensor.name(), "value", onnx::AttributeProto::TENSOR);
    (*node.mutable_attribute(0)->mutable_t() = tensor).clear_name();
    return lift_opaque(node);
  }
  const Var var = declare_local(tensor.name());
  VarInfo& info = draft_.function.vars[var.id];
  // Main's parameters are its first variables.
  if (var.id < draft_.function.body.params.size() && !info.default_value && shared_.call_stack.empty()) {
    info.default_value = std::make_shared<const Tensor>(std::move(*value));
  } else {
    draft_.append({.op = standard_op("const"), .attrs = {{"value", std::move(*value)}}, .results = {var}});
  }
}

void GraphLifter::lift_initializers(const onnx::GraphProto& graph) {
  for (const onnx::TensorProto& tensor : graph.initializer()) {
    try {
      lift_initializer(tensor);
    } catch (const MalformedOnnx& error) {
      report("onnx.tensor", error.what());
    }
  }
  for (const onnx::SparseTensorProto& sparse : graph.sparse_initializer()) {
    onnx::NodeProto node = constant_node(sparse.values().name(), "sparse_value", onnx::AttributeProto::SPARSE_TENSOR);
    *node.mutable_attribute(0)->mutable_sparse_tensor() = sparse;
    lift_opaque(node);
  }
}

Function GraphLifter::lift_main() {
  const onnx::GraphProto& graph = shared_.model.graph();
  for (const onnx::ValueInfoProto& input : graph.input()) {
    read_type(input.type()).collect_size_names(shared_.size_names);
  }
  open_graph(graph);
  lift_main_inputs(graph);
  lift_initializers(graph);

  Function& main = draft_.function;
  main.body.results = close_graph(graph);
  main.body.bindings = std::move(draft_.bindings);
  for (const onnx::ValueInfoProto& output : graph.output()) {
    main.result_names.push_back(output.name());
    shared_.stated_results.push_back(with_known_sizes(read_type(output.type())));
  }

  // ONNX needs the rank of every output, so what inference cannot find again must be kept.
  const Types stated = main.types(main.body.results);
  if (!std::ranges::all_of(draft_.inferred(main.body.results), &Type::has_rank) &&
      std::ranges::none_of(stated, &Type::is_none)) {
    main.result_types = stated;
  }
  return std::move(main);
}

Function GraphLifter::lift_function(const onnx::FunctionProto& function, const Types& operands, Types& results) {
  scopes_.emplace_back();
  Block& body = draft_.function.body;
  for (size_t i = 0; i < static_cast<size_t>(function.input_size()); ++i) {
    const std::string& name = function.input(static_cast<int>(i));
    if (i >= operands.size() || operands[i].is_none()) {
      scopes_.back().vars[name] = {};
      continue;
    }
    body.params.push_back(declare_local(name));
    draft_.function.vars[body.params.back().id].type = operands[i];
    draft_.set_inferred(body.params.back(), operands[i]);
  }
  for (const onnx::NodeProto& node : function.node()) lift_node(node);
  for (const std::string& name : function.output()) {
    const Var result = use(name);
    body.results.push_back(result ? result : draft_.new_var(name));
    results.push_back(draft_.inferred(body.results.back()).plain());
  }
  body.bindings = std::move(draft_.bindings);
  return std::move(draft_.function);
}

Block GraphLifter::lift_subgraph(const onnx::NodeProto& node, std::string_view attr, const Types& params) {
  const auto found = std::ranges::find(node.attribute(), attr, &onnx::AttributeProto::name);
  if (found == node.attribute().end() || !found->has_g()) throw MalformedOnnx("attribute '{}' is missing", attr);
  const onnx::GraphProto& graph = found->g();

  Block block;
  std::vector<Binding> outer = std::exchange(draft_.bindings, {});
  open_graph(graph);
  for (const onnx::ValueInfoProto& input : graph.input()) {
    if (has_initializer(graph, input.name())) continue;
    const Var param = declare_local(input.name());
    const Type stated = draft_.function.type(param);
    const Type given = block.params.size() < params.size() ? params[block.params.size()] : Type();
    draft_.set_inferred(param, stated.has_rank() ? stated : given);
    block.params.push_back(param);
  }
  lift_initializers(graph);
  block.results = close_graph(graph);
  block.bindings = std::exchange(draft_.bindings, std::move(outer));
  return block;
}

// Nodes.

void GraphLifter::lift_node(const onnx::NodeProto& node) {
  const size_t bindings_before = draft_.bindings.size();
  try {
    return lift_modelled(node);
  } catch (const NotInOpset& missing) {
    if (shared_.dialect == OnnxDialect::Standard) {
      report("onnx.opset", fmt::format("opset {} has no {}", opsets_.at(""), missing.what()), &node);
    }
  } catch (const MalformedOnnx& error) {
    report("onnx.node", error.what(), &node);
  } catch (const PastLimit&) {
    throw;
  } catch (const Unsupported&) {
    // The node is valid, and is kept as it is.
  }
  draft_.bindings.resize(bindings_before);
  lift_opaque(node);
}

void GraphLifter::lift_modelled(const onnx::NodeProto& node) {
  const std::string domain = canonical_domain(node.domain());
  if (!opsets_.contains(domain)) throw MalformedOnnx("no opset is imported for domain '{}'", domain);
  const OpHistory* history = domain.empty() ? find_history(node.op_type()) : nullptr;
  if (const onnx::FunctionProto* callee = history != nullptr ? nullptr : find_callee(shared_.model, node)) {
    return lift_call(node, *callee);
  }
  if (const Op* op = history != nullptr ? nullptr : find_extension(node)) return lift_extension(node, *op);
  const int opset = static_cast<int>(std::min<int64_t>(opsets_.at(domain), kNewestOpset + 1));
  if (history == nullptr || opset < history->first_opset) {
    // ONNX Runtime had it before the standard did, with the same meaning.
    if (shared_.dialect == OnnxDialect::Extended && history != nullptr && node.op_type() == "LayerNormalization")
      return lift_operator(node, history->first_opset);
    const bool knows_opset = domain.empty() && opset >= kOldestImportedOpset && opset <= kNewestOpset;
    if (knows_opset) throw NotInOpset("operator '{}'", node.op_type());
    throw Unsupported("irvet does not know this opset");
  }

  if (node.op_type() == "If") return lift_if(node);
  if (node.op_type() == "Loop") return lift_loop(node);
  if (node.op_type() == "Scan" && opset >= history->modelled_opset) return lift_scan(node);
  if (node.op_type() == "SequenceMap") return lift_sequence_map(node);
  if (node.op_type() != "Constant") return lift_operator(node, opset);
  Tensor value = read_constant(node, opset);
  Binding binding = start_binding(*standard_op("const"), node);
  define_outputs(node, binding.results);
  binding.attrs.set("value", std::move(value));
  draft_.append(std::move(binding));
}

/// The results come into scope only with `define_outputs`, so the node may still turn out to be opaque.
Binding GraphLifter::start_binding(const Op& op, const onnx::NodeProto& node) {
  Binding binding{.op = &op};
  for (const std::string& input : node.input()) binding.operands.push_back(use(input));
  for (const std::string& output : node.output()) binding.results.push_back(declare(output));
  require_modelled(draft_.inferred(binding.operands));
  return binding;
}

void GraphLifter::finish_binding(Binding binding, const onnx::NodeProto& node, const Types& results) {
  for (size_t i = 0; i < std::min(results.size(), binding.results.size()); ++i) {
    draft_.set_inferred(binding.results[i], results[i]);
  }
  define_outputs(node, binding.results);
  draft_.bindings.push_back(std::move(binding));
}

void GraphLifter::lift_operator(const onnx::NodeProto& node, int opset) {
  const Op* op = shared_.ops.find(current_name(node.op_type(), opset));
  if (op == nullptr) throw Unsupported("irvet does not model this operator");
  const OpHistory& history = *find_history(node.op_type());
  Binding binding = start_binding(*op, node);
  if (binding.is("Identity") && draft_.inferred(binding.operand(0)).is_container())
    binding.op = standard_op("identity");
  binding.attrs = read_attrs(node, *binding.op, history, opset);
  adapt_to_packed_dtypes(binding, draft_.inferred(binding.operands));
  const Binding as_written = binding;

  const auto* training = std::get_if<int64_t>(binding.attrs.find("training_mode"));
  const bool counts_outputs = binding.is("Split") || (training != nullptr && *training != 0);
  drop_unnamed(binding, node, !counts_outputs);
  append_upgraded(draft_, std::move(binding), node.op_type(), opset);
  check_in_opset({as_written, draft_.inferred(as_written.operands), draft_.inferred(as_written.results)}, history,
                 opset);
  define_outputs(node, as_written.results);
}

/// The operator for a node that is not one of ONNX's own, or null.
const Op* GraphLifter::find_extension(const onnx::NodeProto& node) const {
  const std::string domain = canonical_domain(node.domain());
  const Op* op = shared_.ops.find(domain.empty() ? node.op_type() : domain + "." + node.op_type());
  if (op == nullptr || op->kind != OpKind::Tensor || op->domain() != domain) return nullptr;
  if (domain.empty()) return is_custom(*op) || shared_.dialect == OnnxDialect::Extended ? op : nullptr;
  return opsets_.at(domain) >= op->domain_version ? op : nullptr;
}

void GraphLifter::lift_extension(const onnx::NodeProto& node, const Op& op) {
  Binding binding = start_binding(op, node);
  binding.attrs = read_attrs(node, op, OpHistory(), kNewestOpset);
  const Vars outputs = binding.results;
  drop_unnamed(binding, node, op.max_results != INT_MAX);
  // A user's definition is the operator's specification. Ours of a vendor's is not, so its runtime is left to judge.
  if (!is_custom(op)) {
    const Types operands = draft_.inferred(binding.operands);
    try {
      infer_tensor_op(binding, operands);
    } catch (const TypeError&) {
      throw Unsupported("irvet does not model this form of the operator");
    }
  }
  draft_.append(std::move(binding));
  define_outputs(node, outputs);
}

void GraphLifter::lift_if(const onnx::NodeProto& node) {
  Binding binding = start_binding(*standard_op("if"), node);
  const std::optional<Shape> condition = draft_.inferred(binding.operand(0)).values();
  const auto lift_branch = [&](bool branch) { return lift_subgraph(node, branch ? "then_branch" : "else_branch", {}); };
  for (const bool branch : {true, false}) {
    const int faults_before = draft_.shape_faults;
    Block& block = binding.blocks.emplace_back(lift_branch(branch));
    // Models branch on a rank or a size, and then only the branch that is taken need fit it.
    const bool never_taken = condition && condition->size() == 1 && condition->front().is(branch ? 0 : 1);
    if (never_taken && draft_.shape_faults > faults_before) block = lift_branch(!branch);
  }
  Types results = draft_.inferred(binding.blocks[0].results);
  const Types others = draft_.inferred(binding.blocks[1].results);
  require_modelled(results);
  require_modelled(others);
  results.resize(others.size());
  std::ranges::transform(results, others, results.begin(), join_if_typed);
  finish_binding(std::move(binding), node, results);
}

void GraphLifter::lift_loop(const onnx::NodeProto& node) {
  Binding binding = start_binding(*standard_op("loop"), node);
  if (binding.operands.size() < 2) binding.operands.resize(2);
  const Types operands = draft_.inferred(binding.operands);
  Types params{Type(DType::I64, {}), operands[1].is_none() ? Type(DType::Bool, {}) : operands[1].plain()};
  for (size_t i = 2; i < operands.size(); ++i) {
    params.push_back(of_any_shape(operands[i]));
  }
  const int faults_before = draft_.shape_faults;
  Block& body = binding.blocks.emplace_back(lift_subgraph(node, "body", params));
  const bool never_runs = is_at_most_zero(operands[0]) || is_at_most_zero(operands[1]);
  const bool is_whole = body.params.size() == params.size() && body.results.size() + 1 >= params.size();
  if (never_runs && is_whole && draft_.shape_faults > faults_before) body = idle_body(body, params);
  for (size_t i = 0; i < std::min<size_t>(2, body.params.size()); ++i) {
    // It has no type if a faulty node took its name.
    const Type taken = draft_.inferred(body.params[i]);
    if (params[i].has_rank() && taken.is_tensor() && taken.rank() != params[i].rank()) {
      throw Unsupported("the body takes its counter or its condition with another rank");
    }
  }
  const Types yielded = draft_.inferred(body.results);
  require_modelled(yielded);
  Types results;
  for (size_t i = 1; i < yielded.size(); ++i) {
    results.push_back(i + 1 < operands.size() ? join_if_typed(operands[i + 1], yielded[i]) : stacked(yielded[i]));
  }
  finish_binding(std::move(binding), node, results);
}

/// Stands for the body of a loop that never runs, which need not fit the shapes.
Block GraphLifter::idle_body(const Block& body, const Types& params) {
  Block idle;
  for (const Type& type : params) {
    idle.params.push_back(draft_.new_var());
    draft_.set_inferred(idle.params.back(), type);
  }
  idle.results.assign(idle.params.begin() + 1, idle.params.end());
  const std::span<const Var> scanned = std::span(body.results).subspan(idle.results.size());
  if (!std::ranges::all_of(scanned, [&](Var item) { return draft_.function.type(item).sizes().has_value(); }))
    throw Unsupported("the shape of what a loop stacks is not known");
  std::vector<Binding> outer = std::exchange(draft_.bindings, {});
  for (const Var item : scanned) {
    const Type type = draft_.function.type(item);
    idle.results.push_back(draft_.constant(Tensor::filled(type.dtype(), *type.sizes(), 0)));
  }
  idle.bindings = std::exchange(draft_.bindings, std::move(outer));
  return idle;
}

void GraphLifter::lift_call(const onnx::NodeProto& node, const onnx::FunctionProto& callee) {
  if (node.input_size() > callee.input_size() || node.output_size() > callee.output_size()) {
    throw MalformedOnnx("function '{}' has only {} inputs and {} outputs", callee.name(), callee.input_size(),
                        callee.output_size());
  }
  Binding binding = start_binding(*standard_op("call"), node);
  Types operands;
  for (const Var operand : binding.operands) {
    operands.push_back(draft_.inferred(operand).plain());
    if (operand && operands.back().is_none()) throw Unsupported("an operand comes from a faulty node");
  }
  const ModelImport::Instance& instance = instantiate(callee, node, operands);
  require_modelled(instance.results);
  std::erase(binding.operands, Var{});
  while (binding.results.size() < instance.results.size()) binding.results.push_back(draft_.new_var());
  binding.attrs.set("callee", instance.name);
  finish_binding(std::move(binding), node, instance.results);
}

const ModelImport::Instance& GraphLifter::instantiate(const onnx::FunctionProto& callee, const onnx::NodeProto& call,
                                                      const Types& operands) {
  if (std::ranges::count(shared_.call_stack, &callee) > 0) throw MalformedOnnx("'{}' calls itself", callee.name());
  const onnx::FunctionProto function = specialize(callee, call);
  std::string key = function.SerializeAsString();
  for (const Type& type : operands) key += type.is_none() ? ";" : ";" + to_text(type);
  if (const auto known = shared_.instances.find(key); known != shared_.instances.end()) return known->second;

  // A function's blocks take more of the stack here than anywhere else.
  if (std::ssize(shared_.call_stack) >= kMaxNesting / 5 || shared_.function_names.size() > kMaxFunctionInstances) {
    throw PastLimit("local functions are over the limit of {} deep or {} instances", kMaxNesting / 5,
                    kMaxFunctionInstances);
  }
  ModelImport::Instance instance{callee.name()};
  for (int& copies = shared_.copies[callee.name()]; !shared_.function_names.insert(instance.name).second;) {
    instance.name = fmt::format("{}_{}", callee.name(), ++copies + 1);
  }
  shared_.call_stack.push_back(&callee);
  GraphLifter lifter(shared_, instance.name, read_opsets(function.opset_import()));
  Function lifted = lifter.lift_function(function, operands, instance.results);
  shared_.call_stack.pop_back();
  if (std::ranges::none_of(instance.results, is_opaque)) {
    shared_.functions.push_back(std::make_shared<const Function>(std::move(lifted)));
  }
  return shared_.instances[key] = std::move(instance);
}

void GraphLifter::lift_opaque(const onnx::NodeProto& node) {
  OpaqueNode opaque = encode_opaque(node, opsets_, shared_.model);
  Binding binding{.op = standard_op("opaque"),
                  .attrs = {{"name", node.op_type()}, {"node", std::move(opaque.encoding)}}};
  if (!canonical_domain(node.domain()).empty()) binding.attrs.set("domain", node.domain());
  if (const std::string_view draws = distribution_of(node); !draws.empty())
    binding.attrs.set("draws", std::string(draws));
  for (const std::string& operand : opaque.operands) binding.operands.push_back(use(operand));
  for (const std::string& output : node.output()) {
    binding.results.push_back(declare(output));
    Type& type = draft_.function.vars[binding.results.back().id].type;
    if (type.is_none()) type = constant_type(node);
    const auto observed = shared_.call_stack.empty() ? shared_.observed.find(output) : shared_.observed.end();
    if (observed != shared_.observed.end() && (type.is_none() || (type.is_tensor() && !type.has_rank())))
      type = with_known_sizes(observed->second);
    type = type.is_none() ? Type::opaque() : as_opaque(type);
  }
  const Types results = draft_.function.types(binding.results);
  finish_binding(std::move(binding), node, results);
}

}  // namespace irvet

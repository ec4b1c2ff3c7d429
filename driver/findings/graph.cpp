#include "driver/findings/graph.h"

#include "verifier/ir/analysis.h"
#include "verifier/support/strings.h"
#include "verifier/text/lexer.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

constexpr int kMostDrawnOps = 60;
constexpr int64_t kDrawnElements = 6;

/// Graphviz reads escapes and entities in a label, so neither may come from a name.
std::string dot_label(const Strings& lines) {
  const auto escaped = [](const std::string& line) {
    std::string text;
    for (const char c : line)
      text += c == '&' ? "&amp;" : c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    return text;
  };
  return "label=\"" + join(lines, "\\n", escaped) + "\"";
}

class DotWriter {
 public:
  DotWriter(const Function& function, size_t number, const std::set<const Binding*>& marked)
      : function_(function), prefix_(fmt::format("f{}_", number)), names_(printed_names(function)), marked_(marked) {}

  std::string body() {
    add_block(function_.body, "");
    return nodes_;
  }
  const std::string& edges() const { return edges_; }

 private:
  std::string add_node(const Strings& lines, std::string_view style) {
    std::string id = prefix_ + std::to_string(count_++);
    nodes_ += fmt::format("{} [{}, {}];\n", id, dot_label(lines), style);
    return id;
  }

  void add_edge(Var var, const std::string& to) {
    if (var.id >= names_.size()) return;
    if (!sources_.contains(var))
      sources_[var] = add_node({names_[var.id], "not defined here"}, "shape=plain, fontcolor=\"#b42318\"");
    const Type& type = function_.type(var);
    const bool says_more = type.is_tensor() && type.constant() == nullptr;
    edges_ += fmt::format("{} -> {} [{}];\n", sources_[var], to, dot_label({says_more ? " " + to_text(type) : ""}));
  }

  void add_binding(const Binding& binding) {
    const bool is_constant = binding.kind() == OpKind::Const;
    Strings lines = is_constant ? Strings() : Strings{binding.name()};
    for (const auto& [name, value] : binding.attrs) {
      if (name != "node") lines.push_back((is_constant ? "" : name + "=") + attr_text(value, kDrawnElements));
    }
    const char* fill =
        marked_.contains(&binding) ? "fillcolor=\"#ffd9a8\", color=\"#c2570c\", penwidth=2" : "fillcolor=\"#eef2f7\"";
    const std::string id =
        add_node(lines, is_constant ? "shape=plain, fontsize=10" : fmt::format("style=\"rounded,filled\", {}", fill));
    for (const Var operand : binding.operands) add_edge(operand, id);
    for (const Block& block : binding.blocks) {
      nodes_ += fmt::format("subgraph cluster_{}{} {{\nlabel=\"\"; style=dashed;\n", prefix_, count_++);
      add_block(block, id);
      nodes_ += "}\n";
    }
    for (const Var result : binding.results) sources_[result] = id;
  }

  /// The results of a nested block go to the node that owns it.
  void add_block(const Block& block, const std::string& owner) {
    for (const Var param : block.params) sources_[param] = add_node({names_[param.id]}, "shape=ellipse");
    for (const Binding& binding : block.bindings) add_binding(binding);
    for (size_t i = 0; i < block.results.size(); ++i) {
      const std::string name =
          i < function_.result_names.size() ? in_quotes(function_.result_names[i]) : fmt::format("result {}", i);
      add_edge(block.results[i], owner.empty() ? add_node({name}, "shape=ellipse, peripheries=2") : owner);
    }
  }

  const Function& function_;
  std::string prefix_;
  Strings names_;
  const std::set<const Binding*>& marked_;
  std::map<Var, std::string> sources_;
  std::string nodes_;
  std::string edges_;
  int count_ = 0;
};

}  // namespace

std::string to_dot(const Module& program, const std::set<const Binding*>& marked) {
  if (count_ops(program) > kMostDrawnOps) return "";
  std::string text =
      "digraph {\ngraph [fontname=Helvetica, fontsize=11, ranksep=0.25, bgcolor=transparent];\n"
      "node [shape=box, fontname=Helvetica, fontsize=11, height=0.3];\nedge [fontname=Helvetica, fontsize=9, "
      "arrowsize=0.6];\n";
  for (size_t i = 0; i < program.functions().size(); ++i) {
    const Function& function = *program.functions()[i];
    DotWriter writer(function, i, marked);
    const std::string nodes = writer.body();
    text += function.name == "main" ? nodes
                                    : fmt::format("subgraph cluster_{} {{\n{};\n{}}}\n", i,
                                                  dot_label({"@" + word_or_quoted(function.name)}), nodes);
    text += writer.edges();
  }
  return text + "}\n";
}

}  // namespace irvet

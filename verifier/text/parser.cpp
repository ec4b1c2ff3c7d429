// The grammar of bindings, functions and modules.
#include "verifier/text/parser.h"

#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

/// Names have one meaning in the whole function, so that a fault of scope is kept for the checker to find.
class FunctionParser {
 public:
  FunctionParser(Lexer& lexer, const OpRegistry& ops, std::vector<size_t>& offsets)
      : lexer_(lexer), ops_(ops), offsets_(offsets) {}

  Function parse() {
    lexer_.expect("func");
    function_.name = lexer_.expect(TokenKind::Global, "a function's name, such as @main");
    Vars params = parse_params();
    if (lexer_.accept("->")) function_.result_types = parse_list(lexer_, "(", ")", [&] { return parse_type(lexer_); });
    Block body = parse_body(std::move(params), "return");
    function_.body = std::move(body);
    if (std::ranges::all_of(function_.result_names, &std::string::empty)) function_.result_names.clear();
    return std::move(function_);
  }

 private:
  Var parse_var() {
    if (lexer_.peek().kind != TokenKind::Variable) lexer_.fail_expecting("a variable, such as %x");
    const Token token = lexer_.next();
    const bool anonymous = !token.quoted && std::ranges::all_of(token.text, [](char c) { return std::isdigit(c); });
    const auto [entry, is_new] = vars_.try_emplace((anonymous ? "#" : "%") + token.text);
    if (is_new) {
      entry->second = function_.new_var({}, anonymous ? "" : token.text);
      offsets_.push_back(token.offset);
    }
    return entry->second;
  }

  Var parse_definition() {
    const size_t offset = lexer_.peek().offset;
    const Var var = parse_var();
    offsets_[var.id] = offset;
    if (lexer_.accept(":")) function_.vars[var.id].type = parse_type(lexer_);
    return var;
  }

  Vars parse_params() {
    return parse_list(lexer_, "(", ")", [&] {
      const Var param = parse_definition();
      if (lexer_.accept("=")) {
        Tensor value = lexer_.at("{") ? parse_elements(lexer_, function_.type(param)) : parse_tensor(lexer_);
        function_.vars[param.id].default_value = std::make_shared<const Tensor>(std::move(value));
      }
      return param;
    });
  }

  Block parse_body(Vars params, std::string_view last_word) {
    const Lexer::Nesting nesting(lexer_);
    Block block{.params = std::move(params)};
    lexer_.expect("{");
    while (!lexer_.accept(last_word)) {
      if (lexer_.peek().kind != TokenKind::Variable && !lexer_.at("=")) {
        lexer_.fail_expecting(fmt::format("a binding or '{}'", last_word));
      }
      block.bindings.push_back(parse_binding());
    }
    while (!lexer_.at("}")) {
      block.results.push_back(parse_var());
      if (last_word == "return")
        function_.result_names.push_back(lexer_.accept("as") ? lexer_.expect_name("a name") : "");
      if (!lexer_.accept(",")) break;
    }
    lexer_.expect("}");
    return block;
  }

  Binding parse_binding() {
    Binding binding;
    while (!lexer_.at("=")) {
      binding.results.push_back(parse_definition());
      if (!lexer_.accept(",")) break;
    }
    lexer_.expect("=");
    binding.op = parse_op(lexer_, ops_);
    if (binding.kind() == OpKind::Const) {
      binding.attrs.set("value", parse_tensor(lexer_));
      return binding;
    }
    if (!lexer_.at_line_end() && !at_block() && !lexer_.at("return") && !lexer_.at("yield")) {
      do {
        parse_argument(binding);
      } while (lexer_.accept(","));
    }
    while (at_block()) binding.blocks.push_back(parse_body(lexer_.at("(") ? parse_params() : Vars(), "yield"));
    return binding;
  }

  bool at_block() const { return lexer_.at("{") || lexer_.at("("); }

  void parse_argument(Binding& binding) {
    if (lexer_.accept("_")) return binding.operands.push_back({});
    if (lexer_.peek().kind == TokenKind::Variable) return binding.operands.push_back(parse_var());

    const size_t offset = lexer_.peek().offset;
    const AttrSpec& spec = parse_attr_name(lexer_, *binding.op);
    if (binding.attrs.find(spec.name) != nullptr) lexer_.fail_at(offset, "attribute " + spec.name + " is given twice");
    lexer_.expect("=");
    binding.attrs.set(spec.name, parse_attr(lexer_, spec.kind));
  }

  Lexer& lexer_;
  const OpRegistry& ops_;
  std::vector<size_t>& offsets_;
  Function function_;
  std::unordered_map<std::string, Var> vars_;
};

Module parse_whole(Lexer& lexer, ModuleParser& parser) {
  parse_version(lexer);
  Module module = parser.parse_module();
  if (!lexer.at_end() || module.functions().empty()) lexer.fail_expecting("'func' or 'data'");
  return module;
}

}  // namespace

const Op* parse_op(Lexer& lexer, const OpRegistry& ops) {
  const size_t offset = lexer.peek().offset;
  const std::string name = lexer.expect_dotted_name("an operator");
  if (const Op* op = ops.find(name)) return op;
  Strings known;
  for (const Op* op : ops.all()) known.push_back(op->name);
  lexer.fail_at(offset, "unknown operator " + name + did_you_mean(name, known));
}

const AttrSpec& parse_attr_name(Lexer& lexer, const Op& op) {
  const size_t offset = lexer.peek().offset;
  const std::string name = lexer.expect(TokenKind::Word, "an operand or an attribute");
  if (const AttrSpec* spec = op.find_attr(name)) return *spec;
  Strings known;
  for (const AttrSpec& other : op.attrs) known.push_back(other.name);
  lexer.fail_at(offset, fmt::format("{} has no attribute {}{}", op.name, name, did_you_mean(name, known)));
}

Function ModuleParser::parse_function() {
  Offsets offsets{.function = lexer_.peek().offset};
  Function function = FunctionParser(lexer_, ops_, offsets.vars).parse();
  offsets_[function.name] = std::move(offsets);
  return function;
}

DataType ModuleParser::parse_data_type() {
  lexer_.expect("data");
  DataType type{lexer_.expect_name("a data type's name")};
  type.constructors = parse_list(lexer_, "{", "}", [&] {
    Constructor constructor{lexer_.expect_name("a constructor's name")};
    if (lexer_.at("(")) constructor.fields = parse_list(lexer_, "(", ")", [&] { return parse_type(lexer_); });
    return constructor;
  });
  return type;
}

Module ModuleParser::parse_module() {
  std::vector<Module::FunctionPtr> functions;
  std::vector<DataType> data_types;
  while (lexer_.at("func") || lexer_.at("data")) {
    if (lexer_.at("data")) {
      data_types.push_back(parse_data_type());
    } else {
      functions.push_back(std::make_shared<const Function>(parse_function()));
    }
  }
  return {std::move(functions), std::move(data_types)};
}

Module ModuleParser::checked(const Module& module) const {
  std::optional<Diagnostic> fault = check_well_formed(module);
  if (!fault) {
    Inference inference = infer_types(module);
    if (!inference.error) return inference.module;
    fault = inference.error;
  }
  size_t offset = lexer_.peek().offset;
  if (const auto found = offsets_.find(fault->function); found != offsets_.end()) {
    const Offsets& offsets = found->second;
    offset = fault->at.id < offsets.vars.size() ? offsets.vars[fault->at.id] : offsets.function;
  }
  lexer_.fail_at(offset, to_text(*fault));
}

Module parse_module(std::string_view text, std::string_view origin, const OpRegistry& ops) {
  Lexer lexer(text, origin);
  ModuleParser parser(lexer, ops);
  return parse_whole(lexer, parser);
}

Module parse_checked(std::string_view text, std::string_view origin, const OpRegistry& ops) {
  Lexer lexer(text, origin);
  ModuleParser parser(lexer, ops);
  return parser.checked(parse_whole(lexer, parser));
}

}  // namespace irvet

#include <algorithm>

#include "verifier/rules/expression_parser.h"
#include "verifier/rules/rule.h"
#include "verifier/support/strings.h"
#include "verifier/text/parser.h"

namespace irvet {
namespace {

/// The matcher tries each order of a pattern's commutative operands.
constexpr size_t kMaxPatternBindings = 16;

class RuleParser {
 public:
  RuleParser(Lexer& lexer, const OpRegistry& ops) : lexer_(lexer), ops_(ops) {}

  Rule parse() {
    rule_.name = lexer_.expect_name("the rule's name");
    if (!lexer_.at("exact") && !lexer_.at("rounding")) lexer_.fail_expecting("the licence 'exact' or 'rounding'");
    rule_.licence = parse_numerics(lexer_.next().text).value();
    parse_pattern();
    in_pattern_ = false;
    while (lexer_.accept("where")) {
      if (lexer_.at("{")) {
        rule_.tests.push_back(parse_block(true));
      } else {
        rule_.conditions.push_back(parse_expression(lexer_, names_, Sort::Bool));
      }
    }
    if (!lexer_.accept("becomes")) lexer_.fail_expecting("'where' or 'becomes'");
    rule_.replacement = parse_block(false);
    rule_.attribute_count = names_.attributes.size();
    rule_.reads_dtypes = names_.reads_dtypes;
    return std::move(rule_);
  }

 private:
  void parse_pattern() {
    std::vector<RuleBinding>& bindings = rule_.pattern.bindings;
    std::vector<size_t> offsets;
    lexer_.expect("{");
    do {
      offsets.push_back(lexer_.peek().offset);
      if (bindings.size() == kMaxPatternBindings) {
        lexer_.fail_at(offsets.back(), fmt::format("a pattern has at most {} bindings", kMaxPatternBindings));
      }
      bindings.push_back(parse_binding());
    } while (!lexer_.accept("}"));
    if (bindings.back().op == nullptr) lexer_.fail_at(offsets.back(), "a pattern ends in the operator to replace");
    for (size_t i = 0; i + 1 < bindings.size(); ++i) {
      const auto reads = [&](const RuleBinding& other) {
        return std::ranges::count(other.operands, bindings[i].result) > 0;
      };
      if (std::ranges::none_of(bindings, reads)) lexer_.fail_at(offsets[i], "nothing in the pattern reads this");
    }
    rule_.pattern.result = bindings.back().result;
  }

  RuleBlock parse_block(bool is_test) {
    in_test_ = is_test;
    const size_t first_local = names_.vars.size();
    RuleBlock block;
    lexer_.expect("{");
    while (!lexer_.accept("yield")) block.bindings.push_back(parse_binding());
    const size_t offset = lexer_.peek().offset;
    block.result = parse_use();
    if (rule_.vars[block.result.id].optional) lexer_.fail_at(offset, "this operand may be left out");
    lexer_.expect("}");
    for (size_t i = first_local; i < names_.vars.size(); ++i) names_.vars[i].reset();
    return block;
  }

  Var find_var(const std::string& name) const {
    const auto found = std::ranges::find(names_.vars, name);
    return found == names_.vars.end() ? Var{} : Var{static_cast<uint32_t>(found - names_.vars.begin())};
  }

  Var new_var(const std::string& name) {
    names_.vars.emplace_back(name);
    rule_.vars.push_back({name});
    return {static_cast<uint32_t>(rule_.vars.size() - 1)};
  }

  Var parse_use() {
    const size_t offset = lexer_.peek().offset;
    const std::string name = lexer_.expect(TokenKind::Variable, "a variable, such as %x");
    const Var var = find_var(name);
    if (in_pattern_) return var ? var : new_var(name);
    if (!var) lexer_.fail_at(offset, fmt::format("%{} is not defined here", name));
    if (var == rule_.pattern.result) lexer_.fail_at(offset, fmt::format("%{} is the value that is replaced", name));
    const RuleBinding* definition = rule_.definition(var);
    if (in_test_ && var < rule_.pattern.result && (definition == nullptr || definition->op != nullptr)) {
      lexer_.fail_at(offset, fmt::format("a guard computes on constants, and %{} is not matched as one", name));
    }
    return var;
  }

  RuleBinding parse_binding() {
    const size_t offset = lexer_.peek().offset;
    const std::string name = lexer_.expect(TokenKind::Variable, in_pattern_ ? "a binding" : "a binding or 'yield'");
    lexer_.expect("=");
    RuleBinding binding = lexer_.accept("const") ? parse_constant() : parse_operation();
    if (find_var(name)) lexer_.fail_at(offset, fmt::format("%{} is already in use", name));
    binding.result = new_var(name);
    return binding;
  }

  RuleBinding parse_constant() {
    RuleBinding binding;
    const size_t offset = lexer_.peek().offset;
    if (!in_pattern_) binding.contents = parse_expression(lexer_, names_);
    if (in_pattern_ ? lexer_.at("{") : binding.contents.sort == Sort::DType) {
      lexer_.expect("{");
      binding.fill = parse_literal(lexer_);
      lexer_.expect("}");
    } else if (!in_pattern_ && binding.contents.sort != Sort::Int && binding.contents.sort != Sort::List) {
      lexer_.fail_at(offset, "expected an integer, a list, or a dtype and an element in braces");
    }
    return binding;
  }

  RuleBinding parse_operation() {
    const size_t offset = lexer_.peek().offset;
    RuleBinding binding{.op = parse_op(lexer_, ops_)};
    const Op& op = *binding.op;
    if (op.kind != OpKind::Tensor || op.min_results != 1) {
      lexer_.fail_at(offset, "a rule has only constants and tensor operators with one result");
    }
    do {
      if (lexer_.peek().kind == TokenKind::Variable || lexer_.at("_")) {
        parse_operand(binding);
      } else {
        parse_rule_attr(binding);
      }
    } while (lexer_.accept(","));

    for (size_t i = 0; i < op.operands.size(); ++i) {
      if (op.operands[i].presence == Presence::Optional || (i < binding.operands.size() && binding.operands[i]))
        continue;
      lexer_.fail_at(offset, fmt::format("{} needs its operand {}", op.name, op.operands[i].name));
    }
    for (const AttrSpec& spec : op.attrs) {
      if (!spec.required || std::ranges::count(binding.attrs, &spec, &RuleAttr::spec) > 0) continue;
      lexer_.fail_at(offset, fmt::format("{} needs its attribute {}", op.name, spec.name));
    }
    return binding;
  }

  void parse_operand(RuleBinding& binding) {
    const size_t offset = lexer_.peek().offset;
    const OperandSpec* spec = binding.op->operand_spec(binding.operands.size());
    if (spec == nullptr) lexer_.fail_at(offset, binding.op->name + " takes no more operands");
    if (lexer_.accept("_")) return binding.operands.push_back({});
    const bool is_new = !find_var(lexer_.peek().text);
    const Var var = binding.operands.emplace_back(parse_use());
    if (in_pattern_ && lexer_.accept("?")) {
      if (!is_new) lexer_.fail_at(offset, "only a name's first use can mark it as one that may be left out");
      rule_.vars[var.id].optional = true;
    }
    if (rule_.vars[var.id].optional && spec->presence != Presence::Optional) {
      lexer_.fail_at(offset, fmt::format("operand {} of {} cannot be left out", spec->name, binding.op->name));
    }
  }

  void parse_rule_attr(RuleBinding& binding) {
    const size_t offset = lexer_.peek().offset;
    RuleAttr attr{.spec = &parse_attr_name(lexer_, *binding.op)};
    if (std::ranges::count(binding.attrs, attr.spec, &RuleAttr::spec) > 0) {
      lexer_.fail_at(offset, "attribute " + attr.spec->name + " is given twice");
    }
    lexer_.expect("=");
    const Sort sort = sort_of(attr.spec->kind);
    if (in_pattern_ && at_new_name()) {
      attr.binds = names_.attributes.size();
      names_.attributes.emplace_back(lexer_.peek().text, sort);
    }
    const bool is_literal =
        sort == Sort::Other && (lexer_.peek().kind != TokenKind::Word || parse_dtype(lexer_.peek().text));
    attr.value = is_literal ? constant_expression(sort, parse_attr(lexer_, attr.spec->kind))
                            : parse_expression(lexer_, names_, sort);
    binding.attrs.push_back(std::move(attr));
  }

  /// Whether an attribute's whole value is a word that means nothing yet.
  bool at_new_name() const {
    Lexer ahead = lexer_;
    const Token word = ahead.next();
    const auto is_word = [&](const auto& attribute) { return attribute.first == word.text; };
    if (word.kind != TokenKind::Word || parse_dtype(word.text) || std::ranges::any_of(names_.attributes, is_word))
      return false;
    return ahead.at_line_end() || ahead.at(",") || ahead.at("}");
  }

  Lexer& lexer_;
  const OpRegistry& ops_;
  Rule rule_;
  RuleNames names_;
  bool in_pattern_ = true;
  bool in_test_ = false;
};

}  // namespace

Rules parse_rules(std::string_view text, std::string_view origin, const OpRegistry& ops) {
  Lexer lexer(text, origin);
  parse_version(lexer);
  Rules rules;
  do {
    lexer.expect("rule");
    const size_t offset = lexer.peek().offset;
    Rule rule = RuleParser(lexer, ops).parse();
    if (std::ranges::count(rules, rule.name, &Rule::name) > 0)
      lexer.fail_at(offset, "there is already a rule " + rule.name);
    rules.push_back(std::move(rule));
  } while (!lexer.at_end());
  return rules;
}

}  // namespace irvet

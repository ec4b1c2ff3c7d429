#include <algorithm>
#include <set>

#include "verifier/composites/parser.h"
#include "verifier/support/limits.h"
#include "verifier/support/strings.h"
#include "verifier/text/parser.h"

namespace irvet::composite {
namespace {

class BodyParser {
 public:
  BodyParser(Parse& parse, const OpRegistry& ops, const PrivateOps& private_ops)
      : parse_(parse), lexer_(parse.lexer), op_(parse.op), ops_(ops), private_ops_(private_ops) {}

  void parse() {
    Composite& definition = parse_.definition;
    parse_.names.reads_shapes = false;
    lexer_.expect("{");
    definition.body = parse_statements("return");
    const size_t offset = lexer_.peek().offset;
    do {
      definition.returned.push_back(parse_typed_operand(true));
    } while (lexer_.accept(","));
    if (definition.returned.size() != definition.results.size() &&
        std::ranges::none_of(definition.returned, is_splice)) {
      lexer_.fail_at(offset, fmt::format("the signature has {} results, but this gives {}", definition.results.size(),
                                         definition.returned.size()));
    }
    lexer_.expect("}");
    for (const auto& [name, sort] : parse_.names.attributes) definition.sorts.push_back(sort);

    const bool is_unary = op_.operands.size() == 1 && !definition.is_list[0] && op_.max_results == 1;
    op_.traits.elementwise =
        is_unary && is_elementwise_ && !parse_.names.reads_shapes && !definition.params[0].shape && is_read_;
  }

 private:
  static bool is_splice(const Operand& operand) {
    return std::holds_alternative<Read>(operand) && std::get<Read>(operand).is_spliced;
  }

  Expression expression(Sort sort) { return parse_expression(lexer_, parse_.names, sort); }

  Statements parse_statements(std::string_view end) {
    const Lexer::Nesting nesting(lexer_);
    Statements statements;
    while (!lexer_.accept(end)) statements.push_back(parse_statement(end));
    return statements;
  }

  Statements parse_block() {
    lexer_.expect("{");
    return parse_statements("}");
  }

  Statement parse_statement(std::string_view end) {
    if (lexer_.peek().kind == TokenKind::Variable) return {parse_bind()};
    if (lexer_.accept("let")) return {parse_let()};
    if (lexer_.accept("when")) return {parse_when()};
    if (lexer_.accept("for")) return {parse_for()};
    if (lexer_.accept("unmodelled")) return {Unmodelled{lexer_.expect(TokenKind::String, "what is not modelled")}};
    if (lexer_.accept("require")) {
      Expression condition = expression(Sort::Bool);
      lexer_.expect(",");
      return {Require{std::move(condition), lexer_.expect(TokenKind::String, "a message in double quotes")}};
    }
    if (lexer_.accept("exact")) return {Exact{parse_single_var()}};
    if (!lexer_.accept("open"))
      lexer_.fail_expecting(fmt::format("a binding, let, when, for, require, unmodelled, open, exact or '{}'", end));
    const size_t var = parse_single_var();
    lexer_.expect(",");
    return {Open{var, parse_typed_operand(false)}};
  }

  size_t parse_single_var() {
    const size_t offset = lexer_.peek().offset;
    const size_t var = parse_read().var;
    if (parse_.definition.is_list[var]) lexer_.fail_at(offset, "expected a variable that is not a list");
    return var;
  }

  /// A name that has a value may take another of its sort.
  size_t slot_for(const Token& name, Sort sort) {
    const std::optional<size_t> slot = parse_.find_slot(name.text);
    if (!slot) return parse_.add_slot(name, sort);
    if (const Sort own = parse_.names.attributes[*slot].second; own != sort)
      lexer_.fail_at(name.offset,
                     fmt::format("{} is {}, and cannot become {}", name.text, to_text(own), to_text(sort)));
    return *slot;
  }

  Let parse_let() {
    const Token name = lexer_.peek();
    lexer_.expect(TokenKind::Word, "a name");
    lexer_.expect("=");
    const AttrSpec* attr = op_.find_attr(name.text);
    Expression value = attr != nullptr ? parse_.attr_value(attr->kind) : parse_expression(lexer_, parse_.names);
    return {slot_for(name, value.sort), std::move(value)};
  }

  When parse_when() {
    const Lexer::Nesting nesting(lexer_);
    When when{expression(Sort::Bool), parse_block()};
    if (lexer_.accept("else")) when.otherwise = lexer_.accept("when") ? Statements{{parse_when()}} : parse_block();
    return when;
  }

  For parse_for() {
    const Token name = lexer_.peek();
    lexer_.expect(TokenKind::Word, "a name");
    lexer_.expect("below");
    Expression count = expression(Sort::Int);
    const size_t slot = slot_for(name, Sort::Int);
    return {slot, std::move(count), parse_block()};
  }

  std::optional<size_t> find_var(const std::string& name) const {
    const auto& vars = parse_.names.vars;
    const auto found = std::ranges::find(vars, name);
    return found == vars.end() ? std::nullopt : std::optional<size_t>(found - vars.begin());
  }

  Bind parse_bind() {
    Bind bind;
    std::vector<Token> names;
    do {
      names.push_back(lexer_.peek());
      lexer_.expect(TokenKind::Variable, "a variable, such as %y");
      bind.targets.push_back({.count = parse_index()});
    } while (lexer_.accept(","));
    bind.appends = lexer_.accept("+");
    lexer_.expect("=");

    const size_t offset = lexer_.peek().offset;
    const bool is_counted =
        std::ranges::any_of(bind.targets, [](const Target& each) { return each.count.has_value(); });
    if (lexer_.accept("const") || at_operand()) {
      bind.value = parse_typed_operand(false);
      if (is_counted || names.size() > 1) lexer_.fail_at(offset, "this is one value");
    } else {
      bind.value = parse_step(is_counted ? std::nullopt : std::optional(std::ssize(names)));
    }
    for (size_t i = 0; i < names.size(); ++i) {
      const bool is_list = bind.appends || bind.targets[i].count;
      const std::optional<size_t> known = find_var(names[i].text);
      if (known && parse_.definition.is_list[*known] != is_list)
        lexer_.fail_at(names[i].offset, fmt::format("%{} is {}a list", names[i].text, is_list ? "not " : ""));
      bind.targets[i].var = known ? *known : parse_.add_var(names[i].text, is_list);
      rebound_.insert(bind.targets[i].var);
    }
    return bind;
  }

  std::optional<Expression> parse_index() {
    if (lexer_.at_line_end() || !lexer_.accept("[")) return std::nullopt;
    Expression index = expression(Sort::Int);
    lexer_.expect("]");
    return index;
  }

  /// Otherwise a word is next that names an operator or an attribute.
  bool at_operand() const {
    if (lexer_.peek().kind != TokenKind::Word) return lexer_.peek().kind != TokenKind::String;
    Lexer ahead = lexer_;
    const std::string word = ahead.next().text;
    if (ahead.at("{")) return parse_dtype(word) || parse_.find_slot(word);
    return word == "_" || (word == "dtype" && ahead.at("("));
  }

  Operand parse_typed_operand(bool may_splice) {
    const size_t offset = lexer_.peek().offset;
    if (lexer_.at("{")) lexer_.fail_at(offset, "no operand beside this number gives its dtype; write it as f32 {1}");
    Operand operand = parse_operand();
    if (!may_splice && is_splice(operand)) lexer_.fail_at(offset, "expected one value, but this is a list");
    return operand;
  }

  Operand parse_operand() {
    const Lexer::Nesting nesting(lexer_);
    if (lexer_.accept("_")) return LeftOut{};
    if (lexer_.peek().kind == TokenKind::Variable) return parse_read();
    if (lexer_.at("[")) {
      is_elementwise_ = false;
      return Integers{expression(Sort::List)};
    }
    if (lexer_.accept("(")) {
      Operand step = parse_step(1);
      lexer_.expect(")");
      return step;
    }
    if (!lexer_.at("{") && lexer_.peek().kind != TokenKind::Word) lexer_.fail_expecting("an operand");
    Number number;
    if (!lexer_.at("{")) number.dtype = lexer_.at("dtype") ? expression(Sort::DType) : parse_.dtype();
    lexer_.expect("{");
    number.value = parse_number();
    lexer_.expect("}");
    return number;
  }

  std::variant<Literal, Expression> parse_number() {
    const size_t offset = lexer_.peek().offset;
    Lexer ahead = lexer_;
    ahead.accept("-");
    const Token first = ahead.next();
    constexpr std::string_view kWords[] = {"lowest", "highest", "inf", "nan", "true", "false"};
    const bool is_fraction = first.kind == TokenKind::Number && first.text.find_first_of(".eE") != std::string::npos;
    if (ahead.at("}") && (is_fraction || std::ranges::count(kWords, first.text) > 0)) return parse_literal(lexer_);
    Expression value = parse_expression(lexer_, parse_.names);
    if (value.sort != Sort::Int && value.sort != Sort::Other)
      lexer_.fail_at(offset, fmt::format("expected a number, but this is {}", to_text(value.sort)));
    const AttrSpec* attr = op_.find_attr(first.text);
    is_elementwise_ &= attr == nullptr || attr->kind != AttrKind::Tensor;
    return value;
  }

  Read parse_read() {
    const Token name = lexer_.peek();
    const std::optional<size_t> var = find_var(lexer_.expect(TokenKind::Variable, "a variable, such as %x"));
    if (!var) lexer_.fail_at(name.offset, fmt::format("%{} is not defined here", name.text));
    const Read read{*var, lexer_.accept("..."), parse_index()};
    const bool is_list = parse_.definition.is_list[*var];
    if (is_list && read.is_spliced == read.index.has_value())
      lexer_.fail_at(name.offset, fmt::format("%{0} is a list; write %{0}... or %{0}[INDEX]", name.text));
    if (!is_list && (read.is_spliced || read.index))
      lexer_.fail_at(name.offset, fmt::format("%{} is not a list", name.text));
    is_read_ |= *var == 0;
    return read;
  }

  void parse_step_op(Step& step) {
    const size_t offset = lexer_.peek().offset;
    const std::string name = Lexer(lexer_).expect_dotted_name("an operator");
    if (name == op_.name) lexer_.fail_at(offset, name + " uses itself; a body may use only operators above it");
    if (const auto found = private_ops_.find(name); found != private_ops_.end()) {
      lexer_.expect_dotted_name("an operator");
      step.private_op = found->second;
    } else if (ops_.find(name) == nullptr && is_defined_below(name)) {
      lexer_.fail_at(offset, name + " is defined below; a body may use only operators above it, so none is recursive");
    }
    step.op = step.private_op ? step.private_op.get() : parse_op(lexer_, ops_);
    if (step.op->kind != OpKind::Tensor || step.op->traits.draws)
      lexer_.fail_at(offset, "a body has only tensor operators that draw no random numbers");

    int& nesting = parse_.definition.nesting;
    if (step.op->composite) nesting = std::max(nesting, step.op->composite->nesting + 1);
    if (nesting > kMaxCompositeNesting)
      lexer_.fail_at(offset, fmt::format("composites nest more than {} deep", kMaxCompositeNesting));
    is_elementwise_ &= step.op->traits.elementwise;
    op_.traits.data_dependent_shape |= step.op->traits.data_dependent_shape;
  }

  bool is_defined_below(const std::string& name) const {
    for (Lexer ahead = lexer_; !ahead.at_end();) {
      const bool is_named = ahead.next().text == "op" && ahead.peek().kind == TokenKind::Word;
      if (is_named && ahead.expect_dotted_name("a name") == name) return true;
    }
    return false;
  }

  std::shared_ptr<const Step> parse_step(std::optional<int64_t> results) {
    const size_t offset = lexer_.peek().offset;
    Step step;
    parse_step_op(step);
    const Op& op = *step.op;
    if (results && (*results < op.min_results || *results > op.max_results))
      lexer_.fail_at(offset, fmt::format("{} cannot have {} results", op.name, *results));
    do {
      if (!at_operand()) {
        parse_step_attr(step);
      } else if (op.operand_spec(step.operands.size()) == nullptr) {
        lexer_.fail_at(lexer_.peek().offset, op.name + " takes no more operands");
      } else {
        step.operands.push_back(parse_operand());
      }
    } while (lexer_.accept(","));

    for (size_t i = 0; i < op.operands.size() && std::ranges::none_of(step.operands, is_splice); ++i) {
      const bool is_given = i < step.operands.size() && !std::holds_alternative<LeftOut>(step.operands[i]);
      if (!is_given && op.operands[i].presence != Presence::Optional)
        lexer_.fail_at(offset, fmt::format("{} needs its operand {}", op.name, op.operands[i].name));
    }
    for (const AttrSpec& spec : op.attrs) {
      if (spec.required && std::ranges::count(step.attrs, &spec, &StepAttr::spec) == 0)
        lexer_.fail_at(offset, fmt::format("{} needs its attribute {}", op.name, spec.name));
    }
    inherit_roles(step);
    return std::make_shared<const Step>(std::move(step));
  }

  void parse_step_attr(Step& step) {
    const size_t offset = lexer_.peek().offset;
    StepAttr attr{.spec = &parse_attr_name(lexer_, *step.op)};
    if (std::ranges::count(step.attrs, attr.spec, &StepAttr::spec) > 0)
      lexer_.fail_at(offset, "attribute " + attr.spec->name + " is given twice");
    lexer_.expect("=");
    Lexer ahead = lexer_;
    const Token first = ahead.next();
    attr.value = parse_.attr_value(attr.spec->kind);
    const AttrSpec* own = first.kind == TokenKind::Word ? op_.find_attr(first.text) : nullptr;
    attr.is_forwarded = own != nullptr && ahead.peek().offset == lexer_.peek().offset;
    if (attr.is_forwarded && own->kind != attr.spec->kind)
      lexer_.fail_at(first.offset, fmt::format("{} has another kind of value than {} takes", own->name, step.op->name));
    step.attrs.push_back(std::move(attr));
  }

  /// The position of the composite's operand that the step has at this one, as it was given.
  std::optional<size_t> own_operand(const Step& step, size_t position) const {
    const Read* read = position < step.operands.size() ? std::get_if<Read>(&step.operands[position]) : nullptr;
    if (read == nullptr || read->var >= op_.operands.size() || rebound_.contains(read->var)) return std::nullopt;
    return read->var;
  }

  void inherit_roles(const Step& step) {
    for (size_t i = 0; i < step.operands.size(); ++i) {
      const std::optional<size_t> own = own_operand(step, i);
      if (!own) continue;
      const OperandSpec& spec = *step.op->operand_spec(i);
      op_.operands[*own].steers |= spec.steers;
      if (spec.indexes < 0 || op_.operands[*own].indexes >= 0) continue;
      if (const auto table = own_operand(step, spec.indexes)) op_.operands[*own].indexes = static_cast<int>(*table);
    }
  }

  Parse& parse_;
  Lexer& lexer_;
  Op& op_;
  const OpRegistry& ops_;
  const PrivateOps& private_ops_;
  std::set<size_t> rebound_;
  bool is_elementwise_ = true;
  /// Of the first operand.
  bool is_read_ = false;
};

}  // namespace

void parse_body(Parse& parse, const OpRegistry& ops, const PrivateOps& private_ops) {
  BodyParser(parse, ops, private_ops).parse();
}

}  // namespace irvet::composite

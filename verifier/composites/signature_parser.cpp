#include <algorithm>
#include <climits>

#include "verifier/composites/parser.h"
#include "verifier/support/strings.h"
#include "verifier/text/parser.h"

namespace irvet::composite {
namespace {

/// Each takes one of the letters from T on.
constexpr size_t kMaxDTypeNames = 20;

/// What the next word stands for in the table.
template <class T, size_t Count>
std::optional<T> accept_one_of(Lexer& lexer, const std::pair<std::string_view, T> (&table)[Count]) {
  for (const auto& [word, meaning] : table) {
    if (lexer.accept(word)) return meaning;
  }
  return std::nullopt;
}

class SignatureParser {
 public:
  explicit SignatureParser(Parse& parse)
      : parse_(parse), lexer_(parse.lexer), op_(parse.op), definition_(parse.definition) {}

  void parse() {
    if (lexer_.accept("version")) {
      const size_t offset = lexer_.peek().offset;
      op_.domain_version = lexer_.expect_int();
      if (op_.domain_version < 1) lexer_.fail_at(offset, "a domain's version is 1 or more");
    }
    if (lexer_.at("<")) parse_list(lexer_, "<", ">", [&] { return parse_dtype_name(); });
    parse_params();
    lexer_.expect("->");
    op_.min_results = op_.max_results = 0;
    const size_t offset = lexer_.peek().offset;
    definition_.results = parse_list(lexer_, "(", ")", [&] { return parse_result(); });
    if (op_.min_results == 0) lexer_.fail_at(offset, "an operator has a first result, which is not optional");
    if (lexer_.peek().kind == TokenKind::String) op_.summary = lexer_.next().text;
    if (lexer_.accept("ungenerated")) op_.frequency = Frequency::Never;
    parse_draws();
    definition_.first_body_slot = parse_.names.attributes.size();
  }

 private:
  DTypeSet parse_dtypes() {
    constexpr std::pair<std::string_view, DTypeSet> kSets[] = {{"any", kAnyDType},      {"number", kNumbers},
                                                               {"float", kFloats},      {"int", kInts},
                                                               {"signed", kSignedInts}, {"unsigned", kUnsignedInts}};
    DTypeSet dtypes;
    do {
      std::optional<DTypeSet> more = accept_one_of(lexer_, kSets);
      if (!more && !parse_dtype(lexer_.peek().text))
        lexer_.fail_expecting("a dtype, a name from <...>, or any, number, float, int, signed or unsigned");
      dtypes = dtypes | (more ? *more : DTypeSet{*parse_dtype(lexer_.next().text)});
    } while (lexer_.accept("|"));
    return dtypes;
  }

  bool parse_dtype_name() {
    const Token name = lexer_.peek();
    lexer_.expect(TokenKind::Word, "a name for a dtype, such as T");
    if (dtype_names_.size() == kMaxDTypeNames) lexer_.fail_at(name.offset, "too many names of dtypes");
    lexer_.expect(":");
    dtype_names_.emplace_back(name, parse_dtypes());
    return true;
  }

  /// Attributes come last but take the first slots, so the operands are read after them.
  void parse_params() {
    const size_t offset = lexer_.peek().offset;
    lexer_.expect("(");
    Lexer operands = lexer_;
    skip_operands();
    while (!lexer_.at(")")) {
      parse_attribute();
      if (!lexer_.accept(",")) break;
    }
    lexer_.expect(")");
    definition_.results_slot = parse_.add_slot({.text = "results", .offset = offset}, Sort::Int);
    for (const auto& [name, dtypes] : dtype_names_) parse_.add_slot(name, Sort::DType);
    definition_.first_dim_slot = parse_.names.attributes.size();

    std::swap(lexer_, operands);
    while (lexer_.peek().kind == TokenKind::Variable) {
      parse_operand();
      if (!lexer_.at(")")) lexer_.expect(",");
    }
    lexer_ = operands;
    for (const auto& [operand, name] : tables_) {
      const auto table = std::ranges::find(op_.operands, name.text, &OperandSpec::name);
      if (table == op_.operands.end()) lexer_.fail_at(name.offset, fmt::format("%{} is not an operand", name.text));
      op_.operands[operand].indexes = static_cast<int>(table - op_.operands.begin());
    }
    if (op_.operands.empty() || op_.operands[0].presence == Presence::Optional)
      lexer_.fail_at(offset, "an operator has a first operand, which is not optional");
  }

  void skip_operands() {
    while (lexer_.peek().kind == TokenKind::Variable) {
      for (int depth = 0; !lexer_.at_end() && (depth > 0 || !(lexer_.at(",") || lexer_.at(")"))); lexer_.next()) {
        depth +=
            static_cast<int>(lexer_.at("[") || lexer_.at("(")) - static_cast<int>(lexer_.at("]") || lexer_.at(")"));
      }
      lexer_.accept(",");
    }
  }

  void parse_attribute() {
    constexpr std::pair<std::string_view, AttrKind> kKinds[] = {
        {"int", AttrKind::Int},         {"flag", AttrKind::Int},    {"float", AttrKind::Float},
        {"string", AttrKind::String},   {"ints", AttrKind::Ints},   {"floats", AttrKind::Floats},
        {"strings", AttrKind::Strings}, {"dtype", AttrKind::DType}, {"tensor", AttrKind::Tensor}};
    const Token name = lexer_.peek();
    if (name.kind == TokenKind::Variable) lexer_.fail_at(name.offset, "operands come before attributes");
    AttrSpec spec{.name = lexer_.expect(TokenKind::Word, "an operand, such as %x, or an attribute's name")};
    const bool is_optional = lexer_.accept("?");
    lexer_.expect(":");
    const bool is_flag = lexer_.at("flag");
    const std::optional<AttrKind> kind = accept_one_of(lexer_, kKinds);
    if (!kind) lexer_.fail_expecting("int, flag, float, string, ints, floats, strings, dtype or tensor");
    spec.kind = *kind;

    const bool has_default = !is_optional && lexer_.accept("=");
    if (has_default || lexer_.accept("in")) {
      do {
        spec.choices.push_back(parse_attr(lexer_, spec.kind));
      } while (lexer_.accept("|"));
    }
    if (has_default) spec.default_value = spec.choices.front();
    if (has_default && spec.choices.size() == 1) spec.choices.clear();
    if (is_flag) spec.choices = {int64_t{0}, int64_t{1}};
    spec.required = !is_optional && !has_default;
    parse_.add_slot(name, sort_of(spec.kind));
    op_.attrs.push_back(std::move(spec));
  }

  void parse_operand() {
    constexpr std::pair<std::string_view, Domain> kDomains[] = {
        {"positive", Domain::Positive}, {"nonzero", Domain::NonZero}, {"small", Domain::Small}};
    const Token name = lexer_.next();
    if (std::ranges::count(parse_.names.vars, name.text) > 0)
      lexer_.fail_at(name.offset, fmt::format("%{} is already in use", name.text));
    if (!op_.operands.empty() && op_.operands.back().presence == Presence::Variadic)
      lexer_.fail_at(name.offset, "only the last operand may be variadic");
    OperandSpec spec{.name = name.text, .tie = 0, .presence = parse_presence()};
    lexer_.expect(":");

    Param param;
    const auto tie = std::ranges::find_if(dtype_names_, [&](const auto& entry) { return lexer_.at(entry.first.text); });
    if (tie != dtype_names_.end()) {
      param.dtype_slot = parse_.find_slot(lexer_.next().text);
      spec.tie = static_cast<char>('T' + (tie - dtype_names_.begin()));
    }
    spec.dtypes = tie != dtype_names_.end() ? tie->second : parse_dtypes();
    if (lexer_.at("[")) {
      const size_t begin = lexer_.peek().offset;
      param.shape = parse_shape();
      const std::string_view rest = parse_.text.substr(begin, lexer_.peek().offset - begin);
      param.shape_text = rest.substr(0, rest.rfind(']') + 1);
    }
    param.domain = accept_one_of(lexer_, kDomains).value_or(Domain::Any);
    spec.steers = lexer_.accept("steers");
    if (lexer_.accept("indexes")) {
      tables_.emplace_back(op_.operands.size(), lexer_.peek());
      lexer_.expect(TokenKind::Variable, "the operand that it indexes");
    }
    parse_.add_var(name.text, spec.presence == Presence::Variadic);
    op_.operands.push_back(std::move(spec));
    definition_.params.push_back(std::move(param));
  }

  Presence parse_presence() {
    if (lexer_.accept("?")) return Presence::Optional;
    return lexer_.accept("...") ? Presence::Variadic : Presence::Required;
  }

  ShapePattern parse_shape() {
    const size_t offset = lexer_.peek().offset;
    ShapePattern shape = parse_list(lexer_, "[", "]", [&] { return parse_shape_item(); });
    if (std::ranges::count(shape, Sort::List, [](const ShapeItem& item) { return item.value.sort; }) > 1)
      lexer_.fail_at(offset, "a stated shape has at most one list");
    return shape;
  }

  ShapeItem parse_shape_item() {
    const Token first = lexer_.peek();
    Lexer ahead = lexer_;
    ahead.next();
    const bool is_name = first.kind == TokenKind::Word && (ahead.at(",") || ahead.at("]") || ahead.at("..."));
    std::optional<size_t> slot = is_name ? parse_.find_slot(first.text) : std::nullopt;
    const bool is_unnamed = lexer_.at("...") || lexer_.at("_");
    if (is_unnamed || (is_name && (!slot || *slot >= definition_.first_dim_slot))) {
      if (!lexer_.at("...")) lexer_.next();
      const Sort sort = lexer_.accept("...") ? Sort::List : Sort::Int;
      if (!slot) slot = parse_.add_slot(is_unnamed ? Token{.text = fmt::format("?{}", first.offset)} : first, sort);
      if (parse_.names.attributes[*slot].second != sort)
        lexer_.fail_at(first.offset, first.text + " is a dim in one place, and a list of dims in another");
      return {{sort, [index = *slot](const Scope& scope) { return scope.attributes[index]; }}, slot};
    }
    Expression value = parse_expression(lexer_, parse_.names);
    if (value.sort != Sort::Int && value.sort != Sort::List)
      lexer_.fail_at(first.offset, fmt::format("expected a dim, but this is {}", to_text(value.sort)));
    return {std::move(value)};
  }

  Result parse_result() {
    const size_t offset = lexer_.peek().offset;
    if (op_.max_results == INT_MAX) lexer_.fail_at(offset, "only the last result may be variadic");
    Result result{parse_.dtype()};
    if (lexer_.at("[")) result.shape = parse_expression(lexer_, parse_.names, Sort::List);
    const Presence presence = parse_presence();
    if (presence != Presence::Optional && op_.min_results++ < op_.max_results)
      lexer_.fail_at(offset, "only optional results may follow an optional one");
    op_.max_results = presence == Presence::Variadic ? INT_MAX : op_.max_results + 1;
    return result;
  }

  void parse_draws() {
    const size_t first_own = parse_.names.attributes.size();
    if (!lexer_.at("draw")) definition_.draws.emplace_back();
    parse_.names.declares_sizes = true;
    while (lexer_.accept("draw") && !lexer_.accept("never")) {
      Draw& draw = definition_.draws.emplace_back();
      do {
        Lexer ahead = lexer_;
        if (ahead.next().kind == TokenKind::Word && ahead.at("=")) {
          parse_choice(draw);
        } else {
          parse_drawn_operand(draw);
        }
      } while (lexer_.accept(","));
      for (size_t i = draw.operands.size(); i > 0 && i < op_.operands.size(); ++i)
        draw.operands.push_back({.is_left_out = op_.operands[i].presence == Presence::Optional});
    }
    parse_.names.declares_sizes = false;
    // They have values only while a use is drawn.
    for (auto& [name, sort] : std::span(parse_.names.attributes).subspan(first_own)) name.clear();
  }

  void parse_choice(Draw& draw) {
    const Token name = lexer_.next();
    lexer_.expect("=");
    const std::optional<size_t> found = parse_.find_slot(name.text);
    const size_t slot = found ? *found : parse_.add_slot(name, Sort::Int);
    const Sort sort = parse_.names.attributes[slot].second;
    std::vector<Expression> values;
    do {
      if (lexer_.accept("_")) {
        values.push_back(constant_expression(sort, {}));
      } else {
        values.push_back(slot < op_.attrs.size() ? parse_.attr_value(op_.attrs[slot].kind)
                                                 : parse_expression(lexer_, parse_.names, sort));
      }
    } while (lexer_.accept("|"));
    draw.choices.emplace_back(slot, std::move(values));
  }

  void parse_drawn_operand(Draw& draw) {
    if (op_.operand_spec(draw.operands.size()) == nullptr)
      lexer_.fail_at(lexer_.peek().offset, op_.name + " takes no more operands");
    DrawnOperand& drawn = draw.operands.emplace_back();
    drawn.is_left_out = lexer_.accept("_");
    if (drawn.is_left_out) return;
    if (lexer_.peek().kind == TokenKind::Word) drawn.dtype = parse_.dtype();
    if (!lexer_.at("[") && !lexer_.at("*")) lexer_.fail_expecting("a shape, '*', '_' or NAME=VALUE");
    if (!lexer_.accept("*")) drawn.shape = parse_shape();
    drawn.is_bound = lexer_.accept("below");
    if (drawn.is_bound || lexer_.accept("holds")) {
      drawn.contents =
          parse_expression(lexer_, parse_.names, !drawn.is_bound && lexer_.at("[") ? Sort::List : Sort::Int);
    }
    if (lexer_.accept("?")) drawn.presence = Presence::Optional;
  }

  Parse& parse_;
  Lexer& lexer_;
  Op& op_;
  Composite& definition_;
  std::vector<std::pair<Token, DTypeSet>> dtype_names_;
  /// An operand, and the name of the one that it indexes.
  std::vector<std::pair<size_t, Token>> tables_;
};

}  // namespace

std::optional<size_t> Parse::find_slot(std::string_view name) const {
  const auto found = std::ranges::find_if(names.attributes, [&](const auto& entry) { return entry.first == name; });
  return found == names.attributes.end() ? std::nullopt : std::optional<size_t>(found - names.attributes.begin());
}

size_t Parse::add_slot(const Token& name, Sort sort) {
  if (find_slot(name.text) || parse_dtype(name.text) || name.text == "true" || name.text == "false")
    lexer.fail_at(name.offset, fmt::format("the name {} is already in use", name.text));
  names.attributes.emplace_back(name.text, sort);
  return names.attributes.size() - 1;
}

size_t Parse::add_var(const std::string& name, bool is_list) {
  names.vars.emplace_back(name);
  definition.is_list.push_back(is_list);
  return names.vars.size() - 1;
}

Expression Parse::dtype() {
  if (lexer.accept("(")) {
    Expression inner = parse_expression(lexer, names, Sort::DType);
    lexer.expect(")");
    return inner;
  }
  const std::optional<size_t> slot = lexer.peek().kind == TokenKind::Word ? find_slot(lexer.peek().text) : std::nullopt;
  if (!slot || names.attributes[*slot].second != Sort::DType)
    return constant_expression(Sort::DType, parse_attr(lexer, AttrKind::DType));
  lexer.next();
  return {Sort::DType, [index = *slot](const Scope& scope) { return scope.attributes[index]; }};
}

Expression Parse::attr_value(AttrKind kind) {
  const Sort sort = sort_of(kind);
  const bool is_literal =
      sort == Sort::Other && (lexer.peek().kind != TokenKind::Word || parse_dtype(lexer.peek().text));
  return is_literal ? constant_expression(sort, parse_attr(lexer, kind)) : parse_expression(lexer, names, sort);
}

void parse_signature(Parse& parse) { SignatureParser(parse).parse(); }

}  // namespace irvet::composite

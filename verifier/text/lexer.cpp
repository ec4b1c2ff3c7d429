#include "verifier/text/lexer.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "verifier/support/limits.h"

namespace irvet {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_start(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_word_part(char c) { return is_word_start(c) || is_digit(c); }
bool is_printable(char c) { return c >= ' ' && c <= '~'; }

std::string describe(const Token& token) {
  switch (token.kind) {
    case TokenKind::End:
      return "the end of the text";
    case TokenKind::String:
      return "a string";
    case TokenKind::Variable:
      return "%" + token.text;
    case TokenKind::Global:
      return "@" + token.text;
    default:
      return "'" + token.text + "'";
  }
}

}  // namespace

Lexer::Nesting::Nesting(Lexer& lexer) : lexer_(lexer) {
  if (lexer.depth_ == kMaxNesting)
    lexer.fail_at(lexer.peek().offset, fmt::format("nested more than {} deep", kMaxNesting));
  ++lexer.depth_;
}

Lexer::Lexer(std::string_view text, std::string_view origin) : text_(text), origin_(origin) {
  if (text_.starts_with(kByteOrderMark)) text_.remove_prefix(kByteOrderMark.size());
  token_ = scan();
  token_.starts_line = true;
}

Token Lexer::next() { return std::exchange(token_, scan()); }

bool Lexer::at(std::string_view text) const {
  return (token_.kind == TokenKind::Word || token_.kind == TokenKind::Symbol) && token_.text == text;
}

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  next();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(fmt::format("'{}'", text));
}

std::string Lexer::expect(TokenKind kind, std::string_view what) {
  if (token_.kind != kind) fail_expecting(what);
  return next().text;
}

std::string Lexer::expect_name(std::string_view what) {
  if (token_.kind == TokenKind::String) return next().text;
  if (token_.kind != TokenKind::Word) fail_expecting(what);
  position_ = token_.offset;
  token_.text = scan_while([](char c) { return is_word_part(c) || c == '-'; });
  return next().text;
}

std::string Lexer::expect_dotted_name(std::string_view what) {
  if (token_.kind != TokenKind::Word) return expect_name(what);
  position_ = token_.offset;
  token_.text = scan_while([](char c) { return is_word_part(c) || c == '-' || c == '.'; });
  return next().text;
}

int64_t Lexer::expect_int() {
  const size_t offset = token_.offset;
  std::string digits = accept("-") ? "-" : "";
  digits += expect(TokenKind::Number, "an integer");
  int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size())
    fail_at(offset, digits + " is not a 64-bit integer");
  return value;
}

void Lexer::fail_at(size_t offset, std::string_view message) const {
  constexpr size_t kShown = 100;
  const std::string_view before = text_.substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;  // npos + 1 is 0.
  const size_t shown_start = std::max(line_start, offset - std::min(offset, kShown));
  const size_t shown_end = std::min({text_.find_first_of("\r\n", offset), offset + kShown, text_.size()});

  std::string line(text_.substr(shown_start, shown_end - shown_start));
  std::ranges::replace(line, '\t', ' ');
  std::ranges::replace_if(line, [](char c) { return !is_printable(c); }, '?');
  throw InputError("{}:{}:{}: {}\n  {}\n  {}^", origin_, std::ranges::count(before, '\n') + 1, offset - line_start + 1,
                   message, line, std::string(offset - shown_start, ' '));
}

void Lexer::fail_expecting(std::string_view what) const {
  fail_at(token_.offset, fmt::format("expected {}, found {}", what, describe(token_)));
}

void Lexer::skip_space(Token& token) {
  for (bool in_comment = false; position_ < text_.size(); ++position_) {
    const char c = text_[position_];
    if (c == '\n' || c == '\r') {
      token.starts_line = true;
      in_comment = false;
    } else if (c == '#') {
      in_comment = true;
    } else if (!in_comment && c != ' ' && c != '\t') {
      return;
    }
  }
}

std::string Lexer::scan_while(bool (*belongs)(char)) {
  const size_t start = position_;
  while (position_ < text_.size() && belongs(text_[position_])) ++position_;
  return std::string(text_.substr(start, position_ - start));
}

std::string Lexer::scan_number() {
  std::string number = scan_while([](char c) { return is_digit(c) || c == '.'; });
  const std::string_view rest = text_.substr(position_);
  const size_t marks = rest.size() > 1 && (rest[1] == '-' || rest[1] == '+') ? 2 : 1;
  if (rest.size() > marks && (rest[0] == 'e' || rest[0] == 'E') && is_digit(rest[marks])) {
    number += rest.substr(0, marks);
    position_ += marks;
    number += scan_while(is_digit);
  }
  return number;
}

std::string Lexer::scan_string() {
  const size_t start = position_++;
  std::string text;
  while (true) {
    text += scan_while([](char c) { return c != '"' && c != '\\' && c != '\n'; });
    const std::string_view rest = text_.substr(position_);
    if (rest.empty() || rest[0] == '\n') fail_at(start, "this string does not end");
    if (rest[0] == '"') break;

    uint8_t byte = 0;
    if (rest.starts_with("\\\"") || rest.starts_with("\\\\") || rest.starts_with("\\n")) {
      text += rest[1] == 'n' ? '\n' : rest[1];
      position_ += 2;
    } else if (rest.size() >= 4 && rest[1] == 'x' &&
               std::from_chars(&rest[2], &rest[2] + 2, byte, 16).ptr == &rest[2] + 2) {
      text += static_cast<char>(byte);
      position_ += 4;
    } else {
      fail_at(position_, R"(unknown escape; a string may have \", \\, \n and \xHH)");
    }
  }
  ++position_;
  return text;
}

Token Lexer::scan() {
  Token token;
  skip_space(token);
  token.offset = position_;
  if (position_ == text_.size()) return token;

  const std::string_view rest = text_.substr(position_);
  const char first = rest.front();
  if (is_word_start(first)) {
    token.kind = TokenKind::Word;
    token.text = scan_while(is_word_part);
  } else if (is_digit(first) || (first == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    token.kind = TokenKind::Number;
    token.text = scan_number();
  } else if (first == '"') {
    token.kind = TokenKind::String;
    token.text = scan_string();
  } else if ((first == '%' || first == '@') && rest.size() > 1 && (is_word_part(rest[1]) || rest[1] == '"')) {
    ++position_;
    token.kind = first == '%' ? TokenKind::Variable : TokenKind::Global;
    token.quoted = rest[1] == '"';
    token.text = token.quoted ? scan_string() : scan_while(is_word_part);
  } else if (is_printable(first)) {
    constexpr std::string_view kPairs[] = {"->", "==", "!=", "<=", ">=", "&&", "||", "//"};
    token.kind = TokenKind::Symbol;
    const size_t length = rest.starts_with("...") ? 3 : std::ranges::count(kPairs, rest.substr(0, 2)) > 0 ? 2 : 1;
    token.text = rest.substr(0, length);
    position_ += token.text.size();
  } else {
    fail_at(position_,
            fmt::format("unexpected byte 0x{:02x}; the file must be UTF-8 text, and ASCII outside strings and comments",
                        static_cast<uint8_t>(first)));
  }
  return token;
}

std::string in_quotes(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      quoted += {'\\', c};
    } else if (is_printable(c)) {
      quoted += c;
    } else {
      quoted += c == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<uint8_t>(c));
    }
  }
  return quoted + '"';
}

std::string dotted_or_quoted(std::string_view text) {
  const auto belongs = [](char c) { return is_word_part(c) || c == '.'; };
  const bool is_plain = !text.empty() && is_word_start(text.front()) && std::ranges::all_of(text, belongs);
  return is_plain ? std::string(text) : in_quotes(text);
}

std::string word_or_quoted(std::string_view text) {
  const bool is_word = !text.empty() && is_word_start(text.front()) && std::ranges::all_of(text, is_word_part);
  return is_word ? std::string(text) : in_quotes(text);
}

}  // namespace irvet

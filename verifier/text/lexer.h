#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace irvet {

enum class TokenKind : uint8_t {
  End,
  Word,      ///< Letters, digits and `_`, not starting with a digit.
  Number,    ///< Without its sign.
  String,    ///< In double quotes. `text` has the escapes undone.
  Variable,  ///< `%name` or `%"any name"`. `text` is the name.
  Global,    ///< `@name` or `@"any name"`. `text` is the name.
  Symbol,    ///< One punctuation mark, or one of `-> == != <= >= && || // ...`.
};

struct Token {
  TokenKind kind = TokenKind::End;
  std::string text;
  size_t offset = 0;
  bool starts_line = false;
  bool quoted = false;
};

/// The tokens of a text, with one of look-ahead. `#` starts a comment. Formats that embed the IR (cases, patterns,
/// rules) share it, so that all of them locate errors alike. Errors are InputError. A copy is a bookmark.
class Lexer {
 public:
  /// A level of nesting in a recursive parser, while it lives. Too many are refused before they exhaust the stack.
  class Nesting {
   public:
    explicit Nesting(Lexer& lexer);
    ~Nesting() { --lexer_.depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    Lexer& lexer_;
  };

  /// Both views outlive the lexer.
  Lexer(std::string_view text, std::string_view origin);

  const Token& peek() const { return token_; }
  Token next();
  bool at_end() const { return token_.kind == TokenKind::End; }
  bool at_line_end() const { return at_end() || token_.starts_line; }

  /// Whether the next token is this word or symbol.
  bool at(std::string_view text) const;
  bool accept(std::string_view text);
  void expect(std::string_view text);
  /// The text of the next token, which is of this kind. `what` names it in the error.
  std::string expect(TokenKind kind, std::string_view what);
  /// A word that may have hyphens, such as `merge-transposes`, or a string.
  std::string expect_name(std::string_view what);
  /// The same, but it may also have dots, as `com.microsoft.Gelu` has.
  std::string expect_dotted_name(std::string_view what);
  int64_t expect_int();

  /// Throws with the line, the column and a caret.
  [[noreturn]] void fail_at(size_t offset, std::string_view message) const;
  /// Fails at the next token with `expected WHAT, found TOKEN`.
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  Token scan();
  void skip_space(Token& token);
  std::string scan_string();
  std::string scan_while(bool (*belongs)(char));
  std::string scan_number();

  std::string_view text_;
  std::string_view origin_;
  size_t position_ = 0;
  int depth_ = 0;
  Token token_;
};

/// What `parse_item` gives for each of the comma-separated items between two symbols. A last comma is allowed.
template <class ParseItem>
auto parse_list(Lexer& lexer, std::string_view open, std::string_view close, const ParseItem& parse_item) {
  std::vector<decltype(parse_item())> items;
  lexer.expect(open);
  while (!lexer.at(close)) {
    items.push_back(parse_item());
    if (!lexer.accept(",")) break;
  }
  lexer.expect(close);
  return items;
}

/// As a String token.
std::string in_quotes(std::string_view text);

/// As a Word token if it is one, else as a String token.
std::string word_or_quoted(std::string_view text);

/// As `expect_dotted_name` reads it.
std::string dotted_or_quoted(std::string_view text);

}  // namespace irvet

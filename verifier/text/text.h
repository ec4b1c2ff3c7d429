#pragma once

#include <string>
#include <string_view>

#include "verifier/ir/module.h"
#include "verifier/ops/op.h"

// The text form of the IR. docs/ir.md has the grammar.
namespace irvet {

/// The version of `.ir` files that this release writes, and the newest that it reads.
inline constexpr int kTextVersion = 1;

/// The most elements that one written element may stand for.
inline constexpr int64_t kMaxFilledElements = int64_t{1} << 28;

struct PrintOptions {
  /// Whether to state types that could be inferred.
  bool types = true;
  /// Longer constants are cut short, for people. The text then no longer parses. 0 keeps all.
  int64_t max_elements = 0;
  /// This binding is marked with an arrow.
  const Binding* marked = nullptr;
};

/// Parsing the text gives an equal program, even if it is ill-formed. It has no version line.
std::string to_text(const Module& module, const PrintOptions& options = {});
std::string to_text(const Function& function, const PrintOptions& options = {});
/// One line, without nested blocks.
std::string to_text(const Function& function, const Binding& binding, const PrintOptions& options = {});
/// Such as `f32[2] {1, 2.5}`. A tensor whose elements are all alike shows one.
std::string to_text(const Tensor& tensor, int64_t max_elements = 0);
std::string attr_text(const Attr& attr, int64_t max_elements = 0);

/// What a `.ir` file holds: the version line, then the program.
std::string to_file_text(const Module& module);

/// By variable id: the distinct names that the text form uses, each with its `%`.
Strings printed_names(const Function& function);

/// Reads a program without checking it. A syntax error throws InputError: `ORIGIN:LINE:COLUMN: message`, the line, and
/// a caret.
Module parse_module(std::string_view text, std::string_view origin = "<text>", const OpRegistry& ops = standard_ops());

/// Reads a program, checks it and gives it typed. An invalid one is located as a syntax error is.
Module parse_checked(std::string_view text, std::string_view origin = "<text>", const OpRegistry& ops = standard_ops());

}  // namespace irvet

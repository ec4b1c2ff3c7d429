#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "verifier/check/check.h"
#include "verifier/ops/op.h"
#include "verifier/text/lexer.h"

// The parts of the grammar, for formats that embed the IR. To read a plain program, use text.h.
namespace irvet {

Dim parse_dim(Lexer& lexer);
Cond parse_cond(Lexer& lexer);
Type parse_type(Lexer& lexer);
Tensor parse_tensor(Lexer& lexer);
/// The part of a tensor that is in braces.
Tensor parse_elements(Lexer& lexer, const Type& type);
Attr parse_attr(Lexer& lexer, AttrKind kind);
const Op* parse_op(Lexer& lexer, const OpRegistry& ops);
const AttrSpec& parse_attr_name(Lexer& lexer, const Op& op);

/// Reads the line `irvet VERSION` if it is next, and refuses a version newer than this release's.
void parse_version(Lexer& lexer);

/// Reads programs, and remembers where each variable was bound so that a checker's diagnostic can be located.
class ModuleParser {
 public:
  ModuleParser(Lexer& lexer, const OpRegistry& ops) : lexer_(lexer), ops_(ops) {}

  /// Reads `func` and `data` items for as long as one is next.
  Module parse_module();
  /// Reads one `func` item.
  Function parse_function();
  /// Checks the program that this parser read last and gives it typed, or fails at the binding at fault.
  Module checked(const Module& module) const;

 private:
  DataType parse_data_type();

  Lexer& lexer_;
  const OpRegistry& ops_;
  struct Offsets {
    size_t function = 0;
    std::vector<size_t> vars;
  };
  std::map<std::string, Offsets> offsets_;
};

}  // namespace irvet

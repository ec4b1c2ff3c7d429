#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verifier/ir/module.h"
#include "verifier/ops/checks.h"

namespace irvet {

/// Why a program is invalid.
struct Diagnostic {
  /// The rule that is broken, such as `use-before-definition` or `matmul.inner`.
  std::string label;
  std::string message;
  std::string function;
  /// The operator and the first result of the binding at fault, if one is.
  std::string op;
  Var at;
  /// That result as the text form names it.
  std::string at_name;
};

/// One line, such as `MatMul %y in @main: inner sizes differ: 3 and 4 [matmul.inner]`.
std::string to_text(const Diagnostic& diagnostic);

/// The first breach of scope or form, if any: a variable used before its definition, outside its block or bound twice;
/// a missing function, constructor or type; or the wrong number of blocks, parameters or results.
std::optional<Diagnostic> check_well_formed(const Module& module);

struct Inference {
  /// The program with each variable's type inferred afresh. It keeps the source.
  Module module;
  /// The conditions on named sizes under which it is valid. One from inside a branch or loop is given only if it is
  /// known when that block runs, and is then conditional on that; otherwise it is given as unknown.
  std::vector<Constraint> constraints;
  /// A broken type rule, or a stated type that contradicts the inferred one. The other fields are then meaningless.
  std::optional<Diagnostic> error;
};

/// Type-checks a well-formed program. Throws PastLimit.
Inference infer_types(const Module& module);

/// Both checks, for a program that should be valid: gives it typed, or throws InputError with the diagnostic.
Module checked(const Module& module);

/// Infers the types of one binding's results and of the variables in its blocks, and stores them in the function's
/// table, making results if it has none. Its operands are typed. Throws TypeError.
void infer_binding(const Module& module, Function& function, Binding& binding,
                   std::vector<Constraint>* constraints = nullptr);

}  // namespace irvet

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "generators/case.h"
#include "properties/judge.h"
#include "verifier/ops/op.h"

namespace irvet {

/// What a `.ir` file may hold: a program, and any of the other parts of a case. docs/ir.md has the format.
struct CaseFile {
  Case test_case;
  /// The flags that changed the contracts when the case was found.
  std::optional<Numerics> numerics;
  PropertyNames waived;
  /// The files of composite operators that were loaded.
  Strings ops_texts;
};

/// A program that a native family wrote is written as its bytes, since their spelling may be the trigger.
std::string to_text(const CaseFile& file);

/// Throws InputError, located in the text. Unless `check` is false, the program is valid and typed and the inputs fit
/// it.
CaseFile parse_case_file(std::string_view text, std::string_view origin, bool check = true,
                         const OpRegistry& ops = standard_ops());

/// Only the `ops_texts` of such a text, which a registry needs before the rest is read. Throws InputError.
Strings ops_texts_in(std::string_view text, std::string_view origin);

}  // namespace irvet

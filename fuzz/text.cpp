// Any text is refused, or is a case whose printed form reads back as the same program.
#include "verifier/text/text.h"

#include "driver/files/case_file.h"
#include "fuzz/fuzz.h"

void irvet::fuzz(std::string_view bytes) {
  const std::string printed = to_text(parse_case_file(bytes, "fuzz").test_case.program);
  try {
    ensure(to_text(parse_module(printed)) == printed, "printing and parsing keep the program");
  } catch (const InputError& error) {
    throw InternalError("the printed form is refused: {}", error.what());
  }
}

// Parsing what was printed gives the same thing again.
#include "verifier/text/text.h"

#include "tests/laws/law.h"
#include "verifier/ir/equality.h"

namespace irvet {
namespace {

Type parsed_type(const std::string& text) {
  const Module program = parse_module(fmt::format("func @main(%x: {}) {{ return %x }}", text));
  return program.main().type(program.main().body.params[0]);
}

TEST(Text, KeepsDims) {
  expect_law(5'000, [](const Dim& dim) {
    const bool can_be_a_size = !dim.is_constant() || dim.value() >= 0;
    RC_PRE(can_be_a_size);
    RC_ASSERT(identical(parsed_type(fmt::format("f32[{}]", to_text(dim))).dim(0), dim));
  });
}

TEST(Text, KeepsTypes) {
  expect_law(3'000, [](const Type& type) { RC_ASSERT(identical(parsed_type(to_text(type)), type)); });
}

TEST(Text, KeepsEveryBitOfATensor) {
  expect_law(3'000, [](const Tensor& tensor) {
    const Module program = parse_checked(fmt::format("func @main() {{ %c = const {}\n return %c }}", to_text(tensor)));
    RC_ASSERT(*program.main().type(program.main().body.results[0]).constant() == tensor);
    RC_ASSERT(Tensor::from_bytes(tensor.dtype(), tensor.shape(), tensor.to_bytes()) == tensor);
  });
}

TEST(Text, KeepsPrograms) {
  expect_law(500, [](const Case& drawn) {
    for (const bool types : {true, false}) {
      const Module again = parse_checked(to_text(drawn.program, {.types = types}));
      RC_ASSERT(structurally_equal(again, drawn.program));
      RC_ASSERT(to_text(again) == to_text(drawn.program));
    }
  });
}

}  // namespace
}  // namespace irvet

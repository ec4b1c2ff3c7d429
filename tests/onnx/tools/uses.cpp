// Writes drawn uses of composite operators as ONNX models, with inputs. tests/python/test_composites.py runs it.
// The arguments are a folder, how many uses of each operator, and the names of the operators.

#include <filesystem>

#include "families/onnx/onnx.h"
#include "tests/ops/cases.h"
#include "verifier/support/files.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

void write_uses(const std::filesystem::path& root, int count, const Op& op) {
  Random random(hash_text(op.name));
  for (int i = 0; op.composite && i < count; ++i) {
    const auto [program, inputs] = test::program_with(draw_use(op, random).value(), random, false);
    const std::filesystem::path folder = root / op.name / std::to_string(i);
    std::filesystem::create_directories(folder);
    write_file(folder / "model.onnx", export_onnx(program, {.opset = 21}));
    const Strings names = onnx_input_names(program);
    for (size_t k = 0; k < inputs.size(); ++k)
      write_file(folder / fmt::format("input_{}.pb", k), export_onnx_tensor(names[k], inputs[k].value()));
  }
}

}  // namespace
}  // namespace irvet

int main(int argc, char** argv) {
  for (int i = 3; i < argc; ++i) irvet::write_uses(argv[1], std::stoi(argv[2]), *irvet::standard_op(argv[i]));
}

// Rewrites each given ONNX file in place, through the IR and its text form. tests/python/test_onnx.py runs it.

#include "families/onnx/onnx.h"
#include "verifier/support/files.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

void round_trip(const std::string& path) {
  const OnnxImport imported = import_onnx(read_file(path));
  if (imported.error) throw InputError(to_text(*imported.error));
  const Module program = parse_checked(to_text(checked(imported.module)));
  write_file(path, export_onnx(program, imported.spelling));
}

}  // namespace
}  // namespace irvet

int main(int argc, char** argv) {
  int status = 0;
  for (int i = 1; i < argc; ++i) {
    try {
      irvet::round_trip(argv[i]);
    } catch (const irvet::Error& error) {
      fmt::print("{}: {}\n", argv[i], error.what());
      status = 1;
    }
  }
  return status;
}

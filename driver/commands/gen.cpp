#include <CLI/CLI.hpp>

#include "driver/campaign/stop.h"
#include "driver/commands/common_flags.h"
#include "driver/files/model.h"
#include "families/onnx/onnx.h"
#include "generators/generator.h"
#include "verifier/support/files.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

class GenCommand : public Command {
 public:
  Help help() const override {
    return {"gen", "Generate well-typed programs",
            "irvet gen --ops 10 --seed 1\n  irvet gen --cases 100 --format onnx --out models"};
  }

  void declare(CLI::App& app) override {
    add_number(app, "--cases", cases_, "How many. Default: 1");
    add_number(app, "--ops", ops_, "About so many operators in each, in place of the default mix");
    add_number(app, "--seed", seed_, "Default: drawn, and printed");
    app.add_option("--format", format_, "ir or onnx. Default: ir");
    app.add_option("--out", out_, "A folder for case_N.ir or case_N.onnx. Without it, ir goes to stdout");
    app.add_flag("--inputs", with_inputs_, "Write inputs too. Each ONNX case is then a folder in ONNX's test layout");
  }

  Output run(bool json) override {
    if (format_ != "ir" && format_ != "onnx")
      throw InputError("unknown format '{}'; the formats are ir and onnx", format_);
    if (format_ == "onnx" && out_.empty() && !json) throw InputError("--format onnx needs --out DIR");
    const uint64_t seed = seed_or_drawn(seed_);
    if (!seed_) fmt::print(stderr, "irvet: seed {}\n", seed);

    const Generator generator(format_ == "onnx" ? onnx_constraints() : Constraints(),
                              format_ == "onnx" ? standard_ops() : registry().ops);
    const StopSignal stop(std::nullopt);
    int64_t count = 0;
    for (; count < cases_.value_or(1) && !stop.is_due(); ++count) {
      Random random(hash_combine(seed, count));
      const std::string stem = fmt::format("{}/case_{}", out_, count);
      if (format_ == "onnx") {
        make_onnx(generator, random, stem);
        continue;
      }
      Case made = draw(generator, random);
      made.spelling = {};
      if (!out_.empty()) write_file(stem + ".ir", to_text(CaseFile{made}));
      if (out_.empty() && !json) fmt::print("{}{}", count > 0 ? "\n" : "", to_text(CaseFile{made}));
    }
    const std::string text = out_.empty() ? "" : fmt::format("wrote {} programs to {}\n", count, out_);
    return {ExitCode::Held, text, {{"seed", seed}, {"cases", count}, {"seconds", stop.elapsed()}}};
  }

 private:
  Case draw(const Generator& generator, Random& random) const {
    return generator.generate(random, static_cast<int>(ops_.value_or(0)), with_inputs_ ? 3 : 0);
  }

  /// A few programs cannot be written, such as one whose result has no known rank. Those are drawn again.
  void make_onnx(const Generator& generator, Random& random, const std::string& stem) const {
    constexpr int kTries = 100;
    for (int tries = 1;; ++tries) {
      const Case made = draw(generator, random);
      try {
        const std::string bytes = export_onnx(made.program, made.spelling);
        if (!out_.empty()) write_onnx(made, bytes, stem);
        return;
      } catch (const Unsupported&) {
        if (tries == kTries) throw;
      }
    }
  }

  void write_onnx(const Case& made, const std::string& bytes, const std::string& stem) const {
    if (!with_inputs_) return write_file(stem + ".onnx", bytes);
    write_file(stem + "/model.onnx", bytes);
    const Strings names = param_names(import_onnx(bytes).module);
    for (size_t set = 0; set < made.inputs.size(); ++set) {
      for (const auto& [name, tensor] : tensor_files("input", names, made.inputs[set])) {
        write_file(fmt::format("{}/test_data_set_{}/{}", stem, set, name), tensor);
      }
    }
  }

  std::optional<int64_t> cases_;
  std::optional<int64_t> ops_;
  std::optional<uint64_t> seed_;
  std::string format_ = "ir";
  std::string out_;
  bool with_inputs_ = false;
};

}  // namespace

CommandPtr gen_command() { return std::make_unique<GenCommand>(); }

}  // namespace irvet

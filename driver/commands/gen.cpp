#include <CLI/CLI.hpp>
#include <algorithm>

#include "driver/campaign/stop.h"
#include "driver/commands/common_flags.h"
#include "driver/files/model.h"
#include "generators/generator.h"
#include "verifier/support/files.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

Strings format_names() {
  Strings names{"ir"};
  for (const Family* family : families()) {
    if (family->info().is_native) names.push_back(family->info().name);
  }
  return names;
}

class GenCommand : public Command {
 public:
  Help help() const override { return {"gen", "Generate well-typed programs"}; }

  void declare(CLI::App& app) override {
    add_number(app, "--cases", cases_, "How many. Default: 1");
    add_number(app, "--ops", ops_, "About so many operators in each, in place of the default mix");
    add_number(app, "--seed", seed_, "Default: drawn, and printed");
    app.add_option("--format", format_, join(format_names(), " or ") + ". Default: ir");
    app.add_option("--out", out_, "A folder for the files, named case_N. Without it, ir goes to stdout");
    app.add_flag("--inputs", with_inputs_,
                 "Write inputs too. Except in ir, each case is then a folder with its test data");
  }

  Output run(bool json) override {
    if (std::ranges::count(format_names(), format_) == 0)
      throw InputError("unknown format '{}'; the formats are {}", format_, join(format_names(), " and "));
    const Family* family = find_family(format_);
    if (family != nullptr && out_.empty() && !json) throw InputError("--format {} needs --out DIR", format_);
    const uint64_t seed = seed_or_drawn(seed_);
    if (!seed_) fmt::print(stderr, "irvet: seed {}\n", seed);

    const OpRegistry& ops = registry().ops;
    const Generator generator(family != nullptr ? constraints_of(family->language(), ops) : Constraints(), ops);
    const StopSignal stop(std::nullopt);
    int64_t count = 0;
    for (; count < cases_.value_or(1) && !stop.is_due(); ++count) {
      Random random(hash_combine(seed, count));
      const std::string stem = fmt::format("{}/case_{}", out_, count);
      if (family != nullptr) {
        make_in(*family, generator, random, stem);
        continue;
      }
      const Case made = draw(generator, random);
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
  void make_in(const Family& family, const Generator& generator, Random& random, const std::string& stem) const {
    constexpr int kTries = 100;
    for (int tries = 1;; ++tries) {
      const Case made = draw(generator, random);
      try {
        const std::string bytes = family.saved(*family.lower(made.program, made.spelling), {});
        if (!out_.empty()) write_in(family, made, bytes, stem);
        return;
      } catch (const Unsupported&) {
        if (tries == kTries) throw;
      }
    }
  }

  void write_in(const Family& family, const Case& made, const std::string& bytes, const std::string& stem) const {
    if (!with_inputs_) return write_file(stem + family.info().extension, bytes);
    write_file(stem + "/model" + family.info().extension, bytes);
    const Strings names = family.input_names(made.program);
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

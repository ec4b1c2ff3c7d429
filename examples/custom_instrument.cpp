// An instrument of your own. This one lets only so many passes change the program, which is how one bisects a pipeline.
#include <fmt/core.h>

#include "passes/builtin/builtin.h"
#include "passes/context.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/text/text.h"

using namespace irvet;

namespace {

class ChangeLimit : public Instrument {
 public:
  explicit ChangeLimit(int changes) : changes_left_(changes) {}

  bool should_run(const PassInfo& pass, const Module&) override {
    if (changes_left_ <= 0) fmt::print("skipped {}\n", pass.name);
    return changes_left_ > 0;
  }

  void after(const PassInfo& pass, const Module& input, const Module& output) override {
    fmt::print("{}: from {} ops to {}\n", pass.name, count_ops(input), count_ops(output));
    if (!structurally_equal(input, output)) --changes_left_;
  }

 private:
  int changes_left_;
};

}  // namespace

int main() {
  const Module program = parse_checked(R"(func @main(%x: f32[2]) {
    %unused = Exp %x
    %a = Neg %x
    %b = Neg %x
    %y = Add %a, %b
    return %y
  })");
  const PassPtr pipeline = sequential("tidy", {dce_pass(), cse_pass()});

  Module limited;
  PassContext context({.instruments = {std::make_shared<ChangeLimit>(1)}});
  context.with([&] { limited = (*pipeline)(program); });

  // Outside the context, cse runs too.
  return count_ops(limited) == 3 && count_ops((*pipeline)(program)) == 2 ? 0 : 1;
}

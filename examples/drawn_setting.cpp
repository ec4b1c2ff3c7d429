// A RapidCheck property that draws a pass's setting beside the program. A failure shrinks both.
#include <irvet/gtest.h>

using namespace irvet;

namespace {

/// Puts `count` negations after each Add of floats, which is right only for an even count.
PassPtr negate(int count) {
  const auto rule = [count](Rewriter& rewriter, const Binding& add) -> std::optional<Vars> {
    if (!add.is("Add") || !is_float(rewriter.type(add.result()).dtype())) return std::nullopt;
    Var sum = rewriter.emit("Add", add.operands);
    for (int i = 0; i < count; ++i) sum = rewriter.emit("Neg", {sum});
    return Vars{sum};
  };
  return module_pass("negate", [rule](const Module& module, PassContext&) { return rewrite(module, rule); });
}

bool preserves_at(const std::string& description, const rc::Gen<int>& counts) {
  return rc::check(description, [&] {
    const int count = *counts;
    const Case drawn = *arbitrary_cases();
    IRVET_ASSERT_PRESERVES(negate(count), drawn);
  });
}

}  // namespace

int main() {
  const bool right = preserves_at("even counts", rc::gen::element(2, 4, 6));
  const bool wrong = preserves_at("any count", rc::gen::inRange(2, 9));
  return right && !wrong ? 0 : 1;
}

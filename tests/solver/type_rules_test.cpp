// The solver against brute force, for the type rule of every operator.
#include <gmock/gmock.h>

#include "generators/generator.h"
#include "verifier/ir/analysis.h"
#include "verifier/ops/checks.h"
#include "verifier/solver/size_query.h"
#include "verifier/solver/size_search.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

constexpr int64_t kMaxSize = 6;
constexpr int kBindingsPerOp = 4;

/// An operator as a generated program applies it, with two of its operands' sizes made into names.
struct Application {
  Binding binding;
  Types operands;
  std::vector<Constraint> constraints;
  Types results;
};

std::optional<Application> with_named_sizes(const Function& function, const Binding& binding, Random& random) {
  Application application{binding, function.types(binding.operands)};
  const int64_t m = random.between(1, 4);
  const int64_t n = random.between(1, 4);
  bool has_names = false;
  const auto renamed = [&](Shape dims) {
    for (Dim& dim : dims) {
      if ((!dim.is(m) && !dim.is(n)) || random.chance(0.2)) continue;
      dim = Dim::named(dim.is(m) && (m != n || random.chance(0.5)) ? "M" : "N");
      has_names = true;
    }
    return dims;
  };
  for (size_t i = 0; i < application.operands.size(); ++i) {
    Type& type = application.operands[i];
    if (type.is_none()) continue;
    const OperandSpec& spec = *binding.op->operand_spec(i);
    if (!type.sizes() || (spec.steers && type.constant() == nullptr)) return std::nullopt;
    if (!spec.steers) {
      type = Type(type.dtype(), renamed(type.shape()));
    } else if (spec.name != "axes" && spec.name != "steps" && type.values() && random.chance(0.5)) {
      type = type.plain().with_values(renamed(*type.values()));
    }
  }
  if (!has_names) return std::nullopt;
  try {
    application.results = infer_tensor_op(binding, application.operands, &application.constraints);
  } catch (const TypeError&) {
    return std::nullopt;
  }
  const auto is_unknown = [](const Constraint& constraint) { return constraint.condition.is_unknown(); };
  if (std::ranges::any_of(application.constraints, is_unknown)) return std::nullopt;
  return application;
}

/// What the type rule gives for constants, which involves neither the normal form nor Z3.
std::optional<Types> results_at(const Application& application, const SizeMap& sizes) {
  Types operands;
  for (const Type& type : application.operands) operands.push_back(type.constant() ? type : type.substitute(sizes));
  try {
    return infer_tensor_op(application.binding, operands);
  } catch (const TypeError&) {
    return std::nullopt;
  }
}

/// Asks for the least sizes in the box at which the condition holds, of the whole search and of Z3 alone.
void expect_agreement(const Cond& condition, const std::function<bool(const SizeMap&)>& truth, int& undecided) {
  std::optional<int64_t> least;
  for (int64_t m = 0; m <= kMaxSize; ++m) {
    for (int64_t n = 0; n <= kMaxSize; ++n) {
      if (truth({{"M", m}, {"N", n}})) least = std::min(least.value_or(m + n), m + n);
    }
  }
  const Conds conditions{Dim::named("M") <= kMaxSize, Dim::named("N") <= kMaxSize, condition};
  const FoundSizes found = smallest_sizes(conditions, "a test");
  SizeQuery query("a test");
  for (const Cond& each : conditions) query.require(each);
  const SmtAnswer answer = solve(query.query(), {});
  if (found.satisfiable == Satisfiable::Unknown || answer.satisfiable == Satisfiable::Unknown) {
    ++undecided;
    return;
  }
  ASSERT_EQ(found.found(), least.has_value()) << to_text(condition);
  ASSERT_EQ(answer.satisfiable, found.satisfiable) << to_text(condition);
  if (!least) return;
  EXPECT_EQ(found.sizes.at("M") + found.sizes.at("N"), *least) << to_text(condition);
  EXPECT_TRUE(truth(found.sizes)) << to_text(condition);
  EXPECT_TRUE(truth(query.sizes(answer))) << to_text(condition);
}

void check_against_brute_force(const Application& application, Random& random, int& undecided) {
  Cond valid = true;
  for (const Constraint& constraint : application.constraints) valid = valid && constraint.condition;
  const auto is_valid = [&](const SizeMap& sizes) { return results_at(application, sizes).has_value(); };
  expect_agreement(valid, is_valid, undecided);
  expect_agreement(!valid, std::not_fn(is_valid), undecided);

  const size_t result = random.index(application.results.size());
  const Type& type = application.results[result];
  for (int64_t axis = 0; axis < type.rank(); ++axis) {
    if (type.dim(axis).is_constant() || type.dim(axis).is_unknown()) continue;
    const Dim guess = random.pick({Dim(random.between(0, 9)), Dim::named("M"), Dim::named("N") + 1});
    const auto is_guess = [&](const SizeMap& sizes) {
      const std::optional<Types> results = results_at(application, sizes);
      return results && ((*results)[result].dim(axis) == guess.substitute(sizes)).is_true();
    };
    expect_agreement(valid && type.dim(axis) == guess, is_guess, undecided);
    const auto is_other = [&](const SizeMap& sizes) { return is_valid(sizes) && !is_guess(sizes); };
    expect_agreement(valid && type.dim(axis) != guess, is_other, undecided);
  }
}

TEST(Solver, AgreesWithBruteForceOnEveryTypeRule) {
  std::map<std::string, int> missing;
  for (const Op* op : standard_ops().all()) {
    if (op->kind == OpKind::Tensor && op->frequency == Frequency::Usual) missing[op->name] = kBindingsPerOp;
  }
  const Generator generator;
  Random random(1);
  int undecided = 0;
  for (int attempt = 0; attempt < 50'000 && !missing.empty(); ++attempt) {
    const Module program = generator.generate(random, 0, 0).program;
    for_each_binding(program.main().body, [&](const Binding& binding) {
      if (!missing.contains(binding.name())) return;
      const std::optional<Application> application = with_named_sizes(program.main(), binding, random);
      if (!application) return;
      std::string description = to_text(program.main(), binding);
      for (const Type& type : application->operands)
        description += " " + to_text(type) + to_text(type.values().value_or(Shape()));
      SCOPED_TRACE(description);
      check_against_brute_force(*application, random, undecided);
      if (--missing[binding.name()] == 0) missing.erase(binding.name());
    });
  }
  EXPECT_THAT(missing, testing::IsEmpty());
  EXPECT_LE(undecided, 5);
}

}  // namespace
}  // namespace irvet

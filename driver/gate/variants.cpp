#include "driver/gate/variants.h"

#include "driver/campaign/case_maker.h"
#include "driver/files/case_file.h"
#include "driver/findings/own_shrink.h"
#include "verifier/support/hash.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr size_t kBitsOfADigit = 4;
constexpr size_t kDigestDigits = 8;
constexpr Effort kEffortOfAVariant{.rerun = false, .runtime = RuntimeUse::Confirming};

struct Variants {
  /// None where the generator gave up.
  std::vector<std::optional<Case>> cases;
  std::string digest;
};

Variants own_variants_of(Catalog& catalog, const Case& test_case, size_t count) {
  const std::string parent = test_case.program.source()->bytes.copy();
  Variants variants;
  variants.cases.resize(count);
  uint64_t digest = hash_text(parent);
  for (size_t i = 0; i < count; ++i) {
    try {
      const Module variant =
          own_programs_of(catalog, test_case).draw({.seed = hash_combine(hash_text(parent), i), .parent = parent});
      digest = hash_combine(digest, hash_text(variant.source()->bytes));
      variants.cases[i] = Case{variant, {}, test_case.pipeline};
    } catch (const Unsupported&) {
      digest = hash_combine(digest, i);
    }
  }
  variants.digest = fmt::format("{:08x}", digest >> 32);
  return variants;
}

/// They depend on the program and on what the passes need, and not on the passes' names.
Variants variants_of(Catalog& catalog, const Case& test_case, size_t count) {
  if (is_own_program(test_case.program)) return own_variants_of(catalog, test_case, count);
  const Constraints constraints = constraints_for(catalog, test_case.pipeline);
  const Generator generator(constraints, catalog.registry().ops);
  const Pattern pattern{"stored", test_case.program.with_source(nullptr)};
  const uint64_t seed = hash_text(to_text(pattern.program));
  const Editions* editions = constraints.spellings.editions;
  const auto variant_of = [&](size_t number) {
    // Many rewrites depend on the edition. So in turn: a perturbation at the case's own, one at any, and the case
    // itself at another, in a drawn spelling.
    Random random(hash_combine(seed, number));
    if (editions == nullptr || number % 3 != 2) {
      const int edition = editions != nullptr && number % 3 == 0 ? editions->in(test_case.spelling) : 0;
      return generator.generate(random, {.pattern = &pattern, .keeps_edition = true, .edition = edition}, 2);
    }
    Case respelled{pattern.program, test_case.inputs, {}, constraints.spellings.draw(random)};
    editions->set(respelled.spelling, editions->landmarks[number / 3 % editions->landmarks.size()]);
    return respelled;
  };
  Variants variants;
  variants.cases.resize(count);
  uint64_t digest = seed;
  for (size_t i = 0; i < count && generator.can_plant(pattern); ++i) {
    try {
      Case variant = variant_of(i);
      digest = hash_combine(digest, hash_text(to_text(CaseFile{variant})));
      variant.pipeline = test_case.pipeline;
      variants.cases[i] = std::move(variant);
    } catch (const Unsupported&) {
      digest = hash_combine(digest, i);
    }
  }
  variants.digest = fmt::format("{:08x}", digest >> 32);
  return variants;
}

}  // namespace

std::string record_variants(Trial& trial, const Case& test_case, int count) {
  const size_t digits = (count + kBitsOfADigit - 1) / kBitsOfADigit;
  const Variants variants = variants_of(trial.catalog(), test_case, digits * kBitsOfADigit);
  std::string record = variants.digest + ":";
  for (size_t digit = 0; digit < digits; ++digit) {
    size_t bits = 0;
    for (size_t bit = 0; bit < kBitsOfADigit; ++bit) {
      const std::optional<Case>& variant = variants.cases[digit * kBitsOfADigit + bit];
      if (variant && trial.run(*variant, kEffortOfAVariant).judgement.held()) bits |= size_t{1} << bit;
    }
    record += kHexDigits[bits];
  }
  return record;
}

Recheck recheck_variants(Trial& trial, const Case& test_case, const std::string& record) {
  const std::string bits = record.substr(kDigestDigits + 1);
  const Variants variants = variants_of(trial.catalog(), test_case, bits.size() * kBitsOfADigit);
  if (!record.starts_with(variants.digest)) return {.is_possible = false};
  for (size_t i = 0; i < variants.cases.size(); ++i) {
    const bool held = (kHexDigits.find(bits[i / kBitsOfADigit]) >> i % kBitsOfADigit & 1) != 0;
    if (!held || !variants.cases[i]) continue;
    Failure failure{*variants.cases[i], trial.run(*variants.cases[i], kEffortOfAVariant)};
    if (failure.outcome.judgement.violated() && repeats(trial, failure)) return {.broken = std::move(failure)};
  }
  return {};
}

bool is_record_of_variants(const std::string& text) {
  return text.size() > kDigestDigits && text.find_first_not_of(kHexDigits) == kDigestDigits &&
         text[kDigestDigits] == ':' && text.find_first_not_of(kHexDigits, kDigestDigits + 1) == std::string::npos;
}

}  // namespace irvet

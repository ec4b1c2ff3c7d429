#include "driver/campaign/settings.h"

#include <algorithm>
#include <filesystem>
#include <random>
#include <thread>

#include "driver/files/model.h"
#include "verifier/support/files.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

constexpr double kDefaultSeconds = 60;
constexpr int kPatternsPerModel = 200;
constexpr int kPatternsPerSeed = 2;

std::vector<Pattern> patterns_in(const std::string& folder, const OpRegistry& ops) {
  std::error_code error;
  std::set<fs::path> files;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() == ".ir") files.insert(entry.path());
  }
  if (error) throw InputError("cannot read {}: {}", folder, error.message());
  if (files.empty()) throw InputError("{} has no .ir file of patterns", folder);
  std::vector<Pattern> patterns;
  for (const std::string file : files) {
    for (Pattern& pattern : parse_patterns(read_file(file), file, ops)) patterns.push_back(std::move(pattern));
  }
  return patterns;
}

/// A small model is a pattern as it stands.
void add_patterns_of(const std::string& path, int cuts, Catalog& catalog, Random& random, CampaignOptions& options) {
  if (std::optional<std::vector<Module>> own = load_own_seeds(path, catalog)) {
    std::ranges::move(*own, std::back_inserter(options.own_seeds));
    return;
  }
  std::vector<Pattern>& patterns = options.patterns;
  const Case model = load_model(path, catalog).test_case;
  if (is_plantable_whole(model.program)) patterns.push_back({"model", model.program, model.spelling});
  std::ranges::move(cut_patterns(model.program, random, cuts), std::back_inserter(patterns));
}

std::set<fs::path> seeds_of(const Strings& subjects, const fs::path& project) {
  std::set<fs::path> files;
  for (const std::string& passes : subjects) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(project / seeds_folder(passes), absent)) {
      const fs::path& file = entry.path();
      if (!file.filename().string().starts_with('.')) files.insert(file);
    }
  }
  return files;
}

int checked_edition(int64_t edition, const CampaignSettings& settings) {
  const std::string& key = choosable_editions().key;
  if (!settings.models.empty()) throw InputError("--{} is for generated programs, and a MODEL has its own", key);
  const std::vector<SpellingChoice>& choices = default_family().language().spellings.choices;
  const Strings& values = std::ranges::find(choices, key, &SpellingChoice::key)->values;
  if (std::ranges::count(values, std::to_string(edition)) == 0)
    throw InputError("--{} must be from {} to {}", key, values.front(), values.back());
  return static_cast<int>(edition);
}

}  // namespace

const Editions& choosable_editions() { return *default_family().language().spellings.editions; }

std::string seeds_folder(const std::string& passes) {
  std::string name =
      is_users_target(passes) ? passes.substr(passes.rfind(':') + 1) : passes.substr(0, passes.find(':'));
  std::ranges::replace_if(name, [](char c) { return c == '/' || c == '.'; }, '_');
  return "irvet-seeds/" + name;
}

CampaignOptions campaign_options(const CampaignSettings& settings, Catalog& catalog) {
  constexpr int64_t kMostJobs = 1024;
  constexpr int64_t kMostOps = 1'000'000;
  const int64_t jobs = settings.jobs.value_or(std::max(1U, std::thread::hardware_concurrency()));
  if (jobs < 1 || jobs > kMostJobs) throw InputError("--jobs must be from 1 to {}", kMostJobs);
  if (settings.ops > kMostOps) throw InputError("--ops must be at most {}", kMostOps);
  CampaignOptions options{.seed = seed_or_drawn(settings.seed),
                          .cases = settings.cases,
                          .seconds = settings.seconds,
                          .ops = static_cast<int>(settings.ops.value_or(0)),
                          .jobs = static_cast<int>(jobs),
                          .test = test_options(settings.numerics, settings.waived, catalog.registry())};
  if (settings.models.empty() && !options.cases && !options.seconds) options.seconds = kDefaultSeconds;
  if (!settings.models.empty()) options.test.waived.emplace(kEmptyTokens);
  for (const std::string& path : settings.models) options.models.push_back(load_model(path, catalog).test_case);
  for (const std::string& folder : settings.pattern_folders)
    std::ranges::move(patterns_in(folder, catalog.registry().ops), std::back_inserter(options.patterns));
  Random random(options.seed);
  for (const std::string& path : settings.mutated) add_patterns_of(path, kPatternsPerModel, catalog, random, options);
  const std::set<fs::path> seeds = seeds_of(settings.subjects, catalog.worker_options().folder);
  for (const fs::path& path : seeds) add_patterns_of(path, kPatternsPerSeed, catalog, random, options);
  options.mutates_models = !settings.mutated.empty() || !seeds.empty();
  options.given_patterns = options.patterns.size();
  if (settings.edition) options.edition = checked_edition(*settings.edition, settings);
  return options;
}

TestOptions test_options(const std::string& numerics, const Strings& waived, const Registry& registry) {
  TestOptions options{.properties = registry.properties};
  if (!numerics.empty()) options.numerics = numerics_named(numerics);
  Strings known{Property::kIdempotent, "overflow", "requantizing"};
  for (const UniversalProperty& property : universal_properties()) known.emplace_back(property.name);
  for (const Condition& condition : registry.conditions) known.push_back(condition.name);
  for (const PairProperty& property : registry.properties) known.push_back(property.name);
  for (const std::string& list : waived) {
    for (const std::string& name : split(list, ',')) {
      if (std::ranges::count(known, name) == 0)
        throw InputError("unknown property '{}'{}", name, did_you_mean(name, known));
      options.waived.insert(name);
    }
  }
  return options;
}

uint64_t seed_or_drawn(const std::optional<uint64_t>& seed) {
  return seed ? *seed : std::random_device()() % 1'000'000;
}

}  // namespace irvet

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "driver/campaign/campaign.h"
#include "driver/campaign/summary.h"
#include "driver/commands/common_flags.h"
#include "driver/files/model.h"
#include "verifier/support/files.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

constexpr double kDefaultSeconds = 60;
constexpr int kPatternsPerModel = 200;

std::vector<Pattern> patterns_in(const std::string& folder) {
  std::error_code error;
  std::set<fs::path> files;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() == ".ir") files.insert(entry.path());
  }
  if (error) throw InputError("cannot read {}: {}", folder, error.message());
  if (files.empty()) throw InputError("{} has no .ir file of patterns", folder);
  std::vector<Pattern> patterns;
  for (const std::string file : files) {
    for (Pattern& pattern : parse_patterns(read_file(file), file)) patterns.push_back(std::move(pattern));
  }
  return patterns;
}

/// Before the run, so that its findings are not lost to a folder that cannot be written.
void require_writable(const std::string& folder) {
  fs::path existing = fs::absolute(folder);
  while (!fs::exists(existing)) existing = existing.parent_path();
  if (!fs::is_directory(existing) || access(existing.c_str(), W_OK) != 0) {
    throw InputError("cannot write findings to {}: {} is not a writable folder", folder, existing.string());
  }
}

ExitCode exit_code_of(const CampaignResult& result) {
  if (!result.findings.empty()) return ExitCode::Violated;
  const bool any_changed = std::ranges::any_of(result.passes, [](const PassTally& pass) { return pass.changed > 0; });
  // A case that no pass changed is proved, but says nothing of the passes.
  const int64_t open =
      result.count(Verdict::Inconclusive) + result.count(Verdict::Skipped) + result.count(Verdict::ToolError);
  const bool any_decided = result.count(Verdict::Tested) > 0 || (result.count(Verdict::Proved) > 0 && open == 0);
  if (any_changed && any_decided) return ExitCode::Held;
  return result.count(Verdict::ToolError) > 0 && !any_decided ? ExitCode::ToolFailed : ExitCode::Undecided;
}

class TestCommand : public Command {
 public:
  Help help() const override {
    return {"test", "Generate programs or take the given ones, check each pass, blame, shrink and report",
            "irvet test onnxoptimizer --time 30\n  irvet test my_pass.py:fuse model.onnx\n  irvet test cse,dce --cases "
            "1000 --seed 7"};
  }

  Flags flags() override {
    return Flags{{"PASSES", &passes_, "A comma-separated pipeline, or a group: builtin, or a target", true},
                 {"MODEL", &models_, "Programs to test in place of generated ones"},
                 {"--seed", &seed_, "Default: drawn, and printed"},
                 {"--cases", &options_.cases, "Stop after so many cases"},
                 {"--time", &options_.seconds, "Stop after so many seconds. With no limit: 60, or each MODEL once"},
                 {"--ops", &ops_, "Programs of about so many operators, in place of the default mix"},
                 {"--jobs", &jobs_, "Processes. Default: the number of cores"},
                 {"--out", &out_, "The folder for findings. Default: irvet-findings"},
                 {"--patterns", &pattern_folders_, "A folder of .ir files with more patterns to plant"},
                 {.names = "--mutate",
                  .value = &mutated_,
                  .help = "Models to cut more patterns from",
                  .takes_many = true}} +
           contract_.flags() + shapes_.flags() + worker_flags(workers_);
  }

  Output run(bool /*json*/) override {
    read_options();
    Catalog catalog(builtin_passes(), workers_);
    const Suite suite = catalog.suite(passes_);
    require_writable(out_);

    fmt::print(stderr, "irvet: seed {}\n", options_.seed);
    ProgressLine progress;
    options_.on_progress = [&](const CampaignResult& so_far) { progress.show(so_far); };
    const CampaignResult result = run_campaign(catalog, suite, options_);
    progress.clear();

    Strings paths;
    for (const Finding& finding : result.findings) paths.push_back(save_finding(finding, out_, options_.seed));
    return {exit_code_of(result), summary_text(result, paths, options_.seed),
            summary_json(result, paths, options_.seed)};
  }

 private:
  void read_options() {
    constexpr int64_t kMostJobs = 1024;
    constexpr int64_t kMostOps = 1'000'000;
    if (jobs_ && (*jobs_ < 1 || *jobs_ > kMostJobs)) throw InputError("--jobs must be from 1 to {}", kMostJobs);
    if (ops_ > kMostOps) throw InputError("--ops must be at most {}", kMostOps);
    options_.seed = seed_or_drawn(seed_);
    options_.ops = static_cast<int>(ops_.value_or(0));
    options_.jobs = static_cast<int>(jobs_.value_or(std::max(1U, std::thread::hardware_concurrency())));
    options_.test = contract_.options();
    if (models_.empty() && !options_.cases && !options_.seconds) options_.seconds = kDefaultSeconds;
    for (const std::string& path : models_) {
      options_.sizes.merge(shapes_.sizes(options_.models.emplace_back(load_model(path).test_case).program));
    }
    for (const std::string& folder : pattern_folders_) {
      for (Pattern& pattern : patterns_in(folder)) options_.patterns.push_back(std::move(pattern));
    }
    Random random(options_.seed);
    for (const std::string& path : mutated_) {
      for (Pattern& pattern : cut_patterns(load_model(path).test_case.program, random, kPatternsPerModel)) {
        options_.patterns.push_back(std::move(pattern));
      }
    }
  }

  std::string passes_;
  Strings models_;
  std::optional<uint64_t> seed_;
  std::optional<int64_t> ops_;
  std::optional<int64_t> jobs_;
  std::string out_ = "irvet-findings";
  Strings pattern_folders_;
  Strings mutated_;
  ContractFlags contract_;
  ShapeFlags shapes_;
  WorkerOptions workers_;
  CampaignOptions options_;
};

}  // namespace

CommandPtr test_command() { return std::make_unique<TestCommand>(); }

}  // namespace irvet

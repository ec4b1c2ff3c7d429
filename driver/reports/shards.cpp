#include "driver/reports/shards.h"

#include <algorithm>
#include <filesystem>

#include "driver/campaign/settings.h"
#include "driver/files/case_file.h"
#include "driver/findings/cause.h"
#include "driver/version.h"
#include "verifier/support/files.h"
#include "verifier/support/hash.h"
#include "verifier/support/mapped_file.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

std::string digest_of(std::string_view text) { return fmt::format("{:08x}", hash_text(text) >> 32); }

std::string digest_of_model(const Case& model) {
  // A case file would also say where the model lies on this machine.
  const Source* source = model.program.source();
  uint64_t hash = hash_text(source != nullptr ? source->bytes.view() : to_text(model.program));
  if (source != nullptr) {
    for (const auto& [name, bytes] : source->files)
      for_each_piece(bytes, [&](std::string_view piece) { hash = hash_combine(hash, hash_text(piece)); });
  }
  for (const Inputs& inputs : model.inputs) {
    for (const auto& input : inputs) hash = hash_combine(hash, input ? input->hash() : 0);
  }
  return fmt::format("{:08x}", hash >> 32);
}

RunRecord read_shard(const std::string& folder) {
  const fs::path path = fs::path(folder) / kRecordFile;
  if (!fs::exists(path))
    throw InputError("{} has no {}; it must be the --out of a run with --shard", folder, kRecordFile);
  RunRecord record = read_record(path);
  for (Finding& finding : record.result.findings) {
    if (std::exchange(finding.path, "").empty()) continue;
    const fs::path own = fs::path(folder) / finding.id();
    for (const auto& entry : fs::recursive_directory_iterator(own)) {
      if (entry.is_regular_file()) finding.files[fs::relative(entry.path(), own)] = read_file(entry.path());
    }
  }
  return record;
}

std::map<std::string, std::string> all_settings(const RunRecord& record) {
  std::map<std::string, std::string> settings = record.result.settings;
  settings.insert({{"the seed", std::to_string(record.seed)},
                   {"the passes", join(record.subjects, "; ")},
                   {"the number of shards", std::to_string(record.shard.count)},
                   {"the command", record.is_gate ? "ci" : "test"},
                   {"min_decided", fmt::format("{}", record.min_decided)}});
  return settings;
}

void require_one_run(const RunRecord& first, const RunRecord& other, const std::string& folders) {
  std::map<std::string, std::string> ours = all_settings(first);
  std::map<std::string, std::string> theirs = all_settings(other);
  for (const auto& [name, value] : ours) theirs.try_emplace(name);
  for (const auto& [name, value] : theirs) {
    const auto shown = [](const std::string& text) { return text.empty() ? "none" : text; };
    if (value != ours[name]) {
      throw InputError("{} are not of one run: they differ in {} ({}, and {})", folders, name, shown(ours[name]),
                       shown(value));
    }
  }
}

}  // namespace

std::string digest_of_file(const std::string& path) {
  std::string text = fs::is_regular_file(path) ? read_file(path) : "";
  std::erase(text, '\r');
  return text.empty() ? "" : digest_of(text);
}

std::map<std::string, std::string> settings_of(Catalog& catalog, const Suite& suite, const CampaignOptions& options) {
  const auto number = [](const auto& value) { return value ? fmt::format("{}", *value) : ""; };
  const WorkerOptions& workers = catalog.worker_options();
  const auto program_text = [](const Pattern& pattern) { return to_text(pattern.program); };
  const auto size_text = [](const auto& size) { return fmt::format("{}={}", size.first, size.second); };
  const auto range_text = [](const auto& range) {
    return fmt::format("{}={}:{}", range.first, range.second.low, range.second.high);
  };
  Strings ops_texts = catalog.registry().ops_texts;
  for (const std::string& path : workers.ops_files) ops_texts.push_back(digest_of_file(path));
  std::map<std::string, std::string> settings{
      {"the version of irvet", std::string(version())},
      {"--cases", number(options.cases)},
      {"--time", number(options.seconds)},
      {"--ops", std::to_string(options.ops)},
      {"--numerics", options.test.numerics ? std::string(to_text(*options.test.numerics)) : ""},
      {"--waive", join(options.test.waived, ",", std::identity())},
      {"--shape", join(options.sizes, ",", size_text)},
      {"--range", join(options.test.inputs.ranges, ",", range_text)},
      {"--pass-timeout", number(workers.pass_timeout)},
      {"--pass-memory", number(workers.pass_memory)},
      {"the models", join(options.models, ",", digest_of_model)},
      {"--" + choosable_editions().key, options.edition == 0 ? "" : std::to_string(options.edition)},
      {"--ops-file", ops_texts.empty() ? "" : digest_of(join(ops_texts, ""))},
      {"the patterns", options.patterns.empty() ? "" : digest_of(join(options.patterns, "", program_text))}};
  for (const Strings& pipeline : suite.pipelines) {
    for (const std::string& pass : pipeline) {
      const std::string target = catalog.target_name(pass);
      if (target.empty() || settings.contains("the version of " + target)) continue;
      settings["the version of " + target] = catalog.target(target).version();
      if (const size_t end = target.rfind(".py:"); end != std::string::npos && !target.starts_with("cmd:"))
        settings["the code of " + target] = digest_of_file(fs::path(workers.folder) / target.substr(0, end + 3));
    }
  }
  return settings;
}

RunRecord merge_shards(const Strings& folders) {
  std::map<int, RunRecord> shards;
  for (const std::string& folder : folders) {
    RunRecord record = read_shard(folder);
    if (!shards.empty()) require_one_run(shards.begin()->second, record, folders.front() + " and " + folder);
    const Shard shard = record.shard;
    if (!shards.emplace(shard.number, std::move(record)).second)
      throw InputError("{} is shard {}/{} again", folder, shard.number, shard.count);
  }

  RunRecord whole = shards.begin()->second;
  for (int number = 1; number <= whole.shard.count; ++number) {
    if (!shards.contains(number)) throw InputError("shard {}/{} is missing", number, whole.shard.count);
  }
  whole.shard = {};
  whole.result = {};
  whole.problems.clear();
  double seconds = 0;
  for (const auto& [number, shard] : shards) {
    whole.result.add(shard.result);
    seconds = std::max(seconds, shard.result.seconds);
    whole.problems.insert(whole.problems.end(), shard.problems.begin(), shard.problems.end());
    std::erase_if(whole.fixed, [&](const std::string& id) { return std::ranges::count(shard.fixed, id) == 0; });
  }
  whole.result.seconds = seconds;
  whole.result.findings = one_for_each_cause(std::move(whole.result.findings));
  name_apart(whole.result.findings, {});
  return whole;
}

}  // namespace irvet

#include "driver/commands/run_flags.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <filesystem>

#include "driver/campaign/cluster.h"
#include "driver/reports/formats.h"
#include "driver/reports/shards.h"
#include "driver/reports/summary.h"
#include "driver/terminal.h"
#include "verifier/support/files.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

Shard parse_shard(const std::string& text) {
  Shard shard;
  char rest = 0;
  const bool is_pair = text.empty() || std::sscanf(text.c_str(), "%6d/%6d%c", &shard.number, &shard.count, &rest) == 2;
  if (!is_pair || shard.number < 1 || shard.number > shard.count)
    throw InputError("--shard {}: expected I/N, with I from 1 to N", text);
  return shard;
}

void require_writable_folder(const fs::path& folder, std::string_view what) {
  fs::path existing = fs::absolute(folder.empty() ? "." : folder);
  while (!fs::exists(existing)) existing = existing.parent_path();
  if (!fs::is_directory(existing) || access(existing.c_str(), W_OK) != 0)
    throw InputError("cannot write {} to {}: {} is not a writable folder", what, folder.string(), existing.string());
}

}  // namespace

void RunFlags::declare(CLI::App& app) {
  add_number(app, "--seed", given_.seed, "Default: drawn, and printed");
  add_number(app, "--cases", given_.cases, "Stop after so many cases");
  add_number(app, "--time", given_.seconds, "Stop after so many seconds. With no limit: 60, or each MODEL once");
  add_number(app, "--jobs", given_.jobs, "Processes. Default: the number of cores, or of the cluster's threads");
  const std::string& key = choosable_editions().key;
  add_number(app, ("--" + key).c_str(), given_.edition, fmt::format("Generate programs of this {} only", key).c_str());
  app.add_option("--shard", shard_, "I/N: run the Ith of N parts, for irvet merge");
  app.add_option("--dask", dask_address_, "The address of a Dask scheduler, whose workers then run the cases");
  add_number(app, "--serve", served, "")->group(kHidden);
}

CampaignOptions RunFlags::options(CampaignSettings settings, Catalog& catalog) const {
  if (given_.seed) settings.seed = given_.seed;
  if (given_.jobs) settings.jobs = given_.jobs;
  if (given_.edition) settings.edition = given_.edition;
  if (given_.cases || given_.seconds)
    std::tie(settings.cases, settings.seconds) = std::tie(given_.cases, given_.seconds);
  CampaignOptions options = campaign_options(settings, catalog);
  options.model_names = settings.models;
  options.shard = parse_shard(shard_);
  if (options.shard.count > 1 && !settings.seed) throw InputError("--shard needs --seed, the same for every shard");
  return options;
}

CampaignResult RunFlags::run(size_t number, Catalog& catalog, const Suite& suite, CampaignOptions options,
                             Strings arguments) const {
  if (served) serve_campaign(STDIN_FILENO, catalog, suite, options);
  if (!dask_address_.empty()) {
    if (!given_.seed) arguments.insert(arguments.end(), {"--seed", std::to_string(options.seed)});
    arguments.insert(arguments.end(), {"--serve", std::to_string(number)});
    use_dask(dask_address_, arguments, catalog.worker_options(), given_.jobs.has_value(), options);
  }
  if (number == 0) fmt::print(stderr, "irvet: seed {}\n", options.seed);
  StatusLine status;
  options.on_progress = [&status, first = options.on_progress](CampaignResult& so_far) {
    if (first) first(so_far);
    status.show(progress_text(so_far));
  };
  CampaignResult result = run_campaign(catalog, suite, options);
  if (options.shard.count > 1) result.settings = settings_of(catalog, suite, options);
  return result;
}

void ReportFlags::declare(CLI::App& app) {
  app.add_option("--out", out_, "The folder for findings. Default: irvet-findings");
  app.add_option("--html", html_, "Write a report with graphs, as one HTML file");
  app.add_option("--junit", junit_, "Write JUnit XML");
  app.add_option("--sarif", sarif_, "Write SARIF 2.1.0");
  app.add_option("--markdown", markdown_, "Write a summary in Markdown");
}

void ReportFlags::default_to(const std::string& out_folder, const std::string& reports_folder) {
  if (out_.empty()) out_ = out_folder;
  reports_folder_ = reports_folder;
  for (const auto& [path, name] : {std::pair(&junit_, "junit.xml"),
                                   {&sarif_, "findings.sarif"},
                                   {&markdown_, "summary.md"},
                                   {&html_, "report.html"}}) {
    if (path->empty() && !reports_folder.empty()) *path = fs::path(reports_folder) / name;
  }
}

void ReportFlags::require_writable() const {
  require_writable_folder(out_, "findings");
  for (const std::string& path : {junit_, sarif_, markdown_, html_}) {
    if (!path.empty() && !fs::exists(path)) require_writable_folder(fs::path(path).parent_path(), "a report");
  }
}

FindingStore& ReportFlags::store(uint64_t seed) { return store_ ? *store_ : store_.emplace(out_, seed); }

void ReportFlags::keep_findings_of(CampaignOptions& options) {
  options.on_progress = [&kept = store(options.seed), first = options.on_progress](CampaignResult& so_far) {
    if (first) first(so_far);
    kept.try_to_save(so_far.findings);
  };
}

/// Those that hold nothing of a given model go beside the reports too, in place of an earlier run's.
void ReportFlags::publish_findings(const RunRecord& record) const {
  const fs::path folder = fs::path(reports_folder_) / "findings";
  if (fs::weakly_canonical(folder) == fs::weakly_canonical(out_)) return;
  std::error_code absent;
  const std::vector<fs::path> earlier(fs::directory_iterator(folder, absent), {});
  for (const fs::path& path : earlier) {
    if (fs::exists(path / "case.ir")) remove_finding(path);
  }
  std::vector<Finding> findings;
  std::ranges::copy_if(record.result.findings, std::back_inserter(findings), std::not_fn(&Finding::is_private));
  FindingStore(folder, record.seed).save(findings);
}

Output ReportFlags::finish(RunRecord& record) {
  try {
    store(record.seed).save(record.result.findings);
    if (record.shard.count > 1) write_file(fs::path(out_) / kRecordFile, to_json(record));
    if (!reports_folder_.empty()) publish_findings(record);
    if (!junit_.empty()) write_file(junit_, junit_report(record));
    if (!sarif_.empty()) write_file(sarif_, sarif_report(record, out_));
    if (!markdown_.empty()) write_file(markdown_, markdown_report(record));
    if (!html_.empty()) write_file(html_, html_report(record));
  } catch (const InputError&) {
    // A full disk must not lose what the run found.
    fmt::print(stderr, "{}", summary_text(record));
    throw;
  }
  return {exit_code(record), summary_text(record), summary_json(record)};
}

}  // namespace irvet

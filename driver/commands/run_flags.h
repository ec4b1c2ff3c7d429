#pragma once

#include <string>

#include "driver/commands/common_flags.h"
#include "driver/findings/store.h"
#include "driver/reports/record.h"

// What `test`, `ci` and `merge` share.
namespace irvet {

/// How long campaigns run, and where: `--seed`, `--cases`, `--time`, `--jobs`, `--shard` and `--dask`.
class RunFlags {
 public:
  void declare(CLI::App& app);

  /// With these flags in place of what the settings say. Throws InputError.
  CampaignOptions options(CampaignSettings settings, Catalog& catalog) const;

  /// Runs the command's campaign of that number, with progress shown. In a job that a cluster has started with the
  /// same `arguments`, it serves that campaign instead, and never returns.
  CampaignResult run(size_t number, Catalog& catalog, const Suite& suite, CampaignOptions options,
                     Strings arguments) const;

  /// The number of the campaign to serve, in a cluster's job.
  std::optional<int64_t> served;

 private:
  CampaignSettings given_;
  std::string shard_;
  std::string dask_address_;
};

/// `--out`, and a flag for each kind of report.
class ReportFlags {
 public:
  void declare(CLI::App& app);
  /// For those that no flag has given.
  void default_to(const std::string& out_folder, const std::string& reports_folder = {});

  /// Before the run, so that its findings are not lost. Throws InputError.
  void require_writable() const;
  /// Makes the campaign save each finding before its progress line counts it.
  void keep_findings_of(CampaignOptions& options);
  /// Saves the findings, writes the reports, and gives the summary.
  Output finish(RunRecord& record);

 private:
  FindingStore& store(uint64_t seed);
  void publish_findings(const RunRecord& record) const;

  std::optional<FindingStore> store_;
  /// A folder whose files may all be published, or empty.
  std::string reports_folder_;
  std::string out_;
  std::string junit_;
  std::string sarif_;
  std::string markdown_;
  std::string html_;
};

}  // namespace irvet

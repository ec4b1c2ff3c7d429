#pragma once

#include <string>

#include "driver/campaign/settings.h"
#include "driver/gate/toml_file.h"

namespace irvet {

inline constexpr const char* kConfigFile = "irvet.toml";

/// `irvet.toml`. Its paths are given here from the current folder.
class GateConfig {
 public:
  /// Throws InputError, with the line.
  GateConfig(const std::string& file, const Registry& registry);

  /// Holds the catalog's passes to the file's contracts. Throws InputError, with the line.
  void apply_contracts(Catalog& catalog) const;
  /// The same for those passes that an older build has, which may know them by other names.
  void apply_contracts_to_base(Catalog& catalog, const std::map<std::string, std::string>& old_names) const;
  bool has_contracts() const { return !file_.named_tables("contracts").empty(); }
  /// One for each of `passes`. Throws InputError, with the line.
  std::vector<Suite> suites(Catalog& catalog) const;

  std::string path;
  /// Each is tested by a campaign of its own.
  Strings passes;
  CampaignSettings campaign;
  /// As the file has them, so that the baseline means the same from any folder.
  Strings model_names;
  Strings ops_files;
  WorkerOptions workers;
  std::string baseline;
  /// A folder of findings or case files that must hold.
  std::string regressions;
  std::string out;
  std::string reports;
  double min_decided = 0;

 private:
  TomlTable file_;
};

/// The text of a new file, with a comment on every key.
std::string new_config(const Strings& passes, const std::string& tool);

}  // namespace irvet

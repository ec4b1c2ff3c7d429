#include "driver/gate/config.h"

#include <algorithm>
#include <filesystem>

#include "driver/reports/record.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

constexpr int kConfigVersion = 1;
constexpr int kDefaultCases = 2000;

/// Adds the conditions of that key: those that the pass has already, or else the registry's.
void add_conditions(const TomlTable& table, const std::string& key, const Conditions& known, Conditions& conditions) {
  for (const std::string& name : table.texts(key)) {
    if (mentions(conditions, name)) continue;
    const auto found = std::ranges::find(known, name, &Condition::name);
    Strings names;
    for (const Condition& each : known) names.push_back(each.name);
    if (found == known.end()) table.fail(key, fmt::format("unknown condition '{}'{}", name, did_you_mean(name, names)));
    conditions.push_back(*found);
  }
}

Contract amended(Contract contract, const TomlTable& table, const Registry& registry) {
  table.allow({"needs", "ensures", "preserves", "numerics", "waive", "idempotent"});
  add_conditions(table, "needs", registry.conditions, contract.needs);
  add_conditions(table, "ensures", registry.conditions, contract.ensures);
  add_conditions(table, "preserves", registry.conditions, contract.preserves);
  if (const auto name = table.text("numerics"))
    contract.numerics = table.at("numerics", [&] { return numerics_named(*name); });
  const Strings waived = table.texts("waive");
  contract.waives.merge(table.at("waive", [&] { return test_options("", waived, registry).waived; }));
  contract.idempotent = table.flag("idempotent").value_or(contract.idempotent);
  return contract;
}

}  // namespace

GateConfig::GateConfig(const std::string& file, const Registry& registry)
    : path(file), file_(TomlTable::read(file, kConfigVersion)) {
  file_.allow({"version", "passes",      "seed",         "cases",       "time",        "ops",
               "jobs",    "models",      "patterns",     "mutate",      "numerics",    "waive",
               "python",  "opt",         "pass_timeout", "baseline",    "regressions", "out",
               "reports", "min_decided", "contracts",    "pass_memory", "ops_files",   choosable_editions().key});
  const fs::path folder = fs::path(path).parent_path();
  const auto place = [&](const std::string& key, const char* usual) {
    return (folder / file_.text(key).value_or(usual)).string();
  };
  const auto existing = [&](const std::string& key) {
    Strings paths;
    for (const std::string& name : file_.texts(key)) {
      if (!fs::exists(paths.emplace_back(folder / name))) file_.fail(key, fmt::format("there is no {}", paths.back()));
    }
    return paths;
  };

  passes = file_.texts("passes");
  if (passes.empty()) file_.fail("passes", R"(passes must name what to test, as in passes = ["my_pass.py:fuse"])");
  campaign = {.seed = file_.count("seed"),
              .cases = file_.count("cases"),
              .seconds = file_.number("time"),
              .ops = file_.count("ops"),
              .jobs = file_.count("jobs"),
              .models = existing("models"),
              .pattern_folders = existing("patterns"),
              .mutated = existing("mutate"),
              .numerics = file_.text("numerics").value_or(""),
              .waived = file_.texts("waive"),
              .edition = file_.count(choosable_editions().key)};
  ops_files = existing("ops_files");
  model_names = file_.texts("models");
  campaign.subjects = passes;
  if (campaign.jobs == 0) file_.fail("jobs", "jobs must be at least 1");
  if (!campaign.cases && !campaign.seconds && campaign.models.empty()) campaign.cases = kDefaultCases;
  file_.at("numerics", [&] { return test_options(campaign.numerics, {}, registry); });
  file_.at("waive", [&] { return test_options("", campaign.waived, registry); });

  workers = {.python = file_.text("python").value_or(""),
             .pass_timeout = file_.number("pass_timeout"),
             .folder = folder,
             .pass_memory = file_.number("pass_memory")};
  if (workers.python.find('/') != std::string::npos) workers.python = folder / workers.python;
  workers.tool = file_.text("opt").value_or("");
  if (workers.tool.find('/') != std::string::npos) workers.tool = fs::absolute(folder / workers.tool);
  baseline = place("baseline", "irvet-baseline.toml");
  regressions = file_.text("regressions") ? existing("regressions").front() : place("regressions", "irvet-regressions");
  out = place("out", "irvet-findings");
  reports = place("reports", "irvet-reports");
  min_decided = file_.number("min_decided").value_or(kDefaultMinDecided);
  if (min_decided > 1) file_.fail("min_decided", "min_decided is a share, from 0 to 1");
}

void GateConfig::apply_contracts(Catalog& catalog) const {
  for (const auto& entry : file_.named_tables("contracts")) {
    const PassPtr pass = entry.second.at("", [&] { return catalog.find(entry.first); });
    catalog.set_contract(entry.first, amended(pass->info().contract, entry.second, catalog.registry()));
  }
}

void GateConfig::apply_contracts_to_base(Catalog& catalog, const std::map<std::string, std::string>& old_names) const {
  for (const auto& [name, table] : file_.named_tables("contracts")) {
    const std::string& old_name = old_names.contains(name) ? old_names.at(name) : name;
    try {
      catalog.set_contract(old_name, amended(catalog.find(old_name)->info().contract, table, catalog.registry()));
    } catch (const InputError&) {
      // The pass, or a condition that it declares, is new.
      continue;
    }
  }
}

std::vector<Suite> GateConfig::suites(Catalog& catalog) const {
  std::vector<Suite> all;
  for (const std::string& list : passes) all.push_back(file_.at("passes", [&] { return catalog.suite(list); }));
  return all;
}

std::string new_config(const Strings& passes, const std::string& tool) {
  const std::string& extension = default_family().info().extension;
  return fmt::format(R"(# What `irvet ci` tests. Paths are from this file's folder.
version = {}

# Each is tested apart, as by `irvet test`: a pass, a comma-separated pipeline, a group, FILE.py:NAME or cmd:COMMAND.
passes = {}
{}
# With a fixed seed and count, a run repeats. A nightly job can go further with --seed and --time.
seed = 1
cases = {}

# The gate fails if less than this share of the cases that a pass changed or refused was decided.
min_decided = {}

# Known findings, and cases on which each pass fires and holds. `irvet ci --update-baseline` writes it; commit it.
baseline = "irvet-baseline.toml"

# regressions = "irvet-regressions"  # Findings or case files that must hold
# out = "irvet-findings"             # A folder for each new finding
# reports = "irvet-reports"          # junit.xml, findings.sarif, summary.md and report.html

# These are as the flags of `irvet test`.
# time = 60
# ops = 10
# {} = {}
# jobs = 2
# python = ".venv/bin/python"
# pass_timeout = 5
# pass_memory = 2000
# numerics = "rounding"
# waive = ["same-interface"]
# models = ["tests/model{}"]
# ops_files = ["tests/fused.ir"]
# patterns = ["tests/patterns"]
# mutate = ["tests/model{}"]

# A contract adds to what a pass declares. `irvet list properties` has the names.
# [contracts.{}]
# needs = ["static-shapes"]
# ensures = ["no-dead-code"]
# preserves = ["no-control-flow"]
# numerics = "exact"
# waive = ["same-dtypes"]
# idempotent = true
)",
                     kConfigVersion, toml_list(passes), tool.empty() ? "" : "opt = " + toml_text(tool) + "\n",
                     kDefaultCases, kDefaultMinDecided, choosable_editions().key, choosable_editions().plainest,
                     extension, extension, toml_text(is_users_target(passes.front()) ? passes.front() : "NAME"));
}

}  // namespace irvet

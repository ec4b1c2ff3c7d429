#include "driver/gate/base_build.h"

#include <unistd.h>

#include <algorithm>

#include "driver/files/case_file.h"
#include "driver/reports/places.h"
#include "driver/reports/record.h"
#include "driver/reports/shards.h"
#include "passes/foreign/worker.h"
#include "verifier/support/embedded_file.h"
#include "verifier/support/files.h"
#include "verifier/support/strings.h"

// python/irvet/base is the other side.
namespace irvet {
namespace {

namespace fs = std::filesystem;

constexpr double kLoadSeconds = 300;

/// The folder of the base that stands for the configuration's, and the folders that stand for each other as roots.
struct Checkouts {
  fs::path head;
  fs::path base;
  fs::path base_folder;
};

/// The base may be a copy of the whole repository, or only of the folder that has the configuration.
Checkouts checkouts_of(const fs::path& base, const fs::path& config_folder) {
  const fs::path folder = fs::canonical(config_folder.empty() ? "." : config_folder);
  for (const fs::path& head : {repository_root(folder), fs::current_path()}) {
    const fs::path within = folder.lexically_relative(head);
    if (*within.begin() != ".." && fs::is_directory(base / within)) return {head, base, fs::canonical(base / within)};
  }
  return {folder, base, base};
}

std::string inherited(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

/// A search path that finds the base's files before the head's.
std::string searching_base_first(const char* variable, Strings first, const Checkouts& checkouts) {
  Strings folders = split(inherited(variable), ':');
  std::erase(folders, "");
  const auto is_of_head = [&](const std::string& folder) {
    const fs::path within = fs::weakly_canonical(fs::absolute(folder)).lexically_relative(checkouts.head);
    if (*within.begin() != ".." && !checkouts.base.empty()) first.push_back(checkouts.base / within);
    return *within.begin() != "..";
  };
  // The head's programs stay, since its interpreter may be the only one. Any that a pass runs is refused.
  const bool keeps_head = std::string_view(variable) == "PATH";
  std::erase_if(folders, [&](const std::string& folder) { return is_of_head(folder) && !keeps_head; });
  first.insert(first.end(), folders.begin(), folders.end());
  return fmt::format("{}={}", variable, join(first, ":"));
}

/// `file PATH` for each file that defines a pass, and each other that it loads and that is not a released package's.
/// Or else one line that starts with `missing` or `error`.
Strings origins_of(const std::string& target, const WorkerOptions& workers) {
  return Worker(workers, "origins:" + target).call({"origins"}, kLoadSeconds);
}

std::string rest_of(const std::string& line) { return line.substr(line.find(' ') + 1); }

}  // namespace

BaseBuild::BaseBuild(const std::string& path, const GateConfig& config, Catalog& current, TestOptions options)
    : path_(path),
      config_(config),
      current_(current),
      options_(std::move(options)),
      workers_(current.worker_options()) {
  Checkouts checkouts{repository_root(workers_.folder.empty() ? "." : workers_.folder)};
  Strings programs;
  if (fs::is_directory(path)) {
    checkouts = checkouts_of(fs::canonical(path), workers_.folder);
    if (checkouts.base == checkouts.head) throw InputError("--base {}: that is this very checkout", path);
    workers_.folder = checkouts.base_folder;
    if (const fs::path within = fs::weakly_canonical(workers_.tool).lexically_relative(checkouts.head);
        workers_.tool.starts_with('/') && *within.begin() != "..")
      workers_.tool = checkouts.base / within;
    holds_head_ = *checkouts.head.lexically_relative(checkouts.base).begin() != "..";
    for (const fs::path& folder : {checkouts.base, checkouts.base_folder}) {
      if (!fs::exists(folder / ".venv/bin/python")) continue;
      workers_.python = folder / ".venv/bin/python";
      programs = {folder / ".venv/bin"};
    }
    for (const char* list : {"requirements-irvet.txt", "requirements.txt"}) {
      const std::string theirs = digest_of_file(checkouts.base / list);
      if (programs.empty() && !theirs.empty() && theirs != digest_of_file(checkouts.head / list)) {
        throw InputError("--base {}: its {} differs, so it needs its own packages, in {}", path, list,
                         (fs::path(path) / ".venv").string());
      }
    }
  } else {
    const std::string version = run_program({.command = {path, "--version"}}).value_or(Finished()).output;
    if (!version.starts_with("irvet ") && !version.starts_with("Python "))
      throw InputError("--base {}: it is not a Python interpreter, an irvet program or a folder", path);
    kind_ = version.starts_with("irvet ") ? Kind::Program : Kind::Interpreter;
    workers_.python = path.find('/') != std::string::npos ? fs::absolute(path).string() : path;
    if (kind_ == Kind::Interpreter && path.find('/') != std::string::npos)
      programs = {fs::absolute(path).parent_path()};
  }
  scratch_ = draft_path(fs::temp_directory_path() / "irvet-base");
  const std::vector<EmbeddedFile> files = python_files();
  write_file(scratch_ / "sitecustomize.py",
             std::ranges::find(files, "irvet/base/imports.py", &EmbeddedFile::path)->text);
  workers_.environment = {"IRVET_HEAD=" + checkouts.head.string(), "IRVET_BASE=" + checkouts.base.string(),
                          "PYTHONDONTWRITEBYTECODE=1", searching_base_first("PYTHONPATH", {scratch_}, checkouts),
                          searching_base_first("PATH", programs, checkouts)};
  if (kind_ == Kind::Program) return;
  trial_.emplace(catalog_.emplace(current.registry(), workers_), options_, Guard::Isolate);
}

BaseBuild::~BaseBuild() {
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

void BaseBuild::open(const std::set<std::string>& passes, const Renames& renames) {
  for (const auto& [old_name, name] : renames) old_names_[name] = old_name;
  Strings obstacles;
  for (const std::string& pass : passes) {
    const std::string target = current_.target_name(pass);
    const std::string source = target.empty() ? pass : target;
    if (copies_.contains(source)) continue;
    const auto copy_of = [&] { return kind_ == Kind::Program ? copy_in_program(pass) : copy_in_workers(pass); };
    Answer answer = copy_of();
    // The base may have the new name already, if only the baseline is behind.
    if (answer.copy == Copy::Missing && old_names_.erase(pass) > 0) answer = copy_of();
    copies_[source] = answer;
    if (answer.copy == Copy::Own) continue;
    const std::string line = fmt::format("{}: {}", source, answer.why);
    if (answer.copy == Copy::Shared && is_users_target(pass)) throw InputError("--base {} cannot run {}", path_, line);
    if (answer.copy == Copy::Shared) obstacles.push_back(line);
    notes_.push_back("only the baseline decides for " + line);
  }
  if (obstacles.size() == copies_.size()) throw InputError("--base {} cannot run {}", path_, obstacles.front());
  if (catalog_) config_.apply_contracts_to_base(*catalog_, old_names_);
}

BaseBuild::Answer BaseBuild::copy_in_workers(const std::string& pass) {
  const std::string target = current_.target_name(pass);
  if (target.empty()) return {Copy::Shared, "it is compiled into this program, so its base is the old irvet program"};
  const Strings theirs = origins_of(current_.target_name(renamed({pass}, old_names_).front()), workers_);
  if (theirs.front().starts_with("missing")) return {Copy::Missing, "the base does not have it"};
  if (theirs.front().starts_with("error")) return {Copy::Shared, rest_of(theirs.front())};
  const auto is_in_checkout = [&](const std::string& line) { return rest_of(line).starts_with(workers_.folder + "/"); };
  if (kind_ == Kind::Checkout && !holds_head_ && std::ranges::all_of(theirs, is_in_checkout)) return {};
  const Strings ours = origins_of(target, current_.worker_options());
  const auto shared = std::ranges::find_first_of(theirs, ours);
  if (shared == theirs.end()) return {};
  return {Copy::Shared, fmt::format("it would run {}, as the new code does. Give a checkout that has its own copy, in "
                                    "its sources or in a .venv",
                                    rest_of(*shared))};
}

BaseBuild::Answer BaseBuild::copy_in_program(const std::string& pass) const {
  const auto is_beside_ours = [&](const fs::path& ours) {
    std::error_code missing;
    return fs::equivalent(ours, workers_.python, missing);
  };
  const fs::path self = fs::read_symlink("/proc/self/exe");
  if (is_beside_ours(self) || is_beside_ours(fs::path(current_.worker_options().python).parent_path() / "irvet"))
    return {Copy::Shared, "it is this very program"};
  const bool is_foreign = current_.target_of(pass) != nullptr;
  if (pass.starts_with("cmd:") || pass.starts_with('/'))
    return {Copy::Shared, "another irvet would run the same file. Give a checkout"};
  const fs::path folder = fs::path(workers_.python).parent_path();
  if (is_foreign && !is_users_target(pass) && (folder == self.parent_path() || !fs::exists(folder / "python3")))
    return {Copy::Shared, "that program has no interpreter of its own beside it"};
  Case probe = parse_case_file("func @main(%x: f32[2]) { %y = Relu %x  return %y }", "a probe").test_case;
  probe.pipeline = renamed({pass}, old_names_);
  const std::optional<Finished> replay = replay_in_program(probe, is_foreign);
  if (replay && read_replay(replay->output)) return {};
  if (!is_users_target(pass)) return {Copy::Missing, "the base does not have it"};
  return {Copy::Shared, "that program has no copy of the file, and would run the new one. Give a checkout"};
}

std::optional<Finished> BaseBuild::replay_in_program(const Case& test_case, bool is_foreign) const {
  Strings command{workers_.python, "replay", "/dev/stdin", "--json"};
  if (config_.has_contracts()) command.insert(command.end(), {"--config", fs::absolute(config_.path)});
  // From an empty folder, a program finds only the files that it brings itself.
  return run_program({command, workers_.environment, is_foreign ? scratch_.string() : ""},
                     to_text(CaseFile{test_case, options_.numerics, options_.waived, current_.registry().ops_texts}));
}

Past BaseBuild::run_in_program(const Failure& failure, const Case& test_case) const {
  const std::optional<Finished> replay =
      replay_in_program(test_case, current_.target_of(failure.test_case.pipeline.front()) != nullptr);
  const std::optional<Replayed> seen = replay ? read_replay(replay->output) : std::nullopt;
  if (!seen) return Past::Unknown;
  if (seen->verdict == to_text(Verdict::Proved) || seen->verdict == to_text(Verdict::Tested)) return Past::Held;
  // The first release does not say its symptom.
  const bool is_alike = seen->symptom ? seen->symptom->kind() == symptom_of(failure.outcome).kind()
                                      : filed_under(seen->property) == filed_under(failure.outcome.judgement.property);
  const bool is_same = seen->verdict == to_text(Verdict::Violated) && is_alike &&
                       seen->passes == renamed(failure.outcome.blamed, old_names_);
  return is_same ? Past::FailedAlike : Past::Unknown;
}

Past BaseBuild::run(const Failure& failure) {
  const auto is_its_own = [&](const std::string& pass) {
    const std::string target = current_.target_name(pass);
    const auto copy = copies_.find(target.empty() ? pass : target);
    return copy != copies_.end() && copy->second.copy == Copy::Own;
  };
  const Strings& blamed = failure.outcome.blamed;
  if (!std::ranges::all_of(blamed.empty() ? failure.test_case.pipeline : blamed, is_its_own)) return Past::Unknown;
  Case test_case = with_its_inputs(failure).test_case;
  test_case.pipeline = renamed(test_case.pipeline, old_names_);
  if (kind_ == Kind::Program) return run_in_program(failure, test_case);
  try {
    Effort effort = effort_to_repeat(failure.outcome.judgement);
    // A pass that is only slow there has not hung.
    effort.shortcuts.short_timeout = false;
    const PipelineOutcome outcome = trial_->run(test_case, effort);
    if (outcome.judgement.held()) return Past::Held;
    const bool is_alike = outcome.judgement.violated() && outcome.blamed == renamed(blamed, old_names_) &&
                          symptom_of(outcome).kind() == symptom_of(failure.outcome).kind();
    return is_alike ? Past::FailedAlike : Past::Unknown;
  } catch (const InputError&) {
    // The base lacks one of the passes.
    return Past::Unknown;
  }
}

}  // namespace irvet

#include "driver/findings/store.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <set>

#include "families/family.h"
#include "verifier/support/files.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

bool is_written_by_irvet(const fs::path& name) {
  constexpr std::array<std::string_view, 5> kNames{"case.ir", "report.txt", "issue.md", "repro.py", "data.npz"};
  for (const Family* family : families()) {
    const std::string& extension = family->info().extension;
    if (name == "before" + extension || name == "after" + extension || name == "repro" + extension) return true;
  }
  constexpr std::array<std::string_view, 3> kTensors{"input_", "output_", "tolerance_"};
  const std::string stem = name.stem();
  const std::string kind = stem.substr(0, stem.find_last_not_of("0123456789") + 1);
  return std::ranges::count(kNames, name.string()) > 0 || name == "test_data_set_0" ||
         (name.parent_path() == "test_data_set_0" && name.extension() == default_family().tensor_format()->extension &&
          std::ranges::count(kTensors, kind) > 0);
}

/// By their paths within the folder, each folder before what it holds.
std::vector<fs::path> users_files(const fs::path& folder) {
  std::vector<fs::path> names;
  if (!fs::is_directory(folder)) return names;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    const fs::path name = entry.path().lexically_relative(folder);
    if (!is_written_by_irvet(name)) names.push_back(name);
  }
  return names;
}

/// A hidden place beside a finding's folder, which is gone at the end. What is not whole lies a level down in it, where
/// nothing that looks for findings takes it for one.
struct Workshop {
  explicit Workshop(const fs::path& folder) : root(draft_path(folder)) {}
  ~Workshop() {
    std::error_code ignored;
    fs::remove_all(root, ignored);
  }
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;

  fs::path root;
  fs::path newer = root / "newer";
  fs::path older = root / "older";
};

void carry_over(const fs::path& from, const fs::path& to) {
  for (const fs::path& name : users_files(from)) {
    const bool is_folder = fs::is_directory(fs::symlink_status(from / name));
    fs::create_directories(is_folder ? to / name : (to / name).parent_path());
    if (!is_folder) fs::copy(from / name, to / name, fs::copy_options::copy_symlinks | fs::copy_options::skip_existing);
  }
}

void replace_folder(const Workshop& workshop, const fs::path& folder) {
  const auto moves = [](const fs::path& from, const fs::path& to) {
    return std::rename(from.c_str(), to.c_str()) == 0;
  };
  if (moves(workshop.newer, folder)) return;
  if (renameat2(AT_FDCWD, workshop.newer.c_str(), AT_FDCWD, folder.c_str(), RENAME_EXCHANGE) == 0) return;
  // A file system that cannot exchange, such as NFS, takes two steps.
  if (errno == EINVAL && moves(folder, workshop.older) && (moves(workshop.newer, folder) || fs::exists(folder))) return;
  const std::string reason = std::strerror(errno);
  moves(workshop.older, folder);
  throw InputError("cannot write {}: {}", folder.string(), reason);
}

void write_finding(const Finding& finding, const fs::path& folder, const std::string& report) {
  const Workshop workshop(folder);
  for (const auto& [name, bytes] : finding.files) write_file(workshop.newer / name, bytes);
  write_file(workshop.newer / "report.txt", report);
  write_file(workshop.newer / "issue.md", issue_text(finding));
  try {
    carry_over(folder, workshop.newer);
  } catch (const fs::filesystem_error& error) {
    // Another run that shares the folder may just have replaced it.
    if (error.code() != std::errc::no_such_file_or_directory)
      throw InputError("cannot keep {}: {}", error.path1().string(), error.code().message());
    carry_over(folder, workshop.newer);
  }
  replace_folder(workshop, folder);
}

}  // namespace

void FindingStore::save(std::vector<Finding>& findings) {
  std::set<std::string> ids;
  for (Finding& finding : findings) {
    if (finding.standing == Standing::Known) continue;
    const std::string id = *ids.insert(finding.id()).first;
    const std::string path = fs::path(folder_) / id;
    std::string report = full_report(finding, path, seed_, Reader::Owner);
    Saved& saved = saved_.try_emplace(id, Saved{.was_there = fs::exists(path)}).first->second;
    if (saved.report != report) write_finding(finding, path, report);
    saved.report = std::move(report);
    finding.path = path;
  }
  std::erase_if(saved_, [&](const auto& entry) {
    if (ids.contains(entry.first)) return false;
    if (!entry.second.was_there) remove_finding(fs::path(folder_) / entry.first);
    return true;
  });
}

void FindingStore::try_to_save(std::vector<Finding> findings) {
  try {
    save(findings);
  } catch (const InputError&) {
  } catch (const fs::filesystem_error&) {
  }
}

void remove_finding(const std::string& folder) {
  if (!users_files(folder).empty()) return;
  const Workshop workshop(folder);
  std::error_code ignored;
  fs::create_directory(workshop.root, ignored);
  fs::rename(folder, workshop.older, ignored);
}

}  // namespace irvet

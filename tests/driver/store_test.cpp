#include "driver/findings/store.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "verifier/support/files.h"
#include "verifier/support/process.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

/// Each of its files says which edition it is of.
Finding edition_of(const std::string& id, int edition) {
  const std::string text = fmt::format("edition {}\n", edition);
  return {.report = text,
          .files = {{"case.ir", text}, {"repro.py", text}, {"test_data_set_0/input_0.pb", text}},
          .name = id};
}

struct ScratchFolder {
  ~ScratchFolder() { fs::remove_all(path); }
  fs::path path = draft_path(testing::TempDir() + "findings");
};

bool is_whole(const fs::path& folder) {
  const std::string edition = read_file(folder / "case.ir");
  return read_file(folder / "repro.py") == edition && read_file(folder / "test_data_set_0/input_0.pb") == edition &&
         read_file(folder / "report.txt").starts_with(edition);
}

/// A kill can leave a mark on the disk only between two system calls. This sends it after so many stops at one, and
/// says whether the work was still going on.
bool kill_after_stops(int stops, const std::function<void()>& work) {
  const Process child = Process::fork([&] {
    ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
    raise(SIGSTOP);
    work();
    return 0;
  });
  const auto has_stopped = [&] {
    siginfo_t event{};
    waitid(P_PID, child.pid(), &event, WSTOPPED | WEXITED | WNOWAIT);
    return event.si_code == CLD_TRAPPED;
  };
  for (; has_stopped(); --stops) {
    if (stops == 0) return true;
    RC_ASSERT(ptrace(PTRACE_SYSCALL, child.pid(), nullptr, nullptr) == 0);
  }
  return false;
}

RC_GTEST_PROP(FindingStore, AKillAtAnyMomentLeavesOnlyWholeFindingsAndLosesNone, ()) {
  const int stops = *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, 1500));
  const ScratchFolder out;
  FindingStore store(out.path, 1);
  store.try_to_save({edition_of("kept", 0), edition_of("draft", 0)});
  write_file(out.path / "kept/notes/mine.md", "my notes");

  const bool was_killed = kill_after_stops(stops, [&] {
    store.try_to_save({edition_of("kept", 1), edition_of("draft", 1)});
    store.try_to_save({edition_of("kept", 2), edition_of("shrunk", 2)});
  });
  RC_TAG(was_killed);
  std::set<std::string> ids;
  for (const auto& entry : fs::directory_iterator(out.path)) {
    const std::string id = entry.path().filename();
    const bool misleads = id.starts_with('.') ? fs::exists(entry.path() / "case.ir") : !is_whole(entry.path());
    RC_ASSERT_FALSE(misleads);
    ids.insert(id);
  }
  RC_ASSERT(ids.contains("kept") && (ids.contains("draft") || ids.contains("shrunk")));
  RC_ASSERT(read_file(out.path / "kept/notes/mine.md") == "my notes");
  RC_ASSERT(was_killed || ids == (std::set<std::string>{"kept", "shrunk"}));
}

TEST(FindingStore, ReplacesItsOwnFilesAndRemovesOnlyWhatThisRunMade) {
  const ScratchFolder out;
  Finding earlier = edition_of("earlier", 0);
  earlier.files["after.onnx"] = "stale";
  FindingStore(out.path, 1).try_to_save({earlier});
  FindingStore store(out.path, 2);
  store.try_to_save({edition_of("earlier", 1), edition_of("annotated", 1), edition_of("draft", 1)});
  write_file(out.path / "annotated/NOTES.md", "mine");
  store.try_to_save({});
  EXPECT_FALSE(fs::exists(out.path / "earlier/after.onnx"));
  EXPECT_TRUE(is_whole(out.path / "earlier"));
  EXPECT_TRUE(is_whole(out.path / "annotated"));
  EXPECT_FALSE(fs::exists(out.path / "draft"));
}

}  // namespace
}  // namespace irvet

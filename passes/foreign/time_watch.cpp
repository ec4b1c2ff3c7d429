#include "passes/foreign/time_watch.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "verifier/support/process.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

/// The name that a worker has during an import, as in python/irvet/worker/imports.py.
constexpr std::string_view kImporting = "(irvet-import)";

struct Activity {
  double cpu_seconds = 0;
  /// Whether some thread runs, or would if the machine let it.
  bool wants_to_run = false;
  bool is_importing = false;
};

/// The fields of a `stat` file of proc(5), from the second, which is the name. Empty if the process is gone.
Strings stat_fields(const std::string& folder) {
  std::string line;
  std::getline(std::ifstream(folder + "/stat"), line, '\0');
  const size_t name_start = line.find('(');
  const size_t name_end = line.rfind(')');
  if (name_end == std::string::npos) return {};
  Strings fields = split(line.substr(name_end), ' ');
  fields.front() = line.substr(name_start, name_end + 1 - name_start);
  return fields;
}

void add_activity(pid_t process, Activity& activity) {
  // The user and system time of the process, and of the children that it has waited for.
  constexpr size_t kFirstTime = 12;
  constexpr size_t kTimes = 4;
  const Strings fields = stat_fields(fmt::format("/proc/{}", process));
  if (fields.size() < kFirstTime + kTimes) return;
  activity.is_importing |= fields.front() == kImporting;
  for (const std::string& ticks : std::span(fields).subspan(kFirstTime, kTimes))
    activity.cpu_seconds += std::stod(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));

  for (const std::string& thread : thread_folders(process)) {
    const Strings own = stat_fields(thread);
    activity.wants_to_run |= own.size() > 1 && (own[1] == "R" || own[1] == "D");
  }
}

}  // namespace

bool TimeWatch::allows(pid_t process) {
  // Over a longer gap irvet itself was held up, and cannot tell what the pass did.
  constexpr double kLongestGap = 0.1;
  Activity activity;
  for (const pid_t member : with_descendants(process)) add_activity(member, activity);
  const Look now{std::chrono::steady_clock::now(), activity.cpu_seconds};
  if (last_ && !activity.is_importing) {
    const double gap = std::chrono::duration<double>(now.time - last_->time).count();
    const double computed = std::clamp(now.cpu_seconds - last_->cpu_seconds, 0.0, gap);
    used_ += activity.wants_to_run || computed > 0 ? computed : std::min(gap, kLongestGap);
  }
  last_ = now;
  was_passed_ |= used_ >= seconds_;
  return !was_passed_;
}

double TimeWatch::longest_wait() const {
  constexpr double kSlowestMachine = 20;
  constexpr double kSlowestImport = 300;
  return std::max(seconds_ * kSlowestMachine, kSlowestImport);
}

PassFailure TimeWatch::failure(const std::string& printed) const {
  return {Property::kTerminates, fmt::format("it did not end in {:g} s{}", seconds_, printed), "time-out"};
}

}  // namespace irvet

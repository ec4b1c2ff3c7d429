#include "passes/foreign/worker.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <filesystem>

#include "passes/foreign/channel.h"
#include "passes/foreign/lost_workers.h"
#include "passes/foreign/memory_watch.h"
#include "passes/foreign/time_watch.h"
#include "verifier/support/descriptor.h"
#include "verifier/support/embedded_file.h"
#include "verifier/support/process.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

// As in boot.py.
constexpr int kControlFd = 3;
constexpr int kSourcesFd = 4;

constexpr off_t kShownBytes = 800;
constexpr size_t kShownLines = 6;
/// Targets leak, so a child is replaced after so many calls.
constexpr int kCallsOfAChild = 10'000;

/// How often this thread has started afresh.
int64_t& era() {
  thread_local int64_t number = 0;
  return number;
}

/// Frees all but the end of a file to which a pass may print without end.
void drop_old_output(const Descriptor& file) {
  if (const off_t old = lseek(file.get(), 0, SEEK_END) - kShownBytes; old > 0)
    fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, old);
}

/// The last lines, with only printable ASCII, since a dying process may print anything.
Strings last_lines(const Descriptor& file) {
  const off_t size = lseek(file.get(), 0, SEEK_END);
  std::string text(std::min(size, kShownBytes), '\0');
  text.resize(std::max<ssize_t>(0, pread(file.get(), text.data(), text.size(), size - std::ssize(text))));
  std::ranges::replace_if(text, [](char c) { return c != '\n' && (c < ' ' || c > '~'); }, ' ');
  Strings lines = split(text, '\n');
  std::erase(lines, "");
  lines.erase(lines.begin(), lines.end() - static_cast<ptrdiff_t>(std::min(lines.size(), kShownLines)));
  return lines;
}

/// Jobs are processes, so libraries get one thread each. A fixed hash seed makes a run repeatable.
Strings worker_environment(const WorkerOptions& options, int hash_seed) {
  Strings variables = options.environment;
  variables.push_back("IRVET_OPT=" + options.tool);
  variables.push_back("IRVET_OPS_FILES=" + join(options.ops_files, "\n"));
  variables.insert(variables.end(), {fmt::format("PYTHONHASHSEED={}", hash_seed), "OMP_NUM_THREADS=1",
                                     "OPENBLAS_NUM_THREADS=1", "ORT_DISABLE_TELEMETRY=1"});
  return variables;
}

std::string default_python() {
  std::string program(PATH_MAX, '\0');
  program.resize(std::max<ssize_t>(0, readlink("/proc/self/exe", program.data(), program.size())));
  const std::string beside = program.substr(0, program.rfind('/') + 1) + "python3";
  return access(beside.c_str(), X_OK) == 0 ? beside : "python3";
}

PassFailure failure_of(const Exit& exit, const std::string& printed) {
  if (const std::optional<int> code = exit.code())
    return {Property::kNoCrash, fmt::format("it exited with code {}{}", *code, printed), "exit"};
  return {Property::kNoCrash, fmt::format("it was killed by {}{}", exit.text(), printed), exit.text()};
}

}  // namespace

class Worker::Server {
 public:
  /// One that somebody else has started, and will end.
  explicit Server(int control) : control_(copy_descriptor(control)) {}

  Server(const std::string& python, const std::string& target, const WorkerOptions& options, int hash_seed) {
    std::string files;
    std::string boot;
    for (const EmbeddedFile& file : python_files()) {
      files += fmt::format("{}{}{}{}", file.path, '\0', file.text, '\0');
      if (file.path == "irvet/worker/boot.py") boot = file.text;
    }
    const Descriptor sources = memory_file(files);
    auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
    control_ = std::move(ours);
    // The path is the caller's, and so is not relative to the worker's folder.
    const bool is_path = python.find('/') != std::string::npos;
    try {
      process_ = Process::spawn(
          {.command = {is_path ? std::filesystem::absolute(python).string() : python, "-u", "-c", boot, target},
           .environment = worker_environment(options, hash_seed),
           .folder = options.folder,
           .descriptors = {{STDOUT_FILENO, output_.get()},
                           {STDERR_FILENO, output_.get()},
                           {kControlFd, theirs.get()},
                           {kSourcesFd, sources.get()}},
           // Or Ctrl-C would look like a crash of the pass.
           .has_own_session = true});
    } catch (const InputError& error) {
      throw InputError("cannot run the interpreter {}", error.what());
    }
  }

  ~Server() {
    if (!process_.is_ours()) return;
    // The server ends its children before it goes, unless it is stuck in an import.
    shutdown(control_.get(), SHUT_WR);
    wait_to_read(control_.get(), Patience::of_seconds(1));
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  /// One message, so the requests of several processes never mix. If the server is gone, the descriptors just close.
  void request_child(const std::array<int, 3>& descriptors) const {
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) char buffer[CMSG_SPACE(sizeof descriptors)] = {};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = buffer, .msg_controllen = sizeof buffer};
    *CMSG_FIRSTHDR(&message) = {
        .cmsg_len = CMSG_LEN(sizeof descriptors), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), descriptors.data(), sizeof descriptors);
    sendmsg(control_.get(), &message, MSG_NOSIGNAL);
  }

  std::string last_words() const {
    const Strings lines = last_lines(output_);
    return lines.empty() ? "" : ": " + lines.back();
  }

 private:
  Process process_;
  Descriptor control_;
  Descriptor output_ = memory_file();
};

class Worker::Child {
 public:
  explicit Child(const Server& server) {
    auto [channel, their_channel] = socket_pair(SOCK_STREAM);
    auto [status, their_status] = socket_pair(SOCK_STREAM);
    channel_ = std::move(channel);
    status_ = std::move(status);
    server.request_child({their_channel.get(), their_status.get(), output_.get()});
  }

  ~Child() {
    // Closing would not reach the server while a fork of ours has the socket too.
    if (is_ours()) shutdown(status_.get(), SHUT_WR);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  bool is_ours() const { return owner_ == getpid(); }
  bool is_spent() const { return calls_ == kCallsOfAChild || era_ != era(); }
  int calls() const { return calls_; }
  const Descriptor& output() const { return output_; }

  /// Nothing if the child is gone or patience ends.
  std::optional<Strings> call(const std::vector<std::string_view>& request, const Patience& patience) {
    ensure(ftruncate(output_.get(), 0) == 0, "a file in memory can be emptied");
    ++calls_;
    return send_frame(channel_.get(), request, patience) ? receive_frame(channel_.get(), patience) : std::nullopt;
  }

  /// Nothing until the server has started the child.
  std::optional<pid_t> pid(const Patience& patience) {
    if (!pid_) pid_ = next_word(patience);
    return pid_;
  }

  /// As from `waitpid`. Nothing if the server is gone, or if the child outlives patience.
  std::optional<int> exit_status(const Patience& patience) {
    return pid(patience) ? next_word(patience) : std::nullopt;
  }

 private:
  std::optional<int> next_word(const Patience& patience) const {
    uint64_t word = 0;
    return receive_bytes(status_.get(), &word, sizeof word, patience) ? std::optional<int>(word) : std::nullopt;
  }

  pid_t owner_ = getpid();
  std::optional<pid_t> pid_;
  int calls_ = 0;
  int64_t era_ = era();
  Descriptor channel_;
  Descriptor status_;
  Descriptor output_ = memory_file();
};

Worker::Worker(const WorkerOptions& options, std::string target, int hash_seed)
    : python_(options.python.empty() ? default_python() : options.python),
      target_(std::move(target)),
      server_(options.servers.contains(target_) ? std::make_unique<Server>(options.servers.at(target_))
                                                : std::make_unique<Server>(python_, target_, options, hash_seed)) {}

Worker::~Worker() = default;

void Worker::start_afresh() { ++era(); }

Strings Worker::call(const std::vector<std::string_view>& request, double timeout_seconds, double megabytes) {
  if (!child_ || !child_->is_ours() || child_->is_spent()) child_ = std::make_unique<Child>(*server_);
  MemoryWatch memory(megabytes);
  TimeWatch time(timeout_seconds);
  const Patience patience = Patience::of_seconds(time.longest_wait(), [&] {
    drop_old_output(child_->output());
    const std::optional<pid_t> pid = child_->pid(Patience::of_seconds(0));
    return !pid || (memory.allows(*pid) && time.allows(*pid));
  });
  if (std::optional<Strings> reply = child_->call(request, patience)) return std::move(*reply);

  std::optional<int> status;
  if (!memory.was_passed() && !time.was_passed()) status = child_->exit_status(patience);
  const std::string output = printed();
  const bool had_served = child_->calls() > 1;
  child_.reset();
  if (memory.was_passed()) throw memory.failure();
  if (!status && (time.was_passed() || patience.is_over())) throw time.failure(output);
  if (!status) throw InputError("{} ended while it ran {}{}", python_, target_, server_->last_words());
  PassFailure death = failure_of({*status}, output);
  if (!had_served) throw PassFailure(std::move(death));
  // An earlier request may have corrupted the child, so the outcome of this one is what a fresh child makes of it.
  Strings reply = call(request, timeout_seconds, megabytes);
  if (std::isfinite(megabytes)) LostWorkers::add({target_, std::string(request.front()), std::move(death)});
  return reply;
}

std::string Worker::printed() const {
  const Strings lines = child_ ? last_lines(child_->output()) : Strings();
  return lines.empty() ? "" : "\nit printed:\n  " + join(lines, "\n  ");
}

}  // namespace irvet

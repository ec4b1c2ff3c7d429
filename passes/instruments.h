#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "passes/context.h"

// The built-in instruments. What they gather can be read at any time, also after a failure or after the context's exit.
namespace irvet {

/// Times each pass, with its checks, inside the pass that ran it.
class TimingTree final : public Instrument {
 public:
  struct Entry {
    std::string name;
    int depth = 0;
    double seconds = 0;
    /// Outside the passes that it ran.
    double own_seconds = 0;
    bool failed = false;
  };

  void before(const PassInfo& pass, const Module& input) override;
  void after(const PassInfo& pass, const Module& input, const Module& output) override;
  void failed(const PassInfo& pass, const Module& input, const std::exception_ptr& error) override;

  /// In the order in which they began.
  const std::vector<Entry>& entries() const { return entries_; }
  /// A line for each: total and own time, and its shares of the whole and of its parent.
  std::string render() const;

 private:
  struct Running {
    size_t entry = 0;
    std::chrono::steady_clock::time_point start;
  };
  Entry& finish();

  std::vector<Entry> entries_;
  std::vector<Running> running_;
};

/// Counts how often each pass ran and changed the program, and the operators that it added and removed.
class Counts final : public Instrument {
 public:
  struct Entry {
    int64_t runs = 0;
    int64_t changed = 0;
    /// By operator: how many more there were afterwards. Those that came out even are left out.
    std::map<std::string, int64_t> operators;
  };

  void after(const PassInfo& pass, const Module& input, const Module& output) override;

  const std::map<std::string, Entry>& passes() const { return passes_; }
  std::string render() const;

 private:
  std::map<std::string, Entry> passes_;
};

using PassNames = std::set<std::string, std::less<>>;

/// Prints the program around passes.
class Printer final : public Instrument {
 public:
  struct When {
    /// Names of passes. `all` is every pass.
    PassNames before;
    PassNames after;
    /// After each pass that changed the program.
    bool on_change = false;
  };

  Printer(When when, std::function<void(const std::string&)> print)
      : when_(std::move(when)), print_(std::move(print)) {}

  void before(const PassInfo& pass, const Module& input) override;
  void after(const PassInfo& pass, const Module& input, const Module& output) override;

 private:
  When when_;
  std::function<void(const std::string&)> print_;
};

/// Hands over what it takes to see a failure again, once for each failure.
class Reproducer final : public Instrument {
 public:
  struct Failure {
    /// The innermost pass that failed, and what it was given.
    std::string pass;
    Module input;
    std::exception_ptr error;
    /// What the outermost pass was given, and the passes without children that ran on it, the failed one last.
    /// A failure that is the order's fault shows only with these.
    Module pipeline_input;
    Strings pipeline;
  };

  explicit Reproducer(std::function<void(const Failure&)> save) : save_(std::move(save)) {}

  void before(const PassInfo& pass, const Module& input) override;
  void after(const PassInfo& pass, const Module& input, const Module& output) override;
  void failed(const PassInfo& pass, const Module& input, const std::exception_ptr& error) override;

 private:
  std::function<void(const Failure&)> save_;
  Failure failure_;
  int depth_ = 0;
  /// The last callback was a `before`, so the pass that is running has run no other.
  bool in_leaf_ = false;
};

}  // namespace irvet

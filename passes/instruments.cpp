#include "passes/instruments.h"

#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 100; }

bool names(const PassNames& passes, const PassInfo& pass) {
  return passes.contains(pass.name) || passes.contains("all");
}

}  // namespace

void TimingTree::before(const PassInfo& pass, const Module&) {
  entries_.push_back({.name = pass.name, .depth = static_cast<int>(running_.size())});
  running_.push_back({entries_.size() - 1, std::chrono::steady_clock::now()});
}

void TimingTree::after(const PassInfo&, const Module&, const Module&) { finish(); }

void TimingTree::failed(const PassInfo&, const Module&, const std::exception_ptr&) { finish().failed = true; }

TimingTree::Entry& TimingTree::finish() {
  Entry& entry = entries_[running_.back().entry];
  entry.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - running_.back().start).count();
  entry.own_seconds += entry.seconds;
  running_.pop_back();
  if (!running_.empty()) entries_[running_.back().entry].own_seconds -= entry.seconds;
  return entry;
}

std::string TimingTree::render() const {
  double whole = 0;
  for (const Entry& entry : entries_) whole += entry.depth == 0 ? entry.seconds : 0;
  std::string text = fmt::format("{:>10} {:>10} {:>7} {:>9}  pass\n", "total ms", "own ms", "of all", "of parent");
  std::vector<double> enclosing{whole};
  for (const Entry& entry : entries_) {
    enclosing.resize(entry.depth + 1);
    text += fmt::format("{:10.3f} {:10.3f} {:6.1f}% {:8.1f}%  {}{}{}\n", 1e3 * entry.seconds, 1e3 * entry.own_seconds,
                        percent(entry.seconds, whole), percent(entry.seconds, enclosing.back()),
                        std::string(2 * static_cast<size_t>(entry.depth), ' '), entry.name,
                        entry.failed ? " (failed)" : "");
    enclosing.push_back(entry.seconds);
  }
  return text;
}

void Counts::after(const PassInfo& pass, const Module& input, const Module& output) {
  Entry& entry = passes_[pass.name];
  ++entry.runs;
  if (structurally_equal(input, output)) return;
  ++entry.changed;
  for_each_binding(input, [&](const Binding& binding) { --entry.operators[binding.name()]; });
  for_each_binding(output, [&](const Binding& binding) { ++entry.operators[binding.name()]; });
  std::erase_if(entry.operators, [](const auto& count) { return count.second == 0; });
}

std::string Counts::render() const {
  std::string text;
  for (const auto& [name, entry] : passes_) {
    text += fmt::format("{}: ran {}, changed {}", name, entry.runs, entry.changed);
    for (const auto& [op, count] : entry.operators) text += fmt::format(", {:+} {}", count, op);
    text += '\n';
  }
  return text;
}

void Printer::before(const PassInfo& pass, const Module& input) {
  if (names(when_.before, pass)) print_(fmt::format("# before {}\n{}", pass.name, to_text(input)));
}

void Printer::after(const PassInfo& pass, const Module& input, const Module& output) {
  if (names(when_.after, pass) || (when_.on_change && !structurally_equal(input, output))) {
    print_(fmt::format("# after {}\n{}", pass.name, to_text(output)));
  }
}

void Reproducer::before(const PassInfo&, const Module& input) {
  if (depth_++ == 0) failure_ = {.pipeline_input = input};
  in_leaf_ = true;
}

void Reproducer::after(const PassInfo& pass, const Module&, const Module&) {
  --depth_;
  if (in_leaf_) failure_.pipeline.push_back(pass.name);
  in_leaf_ = false;
}

void Reproducer::failed(const PassInfo& pass, const Module& input, const std::exception_ptr& error) {
  after(pass, input, input);
  // The enclosing passes fail with the same error.
  if (error == failure_.error) return;
  failure_.pass = pass.name;
  failure_.input = input;
  failure_.error = error;
  save_(failure_);
}

}  // namespace irvet

#pragma once

#include <cstdint>
#include <set>
#include <unordered_set>
#include <vector>

#include "driver/campaign/seed.h"

namespace irvet {

/// The seeds of one pipeline, and which of them are worth mutating.
class Corpus {
 public:
  struct Entry {
    int64_t number = 0;
    std::string program;
    Spelling spelling;
    int ops = 0;
    bool fires = false;
    Tally mutants;
    /// Those of its mutants that became seeds.
    int children = 0;

    double worth() const;
  };

  /// What was new in a seed.
  struct News {
    bool features = false;
    bool branches = false;
  };

  /// Keeps the seed under that number, if anything in it is new.
  News offer(const Seed& seed, int64_t number);
  /// Null if it has given way to a better one, or is another pipeline's.
  Entry* find(int64_t number);

  /// Mostly one that fires, and mostly a fresh, small or fruitful one. The corpus is not empty.
  const Entry& pick(Random& random) const;
  /// Up to two of the numbers in the pipeline's code.
  std::vector<double> some_numbers(Random& random) const;

  size_t size() const { return entries_.size(); }
  bool has_fired() const { return has_fired_; }

 private:
  std::vector<Entry> entries_;
  std::unordered_set<uint64_t> seen_;
  std::set<double> numbers_;
  bool has_fired_ = false;
};

}  // namespace irvet

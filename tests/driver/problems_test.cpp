#include <gtest/gtest.h>

#include "driver/reports/record.h"

namespace irvet {
namespace {

size_t problems_beside_a_sound_pass(const PassTally& pass) {
  RunRecord record;
  record.result.passes = {{.name = "sound", .runs = 100, .changed = 50, .judged = 50}, pass};
  return all_problems(record).size();
}

TEST(Problems, AFewSkipsOfAPassThatNeverFiresAreNone) {
  EXPECT_EQ(problems_beside_a_sound_pass({.name = "idle", .runs = 100, .judged = 6, .undecided = 6}), 0);
}

TEST(Problems, APassThatRefusesMostProgramsIsOne) {
  EXPECT_EQ(problems_beside_a_sound_pass({.name = "shy", .runs = 100, .judged = 60, .undecided = 60}), 1);
}

TEST(Problems, APassWhoseChangesAreNotDecidedIsOne) {
  EXPECT_EQ(problems_beside_a_sound_pass({.name = "open", .runs = 100, .changed = 6, .judged = 6, .undecided = 6}), 1);
}

}  // namespace
}  // namespace irvet

#include "squares.h"

#include <irvet/gtest.h>
#include <rapidcheck.h>

IRVET_TEST_PASS(fuse_square, fuse_square(), {}, squares())

TEST(Programs, AreValuesForPropertiesOfOnesOwn) {
  EXPECT_TRUE(rc::check([] {
    const irvet::Case drawn = *irvet::arbitrary_cases();
    RC_ASSERT(!drawn.program.main().body.results.empty());
  }));
}

// Latest per key and its totals on several instances, under faults, with input in any order.
#include "tests/simulation/seeds.h"
#include "tests/unit/latest/rig.h"

namespace weir::test {
namespace {

TEST(UnderFaults, LatestRowsAndTheirTotalsAreTheDatabases) {
  for_each_seed([](std::uint64_t seed) {
    Trial trial({.seed = seed}, latest_lines({.multiset = true}));
    const LineHistory history(trial.random, {.twins = true, .changes = 30});
    for (const Change& change : history.scrambled(trial.random)) {
      trial.driver.write(kChanges, std::nullopt, change);
      trial.pause();
    }
    EXPECT_EQ(LatestReader().table(trial.driver), history.table());
    EXPECT_EQ(totals_in(trial.driver), totals_of(history.rows));
    return trial.driver.faults();
  });
}

}  // namespace
}  // namespace weir::test

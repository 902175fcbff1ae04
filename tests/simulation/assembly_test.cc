// A few seeds of what the oracle suite runs by the hundred, so that the sanitizers see them.
#include <gtest/gtest.h>

#include "tests/unit/cdc/history.h"
#include "tests/unit/cdc/truth.h"

namespace weir::test {
namespace {

TEST(AssemblySimulation, PostgresEdges) { expect_truth("pg-edges", {.seeds = 2}); }

TEST(AssemblySimulation, PostgresShortCounts) { expect_truth("pg-crash-3.4", {.first_seed = 2}); }

TEST(AssemblySimulation, MysqlReplays) { expect_truth("mysql-crash", {}); }

TEST(AssemblySimulation, ThreeMarkerPartitions) {
  expect_truth("pg-markers3", {.order = CommitOrder::kAny, .first_seed = 2});
}

TEST(AssemblySimulation, RandomHistories) {
  for (std::uint64_t seed = 1; seed <= 12 && !HasFailure(); ++seed) {
    expect_history_assembled(seed, seed % 3 == 0 ? CommitOrder::kAny : CommitOrder::kStrict);
  }
}

}  // namespace
}  // namespace weir::test

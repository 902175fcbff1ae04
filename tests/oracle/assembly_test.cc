// Assembly against what the databases did, and against a model, under many seeds.
#include <algorithm>
#include <string>

#include <gtest/gtest.h>

#include "tests/unit/cdc/history.h"
#include "tests/unit/cdc/truth.h"

namespace weir::test {
namespace {

class Capture : public testing::TestWithParam<const char*> {};

TEST_P(Capture, MatchesItsTruthInOrderDespiteCrashes) { expect_truth(GetParam(), {.seeds = 100}); }

class AnyOrderCapture : public Capture {};

TEST_P(AnyOrderCapture, MatchesItsTruthAsASetDespiteCrashes) {
  expect_truth(GetParam(), {.order = CommitOrder::kAny, .seeds = 10});
}

std::string name_of(const testing::TestParamInfo<const char*>& info) {
  std::string name = info.param;
  std::ranges::replace_if(name, [](char c) { return c == '-' || c == '.'; }, '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Assembly, Capture,
                         testing::Values("pg-shop", "mysql-shop", "pg-crash", "mysql-crash",
                                         "pg-crash-3.4", "mysql-crash-3.4", "pg-edges",
                                         "mysql-retailer"),
                         name_of);

// Not pg-edges: its TOAST values are refilled only in commit order.
INSTANTIATE_TEST_SUITE_P(Assembly, AnyOrderCapture,
                         testing::Values("pg-crash", "mysql-crash", "pg-crash-3.4",
                                         "mysql-crash-3.4", "mysql-retailer"),
                         name_of);

TEST(Assembly, ThreeMarkerPartitionsMatchTheirTruthAsASetDespiteCrashes) {
  expect_truth("pg-markers3", {.order = CommitOrder::kAny, .seeds = 100});
}

TEST(Assembly, PostgresShopMatchesItsTruthInOrder) {
  expect_truth("pg-shop", {.first_seed = 101, .seeds = 100, .rough = false});
}

TEST(Assembly, MysqlShopMatchesItsTruthInOrder) {
  expect_truth("mysql-shop", {.first_seed = 101, .seeds = 100, .rough = false});
}

TEST(Assembly, RandomHistoriesMatchTheModelInOrder) {
  for (std::uint64_t seed = 1; seed <= 1000 && !HasFailure(); ++seed) {
    expect_history_assembled(seed, CommitOrder::kStrict);
  }
}

TEST(Assembly, RandomHistoriesMatchTheModelInAnyOrder) {
  for (std::uint64_t seed = 1; seed <= 400 && !HasFailure(); ++seed) {
    expect_history_assembled(seed, CommitOrder::kAny);
  }
}

}  // namespace
}  // namespace weir::test

#include "engine/executor/heap_trimmer.h"

#include <cstddef>

#include <gtest/gtest.h>

namespace weir::engine {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20U;
constexpr std::size_t kBudget = 256 * kMiB;

TEST(HeapTrimmer, LeavesAProcessWithRoomToSpareAlone) {
  EXPECT_EQ(next_trim_at(0, kBudget), 192 * kMiB);
  EXPECT_EQ(next_trim_at(150 * kMiB, kBudget), 192 * kMiB);
}

TEST(HeapTrimmer, TrimsAgainBeforeTheBudgetIsPassed) {
  for (std::size_t mib = 0; mib <= 250; ++mib) {
    EXPECT_LT(next_trim_at(mib * kMiB, kBudget), kBudget) << mib;
  }
}

TEST(HeapTrimmer, WaitsForGrowthHoweverMuchTheProgramHolds) {
  for (std::size_t mib = 0; mib <= 1024; ++mib) {
    EXPECT_GE(next_trim_at(mib * kMiB, kBudget), (mib + 4) * kMiB) << mib;
  }
}

}  // namespace
}  // namespace weir::engine

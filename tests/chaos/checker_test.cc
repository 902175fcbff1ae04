// That the fault runner's checks can fail.
#include "tests/chaos/checker.h"

#include <array>
#include <fstream>
#include <list>
#include <unistd.h>

#include <gtest/gtest.h>

#include "tests/chaos/usage.h"

namespace weir::chaos {
namespace {

/// Lost, repeated, reordered and torn.
using Tally = std::array<std::int64_t, 4>;

Tally faults_in(const std::vector<live::Message>& found) {
  const Findings findings = compare({{"a", "1,10"}, {"b", "1,5"}, {"a", "2,30"}}, found);
  const Tally tally{findings.lost, findings.repeated, findings.reordered, findings.torn};
  EXPECT_EQ(findings.clean(), tally == Tally{});
  return tally;
}

TEST(FaultChecker, AcceptsAnyOrderAcrossKeys) {
  EXPECT_EQ(faults_in({{"a", "1,10"}, {"a", "2,30"}, {"b", "1,5"}}), (Tally{0, 0, 0, 0}));
}

TEST(FaultChecker, FindsEachKindOfFault) {
  EXPECT_EQ(faults_in({{"a", "1,10"}, {"b", "1,5"}}), (Tally{1, 0, 0, 0}));
  EXPECT_EQ(faults_in({{"a", "1,10"}, {"b", "1,5"}, {"a", "2,30"}, {"b", "1,5"}}),
            (Tally{0, 1, 0, 0}));
  EXPECT_EQ(faults_in({{"a", "2,30"}, {"b", "1,5"}, {"a", "1,10"}}), (Tally{0, 0, 1, 0}));
  EXPECT_EQ(faults_in({{"a", "1,10"}, {"b", "1,5"}, {"a", "2,20"}}), (Tally{0, 0, 0, 1}));
  EXPECT_EQ(faults_in({{"a", "1,10"}, {"b", "1,5"}, {"a", "2,30"}, {"b", "2,30"}}),
            (Tally{0, 0, 0, 1}));
}

TEST(FaultChecker, TellsALeakFromWarmingUpAndFromASpike) {
  const auto flat = [](const std::vector<Usage>& samples) {
    return is_flat(by_quarter(samples, &Usage::mib), 5);
  };
  EXPECT_TRUE(flat({{1}, {9}, {20}, {30}, {31}, {30}, {30}, {32}, {30}, {31}, {90}, {31}}));
  EXPECT_FALSE(flat({{20}, {21}, {22}, {23}, {24}, {25}, {26}, {27}, {28}, {29}, {30}, {31}}));
}

TEST(FaultChecker, SeesTheFilesThatAProcessOpens) {
  const std::int64_t before = usage_of(getpid()).value().files;
  std::list<std::ifstream> files;
  for (int i = 0; i < 3; ++i) files.emplace_back("/dev/null");
  EXPECT_EQ(usage_of(getpid()).value().files, before + 3);
}

}  // namespace
}  // namespace weir::chaos

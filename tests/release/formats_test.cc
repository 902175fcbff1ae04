// This build takes up what each release left in mid-flow, and must end as if it had run throughout.
#include <filesystem>
#include <stdexcept>
#include <variant>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/placement/control_record.h"
#include "tests/release/deployment.h"

namespace weir::test {
namespace {

using Changelogs = Deployment::Changelogs;
using testing::IsEmpty;

class Release : public testing::TestWithParam<const char*> {
 protected:
  void expect_it_to_finish_the_work() {
    Deployment throughout;
    throughout.run();
    auto expected = throughout.results();

    const auto before = upgraded.results();
    upgraded.run();
    auto after = upgraded.results();
    ASSERT_THAT(before, testing::Not(IsEmpty()));
    for (const auto& [topic, so_far] : before) {
      EXPECT_NE(so_far, expected[topic]) << topic << " had nothing left to come";
      EXPECT_EQ(after[topic], expected[topic]) << topic;
    }
  }

  const std::filesystem::path folder = std::filesystem::path(WEIR_RELEASES) / GetParam();
  Deployment upgraded;
};

TEST_P(Release, ItsStateDirectoryIsTakenUp) {
  upgraded.load_topics(folder, Changelogs::kLastRecordOnly);
  upgraded.load_state_directory(folder);
  expect_it_to_finish_the_work();
}

TEST_P(Release, ItsChangelogsAreRestored) {
  upgraded.load_topics(folder, Changelogs::kWhole);
  expect_it_to_finish_the_work();
}

// Otherwise the two tests above could pass with no state read at all.
TEST_P(Release, WithNeitherTheWorkIsNotFinished) {
  Deployment throughout;
  throughout.run();
  upgraded.load_topics(folder, Changelogs::kLastRecordOnly);
  try {
    upgraded.run();
  } catch (const std::runtime_error& /*refusal*/) {
  }
  EXPECT_NE(upgraded.results(), throughout.results());
}

TEST_P(Release, EachOfItsRepartitionsHasRecordsToRead) {
  upgraded.load_topics(folder, Changelogs::kWhole);
  EXPECT_THAT(upgraded.drained_repartitions(), IsEmpty());
}

TEST_P(Release, ItsReportAndPlanAreUnderstood) {
  upgraded.load_topics(folder, Changelogs::kWhole);
  const std::vector<std::string> records = upgraded.values_of("weir.release.control");
  ASSERT_EQ(records.size(), 2);
  const auto report = std::get<engine::Report>(*engine::decode_control_record(records[0]));
  const auto plan = std::get<engine::Plan>(*engine::decode_control_record(records[1]));
  ASSERT_EQ(plan.members.size(), 1);
  EXPECT_TRUE(plan.members[0].answers(report));
  EXPECT_EQ(report.slots.size(), 32);
  EXPECT_THAT(plan.owners.at("by:by-order"), testing::ElementsAre(0, 0));
}

INSTANTIATE_TEST_SUITE_P(Recorded, Release, testing::Values("0.1"));

}  // namespace
}  // namespace weir::test

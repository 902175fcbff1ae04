#include "api/app/commands/reset.h"

#include <map>
#include <string>

#include <gmock/gmock.h>

#include "engine/task/input_note.h"
#include "tests/unit/app/helpers.h"

namespace weir::test {
namespace {

using Place = app::ResetRequest::Place;

class Resetting : public testing::Test {
 protected:
  Result<app::ResetPlan> plan(const app::ResetRequest& request) const {
    return app::plan_reset(request, topology, settings.names(), survey, readings, at_time);
  }

  const TopicPartition first{"in", {0}};
  const TopicPartition second{"in", {1}};
  const engine::Settings settings{{.app_id = "app"}};
  const Topology topology = keeping({"totals"});
  const std::string note =
      engine::to_metadata({.first = {20}, .commits = 3, .stream_time = Timestamp{Duration{99}}});

  app::Survey survey = after_start_of(keeping({"totals", "older"}), settings);
  app::Readings readings{{first, {{{10}, {50}}, {{{40}, note}}}},
                         {second, {{{0}, {30}}, {{{25}, note}}}}};
  std::map<TopicPartition, NextOffset> at_time;
};

TEST_F(Resetting, ToTheStartDeletesAllStateAndNothingElse) {
  survey.topics.push_back({"weir.app.dead-letters", 1});
  survey.topics.push_back({"weir.app.changelog.of.another.application", 1});
  const app::ResetPlan planned = *plan({.to_start = true});
  EXPECT_THAT(planned.doomed_topics,
              testing::UnorderedElementsAre("weir.app.changelog.totals", "weir.app.changelog.older",
                                            "weir.app.repartition.moved"));
  const log::Checkpoints expected{{first, {{10}}},
                                  {second, {{0}}},
                                  {{"weir.app.repartition.moved", {0}}, {{0}}},
                                  {{"weir.app.repartition.moved", {1}}, {{0}}}};
  EXPECT_EQ(planned.offsets, expected);
  EXPECT_TRUE(mentions(to_text(planned), {"topic in, partition 0: from offset 40 to 10",
                                          "delete  topic weir.app.changelog.totals", "again"}));
}

TEST_F(Resetting, ToAnOffsetNeedsAWordOnTheState) {
  const Place place{"in", Partition{0}, {15}};
  EXPECT_TRUE(fails_with(plan({.to_offsets = {place}}), {"--clear-state", "--keep-state"}));

  const app::ResetPlan kept = *plan({.to_offsets = {place}, .keep_state = true});
  EXPECT_TRUE(kept.doomed_topics.empty());
  ASSERT_EQ(kept.offsets.size(), 1U);
  const engine::InputNote carried = **engine::from_metadata(kept.offsets.at(first).metadata);
  EXPECT_EQ(carried.stream_time, Timestamp{Duration{99}});
  EXPECT_EQ(carried.first, NextOffset{15});
  EXPECT_TRUE(mentions(to_text(kept), "The stores have seen those records"));

  // The partition that stays loses its stream time with the state.
  const app::ResetPlan cleared = *plan({.to_offsets = {place}, .clear_state = true});
  EXPECT_EQ(cleared.offsets.at(second), log::Checkpoint{{25}});
  EXPECT_EQ(cleared.moves.size(), 1U);

  survey = before_any_start();
  EXPECT_TRUE(mentions(to_text(*plan({.to_offsets = {place}})), "Nothing is deployed"));
}

TEST_F(Resetting, RefusesAPlaceThatIsNotThere) {
  const auto to = [&](const Place& place) {
    return plan({.to_offsets = {place}, .keep_state = true});
  };
  EXPECT_TRUE(succeeds(to({"in", Partition{0}, {50}})));
  EXPECT_TRUE(fails_with(to({"in", Partition{0}, {51}}), {"from 10 to 50"}));
  EXPECT_TRUE(fails_with(to({"in", std::nullopt, {9}}), {"partition 0 has no offset 9"}));
  EXPECT_EQ(to({"in", std::nullopt, {10}})->moves.size(), 2U);
  EXPECT_TRUE(fails_with(to({"in", Partition{2}, {10}}), {"no partition 2"}));
  EXPECT_TRUE(fails_with(to({"out", std::nullopt, {0}}), {"not an input; give one of in"}));
}

TEST_F(Resetting, ToATimeTakesTheEndOfAPartitionWithNothingSoLate) {
  at_time[first] = {12};
  const app::ResetPlan planned = *plan({.to_time = Timestamp{}, .keep_state = true});
  EXPECT_EQ(planned.offsets.at(first).next, NextOffset{12});
  EXPECT_EQ(planned.offsets.at(second).next, NextOffset{30});
  EXPECT_TRUE(mentions(to_text(planned), "never be processed"));
}

TEST_F(Resetting, CoversInputsThatOnlyAnEarlierVersionRead) {
  const TopicPartition former{"rates", {0}};
  survey.deployed.started = {first, former, {"deleted", {0}}, {"weir.app.repartition.moved", {0}}};
  EXPECT_THAT(app::resettable_inputs(topology, settings.names(), survey),
              testing::ElementsAre(first, second, former));
}

}  // namespace
}  // namespace weir::test

#include "engine/placement/membership.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <gtest/gtest.h>

namespace weir::engine {
namespace {

using namespace std::string_literals;
using Strings = std::vector<std::string>;

constexpr std::int32_t kSlotCount = 4;

/// A Membership on a control topic that is a vector, remembering all that it was told to do.
class Peer {
 public:
  Peer(Strings& topic, const std::string& instance)
      : topic_(topic),
        read_(topic.size()),
        profile_{.instance = instance,
                 .stages = {{"count", 6, true}},
                 .transactional_ids = {instance + "-0"}} {}

  void assign(std::int32_t generation, std::vector<Partition> slots) {
    token = std::make_shared<log::Token>();
    const Timestamp now{Duration(topic_.size())};
    take(membership_.on_assignment({{generation}, std::move(slots), token}, profile_, now));
  }

  void read() {
    while (read_ < topic_.size())
      take(membership_.on_record(*decode_control_record(topic_[read_++])));
  }

  std::shared_ptr<const log::Token> token;
  int generations = 0;
  std::vector<Grant> grants;
  Strings departed;
  std::string warning;
  std::string error;
  bool forced = false;

 private:
  void take(const Result<Membership::Effects>& effects) {
    if (!effects) {
      error = effects.error().message;
      return;
    }
    if (effects->began) ++generations;
    if (effects->grant) grants.push_back(*effects->grant);
    topic_.insert(topic_.end(), effects->to_write.begin(), effects->to_write.end());
    departed.insert(departed.end(), effects->departed.begin(), effects->departed.end());
    warning += effects->warning;
    forced = forced || effects->force_generation;
  }

  Strings& topic_;
  std::size_t read_;
  Profile profile_;
  Membership membership_{kSlotCount};
};

class Group : public testing::Test {
 protected:
  /// One whole generation, led by the first.
  static void run(std::int32_t generation, Peer& leader, Peer& other) {
    leader.assign(generation, {{0}, {1}});
    other.assign(generation, {{2}, {3}});
    leader.read();
    other.read();
  }

  Strings topic_;
  Peer a_{topic_, "a"};
  Peer b_{topic_, "b"};
};

TEST_F(Group, TheLeaderPlansOnceEverySlotHasReported) {
  a_.assign(1, {{0}, {1}});
  a_.read();
  EXPECT_EQ(topic_.size(), 1U);
  EXPECT_TRUE(a_.grants.empty());

  b_.assign(1, {{2}, {3}});
  b_.read();
  EXPECT_EQ(topic_.size(), 2U) << "only the holder of slot 0 plans";
  a_.read();
  b_.read();
  for (const Peer* peer : {&a_, &b_}) {
    ASSERT_EQ(peer->grants.size(), 1U);
    EXPECT_EQ(peer->grants[0].generation.value, 1);
    EXPECT_EQ(peer->grants[0].token, peer->token);
    EXPECT_EQ(peer->grants[0].tasks.size(), 3U);
  }
}

TEST_F(Group, ReportsMayComeBeforeTheLeadersOwnAssignment) {
  run(1, a_, b_);
  b_.assign(2, {{2}, {3}});
  a_.read();
  a_.assign(2, {{0}, {1}});
  a_.read();
  EXPECT_EQ(a_.grants.back().generation.value, 2);
}

TEST_F(Group, TheFirstPlanOfAGenerationWins) {
  a_.assign(1, {{0}, {1}});
  b_.assign(1, {{2}, {3}});
  a_.read();
  Plan second = std::get<Plan>(*decode_control_record(topic_.back()));
  second.owners["count"].assign(6, 1);
  topic_.push_back(encode(second));
  b_.read();
  ASSERT_EQ(b_.grants.size(), 1U);
  EXPECT_EQ(b_.grants[0].tasks.size(), 3U);
}

TEST_F(Group, ARepeatedGenerationOrRecordChangesNothing) {
  a_.assign(1, {{0}, {1}});
  b_.assign(1, {{2}, {3}});
  topic_.push_back(topic_.back());
  run(1, a_, b_);
  run(1, a_, b_);
  EXPECT_EQ(topic_.size(), 4U);
  EXPECT_EQ(a_.generations, 1);
  EXPECT_EQ(a_.grants.size(), 1U);
}

TEST_F(Group, APlanForAGenerationAlreadyLeftGivesNoGrant) {
  a_.assign(1, {{0}, {1}});
  b_.assign(1, {{2}, {3}});
  a_.read();
  b_.assign(2, {{2}, {3}});
  b_.read();
  EXPECT_TRUE(b_.grants.empty());
}

TEST_F(Group, AFallingGenerationStopsTheMember) {
  run(7, a_, b_);
  a_.assign(1, {{0}, {1}, {2}, {3}});
  EXPECT_NE(a_.error.find("fell from 7 to 1"), std::string::npos) << a_.error;
}

TEST_F(Group, RecordsOfAForgottenGroupNeitherStopNorMisleadANewOne) {
  Strings old_topic;
  Peer old_a(old_topic, "a");
  Peer old_b(old_topic, "b");
  run(2, old_b, old_a);
  run(50, old_a, old_b);

  run(1, a_, b_);
  topic_.insert(topic_.end(), old_topic.begin(), old_topic.end());  // A paused writer wakes.
  run(2, a_, b_);
  for (const Peer* peer : {&a_, &b_}) {
    EXPECT_EQ(peer->error, "");
    EXPECT_EQ(peer->grants.size(), 1U);
    EXPECT_TRUE(peer->forced);
  }
  run(3, a_, b_);
  EXPECT_EQ(b_.grants.back().generation.value, 3);
}

TEST_F(Group, AMemberWithNoSlotIdlesAndSaysSo) {
  a_.assign(1, {});
  EXPECT_TRUE(topic_.empty());
  ASSERT_EQ(a_.grants.size(), 1U);
  EXPECT_TRUE(a_.grants[0].tasks.empty());
  EXPECT_NE(a_.warning.find("idle"), std::string::npos);
}

TEST_F(Group, ASlotTopicThatHasGrownStopsTheMember) {
  a_.assign(1, {{3}, {4}});
  EXPECT_NE(a_.error.find("slot topic has grown"), std::string::npos) << a_.error;
}

TEST_F(Group, OfTwoWithOneIdTheNewcomerStopsEvenIfItLeads) {
  run(1, a_, b_);
  Peer twin(topic_, "a");
  run(2, twin, a_);
  EXPECT_NE(twin.error.find("this one's id, 'a'"), std::string::npos) << twin.error;
  EXPECT_TRUE(twin.grants.empty());
  EXPECT_EQ(a_.error, "");
  EXPECT_EQ(a_.grants.back().tasks.size(), 6U);
}

TEST_F(Group, ANewLeaderLearnsOfOwnersAndDeparturesFromTheOthers) {
  run(1, a_, b_);
  Peer newcomer(topic_, "c");
  run(2, newcomer, a_);
  EXPECT_EQ(a_.grants[1].tasks, a_.grants[0].tasks);
  EXPECT_EQ(newcomer.grants.at(0).tasks, b_.grants[0].tasks);
  EXPECT_EQ(newcomer.departed, Strings{"b-0"});
  EXPECT_EQ(a_.departed, Strings{});

  run(3, a_, newcomer);
  EXPECT_EQ(a_.departed, Strings{});
}

TEST_F(Group, AnInstanceThatRestartedHasNotDeparted) {
  run(1, a_, b_);
  Peer restarted(topic_, "b");
  run(2, a_, restarted);
  EXPECT_EQ(a_.departed, Strings{});
}

// These bytes are the format, worked out by hand from control.proto.
TEST(ControlRecord, HasTheDocumentedBytes) {
  const Report report{.generation = {7},
                      .slots = {{1}, {2}},
                      .reported_at = Timestamp(Duration(9)),
                      .profile = {.instance = "i",
                                  .address = "h",
                                  .manifest = 5,
                                  .workers = 2,
                                  .stages = {{"s", 3, true}},
                                  .local_copies = {{{"s", {2}}, 8}},
                                  .transactional_ids = {"t"}},
                      .last_plan = {6},
                      .held = {{"s", {1}}},
                      .peers_transactional_ids = {"u"}};
  const std::string member =
      "\x0a\x16\x0a\x01i\x10\x01\x18\x09\x22\x01h\x29\x05\0\0\0\0\0\0\0\x32\x01t"s;
  const std::string report_bytes =
      "\x08\x01\x10\x07\x1a\x35" + member + "\x12\x02\x01\x02\x18\x02" +
      "\x22\x10\x0a\x01s\x10\x03\x18\x01\x22\x01\x01\x2a\x01\x02\x32\x01\x08" + "\x28\x0c\x32\x01u";
  EXPECT_EQ(encode(report), report_bytes);
  EXPECT_EQ(encode(std::get<Report>(*decode_control_record(report_bytes))), report_bytes);

  const std::string plan_bytes =
      "\x08\x01\x10\x07\x22\x21" + member + "\x12\x07\x0a\x01s\x12\x02\0\0"s;
  EXPECT_EQ(encode(Plan{{7}, {Plan::Member::of(report)}, {{"s", {0, 0}}}}), plan_bytes);
  EXPECT_EQ(encode(std::get<Plan>(*decode_control_record(plan_bytes))), plan_bytes);
}

TEST(ControlRecord, ANewerFormatIsRefusedAndRubbishPassedOver) {
  EXPECT_NE(decode_control_record("\x08\x02").error().message.find("format 2"), std::string::npos);
  const Report oversized{.slots = {{0}}, .profile = {.stages = {{"s", kMaxTasksPerStage + 1}}}};
  const Plan ownerless{.owners = {{"s", {0}}}};
  for (const std::string& bytes : {""s, "{\"a\":1}"s, encode(oversized), encode(ownerless)}) {
    EXPECT_TRUE(std::holds_alternative<Unreadable>(*decode_control_record(bytes)));
  }
}

}  // namespace
}  // namespace weir::engine

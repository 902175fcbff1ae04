#include "engine/placement/coordinator.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "engine/clock.h"
#include "engine/log/embedded.h"

namespace weir::engine {
namespace {

constexpr std::int32_t kSlots = 4;
constexpr std::size_t kTasks = 10;
constexpr Duration kSession{2000};
constexpr Duration kPatience{3000};

struct Instance {
  std::unique_ptr<log::EmbeddedLog> log;
  std::optional<Coordinator> coordinator;
  std::shared_ptr<const Grant> grant;
  bool frozen = false;
  bool stuck = false;  ///< It takes no steps, though its client goes on sending heartbeats.
  std::string said;
  std::string error;
};

/// Coordinators on one embedded log. Every grant is checked against all others of its generation.
class Cluster {
 public:
  explicit Cluster(std::function<log::Mishap(log::Call)> mishap = {}) : mishap_(std::move(mishap)) {
    kafka.ensure_topic("control", 1);
    kafka.ensure_topic("slots", kSlots);
    kafka.ensure_topic("input", 6);
  }

  Instance& start(const std::string& name) {
    Instance& instance = instances[name];
    instance.log = kafka.connect({.group = "app", .session_timeout = kSession, .mishap = mishap_});
    instance.coordinator.emplace(
        *instance.log, clock_,
        CoordinatorOptions{
            .control_topic = "control",
            .slot_topic = "slots",
            .slots = kSlots,
            .plan_patience = kPatience,
            .profile =
                [name] {
                  return Profile{.instance = name,
                                 .stages = {{"count", 6, true}, {"copy", 4, false}},
                                 .transactional_ids = {name + "-0"}};
                },
            .on_generation = [&instance](log::Generation) { instance.grant.reset(); },
            .on_grant = [this, &instance](const auto& grant) { take(instance, grant); },
            .on_departed = [this](const auto& ids) { fenced.insert(ids.begin(), ids.end()); },
            .log = [&instance](LogLevel, std::string_view line) { instance.said += line; }});
    instance.coordinator->set_inputs({"input"});
    return instance;
  }

  void crash(const std::string& name) {
    instances.at(name).log->sever();
    instances.erase(name);
  }

  static void set_frozen(Instance& instance, bool frozen) {
    instance.frozen = frozen;
    instance.log->set_frozen(frozen);
  }

  static void step(Instance& instance) {
    if (instance.frozen || instance.stuck || !instance.error.empty()) return;
    if (const auto stepped = instance.coordinator->step(); !stepped) {
      instance.error = stepped.error().message;
    }
  }

  void pass(Duration time) { clock_.advance(time); }

  void run_for(Duration time) {
    constexpr Duration kTick{100};
    for (; time > Duration::zero(); time -= kTick) {
      for (auto& [name, instance] : instances) step(instance);
      pass(kTick);
    }
  }

  /// Whether every instance has a grant that Kafka would honour, and every task an owner.
  testing::AssertionResult settled() {
    std::set<TaskId> owned;
    for (auto& [name, instance] : instances) {
      if (!instance.grant || !instance.error.empty() || !can_commit(*instance.grant)) {
        return testing::AssertionFailure() << name << " has no good grant. " << instance.error;
      }
      owned.insert(instance.grant->tasks.begin(), instance.grant->tasks.end());
    }
    if (owned.size() == kTasks) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "only " << owned.size() << " tasks have an owner";
  }

  bool can_commit(const Grant& grant) {
    const auto connection = kafka.connect({.group = "app"});
    const auto producer = connection->transactional_producer("probe");
    return producer->init() && producer->begin() &&
           producer->send_offsets({{{"input", {0}}, {}}}, *grant.token) && producer->commit();
  }

 private:
  void take(Instance& instance, const std::shared_ptr<const Grant>& grant) {
    instance.grant = grant;
    for (const TaskId& task : grant->tasks) {
      EXPECT_TRUE(granted_.emplace(grant->generation, task).second)
          << "a task has two owners in generation " << grant->generation.value;
    }
  }

  VirtualClock clock_;
  std::function<log::Mishap(log::Call)> mishap_;
  std::set<std::pair<log::Generation, TaskId>> granted_;

 public:
  log::EmbeddedCluster kafka{clock_};
  std::map<std::string, Instance> instances;
  std::set<std::string> fenced;
};

constexpr Duration kMoment{800};

class Coordinators : public testing::Test, protected Cluster {
 protected:
  void SetUp() override {
    run_for(kMoment);
    ASSERT_TRUE(settled());
  }

  Instance& a_ = start("a");
  Instance& b_ = start("b");
};

TEST_F(Coordinators, ALeaveHandsOverWithNoTimeout) {
  EXPECT_EQ(a_.grant->tasks.size(), kTasks / 2);
  instances.erase("b");
  run_for(kMoment);
  EXPECT_TRUE(settled());
}

TEST_F(Coordinators, ASettledGroupStaysAsItIs) {
  const auto grant = a_.grant;
  a_.coordinator->set_inputs({"input"});
  run_for(3 * kPatience);
  EXPECT_EQ(a_.grant, grant);
  EXPECT_FALSE(*a_.coordinator->step());
}

TEST_F(Coordinators, ACrashedLeadersTasksMoveAndItsTransactionsAreFenced) {
  crash("a");
  run_for(kSession + kMoment);
  EXPECT_TRUE(settled());
  EXPECT_EQ(fenced, std::set<std::string>{"a-0"});
}

TEST_F(Coordinators, AFrozenMembersGrantIsVoidAndItRejoins) {
  set_frozen(b_, true);
  run_for(kSession + kMoment);
  EXPECT_EQ(a_.grant->tasks.size(), kTasks);
  EXPECT_FALSE(can_commit(*b_.grant));

  set_frozen(b_, false);
  run_for(kMoment);
  EXPECT_TRUE(settled());
}

TEST_F(Coordinators, AGenerationIsForcedOnceForEachThatIsStale) {
  for (int round = 0; round < 3; ++round) {
    const auto stale = a_.grant;
    a_.coordinator->force_generation_after(stale->generation);
    step(a_);
    a_.coordinator->force_generation_after(stale->generation);
    run_for(kMoment);
    a_.coordinator->force_generation_after(stale->generation);
    run_for(2 * kPatience);
    ASSERT_TRUE(settled());
    EXPECT_EQ(a_.grant->generation.value, stale->generation.value + 1);
    EXPECT_EQ(a_.grant->tasks, stale->tasks);
  }
}

TEST_F(Coordinators, AGenerationWithNoPlanIsAbandoned) {
  const log::Generation before = a_.grant->generation;
  b_.stuck = true;
  a_.coordinator->force_generation_after(before);
  run_for(kPatience + kMoment);
  EXPECT_NE(a_.said.find("the holder of slot 2 has not reported"), std::string::npos) << a_.said;

  b_.stuck = false;
  run_for(kMoment);
  ASSERT_TRUE(settled());
  EXPECT_EQ(a_.grant->generation.value, before.value + 2);
}

TEST_F(Coordinators, AMemberBeyondTheSlotsWaitsForOne) {
  start("c");
  start("d");
  const Instance& spare = start("e");
  run_for(2 * kPatience);
  ASSERT_TRUE(settled());
  EXPECT_TRUE(spare.grant->tasks.empty());

  instances.erase("c");
  run_for(kMoment);
  ASSERT_TRUE(settled());
  EXPECT_FALSE(spare.grant->tasks.empty());
}

TEST_F(Coordinators, AReaderWhosePlaceHasBeenDeletedStartsAgain) {
  const TopicPartition control{"control", {0}};
  const Offset unread = kafka.append(control, {.value = "unread"});
  ASSERT_TRUE(a_.log->admin()->delete_before({{control, unread.after()}}));
  start("c");
  run_for(kMoment);
  EXPECT_TRUE(settled());
}

TEST_F(Coordinators, RubbishIsPassedOverButANewerFormatStops) {
  kafka.append({"control", {0}}, {.value = "rubbish"});
  run_for(kMoment);
  EXPECT_TRUE(settled());
  EXPECT_NE(a_.said.find("passed over a record on control"), std::string::npos) << a_.said;

  kafka.append({"control", {0}}, {.value = "\x08\x02"});
  run_for(kMoment);
  EXPECT_NE(a_.error.find("upgrade this instance"), std::string::npos) << a_.error;
}

void disturb(Cluster& cluster, std::mt19937& random) {
  const std::string name(1, static_cast<char>('a' + (random() % (kSlots + 1))));
  const auto roll = random() % 100;
  if (!cluster.instances.contains(name)) {
    if (roll < 20) cluster.start(name);
    return;
  }
  Instance& instance = cluster.instances.at(name);
  if (roll < 1) {
    cluster.crash(name);
  } else if (roll < 2) {
    cluster.instances.erase(name);
  } else if (roll < 3 || (instance.frozen && roll < 20)) {
    Cluster::set_frozen(instance, !instance.frozen);
  } else if (roll < 5 && instance.grant) {
    instance.coordinator->force_generation_after(instance.grant->generation);
  } else if (roll < 30) {
    cluster.pass(Duration(random() % 600));
  } else {
    Cluster::step(instance);
  }
}

TEST(CoordinatorProperty, NoTaskEverHasTwoOwnersAndInTheEndEachHasOne) {
  for (std::uint32_t seed = 1; seed <= 60; ++seed) {
    std::mt19937 random(seed);
    bool faulty = true;
    Cluster cluster([&](log::Call) {
      if (!faulty || random() % 25 != 0) return log::Mishap::kNone;
      return std::array{log::Mishap::kRefused, log::Mishap::kRequestLost,
                        log::Mishap::kReplyLost}[random() % 3];
    });
    for (int i = 0; i < 1000; ++i) disturb(cluster, random);

    faulty = false;
    if (cluster.instances.empty()) cluster.start("a");
    for (auto& [name, instance] : cluster.instances) Cluster::set_frozen(instance, false);
    cluster.run_for(kSession + kPatience + kMoment);
    EXPECT_TRUE(cluster.settled());
    ASSERT_FALSE(HasFailure()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace weir::engine

// Several instances on an embedded cluster, coming and going with no faults but those told.

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <random>
#include <string>

#include <weir/table.h>

#include "api/app/tail.h"
#include "api/testing/machine.h"
#include "engine/log/partitioner.h"
#include "engine/restore/fetched_writes.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using harness::Machine;

Topology counts_by_key() {
  Builder builder;
  builder.stream(kIn).count({"counts"}).to({"totals"});
  return *builder.build();
}

class Scaling : public testing::Test {
 protected:
  Scaling() {
    world.cluster.ensure_topic("in", 2);
    world.cluster.ensure_topic("totals", 1);
    config.log = [this](LogLevel, std::string_view line) { logged.append(line) += '\n'; };
  }

  Machine& add() {
    return start(machines.emplace_back(world, "m" + std::to_string(machines.size())));
  }

  Machine& start(Machine& machine) {
    EXPECT_TRUE(succeeds(machine.start(world.settings, {.session_timeout = 1s})));
    return machine;
  }

  void tick(Duration by = 20ms) {
    world.clock.advance(by);
    for (Machine& machine : machines) {
      for (engine::Actor* actor : machine.actors()) {
        if (&machine != no_restoring || actor != machine.instance()->helpers()[1]) {
          ASSERT_TRUE(succeeds(actor->step()));
        }
      }
    }
  }

  void run_for(Duration time, Duration stride = 20ms) {
    for (; time > 0ms; time -= stride) tick(stride);
  }

  void write_keys(int keys) {
    for (int index = 0; index < keys; ++index) {
      const std::string key = "key" + std::to_string(index);
      world.cluster.append({"in", log::partition_of(key, 2)}, {key, "x", world.clock.now()});
    }
  }

  /// How many new counts there are, for each count.
  std::map<std::int64_t, int> new_totals() {
    std::map<std::int64_t, int> totals;
    tail.read({"totals", 1}, [&](const Origin&, const RawRecord& record) {
      ++totals[Codec<std::int64_t>::decode(*record.value)];
    });
    return totals;
  }

  static Progress of(Machine& machine) { return machine.instance()->progress(); }
  static std::size_t copies_on(Machine& machine) {
    return (*state::LocalState::open(machine.disk()))->copies().size();
  }

  harness::World world{counts_by_key(), {.config = {.app_id = "app", .max_catch_up = 5}}};
  Config& config = world.settings.config;
  app::Tail tail{world.cluster};
  std::string logged;
  std::deque<Machine> machines;
  const Machine* no_restoring = nullptr;
};

using Counted = std::map<std::int64_t, int>;

TEST_F(Scaling, ANewInstanceTakesATaskOnlyOnceItIsWarm) {
  Machine& old = add();
  write_keys(40);
  run_for(1s);
  EXPECT_EQ(new_totals(), (Counted{{1, 40}}));

  Machine& fresh = add();
  no_restoring = &fresh;
  write_keys(40);
  run_for(3s);
  EXPECT_EQ(of(old).tasks.size(), 2);
  EXPECT_EQ(new_totals(), (Counted{{2, 40}}));

  no_restoring = nullptr;
  tick();
  ASSERT_EQ(of(fresh).standbys.size(), 1);
  EXPECT_TRUE(of(fresh).standbys[0].heir);
  run_for(1s);
  EXPECT_EQ(of(old).tasks.size(), 1);
  EXPECT_EQ(of(fresh).tasks.size(), 1);
  EXPECT_TRUE(of(fresh).standbys.empty());
  write_keys(40);
  run_for(1s);
  EXPECT_EQ(new_totals(), (Counted{{3, 40}}));
}

TEST_F(Scaling, AFailedTaskGoesToItsStandbyWhichHasNothingToRestore) {
  config.standbys = 1;
  for (int index = 0; index < 3; ++index) add();
  run_for(1s);
  write_keys(40);
  run_for(2s);
  const auto owner =
      std::ranges::find_if(machines, [](Machine& each) { return !of(each).tasks.empty(); });
  const Partition lost = of(*owner).tasks.at(0).partition;
  const auto standby = std::ranges::find_if(machines, [&](Machine& each) {
    return std::ranges::count(of(each).standbys, lost, &StandbyProgress::partition) == 1;
  });
  ASSERT_NE(standby, machines.end());
  for (const StandbyProgress& copy : of(*standby).standbys) {
    EXPECT_TRUE(copy.warm);
    EXPECT_EQ(copy.lag, 0);
    EXPECT_LE(copy.staleness.value_or(1h), 1100ms);
  }

  const std::int32_t generation = of(*standby).generation;
  owner->crash(0);
  for (int ticks = 0; ticks < 100 && of(*standby).generation == generation; ++ticks) tick();
  tick();
  EXPECT_EQ(std::ranges::count(of(*standby).tasks, lost, &TaskProgress::partition), 1);
  new_totals();
  write_keys(40);
  run_for(1s);
  EXPECT_EQ(new_totals(), (Counted{{2, 40}}));
}

TEST_F(Scaling, ACleanLeaveHandsOverAtOnceAndTheTaskComesBackWithItsInstance) {
  add();
  Machine& leaver = add();
  write_keys(40);
  run_for(1s);
  const Partition own = of(leaver).tasks.at(0).partition;
  ASSERT_TRUE(succeeds(leaver.stop()));
  run_for(200ms);
  EXPECT_EQ(of(machines[0]).tasks.size(), 2);

  start(leaver);
  run_for(200ms);
  ASSERT_EQ(of(leaver).tasks.size(), 1);
  EXPECT_EQ(of(leaver).tasks[0].partition, own);
  EXPECT_EQ(logged.find("rebuilding"), std::string::npos);
}

TEST_F(Scaling, InstancesThatStartTogetherKeepTheirCopiesThroughARestart) {
  // The second starts when the first has looked, and is about to write for the nth time.
  for (const int nth : {1, 2}) {
    config.app_id = "app" + std::to_string(nth);
    Machine& first = machines.emplace_back(world, "first");
    int writes = 0;
    ASSERT_TRUE(succeeds(first.start(world.settings, {.mishap = [&](log::Call call) {
                                       if (call == log::Call::kPlainSend && ++writes == nth) add();
                                       return log::Mishap::kNone;
                                     }})));
    write_keys(40);
    run_for(1s);
    ASSERT_EQ(copies_on(first), 1);
    for (Machine& machine : machines) ASSERT_TRUE(succeeds(machine.stop()));
    for (Machine& machine : machines) start(machine);
    run_for(1s);
    machines.clear();
  }
  EXPECT_EQ(logged.find("rebuilding"), std::string::npos);
}

TEST_F(Scaling, ACopyThatIsNoLongerNeededGoesAfterItsLifetime) {
  config.copy_lifetime = 60s;
  Machine& old = add();
  write_keys(40);
  run_for(1s);
  Machine& fresh = add();
  run_for(2s);
  run_for(50s, 1s);
  EXPECT_EQ(copies_on(old), 2);
  run_for(30s, 1s);
  EXPECT_EQ(copies_on(old), 1);
  EXPECT_EQ(copies_on(fresh), 1);
}

TEST_F(Scaling, AStandbyThatSleptThroughTheTombstonesLifetimeIsRebuilt) {
  config.standbys = 1;
  add();
  Machine& sleeper = add();
  write_keys(40);
  run_for(2s);
  run_for(48h, 1h);
  EXPECT_EQ(logged.find("rebuilding"), std::string::npos) << "a quiet changelog is no reason";

  no_restoring = &sleeper;
  write_keys(40);
  run_for(1s);
  run_for(20h, 1h);
  no_restoring = nullptr;
  run_for(2s);
  EXPECT_TRUE(mentions(logged, {"rebuilding the local copy", "compacted away"}));
  EXPECT_TRUE(of(sleeper).standbys.at(0).warm);
}

TEST_F(Scaling, ALongRestoreSaysHowFarItHasGotAndHowLongItWillTake) {
  config.memory_budget = std::size_t{1} << 20U;
  Machine& machine = add();
  write_keys(2);
  run_for(1s);
  machine.crash(0);
  machine.replace_disk();
  for (int index = 0; index < 12'000; ++index) {
    world.cluster.append({"weir.app.changelog.counts", {0}}, {std::to_string(index), "value"});
  }
  start(machine);
  std::optional<TaskProgress> restoring;
  for (int ticks = 0; ticks < 100 && !restoring; ++ticks) {
    tick(300ms);
    for (const TaskProgress& task : of(machine).tasks) {
      if (task.restore_time_left && task.lag < 6'000) restoring = task;
    }
  }
  ASSERT_TRUE(restoring);
  EXPECT_GE(restoring->restore_size, 12'000);
  // A batch of about 1,000 records goes to the disk in each tick.
  EXPECT_NEAR(restoring->restore_time_left->count(), 300.0 * restoring->lag / 1'000, 600);
}

TEST(FetchedWrites, LeavesWhatTheRecordsWouldHaveOneByOne) {
  engine::VirtualClock clock;
  log::EmbeddedCluster cluster(clock);
  cluster.ensure_topic("log", 1);
  std::mt19937_64 random(1);
  std::map<std::string, std::string> expected;
  for (int index = 0; index < 2'000; ++index) {
    // Some are prefixes of others, and some differ only after eight bytes, or in zeros.
    std::string key(random() % 3 * 5, 'k');
    for (auto more = random() % 4; more > 0; --more) key += "\0a\xff"[random() % 3];
    std::optional<std::string> value;
    if (random() % 4 != 0) value = random() % 2 == 0 ? "" : std::to_string(index);
    cluster.append({"log", {0}}, {key, value});
    expected.erase(key);
    if (value) expected[key] = *value;
  }

  const auto log = cluster.connect({});
  const auto consumer = log->consumer(log::ReadPattern::kRestore, {});
  const auto feed = *consumer->open({"log", {0}}, {0});
  const auto disk = state::make_memory_disk();
  const auto local = *state::LocalState::open(*disk);
  const auto copy = local->try_lease({"store", {0}});
  engine::FetchedWrites writes(8'192);
  for (NextOffset next; next.value < 2'000;) {
    next = writes.take_from(*feed, std::nullopt);
    const auto batch = disk->batch();
    writes.stage(*copy, *batch);
    batch->apply();
  }
  std::map<std::string, std::string> stored;
  for (auto at = copy->scan({}); at->valid(); at->next()) stored.emplace(at->key(), at->value());
  EXPECT_EQ(stored, expected);
}

}  // namespace
}  // namespace weir::test

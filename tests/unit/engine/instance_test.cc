// An instance on an embedded cluster that the test tampers with.

#include "engine/instance.h"

#include <thread>

#include <weir/table.h>

#include "api/app/tail.h"
#include "engine/executor/stepper.h"
#include "engine/executor/threads.h"
#include "engine/log/partitioner.h"
#include "engine/restore/replay.h"
#include "engine/task/input_note.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

constexpr Topic<std::string, std::int64_t> kTotals{"totals"};

Result<Topology> counter(bool repartitioned = false) {
  Builder builder;
  auto in = builder.stream(kIn);
  if (repartitioned) in = in.key_by("moved", [](const std::string& value) { return value; });
  in.count({"counts"}).to(kTotals);
  return builder.build();
}

class Deployed : public testing::Test {
 protected:
  Deployed() {
    cluster.ensure_topic("in", 2);
    cluster.ensure_topic("totals", 1);
  }

  /// Starts an instance, runs it until it has settled and `idle` has passed, and stops it.
  Status run_once(const Result<Topology>& topology = counter(), Duration idle = 0ms) {
    const auto log = cluster.connect({.group = "weir.app.group"});
    auto instance =
        engine::Instance::open(*topology, {{.app_id = "app"}, "one"}, {*log, *disk, clock});
    if (!instance) return Error{instance.error().message};
    engine::Stepper stepper(**instance, 4);
    if (Status settled = settle(stepper); !settled) return settled;
    while_running();
    for (const Timestamp until = clock.now() + idle; clock.now() < until;) {
      clock.advance(1s);
      if (Status settled = settle(stepper); !settled) return settled;
    }
    return stepper.finish();
  }

  Status settle(engine::Stepper& stepper) {
    for (int steps = 0; steps < 10'000; ++steps) {
      const Result<engine::Pace> pace = stepper.step();
      if (!pace) return pace.error();
      if (*pace == engine::Pace::kSettled) return {};
      if (*pace == engine::Pace::kWaiting) clock.advance(10ms);
    }
    return Error{"it never settled"};
  }

  void write(const std::string& word, std::int32_t partition = 0) {
    cluster.append({"in", {partition}}, {word, word, clock.now()});
  }

  std::vector<std::int64_t> totals() {
    std::vector<std::int64_t> counts;
    tail.read({"totals", 1}, [&](const Origin&, const RawRecord& record) {
      counts.push_back(Codec<std::int64_t>::decode(record.value.value_or("")));
    });
    return counts;
  }

  engine::VirtualClock clock{at(1'000'000)};
  log::EmbeddedCluster cluster{clock};
  std::unique_ptr<log::Log> operator_log = cluster.connect({.group = "weir.app.group"});
  std::unique_ptr<log::Admin> admin = operator_log->admin();
  std::unique_ptr<state::MemoryDisk> disk = state::make_memory_disk();
  app::Tail tail{cluster};
  std::function<void()> while_running = [] {};
};

TEST_F(Deployed, CreatesItsTopicsUnderOnePrefix) {
  ASSERT_TRUE(succeeds(run_once(counter(true))));
  EXPECT_EQ(*admin->topics(), (std::vector<TopicInfo>{{"in", 2},
                                                      {"totals", 1},
                                                      {"weir.app.changelog.counts", 2},
                                                      {"weir.app.control", 1},
                                                      {"weir.app.manifest", 1},
                                                      {"weir.app.repartition.moved", 2},
                                                      {"weir.app.slots", 32}}));
  EXPECT_EQ(admin->settings("weir.app.changelog.counts")->at("cleanup.policy"), "compact");
  EXPECT_EQ(admin->settings("weir.app.repartition.moved")->at("retention.ms"), "-1");
}

TEST_F(Deployed, CreatesNothingIfTheUsersTopicsAreWrong) {
  cluster.ensure_topic("other", 3);
  Builder builder;
  builder.stream(kIn).merge(builder.stream(kOther)).to(kOut);
  EXPECT_TRUE(fails_with(run_once(builder.build()), {"in and other", "have 2 and 3", "key_by()"}));
  cluster.delete_topic("totals");
  EXPECT_TRUE(fails_with(run_once(), {"output topic totals does not exist", "create it"}));
  EXPECT_EQ(admin->topics()->size(), 2);
}

TEST_F(Deployed, RefusesAChangelogThatWouldLoseState) {
  ASSERT_TRUE(
      succeeds(admin->create({"weir.app.changelog.counts", 2, {{"cleanup.policy", "delete"}}})));
  EXPECT_TRUE(fails_with(run_once(), {"weir.app.changelog.counts", "set cleanup.policy=compact"}));
}

TEST_F(Deployed, RefusesToGoOnWithoutAChangelogThatItOnceHad) {
  ASSERT_TRUE(succeeds(run_once()));
  cluster.delete_topic("weir.app.changelog.counts");
  EXPECT_TRUE(fails_with(run_once(), {"weir.app.changelog.counts has been deleted"}));
}

TEST_F(Deployed, StopsWhenAnInputWithStateGainsPartitions) {
  while_running = [this] { cluster.ensure_topic("in", 3); };
  EXPECT_TRUE(fails_with(run_once(counter(), 20s), {"'counts' has 2 partitions", "3 tasks"}));
  EXPECT_TRUE(fails_with(run_once(), {"'counts' has 2 partitions", "3 tasks"}));
}

TEST_F(Deployed, AddsTasksWhenAnInputWithoutStateGainsPartitions) {
  write("a");
  while_running = [this] {
    cluster.ensure_topic("in", 3);
    write("a", 2);
  };
  ASSERT_TRUE(succeeds(run_once(counter(true), 20s)));
  EXPECT_EQ(totals(), (std::vector<std::int64_t>{1, 2}));
}

TEST_F(Deployed, RefusesFormatsThatAreNewer) {
  ASSERT_TRUE(succeeds(run_once()));
  cluster.append({"weir.app.manifest", {}}, {"manifest", "\x08\x02"});
  EXPECT_TRUE(fails_with(run_once(), {"format 2", "run a newer build"}));
  EXPECT_TRUE(fails_with(engine::from_metadata("weir2:AAAA"), {"run a newer build"}));
  EXPECT_FALSE(engine::from_metadata("")->has_value());
}

TEST_F(Deployed, StopsIfTheOffsetsOfAStartedInputAreGone) {
  write("a");
  ASSERT_TRUE(succeeds(run_once()));
  cluster.expire_offsets("weir.app.group");
  EXPECT_TRUE(fails_with(run_once(), {"topic in, partition 0", "committed offset is gone"}));
  EXPECT_EQ(totals().size(), 1);
}

TEST_F(Deployed, StopsIfRetentionHasOvertakenIt) {
  write("a");
  ASSERT_TRUE(succeeds(run_once()));
  for (int record = 0; record < 3; ++record) write("a");
  ASSERT_TRUE(succeeds(admin->delete_before({{{"in", {}}, {3}}})));
  EXPECT_TRUE(fails_with(run_once(), {"offsets 1 to 2 were deleted before they were read"}));
}

TEST_F(Deployed, PurgesARepartitionOnceItHasBeenRead) {
  write("a");
  ASSERT_TRUE(succeeds(run_once(counter(true), 15s)));
  const TopicPartition used{"weir.app.repartition.moved", log::partition_of("a", 2)};
  const log::Watermarks extent = admin->watermarks({&used, 1})->front();
  EXPECT_GT(extent.end.value, 0);
  EXPECT_EQ(extent.start, extent.end);

  write("a");
  ASSERT_TRUE(succeeds(run_once(counter(true))));
  EXPECT_EQ(totals(), (std::vector<std::int64_t>{1, 2}));
}

TEST_F(Deployed, RestoresFromACompactedChangelog) {
  for (int run = 0; run < 3; ++run) {
    write("a");
    ASSERT_TRUE(succeeds(run_once()));
    cluster.compact("weir.app.changelog.counts");
    disk = state::make_memory_disk();
  }
  EXPECT_EQ(totals(), (std::vector<std::int64_t>{1, 2, 3}));
}

TEST_F(Deployed, ForgetsTheLocalStateOfAnApplicationThatWasRemoved) {
  write("a");
  ASSERT_TRUE(succeeds(run_once()));
  for (const TopicInfo& topic : *admin->topics()) {
    if (topic.name.starts_with("weir.")) cluster.delete_topic(topic.name);
  }
  cluster.expire_offsets("weir.app.group");
  clock.advance(1min);

  // Another disk makes the new changelog long enough that the old copy's offset is in range.
  auto old_disk = std::exchange(disk, state::make_memory_disk());
  cluster.delete_topic("in");
  cluster.ensure_topic("in", 2);
  for (const char* word : {"b", "c"}) write(word);
  ASSERT_TRUE(succeeds(run_once()));
  disk = std::move(old_disk);
  for (const char* word : {"a", "b"}) write(word);
  ASSERT_TRUE(succeeds(run_once()));
  EXPECT_EQ(totals(), (std::vector<std::int64_t>{1, 1, 1, 1, 2}));
}

TEST_F(Deployed, AFullDiskStopsItAndLosesNothing) {
  while_running = [this] {
    write("a");
    disk->set_full(true);
  };
  EXPECT_FALSE(run_once(counter(), 1s).ok());
  while_running = [] {};
  disk->set_full(false);
  write("a");
  ASSERT_TRUE(succeeds(run_once()));
  EXPECT_EQ(totals(), (std::vector<std::int64_t>{1, 2}));
}

TEST(LocalCopy, IsRebuiltOnlyIfItCannotBeCaughtUp) {
  const engine::Changelog changelog{"c", 7, 24h};
  const auto usable = [&](std::uint64_t incarnation, std::int64_t next, Duration age) {
    return engine::why_unusable({incarnation, {next}, at(0)}, changelog, {{10}, {50}},
                                at(0) + age) == nullptr;
  };
  EXPECT_TRUE(usable(7, 20, 1h));
  EXPECT_TRUE(usable(7, 49, 100h));
  EXPECT_FALSE(usable(7, 48, 23h));
  EXPECT_FALSE(usable(8, 20, 1h));
  EXPECT_FALSE(usable(7, 9, 1h));
  EXPECT_FALSE(usable(7, 51, 1h));
}

/// An instance with two workers, on real threads.
class Threaded {
 public:
  Threaded(log::EmbeddedCluster& cluster, const engine::Clock& clock, const std::string& name)
      : log_(cluster.connect({.group = "weir.app.group"})),
        instance_(*engine::Instance::open(
            *counter(true), {{.app_id = "app", .workers = 2, .commit_interval = 5ms}, name},
            {*log_, *disk_, clock})),
        thread_([this] { EXPECT_TRUE(succeeds(engine::run_on_threads(*instance_, stop_))); }) {}

  Threaded(const Threaded&) = delete;
  Threaded& operator=(const Threaded&) = delete;
  ~Threaded() { stop_.request_stop(); }

  void await_caught_up() const {
    while (!instance_->caught_up() && !stop_.stop_requested()) std::this_thread::sleep_for(2ms);
  }
  Progress progress() const { return instance_->progress(); }

 private:
  std::unique_ptr<log::Log> log_;
  std::unique_ptr<state::Disk> disk_ = state::make_memory_disk();
  std::unique_ptr<engine::Instance> instance_;
  std::stop_source stop_;
  std::jthread thread_;
};

TEST(Threads, ASecondInstanceTakesOverTasksWhileRecordsFlow) {
  const engine::SystemClock clock;
  log::EmbeddedCluster cluster(clock);
  cluster.ensure_topic("in", 4);
  cluster.ensure_topic("totals", 1);
  const auto write = [&] {
    for (int record = 0; record < 1'000; ++record) {
      cluster.append({"in", {record % 4}}, {"k", "w" + std::to_string(record % 10), clock.now()});
    }
  };

  auto first = std::make_unique<Threaded>(cluster, clock, "first");
  write();
  const Threaded second(cluster, clock, "second");
  write();
  second.await_caught_up();
  EXPECT_EQ(second.progress().tasks.size(), 4);
  write();
  first.reset();
  write();
  second.await_caught_up();

  std::map<std::string, std::int64_t> seen;
  app::Tail(cluster).read({"totals", 1}, [&](const Origin&, const RawRecord& record) {
    ASSERT_EQ(Codec<std::int64_t>::decode(record.value.value_or("")),
              ++seen[std::string(record.key.value_or(""))]);
  });
  EXPECT_EQ(seen.size(), 10);
  for (const auto& [word, count] : seen) EXPECT_EQ(count, 400) << word;
}

}  // namespace
}  // namespace weir::test

// What the engine says of itself.
#include <weir/table.h>

#include "api/http/trend.h"
#include "engine/worker/vitals.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using ByStage = std::map<std::string, Totals>;

TEST(Progress, CountsEachStagesTopicsOnceCommitted) {
  constexpr const char* kMoved = "weir.test.repartition.moved";
  Builder builder;
  const auto in = builder.stream(kIn).merge(builder.stream(kOther));
  in.to(kOut);
  in.filter([](const std::string& value) { return value != "dull"; })
      .key_by("moved", [](const std::string& value) { return value; })
      .to(kOut);
  TestDriver driver(builder.build(), {.partitions = 2});
  for (const char* value : {"a", "b", "dull"}) driver.write(kIn, value, value);
  driver.write(kOther, "c", "c");
  ASSERT_TRUE(succeeds(driver.run()));

  const Progress progress = driver.progress();
  const Counts& counts = progress.counts;
  EXPECT_EQ(counts.reads,
            (ByStage{{"in", {{"in", 3}, {"other", 1}}}, {"by:moved", {{kMoved, 3}}}}));
  EXPECT_EQ(counts.writes,
            (ByStage{{"in", {{"out", 4}, {kMoved, 3}}}, {"by:moved", {{"out", 3}}}}));
  EXPECT_EQ(counts.records_read, 7);
  EXPECT_GT(counts.commits, 0);
  EXPECT_EQ(counts.commit_times.counts.front(), counts.commits);  // Virtual time stands still.

  ASSERT_EQ(progress.instances.size(), 1);
  EXPECT_EQ(progress.instances[0].id, progress.instance);
  EXPECT_EQ(progress.instances[0].tasks.at("by:moved"), (std::vector<Partition>{{0}, {1}}));
  EXPECT_TRUE(progress.instances[0].same_topology);
  EXPECT_GE(progress.generation, 0);
}

/// Stops at the value "wait" for as long as it is told to: at that record, or by aborting.
class Gate final : public Processor<std::string, std::string> {
 public:
  Gate(Context& context, const std::string& shut) : Processor(context), shut_(shut) {}

  void process(const Text& record) override {
    if (*record.value == "wait" && shut_ == "at the record") throw TryAgain("the gate is shut");
    waited_ |= *record.value == "wait";
    forward(record);
  }

  void before_commit() override {
    if (waited_ && shut_ == "at the commit") throw TryAgain("the gate is shut");
  }

 private:
  const std::string& shut_;
  bool waited_ = false;
};

class Stall : public testing::TestWithParam<const char*> {};

TEST_P(Stall, IsSeenWithItsReasonUntilTheTaskGoesOn) {
  std::string shut = GetParam();
  Builder builder;
  builder.stream(kIn)
      .process<Gate>({}, [&](Context& context) { return Gate(context, shut); })
      .to(kOut);
  TestDriver driver(builder.build(), {.partitions = 1});
  const auto task = [&] { return driver.progress().tasks.at(0); };
  ASSERT_TRUE(succeeds(driver.advance(1h)));
  EXPECT_EQ(task().stalled_for, 0s) << "it had nothing to do";

  driver.write(kIn, "k", "wait");
  driver.write(kIn, "k", "next");
  const Timestamp began = driver.now();
  while (driver.now() < began + 10s) {
    const Result<bool> busy = driver.step();
    ASSERT_TRUE(succeeds(busy));
    if (*busy) continue;
    ASSERT_TRUE(succeeds(driver.advance(1s)));
  }
  EXPECT_GT(task().stalled_for, 7s);
  EXPECT_GT(task().staleness, 7s);
  EXPECT_LT(task().staleness, 12s);
  EXPECT_TRUE(mentions(task().notes.at(0), "the gate is shut"));
  EXPECT_EQ(driver.progress().counts.records_read, 0);
  EXPECT_EQ(driver.progress().counts.writes, ByStage{});

  shut.clear();
  ASSERT_TRUE(succeeds(driver.advance(5s)));
  EXPECT_EQ(task().stalled_for + task().staleness, 0s);
  EXPECT_EQ(task().notes, Strings{});
  EXPECT_EQ(driver.progress().counts.writes, (ByStage{{"in", {{"out", 2}}}}));
}

INSTANTIATE_TEST_SUITE_P(Progress, Stall, testing::Values("at the record", "at the commit"));

class Vitals : public testing::Test {
 protected:
  /// A second passes, and the task commits.
  TaskProgress commit(const engine::Vitals::Reading& reading) {
    vitals_.on_commit(now_ += 1s, reading);
    TaskProgress task{"stage", {}};
    vitals_.report_running(now_, reading, task);
    return task;
  }

  engine::Instant now_;
  engine::Vitals vitals_{now_};
};

// The model knows when each record arrived: 125 in each second, of which 100 are done.
TEST_F(Vitals, BoundTheWaitOfTheOldestRecordWhateverItsTimestamp) {
  constexpr std::int64_t kArriving = 125;
  commit({.at_end = true, .idle = true});
  for (std::int64_t second = 1; second <= 1'000; ++second) {
    const std::int64_t read = second * 100;
    const TaskProgress task =
        commit({.read = read, .unread = second * kArriving - read, .age = 9h});
    const Duration waited = std::chrono::seconds{second} - Duration{read * 1'000 / kArriving};
    ASSERT_GE(task.staleness, waited) << second;
    ASSERT_LE(task.staleness, 2 * waited + 3s) << second;
    ASSERT_EQ(task.stalled_for, 0s);
  }
}

TEST_F(Vitals, DateABacklogAtTheStartByItsRecords) {
  EXPECT_EQ(commit({}).staleness, 1s) << "the ends are not yet known";
  EXPECT_EQ(commit({.read = 10, .unread = 90, .age = 3h}).staleness, 3h);
  EXPECT_EQ(commit({.read = 100, .unread = 5, .age = 3h}).staleness, 1s);
}

TEST_F(Vitals, TakeLongWorkForProgressButNotRereading) {
  commit({.read = 50, .unread = 9, .backlog = 50});
  EXPECT_EQ(commit({.read = 0, .unread = 59}).stalled_for, 1s);
  EXPECT_EQ(commit({.read = 50, .unread = 9, .backlog = 50}).stalled_for, 2s);
  EXPECT_EQ(commit({.read = 50, .unread = 9, .backlog = 49}).stalled_for, 0s);
  EXPECT_EQ(commit({.read = 50, .unread = 9, .backlog = 49, .resuming = true}).stalled_for, 0s);
}

TEST_F(Vitals, FollowARestore) {
  TaskProgress task{"stage", {}};
  for (const std::int64_t remaining : {0, 900, 400, 400, 400}) {
    vitals_.report_restoring(now_ += 1s, remaining, task);
  }
  EXPECT_EQ(task.lag, 400);
  EXPECT_EQ(task.restore_size, 900);
  EXPECT_EQ(task.stalled_for, 2s);
  EXPECT_EQ(task.staleness, 5s);
}

TEST(Trend, GivesRecentRatesAndABoundedHistory) {
  http::Trend trend;
  Progress progress;
  engine::Instant now;
  const auto run = [&](int seconds, std::int64_t records, Duration commit_time) {
    for (int second = 0; second < seconds; ++second) {
      progress.counts.records_read += records;
      progress.counts.commits += 10;
      progress.counts.commit_times.total += 10 * commit_time;
      trend.sample(now += 1s, progress);
    }
    return trend.history().back();
  };
  EXPECT_EQ(run(1, 500, 20ms).read_per_second, 0);
  EXPECT_EQ(run(700, 500, 20ms).read_per_second, 500);
  EXPECT_EQ(run(1, 0, 70ms).read_per_second, 400);
  EXPECT_EQ(run(4, 0, 70ms).commit_time, 70ms);
  EXPECT_EQ(trend.history().size(), 600);
}

}  // namespace
}  // namespace weir::test

// What Kafka Streams cannot be asked about. The rest is in tests/oracle/streams.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <weir/suppress.h>
#include <weir/window.h>

#include "tests/unit/windows/helpers.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Totals = Stream<Windowed<std::string>, std::int64_t>;

constexpr WindowStore<std::string, std::int64_t> kCounts{"counts"};
constexpr Topic<std::string, std::string> kLate{"late"};

void write_totals(const Totals& totals) {
  totals
      .map([](const Windowed<std::string>& key, std::int64_t total) {
        return KeyValue{key.key + "@" + ms(key.window.start), std::to_string(total)};
      })
      .to(kOut);
}

template <class Shape>
Result<Topology> closing(const Shape& shape) {
  Builder builder;
  const auto counts = builder.stream(kIn).window(shape).count({"counts"});
  write_totals(counts.on_close());
  counts.late().to(kLate);
  return builder.build();
}

TEST(Windows, GiveLateRecordsAStreamOfTheirOwn) {
  TestDriver driver(closing(Hopping{.size = 10ms, .advance = 5ms}), {.partitions = 1});
  driver.write(kIn, "a", "on time", at(21));
  driver.write(kIn, "a", "in one of its two windows", at(16));
  driver.write(kIn, "a", "in neither", at(14));
  driver.write(kIn, "a", "closes the rest", at(30));
  EXPECT_EQ(pairs(driver), (Strings{"a@15=2", "a@20=1"}));
  EXPECT_EQ(pairs(driver, kLate), Strings{"a=in neither"});
  EXPECT_EQ(driver.progress().counts.drops.at("late"), 1);
}

TEST(Windows, CanStartAtAnOffset) {
  for (const Duration offset : {3ms, -7ms, 13ms}) {
    TestDriver driver(closing(Tumbling{.size = 10ms, .offset = offset}), {.partitions = 1});
    for (const int time : {2, 3, 12, 13, 23}) driver.write(kIn, "a", "", at(time));
    EXPECT_EQ(pairs(driver), (Strings{"a@-7=1", "a@3=2", "a@13=1"}));
  }
}

TEST(Windows, RememberTheirStreamTimeThroughALostDisk) {
  TestDriver driver(closing(Session{.gap = 10ms}), {.partitions = 1});
  driver.write(kIn, "a", "first", at(100));
  ASSERT_TRUE(succeeds(driver.run()));
  driver.lose_disk_and_restart();
  driver.write(kIn, "b", "late", at(89));
  driver.write(kIn, "b", "just in time", at(90));
  EXPECT_EQ(pairs(driver, kLate), Strings{"b=late"});
}

TEST(Windows, GoByTheirOwnRecordsAndNotThoseThatFail) {
  Builder builder;
  const auto input = builder.stream(kIn);
  const auto wanted = input.filter([](const std::string& value) { return value != "filtered"; });
  write_totals(wanted.window(Tumbling{.size = 10ms}).count(kCounts).on_close());
  input.peek([](const std::string& value) {
    if (value == "bad") throw BadRecord("no");
  });
  TestDriver driver(builder.build(),
                    {.partitions = 1, .config = {.on_bad_record = BadRecordPolicy::kSkip}});
  driver.write(kIn, "a", "good", at(1));
  driver.write(kIn, "a", "filtered", at(1000));
  driver.write(kIn, "a", "bad", at(1000));
  driver.write(kIn, "a", "good", at(2));
  EXPECT_EQ(pairs(driver), Strings{});
  driver.write(kIn, "a", "good", at(10));
  EXPECT_EQ(pairs(driver), Strings{"a@0=2"});
}

TEST(Windows, RefuseATimeThatTheyCannotHold) {
  for (const Timestamp time : {at(-1), Timestamp::max()}) {
    TestDriver driver(closing(Sliding{.size = 10ms}));
    driver.write(kIn, "a", "", time);
    EXPECT_TRUE(fails_with(driver.run(), {"count counts", ms(time), "since 1970"}));
  }
}

TEST(Windows, CloseInPiecesThatSurviveCrashes) {
  constexpr int kKeys = 1500;
  TestDriver driver(closing(Tumbling{.size = 10ms}), {.partitions = 1});
  Strings expected(kKeys);
  for (int key = 0; key < kKeys; ++key) {
    driver.write(kIn, std::to_string(kKeys + key), "", at(1));
    expected[key] = std::to_string(kKeys + key) + "@0=1";
  }
  ASSERT_TRUE(succeeds(driver.run()));
  const std::int64_t commits = driver.progress().counts.commits;
  driver.write(kIn, "next", "", at(10));
  while (driver.progress().counts.commits == commits) ASSERT_TRUE(succeeds(driver.step()));
  driver.lose_disk_and_restart();
  EXPECT_EQ(pairs(driver), expected);
}

TEST(Windows, LeaveTheStoreAndTheChangelogAfterTheirRetention) {
  constexpr WindowStore<std::string, std::int64_t> kKept{.name = "kept", .retention = 100ms};
  Builder builder;
  builder.stream(kIn).window(Tumbling{.size = 10ms}).count(kKept);
  TestDriver driver(builder.build(), {.partitions = 1});
  driver.write(kIn, "a", "", at(5));
  driver.write(kIn, "b", "", at(109));
  EXPECT_EQ(driver.get(kKept, "a"), 1);
  driver.write(kIn, "b", "", at(110));
  EXPECT_EQ(driver.get(kKept, "a"), std::nullopt);
  driver.write(kIn, "c", "", at(1000));
  // The one open window, its place in the index, and the stream time.
  EXPECT_EQ(Changelog("kept").live_keys(driver), 3);
}

TEST(Windows, CanBeJoinedAsTables) {
  Builder builder;
  const Tumbling shape{.size = 10ms};
  const auto left = builder.stream(kIn).window(shape).count(kCounts);
  const auto right = builder.stream(kOther).window(shape).count({"others"});
  write_totals(left.join("both", right, [](std::int64_t x, std::int64_t y) { return (10 * x) + y; })
                   .to_stream());
  TestDriver driver(builder.build());
  driver.write(kIn, "a", "", at(1));
  driver.write(kOther, "a", "", at(2));
  driver.write(kIn, "a", "", at(3));
  driver.write(kOther, "a", "", at(10));
  EXPECT_EQ(pairs(driver), (Strings{"a@0=11", "a@0=21"}));
}

TEST(Windows, ReportOptionsThatMakeNoSense) {
  EXPECT_TRUE(fails_with(closing(Tumbling{}), {"windows_test.cc", "size is 0 ms"}));
  EXPECT_TRUE(fails_with(closing(Tumbling{1s, -1s}), {"grace is -1000 ms"}));
  EXPECT_TRUE(fails_with(closing(Hopping{1s, 2s}), {"advance is 2000 ms"}));
  EXPECT_TRUE(fails_with(closing(Hopping{1h, 1ms}), {"3600000 windows", "raise advance"}));
  EXPECT_TRUE(fails_with(closing(Session{}), {"gap is 0 ms"}));
  for (const Duration span : {Duration::min(), Duration::max()}) {
    EXPECT_TRUE(fails_with(closing(Tumbling{span, span}), {"1,000 years"}));
    EXPECT_TRUE(fails_with(closing(Hopping{span, span, span}), {"1,000 years"}));
    EXPECT_TRUE(fails_with(closing(Sliding{span, span}), {"1,000 years"}));
    EXPECT_TRUE(fails_with(closing(Session{span, span}), {"1,000 years"}));
  }

  Builder builder;
  builder.table(kIn, {"rows"}).suppress("held", UntilWindowCloses()).to(kOut);
  builder.stream(kOther)
      .with_key([](const std::string& value) { return value; })
      .window(Tumbling{1s})
      .count(kCounts);
  EXPECT_TRUE(fails_with(builder.build(), {"use UntilTimeLimit", "put key_by()"}));
}

TEST(IdleTimeout, ClosesTheLastWindowOfAnOldStreamAndNoMore) {
  TestDriver driver(closing(Tumbling{.size = 1min, .grace = 5s, .idle_timeout = 10s}));
  driver.write(kIn, "a", "", at(1000));
  ASSERT_TRUE(succeeds(driver.advance(9s)));
  driver.write(kIn, "a", "", at(2000));
  ASSERT_TRUE(succeeds(driver.advance(9s)));
  EXPECT_EQ(pairs(driver), Strings{});
  ASSERT_TRUE(succeeds(driver.advance(1s)));
  EXPECT_EQ(pairs(driver), Strings{"a@0=2"});

  driver.lose_disk_and_restart();
  driver.write(kIn, "a", "late", at(59'999));
  driver.write(kIn, "a", "in the next", at(60'000));
  ASSERT_TRUE(succeeds(driver.finish()));
  EXPECT_EQ(pairs(driver), Strings{"a@60000=1"});
  EXPECT_EQ(pairs(driver, kLate), Strings{"a=late"});
}

TEST(IdleTimeout, LeavesAWindowOfThePresentOpenUntilItsTime) {
  TestDriver driver(closing(Tumbling{.size = 1h, .idle_timeout = 10s}));
  const Timestamp start = driver.now();
  driver.write(kIn, "a", "");
  ASSERT_TRUE(succeeds(driver.advance(30min)));
  driver.write(kIn, "a", "");
  ASSERT_TRUE(succeeds(driver.advance(30min + 9s)));
  EXPECT_EQ(pairs(driver), Strings{});
  ASSERT_TRUE(succeeds(driver.advance(1s)));
  EXPECT_EQ(pairs(driver), Strings{"a@" + ms(start) + "=2"});
}

TEST(IdleTimeout, ClosesEveryWindowWhenAFiniteInputEnds) {
  TestDriver driver(closing(Hopping{.size = 200s, .advance = 1s, .idle_timeout = 1s}));
  driver.write(kIn, "a", "");
  ASSERT_TRUE(succeeds(driver.finish()));
  EXPECT_EQ(pairs(driver).size(), 200);
}

TEST(IdleTimeout, StartsAgainAtARestart) {
  TestDriver driver(closing(Session{.gap = 1min, .idle_timeout = 10s}));
  driver.write(kIn, "a", "", at(0));
  ASSERT_TRUE(succeeds(driver.advance(9s)));
  driver.crash_and_restart();
  ASSERT_TRUE(succeeds(driver.advance(9s)));
  EXPECT_EQ(pairs(driver), Strings{});
  ASSERT_TRUE(succeeds(driver.advance(1s)));
  EXPECT_EQ(pairs(driver), Strings{"a@0=1"});
}

TEST(IdleTimeout, WaitsForABacklog) {
  const auto stuck = std::make_shared<bool>(true);
  Builder builder;
  const auto slow = builder.stream(kIn).peek([stuck](const std::string& value) {
    if (value == "slow" && *stuck) throw TryAgain("not yet");
  });
  write_totals(slow.window(Tumbling{.size = 1min, .idle_timeout = 10s}).count(kCounts).on_close());
  TestDriver driver(builder.build());
  driver.write(kIn, "a", "quick", at(0));
  driver.write(kIn, "a", "slow", at(1));
  ASSERT_TRUE(succeeds(driver.advance(1h)));
  EXPECT_EQ(pairs(driver), Strings{});
  *stuck = false;
  ASSERT_TRUE(succeeds(driver.advance(1min)));
  EXPECT_EQ(pairs(driver), Strings{});
  ASSERT_TRUE(succeeds(driver.advance(10s)));
  EXPECT_EQ(pairs(driver), Strings{"a@0=2"});
}

TEST(IdleTimeout, ReleasesWhatIsSuppressedUntilItsWindowCloses) {
  Builder builder;
  const auto busy = builder.stream(kIn)
                        .window(Tumbling{.size = 1min, .idle_timeout = 10s})
                        .count(kCounts)
                        .filter([](std::int64_t count) { return count > 1; })
                        .suppress("busy", UntilWindowCloses());
  write_totals(busy.to_stream());
  TestDriver driver(builder.build(), {.partitions = 1});
  driver.write(kIn, "a", "", at(0));
  driver.write(kIn, "a", "", at(1));
  ASSERT_TRUE(succeeds(driver.advance(9s)));
  // This never reaches the suppression, but shows that the input is not idle.
  driver.write(kIn, "b", "", at(2));
  ASSERT_TRUE(succeeds(driver.advance(9s)));
  EXPECT_EQ(pairs(driver), Strings{});
  ASSERT_TRUE(succeeds(driver.advance(1s)));
  EXPECT_EQ(pairs(driver), Strings{"a@0=2"});
}

TEST(Suppress, LetsEachKeysLastUpdateThroughDespiteCrashes) {
  constexpr int kKeys = 900;
  Builder builder;
  builder.table(kIn, {"rows"})
      .suppress("held", UntilTimeLimit{.limit = 1min, .idle_timeout = 10s})
      .to(kOut);
  TestDriver driver(builder.build(), {.seed = 3, .steps_between_crashes = 30});
  Strings expected(kKeys);
  for (int update = 0; update < 2 * kKeys; ++update) {
    const std::string key = std::to_string(1000 + (update % kKeys));
    driver.write(kIn, key, std::to_string(update), at(update));
    expected[update % kKeys] = key + "=" + std::to_string(update);
  }
  EXPECT_EQ(pairs(driver), Strings{});
  driver.lose_disk_and_restart();
  ASSERT_TRUE(succeeds(driver.finish()));
  Strings released = pairs(driver);
  std::ranges::sort(released);
  EXPECT_EQ(released, expected);
  EXPECT_EQ(Changelog("held").live_keys(driver), 1);
}

// Kafka Streams takes the last held value away from its group, though it was never added.
TEST(Suppress, TellsARegroupingWhatItLastLetThrough) {
  Builder builder;
  builder.table(kIn, {"rows"})
      .suppress("held", UntilTimeLimit{10ms})
      .group_by("together", [](const std::string&) { return std::string("all"); })
      .aggregate(
          KeyValueStore<std::string, std::string>{"story"},
          [](std::string& story, const std::string& row) { story += "+" + row; },
          [](std::string& story, const std::string& row) { story += "-" + row; })
      .to(kOut);
  TestDriver driver(builder.build(), {.partitions = 1});
  for (const int time : {0, 10, 11, 12, 21}) driver.write(kIn, "a", std::to_string(time), at(time));
  EXPECT_EQ(values(driver), (Strings{"+10", "+10-10+21"}));
}

TEST(Suppress, KeepsHeadersAndBlamesTheUpdateThatFails) {
  Builder builder;
  builder.table(kIn, {"rows"})
      .suppress("held", UntilTimeLimit{10ms})
      .to_stream()
      .peek([](const std::string& value) {
        if (value == "bad") throw BadRecord("no");
      })
      .to(kOut);
  TestDriver driver(builder.build(),
                    {.partitions = 1, .config = {.on_bad_record = BadRecordPolicy::kDeadLetter}});
  const std::vector<Header> headers{{"trace", "7"}, {"empty", std::nullopt}};
  driver.write(kIn, "a", "bad", at(0));
  driver.write_raw(kIn.name, {"b", "good", at(1), headers});
  driver.write(kIn, "c", "innocent", at(11));
  const auto released = driver.read(kOut);
  ASSERT_EQ(released.size(), 1);
  EXPECT_EQ(released[0].headers, (decltype(released[0].headers){{"trace", "7"}, {"empty", {}}}));
  EXPECT_EQ(pairs(driver, {"weir.test.dead-letters"}), Strings{"a=bad"});
}

}  // namespace
}  // namespace weir::test

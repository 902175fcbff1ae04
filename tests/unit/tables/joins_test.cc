// Joins with tables, where Kafka Streams cannot be asked. The rest is in tests/oracle/streams.
#include <chrono>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <weir/stream_join.h>
#include <weir/window.h>

#include "tests/unit/tables/helpers.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

Result<Topology> waiting(const StreamTableJoinOptions& options, Duration history = 1h) {
  Builder builder;
  builder.stream(kIn)
      .left_join("waiting", builder.table(kOther, History{"prices", history}), or_dash, options)
      .to(kOut);
  return builder.build();
}

TEST(JoinWithGrace, MeetsARowThatArrivesWhileTheRecordWaits) {
  TestDriver driver(waiting({.grace = 10ms}), {.partitions = 1});
  const std::vector<Header> headers{{"trace", "7"}};
  driver.write_raw(kIn.name, {"k", "first", at(100), headers});
  driver.write(kIn, "k", "second", at(109));
  EXPECT_EQ(values(driver), Strings{});
  driver.lose_disk_and_restart();
  driver.write(kOther, "k", "then", at(100));
  driver.write(kOther, "k", "later", at(101));
  driver.write(kIn, "k", "third", at(110));
  const auto released = driver.read(kOut);
  ASSERT_EQ(released.size(), 1);
  EXPECT_EQ(released[0].value, "first/then");
  EXPECT_EQ(released[0].time, at(100));
  EXPECT_EQ(released[0].headers.at(0).second, "7");
}

TEST(JoinWithGrace, ReleasesItsLastRecordsWhenTheStreamIsIdle) {
  TestDriver driver(waiting({.grace = 1min, .idle_timeout = 10s}));
  driver.write(kIn, "k", "first", at(100));
  ASSERT_TRUE(succeeds(driver.advance(9s)));
  driver.write(kIn, "k", "second", at(200));
  ASSERT_TRUE(succeeds(driver.advance(9s)));
  driver.write(kOther, "k", "price", at(150));
  EXPECT_EQ(values(driver), Strings{});
  ASSERT_TRUE(succeeds(driver.advance(1s)));
  EXPECT_EQ(values(driver), (Strings{"first/-", "second/price"}));
  EXPECT_EQ(Changelog("waiting").live_keys(driver), 1);  // Its notes.

  // Time went no further than it had to, so a record that follows on still waits.
  driver.write(kIn, "k", "third", at(201));
  EXPECT_EQ(values(driver), Strings{});
  ASSERT_TRUE(succeeds(driver.finish()));
  EXPECT_EQ(values(driver), Strings{"third/price"});
}

TEST(JoinWithGrace, GivesARecordOfThePresentItsWholeGraceThoughIdle) {
  TestDriver driver(waiting({.grace = 1min, .idle_timeout = 10s}));
  driver.write(kIn, "k", "now");
  ASSERT_TRUE(succeeds(driver.advance(69s)));
  EXPECT_EQ(values(driver), Strings{});
  ASSERT_TRUE(succeeds(driver.advance(1s)));
  EXPECT_EQ(values(driver), Strings{"now/-"});
}

TEST(JoinWithGrace, ReleasesManyInPiecesThatSurviveCrashes) {
  constexpr int kRecords = 900;
  TestDriver driver(waiting({.grace = 1s}),
                    {.partitions = 1, .seed = 2, .steps_between_crashes = 8});
  Strings expected(kRecords);
  for (int time = kRecords; time > 0; --time) {
    driver.write(kIn, "k", std::to_string(time), at(time));
    expected[time - 1] = std::to_string(time) + "/-";
  }
  driver.write(kIn, "k", "ends the waits", at(5000));
  EXPECT_EQ(values(driver), expected);
  EXPECT_GT(driver.restarts(), 0);
}

TEST(JoinWithGrace, BlamesTheRecordThatFailsAndNotTheOneThatEndsItsWait) {
  TestDriver driver(waiting({.grace = 10ms}),
                    {.partitions = 1, .config = {.on_bad_record = BadRecordPolicy::kDeadLetter}});
  driver.write(kIn, "a", "bad", at(1));
  driver.write(kIn, "b", "innocent", at(11));
  driver.write(kIn, "c", "waits", at(21));
  EXPECT_EQ(values(driver), Strings{"innocent/-"});
  EXPECT_EQ(pairs(driver, kDeadLetters), Strings{"a=bad"});
}

TEST(JoinWithGrace, ReportsMistakes) {
  EXPECT_TRUE(fails_with(waiting({-1ms}), {"joins_test.cc", "grace is -1 ms"}));
  EXPECT_TRUE(fails_with(waiting({1s, -1ms}), {"idle_timeout is -1 ms"}));
  EXPECT_TRUE(fails_with(waiting({1s}, 999ms), {"waits 1000 ms", "that much history"}));

  Builder builder;
  builder.stream(kIn).join("waiting", builder.table(kOther, {"plain"}), both, {1s}).to(kOut);
  EXPECT_TRUE(fails_with(builder.build(), {"keep the table in a VersionedStore"}));
}

TEST(StreamTableJoin, DoesNotMeetARowThatHasJustExpired) {
  Builder builder;
  builder.stream(kIn).join("join", builder.table(kOther, {"rows", {10ms}}), both).to(kOut);
  TestDriver driver(builder.build(), {.partitions = 1});
  driver.write(kOther, "k", "row", at(1));
  driver.write(kIn, "k", "in time", at(10));
  driver.write(kIn, "k", "too late", at(11));
  EXPECT_EQ(values(driver), Strings{"in time/row"});
  EXPECT_EQ(driver.progress().counts.drops.at("no partner"), 1);
}

TEST(GlobalJoin, NeedsNeitherEqualKeysNorEqualPartitionCounts) {
  Builder builder;
  builder.stream(kIn)
      .with_key([](const std::string& value) { return value; })
      .left_join_by("join", builder.global_table(kOther), referent, or_dash)
      .to(kOut);
  TestDriver driver(builder.build());
  driver.create_topic(kOther.name, 5);
  Rows expected{{"none", "none/-"}};
  driver.write(kIn, std::nullopt, "none");
  for (int row = 0; row < 10; ++row) {
    const std::string key = std::to_string(row);
    driver.write(kOther, key, "row " + key);
    driver.write(kIn, std::nullopt, key + ".x");
    expected[key + ".x"] = key + ".x/row " + key;
  }
  Rows seen;
  EXPECT_EQ(catch_up(seen, driver), expected);

  driver.write(kOther, "3", std::nullopt);
  driver.lose_disk_and_restart();
  driver.write(kIn, std::nullopt, "3.y");
  EXPECT_EQ(values(driver), Strings{"3.y/-"});
}

TEST(TableJoin, OfTwoViewsOfOneTableShowsNoHalfUpdatedRow) {
  Builder builder;
  const auto rows = builder.table(kIn, {"rows"});
  rows.join("self", rows.map([](const std::string& value) { return value + "'"; }), both).to(kOut);
  TestDriver driver(builder.build());
  driver.write(kIn, "k", "1");
  driver.write(kIn, "k", "2");
  driver.write(kIn, "k", std::nullopt);
  EXPECT_EQ(values(driver), (Strings{"1/1'", "2/2'", "-"}));
}

Result<Topology> referring(bool keeps_left, const RowStore& right_store = {"right"}) {
  Builder builder;
  const auto left = builder.table(kIn, {"left"});
  const auto right = builder.table(kOther, right_store);
  (keeps_left ? left.left_join_by("join", right, referent, or_dash)
              : left.join_by("join", right, referent, both))
      .to(kOut);
  return builder.build();
}

Rows naively_joined(const Rows& left, const Rows& right, bool keeps_left) {
  Rows joined;
  for (const auto& [key, value] : left) {
    const auto partner = right.find(referent(value).value_or("no such key"));
    if (partner != right.end()) {
      joined[key] = value + "/" + partner->second;
    } else if (keeps_left) {
      joined[key] = value + "/-";
    }
  }
  return joined;
}

// Many updates are under way at once, so replies overtake each other.
TEST(ForeignKeyJoin, AgreesWithANaiveJoinInAnyOrderOfDeliveryDespiteCrashes) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    std::mt19937_64 random(seed);
    const bool keeps_left = seed % 2 == 0;
    TestDriver driver(referring(keeps_left), {.seed = seed, .steps_between_crashes = 25});
    driver.create_topic(kOther.name, 2);
    Rows left;
    Rows right;
    Rows seen;
    for (int update = 1; update <= 180; ++update) {
      const bool is_left = random() % 3 != 0;
      const std::string key = std::to_string(random() % (is_left ? 8 : 4));
      const std::string target = random() % 8 == 0 ? "none" : std::to_string(random() % 5);
      std::optional value = target + "." + std::to_string(update);
      if (random() % 6 == 0) value.reset();
      driver.write(is_left ? kIn : kOther, key, value);
      apply(is_left ? left : right, key, value);
      if (update % 60 != 0) continue;
      ASSERT_EQ(catch_up(seen, driver), naively_joined(left, right, keeps_left)) << seed;
    }
    EXPECT_GT(driver.restarts(), 0);
  }
}

// Each child has to get the new row once, however often its parent's task is rebuilt.
TEST(ForeignKeyJoin, GoesThroughAFanOutInPiecesThatSurviveALostDisk) {
  constexpr int kChildren = 300;
  const std::string parent(30'000, 'p');  // So that a piece has few rows, and a turn few pieces.
  Builder builder;
  builder.table(kIn, {"left"})
      .join_by("join", builder.table(kOther, {"right"}), referent,
               [](const std::string&, const std::string& row) { return row.substr(0, 1); })
      .to(kOut);
  TestDriver driver(builder.build(), {.partitions = 1});
  Strings expected(kChildren);
  for (int child = 0; child < kChildren; ++child) {
    driver.write(kIn, std::to_string(1000 + child), "parent");
    expected[child] = std::to_string(1000 + child) + "=p";
  }
  ASSERT_TRUE(succeeds(driver.run()));
  const Counts before = driver.progress().counts;
  const auto sent = [&] {
    return driver.progress().counts.records_written - before.records_written;
  };
  driver.write(kOther, "parent", parent);
  while (sent() == 0) ASSERT_TRUE(succeeds(driver.step()));
  ASSERT_LT(sent(), kChildren) << "no commit fell inside the fan-out";
  driver.lose_disk_and_restart();
  EXPECT_EQ(pairs(driver), expected);
  EXPECT_EQ(Changelog("join-subscribers").live_keys(driver), kChildren);
}

TEST(ForeignKeyJoin, OfATableWithItself) {
  Builder builder;
  const auto staff = builder.table(kIn, {"staff"});
  staff.left_join_by("with-manager", staff, referent, or_dash).to(kOut);
  TestDriver driver(builder.build(), {.seed = 1});
  const Rows rows{{"ann", "none.chief"}, {"bob", "ann.clerk"}, {"cy", "bob.junior"}, {"di", "di"}};
  for (const auto& [key, value] : rows) driver.write(kIn, key, value);
  Rows seen;
  EXPECT_EQ(catch_up(seen, driver), naively_joined(rows, rows, true));
}

TEST(ForeignKeyJoin, FollowsExpiryAndForgetsRowsThatAreGone) {
  TestDriver driver(referring(false, {"right", {1min, TimeDomain::kWallClock}}));
  driver.write(kOther, "parent", "row");
  driver.write(kIn, "child", "parent");
  EXPECT_EQ(pairs(driver), Strings{"child=parent/row"});
  ASSERT_TRUE(succeeds(driver.advance(1min)));
  EXPECT_EQ(pairs(driver), Strings{"child=-"});
  Changelog subscribers("join-subscribers");
  EXPECT_EQ(subscribers.live_keys(driver), 1);
  driver.write(kIn, "child", std::nullopt);
  EXPECT_EQ(pairs(driver), Strings{});
  EXPECT_EQ(subscribers.live_keys(driver), 0);
}

TEST(ForeignKeyJoin, RefusesWhatWeirDidNotWriteToItsTopics) {
  const auto run_on = [](Bytes request) {
    TestDriver driver(referring(false));
    EXPECT_TRUE(succeeds(driver.run()));
    driver.write_raw("weir.test.repartition.join-requests", {"k", request});
    return driver.run();
  };
  EXPECT_TRUE(fails_with(run_on("\1\x7f\xff\xff\xff"), {"offset 0", "Weir did not write"}));
  EXPECT_TRUE(fails_with(run_on("\2"), {"a newer Weir"}));
}

TEST(Copartitioning, UnequalPartitionCountsAreRefusedUntilOneSideIsRepartitioned) {
  const auto run = [](auto join) {
    Builder builder;
    join(builder.stream(kIn), builder.stream(kOther)).to(kOut);
    TestDriver driver(builder.build());
    driver.create_topic(kOther.name, 4);
    return driver.run();
  };
  const auto with_table = [](const auto& left, const auto& right) {
    return left.join("join", right.to_table({"right"}), both);
  };
  const auto of_tables = [&](auto left, auto right) {
    return with_table(left.to_table({"left"}), right);
  };
  const auto of_streams = [](auto left, auto right) { return left.join("join", right, both); };
  for (const Status& status : {run(with_table), run(of_tables), run(of_streams)}) {
    EXPECT_TRUE(
        fails_with(status, {"joins_test.cc", "need equal partition counts", "repartition()"}));
  }
  EXPECT_TRUE(succeeds(
      run([&](auto left, auto right) { return with_table(left.repartition("moved"), right); })));
}

TEST(Copartitioning, AKeyThatChangedInPlaceIsRefused) {
  Builder builder;
  const auto rekeyed = builder.stream(kIn).map(
      [](const std::string& key, const std::string& value) { return KeyValue{value, key}; });
  rekeyed.join("join", builder.table(kOther, {"right"}), both).to(kOut);
  rekeyed.to_table({"left"});
  EXPECT_TRUE(fails_with(builder.build(), {"'join join' needs all records of a key in one task",
                                           "'table left' needs", "put key_by()"}));
}

TEST(Copartitioning, WindowsAreRefusedBesideRecordsThatArePlacedByTheirWholeKey) {
  using Key = Windowed<std::string>;
  const auto build = [](auto join) {
    Builder builder;
    join(builder.stream(kIn).window(Tumbling{1s}).count({"counts"}),
         builder.table(Topic<Key, std::int64_t>{"forecasts"}, {"forecasts"}))
        .to({"out"});
    return builder.build();
  };
  static constexpr auto kSum = [](std::int64_t one, std::int64_t other) { return one + other; };
  const auto by_key = [](const auto& counts, const auto& other) {
    return counts.join("join", other, kSum);
  };
  const auto by_foreign_key = [](const auto& counts, const auto& other) {
    return other.join_by("join", counts, [](const Key& key, std::int64_t) { return key; }, kSum);
  };
  const auto moved = [](const auto& counts, const auto& other) {
    return counts.on_close().repartition("moved").join("join", other, kSum);
  };
  EXPECT_TRUE(fails_with(build(by_key), {"joins_test.cc", "has windows", "put repartition()"}));
  EXPECT_TRUE(fails_with(build(by_foreign_key), {"the key inside", "repartition()"}));
  EXPECT_TRUE(succeeds(build(moved)));
}

TEST(Copartitioning, ATableOfAnotherBuilderIsRefused) {
  Builder builder;
  Builder another;
  builder.stream(kIn).join("join", another.table(kOther, {"right"}), both).to(kOut);
  EXPECT_TRUE(fails_with(builder.build(), {"a table of another Builder"}));
}

}  // namespace
}  // namespace weir::test

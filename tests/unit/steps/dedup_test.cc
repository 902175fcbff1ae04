#include <map>
#include <random>
#include <set>

#include <fmt/core.h>

#include <weir/dedup.h>

#include "tests/unit/steps/steps.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

/// Values are "id:anything".
std::string id_in(const std::string& value) { return value.substr(0, value.find(':')); }

Result<Topology> dedup_by_id(const DedupOptions& options) {
  Builder builder;
  dedup(builder.stream(kIn), "seen", id_in, options).to(kOut);
  return builder.build();
}

TEST(Dedup, AgreesWithAModelThatNeverErasesThroughCrashes) {
  constexpr std::int64_t kRetention = 1000;
  std::int64_t restarts = 0;
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    TestDriver driver(dedup_by_id({.retention = Duration(kRetention)}),
                      {.partitions = 1, .seed = seed, .steps_between_crashes = 6});
    std::mt19937_64 random(seed);
    std::map<std::string, std::int64_t> passed_at;
    Strings expected;
    std::int64_t stream_time = 0;
    for (int index = 0; index < 400; ++index) {
      const std::string value = fmt::format("{}:{}", random() % 30, index);
      const std::int64_t time =
          std::max<std::int64_t>(0, stream_time + 100 - 50 * static_cast<int>(random() % 5));
      stream_time = std::max(stream_time, time);
      driver.write(kIn, "key", value, at(time));
      const auto known = passed_at.find(id_in(value));
      if (known == passed_at.end() || stream_time >= known->second + kRetention) {
        passed_at[id_in(value)] = stream_time;
        expected.push_back(value);
      }
      if (index % 150 == 149) {
        ASSERT_TRUE(succeeds(driver.run()));
        driver.lose_disk_and_restart();
      }
    }
    ASSERT_EQ(values(driver), expected) << "seed " << seed;
    restarts += driver.restarts() - 2;

    driver.write(kIn, "key", "last", at(stream_time + 3 * kRetention));
    ASSERT_EQ(Restored("seen").size(driver), 2U) << "the last id and its expiry, seed " << seed;
  }
  EXPECT_GT(restarts, 20);
}

TEST(Dedup, ExpiresManyIdsByTheWallClockWhileIdleAndCountsDrops) {
  TestDriver driver(dedup_by_id({.retention = 1min, .clock = TimeDomain::kWallClock}),
                    {.partitions = 1});
  for (int id = 0; id < 1300; ++id) driver.write(kIn, "key", std::to_string(id % 1200));
  Restored restored("seen");
  EXPECT_EQ(restored.size(driver), 2400U);
  EXPECT_EQ(drops(driver, "duplicate"), 100);

  driver.crash_and_restart();
  ASSERT_TRUE(succeeds(driver.advance(62s)));
  EXPECT_EQ(restored.size(driver), 0U);
}

TEST(Dedup, ByHeaderPassesRecordsWithoutOne) {
  Builder builder;
  dedup_by_header(builder.stream(kIn), "seen", "id").to(kOut);
  TestDriver driver(builder.build(), {.partitions = 1});
  const auto write = [&](Bytes value, const std::vector<Header>& headers) {
    driver.write_raw("in", {.value = value, .headers = headers});
  };
  write("first", {{"id", "1"}});
  write("repeat", {{"id", "2"}, {"other", "3"}, {"id", "1"}});
  write("none", {});
  write("none", {});
  write("null", {{"id", std::nullopt}});
  write("null", {{"id", std::nullopt}});
  EXPECT_EQ(values(driver), (Strings{"first", "none", "none", "null", "null"}));
}

TEST(Dedup, PassesTombstonesAndRecordsWithNoId) {
  Builder builder;
  const auto id_of = [](const std::string& value) {
    return value == "anonymous" ? std::nullopt : std::optional(std::stoi(value));
  };
  dedup(builder.stream(kIn), "seen", id_of).to(kOut);
  TestDriver driver(builder.build());
  for (int round = 0; round < 2; ++round) {
    driver.write(kIn, "key", "7");
    driver.write(kIn, "key", "anonymous");
    driver.write(kIn, "key", std::nullopt);
  }
  EXPECT_EQ(values(driver), (Strings{"7", "anonymous", "-", "anonymous", "-"}));
}

TEST(Dedup, SeesRepeatsInOtherPartitionsOnlyAfterKeyBy) {
  for (const bool moved : {false, true}) {
    Builder builder;
    const auto input = builder.stream(kIn);
    dedup(moved ? input.key_by("by-id", id_in) : input, "seen", id_in).to(kOut);
    TestDriver driver(builder.build());
    for (const int partition : {0, 1})
      driver.write_raw("in", {.value = "1:"}, Partition{partition});
    EXPECT_EQ(values(driver).size(), moved ? 1U : 2U);
  }
}

TEST(Dedup, ReportsAKeyThatWasChangedButNotMovedAndAZeroRetention) {
  Builder builder;
  dedup(builder.stream(kIn).with_key(id_in), "seen", id_in, {.retention = 0s}).to(kOut);
  EXPECT_TRUE(fails_with(builder.build(), {"dedup seen", "key_by()", "retention"}));
}

/// One record of a PostgreSQL connector that sends no markers.
struct Streamed {
  std::string name;
  int xid = 1;
  int last_commit = 0;  ///< Zero for null.
  int lsn = 0;
  std::optional<int> key = 1;
  int partition = 0;
  char op = 'c';
  std::string run = "first";
};

struct ByPosition : testing::Test {
  static Result<Topology> topology() {
    Builder builder;
    dedup_by_position(Debezium(builder, {.prefix = "shop"}), "marks")
        .map([](const Change& change) {
          return change.after.empty() ? "none" : change.after["name"].to_string();
        })
        .with_key([](const std::string& name) { return name; })
        .to(kOut);
    return builder.build();
  }

  void write(const std::string& source, const Streamed& sent) {
    const std::string key = fmt::format(R"({{"id":{}}})", sent.key.value_or(0));
    const std::string row = sent.op == 't' ? "null" : fmt::format(R"({{"name":"{}"}})", sent.name);
    const std::string value = fmt::format(
        R"({{"before":null,"after":{},"op":"{}","source":{{"name":"shop","table":"t",{}}}}})", row,
        sent.op, source);
    std::vector<Header> headers = {{"__debezium.context.runId", sent.run}};
    if (from_dead_letters) headers.push_back({"weir.replay.of", "letters/0/0"});
    driver.create_topic("shop.public.t", 3);
    driver.write_raw("shop.public.t",
                     {sent.key ? NullableBytes(key) : std::nullopt, value, at(++written), headers},
                     Partition{sent.partition});
  }

  /// The names of those that pass. A transaction's time is its xid.
  Strings passing(const std::vector<Streamed>& records) {
    for (const Streamed& sent : records) {
      const std::string commit =
          sent.last_commit == 0 ? "null" : fmt::format(R"(\"{}\")", sent.last_commit);
      write(fmt::format(R"("connector":"postgresql","schema":"public","ts_ms":{0},"txId":{0},)"
                        R"("lsn":{1},"sequence":"[{2},\"{1}\"]")",
                        sent.xid, sent.lsn, commit),
            sent);
    }
    return values(driver);
  }

  std::string warnings;
  TestDriver driver{
      topology(),
      {.partitions = 1, .config = {.log = [this](LogLevel level, std::string_view line) {
                          if (level == LogLevel::kWarning) warnings += line;
                        }}}};
  std::int64_t written = 0;
  bool from_dead_letters = false;
};

TEST_F(ByPosition, PassesAReplayedDeadLetterThatIsBehindTheMark) {
  EXPECT_EQ(passing({{"later", 2, 100, 120}}), Strings{"later"});
  from_dead_letters = true;
  EXPECT_EQ(passing({{"earlier", 1, 10, 20}}), Strings{"earlier"});
  from_dead_letters = false;
  EXPECT_EQ(passing({{"later", 2, 100, 120}}), Strings());
}

TEST_F(ByPosition, KeepsRowsWhoseLsnGoesBackwardsAndDropsAReplay) {
  const Streamed a{"a", 1, 10, 90};
  const Streamed b{"b", 2, 100, 20};
  EXPECT_EQ(passing({a, b, a, b, {"c", 3, 110, 15}}), (Strings{"a", "b", "c"}));
  EXPECT_EQ(drops(driver, "duplicate"), 2);
  EXPECT_EQ(warnings, "");
}

TEST_F(ByPosition, TellsApartRowsThatShareAnLsnAcrossARestore) {
  const auto copied = [](int key) { return Streamed{std::to_string(key), 1, 10, 20, key}; };
  EXPECT_EQ(passing({copied(1), copied(2)}), (Strings{"1", "2"}));
  driver.lose_disk_and_restart();
  EXPECT_EQ(passing({copied(1), copied(2), copied(3)}), Strings{"3"});
}

TEST_F(ByPosition, KeepsAMarkForEachPartition) {
  EXPECT_EQ(passing({{"b", 1, 10, 30, 1, 0}, {"a", 1, 10, 20, 2, 1}}), (Strings{"b", "a"}));
}

TEST_F(ByPosition, IsNotFooledWhenANullCommitComesBackAsANumber) {
  EXPECT_EQ(passing({{"a", 1, 0, 20},
                     {"b", 1, 0, 30},
                     {"a", 1, 25, 20},
                     {"b", 1, 25, 30},
                     {"c", 1, 25, 40},
                     {"d", 2, 50, 35}}),
            (Strings{"a", "b", "c", "d"}));
}

TEST_F(ByPosition, NeitherJudgesSnapshotRowsNorLetsThemMoveTheMark) {
  EXPECT_EQ(passing({{"r", 9, 0, 500, 1, 0, 'r'},
                     {"a", 1, 0, 20},
                     {"s", 1, 0, 5, 1, 0, 'r'},
                     {"a", 1, 0, 20}}),
            (Strings{"r", "a", "s"}));
}

TEST_F(ByPosition, PassesALaterTransactionAtALowerPositionAndWarns) {
  EXPECT_EQ(passing({{"a", 1, 500, 600}, {"b", 2, 10, 20}, {"c", 2, 10, 30}, {"b", 2, 10, 20}}),
            (Strings{"a", "b", "c"}));
  EXPECT_TRUE(mentions(warnings, {"shop.public.t/0", "afresh"}));
}

TEST_F(ByPosition, FindsKeylessRepeatsInAnyPartitionAndKeepsTwins) {
  const auto keyless = [](const char* name, int lsn, int partition, const char* run,
                          char op = 'c') {
    return Streamed{name, 1, 10, lsn, std::nullopt, partition, op, run};
  };
  EXPECT_EQ(passing({keyless("twin", 20, 0, "first"), keyless("twin", 20, 0, "first"),
                     keyless("", 30, 0, "first", 't'), keyless("c", 50, 1, "first"),
                     keyless("twin", 20, 2, "second"), keyless("twin", 20, 2, "second"),
                     keyless("", 30, 2, "second", 't'), keyless("late", 40, 1, "second")}),
            (Strings{"twin", "twin", "none", "c", "late"}));
}

TEST_F(ByPosition, OrdersMysqlByFileNumberThenPositionThenRow) {
  const auto binlog = [&](const char* name, int file, int pos, int row) {
    write(fmt::format(
              R"("connector":"mysql","db":"public","ts_ms":1,"file":"bin.{}","pos":{},"row":{})",
              file, pos, row),
          {name});
  };
  for (int round = 0; round < 2; ++round) {
    binlog("a", 999999, 900, 0);
    binlog("b", 999999, 900, 1);
    binlog("c", 1000000, 4, 0);
  }
  EXPECT_EQ(values(driver), (Strings{"a", "b", "c"}));
}

TEST_F(ByPosition, RefusesAChangeWithNoPosition) {
  write(R"("connector":"sqlserver","schema":"public")", {"a"});
  EXPECT_TRUE(fails_with(driver.run(), {"no PostgreSQL or MySQL position", "dedup()"}));
}

}  // namespace
}  // namespace weir::test

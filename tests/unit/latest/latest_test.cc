#include <gmock/gmock.h>

#include "tests/unit/latest/rig.h"

namespace weir::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Topic<std::string, Row> kConflicts{"weir.test.lines-conflicts"};
constexpr Topic<std::string, Row> kSchemas{"weir.test.lines-schemas"};
constexpr std::uint64_t kHours = 3600;

struct LatestRig {
  explicit LatestRig(const LatestOptions& options = {}, const DriverOptions& driving = {},
                     const KeyedTable& keyed = kLines)
      : driver(latest_lines(options, keyed), driving) {}

  /// Each is processed before the next is written.
  Strings after(const std::vector<Change>& changes) {
    for (const Change& change : changes) {
      driver.write(kChanges, std::nullopt, change);
      (void)driver.run();
    }
    return reader.table(driver);
  }

  double gauge(std::string_view name) const {
    double highest = 0;
    for (const TaskProgress& task : driver.progress().tasks) {
      for (const Gauge& each : task.gauges) {
        if (each.name == name) highest = std::max(highest, each.value);
      }
    }
    return highest;
  }

  TestDriver driver;
  LatestReader reader;
};

Change truncated(std::uint64_t place, LogKind log = LogKind::kBinlog) {
  Change change = changed(place, {}, {}, log);
  change.kind = ChangeKind::kTruncate;
  return change;
}

class AnyOrder : public testing::TestWithParam<std::tuple<LogKind, bool>> {};

TEST_P(AnyOrder, GivesTheDatabasesRowsAndTotals) {
  const auto [log, twins] = GetParam();
  for (std::uint64_t seed = 0; seed < 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const LineHistory history(random, {.log = log, .twins = twins});
    LatestRig rig({.multiset = twins}, {.seed = seed, .steps_between_crashes = 50});
    for (const Change& change : history.scrambled(random)) {
      rig.driver.write(kChanges, std::nullopt, change);
    }
    EXPECT_EQ(rig.reader.table(rig.driver), history.table());
    EXPECT_EQ(totals_in(rig.driver), totals_of(history.rows));
    EXPECT_EQ(rig.gauge("conflicting_keys"), 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Latest, AnyOrder,
                         testing::Combine(testing::Values(LogKind::kBinlog, LogKind::kWal),
                                          testing::Bool()));

TEST(Latest, RemembersADeleteThroughAReplay) {
  const Row row = line(1, std::nullopt, 500);
  LatestRig rig;
  EXPECT_THAT(rig.after({changed(1, {}, row), changed(2, row, {})}), IsEmpty());
  rig.driver.lose_disk_and_restart();
  EXPECT_THAT(rig.after({changed(1, {}, row), backfill_row(3, row)}), IsEmpty());
  EXPECT_EQ(rig.driver.progress().counts.drops.at("superseded"), 2);
}

TEST(Latest, AWriteBeatsADeleteAtTheSamePlace) {
  const Change gone = changed(5, line(1, 1, 100), {});
  const Change back = changed(5, {}, line(1, 1, 200));
  EXPECT_THAT(LatestRig().after({gone, back}), ElementsAre(back.after.to_json()));
  EXPECT_THAT(LatestRig().after({back, gone}), ElementsAre(back.after.to_json()));
}

TEST(Latest, ReportsTwoLiveRowsUnderOneKeyUntilOneGoes) {
  const Row first = line(7, std::nullopt, 100);
  const Row second = line(7, std::nullopt, 200);
  LatestRig rig;
  EXPECT_THAT(rig.after({snapshot_row(1, first), changed(2, {}, second), changed(2, {}, second)}),
              ElementsAre(second.to_json()));
  const auto reports = rig.driver.read(kConflicts);
  ASSERT_EQ(reports.size(), 1);
  EXPECT_EQ(reports[0].key, "[7,null]");
  EXPECT_EQ((*reports[0].value)["rows"].to_json(),
            "[" + second.to_json() + "," + first.to_json() + "]");
  rig.driver.crash_and_restart();
  ASSERT_TRUE(succeeds(rig.driver.run()));
  EXPECT_EQ(rig.gauge("conflicting_keys"), 1);

  EXPECT_THAT(rig.after({changed(3, second, {})}), ElementsAre(first.to_json()));
  EXPECT_TRUE(rig.driver.read(kConflicts).at(0).value->get<bool>("resolved"));
  EXPECT_EQ(rig.gauge("conflicting_keys"), 0);
}

TEST(Latest, SeesNoTwinInARowThatWasChangedUnseen) {
  const Row widened = line(1, 1, 100).set("channel", "web");
  const Row last = line(1, 1, 400);
  LatestRig rig;
  EXPECT_THAT(rig.after({changed(1, {}, line(1, 1, 100)), changed(2, widened, line(1, 1, 200)),
                         changed(3, line(1, 1, 300), last)}),
              ElementsAre(last.to_json()));
  EXPECT_THAT(rig.driver.read(kConflicts), IsEmpty());
  EXPECT_THAT(rig.after({changed(4, last, {})}), IsEmpty());
}

TEST(Latest, AHotKeyStaysRightPastWhatIsRemembered) {
  const Row twin = line(1, 1, 7);
  std::vector<Change> changes{changed(1, {}, twin), changed(2, {}, line(1, 1, 102))};
  for (std::int64_t place = 3; place < 300; ++place) {
    changes.push_back(
        changed(static_cast<std::uint64_t>(place), changes.back().after, line(1, 1, 100 + place)));
  }
  LatestRig rig({.multiset = true}, {.partitions = 1});
  for (int round = 0; round < 2; ++round) {
    for (const Change& change : changes) rig.driver.write(kChanges, std::nullopt, change);
  }
  EXPECT_THAT(rig.after({}), ElementsAre(twin.to_json(), changes.back().after.to_json()));
}

TEST(Latest, ABackfillYieldsToNearbyChangesAndMendsOlderOnes) {
  const Change update = changed(10 * kHours, line(1, 1, 100), line(1, 1, 200));
  // The update's transaction had begun, and had yet to commit, when this was read.
  const Change stale = backfill_row(10 * kHours + 60, line(1, 1, 100));
  const Change mending = backfill_row(12 * kHours, line(1, 1, 300));
  EXPECT_THAT(LatestRig().after({update, stale}), ElementsAre(update.after.to_json()));
  EXPECT_THAT(LatestRig().after({stale, update}), ElementsAre(update.after.to_json()));
  EXPECT_THAT(LatestRig().after({mending, update, stale}), ElementsAre(mending.after.to_json()));

  LatestRig rig;
  EXPECT_THAT(rig.after({update, mending}), ElementsAre(mending.after.to_json()));
  EXPECT_THAT(rig.after({changed(12 * kHours - 5, mending.after, {})}), IsEmpty());
}

TEST(Latest, ARowReadAheadOfItsOwnInsertIsOneRow) {
  const Row row = line(1, 1, 100);
  for (const Change& read : {backfill_row(9, row), snapshot_row(9, row, LogKind::kWal)}) {
    EXPECT_THAT(LatestRig({.multiset = true}).after({read, changed(5, {}, row, LogKind::kWal)}),
                ElementsAre(row.to_json()));
  }
}

TEST(Latest, APostgresChangeThatWasInFlightBeatsTheSnapshot) {
  const Change update = changed(5, line(1, 1, 100), line(1, 1, 200), LogKind::kWal);
  const Change read = snapshot_row(9, update.before, LogKind::kWal);
  EXPECT_THAT(LatestRig({.multiset = true}).after({read, update}),
              ElementsAre(update.after.to_json()));
  EXPECT_THAT(LatestRig({.multiset = true}).after({update, read}),
              ElementsAre(update.after.to_json()));
}

TEST(Latest, ATruncateReachesEveryKeyWhateverItOvertakes) {
  for (const LogKind log : {LogKind::kBinlog, LogKind::kWal}) {
    LatestRig rig({}, {.seed = 1, .steps_between_crashes = 20});
    for (std::int64_t order = 0; order < 900; ++order) {
      rig.driver.write(kChanges, std::nullopt, snapshot_row(1, line(order, 1, 100), log));
    }
    const Change later = changed(9, {}, line(5, 2, 100), log);
    EXPECT_EQ(rig.after({later}).size(), 901);
    EXPECT_THAT(rig.after({truncated(8, log), changed(7, {}, line(1000, 1, 100), log)}),
                ElementsAre(later.after.to_json()));
    EXPECT_EQ(totals_in(rig.driver), totals_of({later.after}));
  }
}

TEST(Latest, PutsBackWhatPostgresLeftOut) {
  Change update = changed(2, {}, line(1, 1, 200), LogKind::kWal);
  std::string stored;
  update.after.set("note", nullptr).append_stored(stored);
  stored[stored.size() - 2] = static_cast<char>(2U << 6U);  // The last cell's state: unchanged.
  update.after = Row::from_stored(stored);
  update.kind = ChangeKind::kUpdate;
  update.before_is_partial = true;
  EXPECT_THAT(LatestRig().after(
                  {changed(1, {}, line(1, 1, 100).set("note", "long"), LogKind::kWal), update}),
              ElementsAre(line(1, 1, 200).set("note", "long").to_json()));
}

TEST(Latest, AnnouncesNewColumnsOnceAndPassesThemOn) {
  const Change old = changed(1, {}, line(1, 1, 100));
  const Change wide = changed(2, {}, line(2, 1, 100).set("channel", "web").erase("day"));
  Builder builder;
  latest_per_key(builder.stream(kChanges), "lines", kLines).to_stream().to(kLatest);
  TestDriver driver(builder.build(), {.partitions = 1});
  for (const Change& change : {old, wide, old, wide}) driver.write(kChanges, std::nullopt, change);

  EXPECT_THAT(LatestReader().table(driver), ElementsAre(old.after.to_json(), wide.after.to_json()));
  const auto news = driver.read(kSchemas);
  ASSERT_EQ(news.size(), 2);
  EXPECT_EQ(news[1].value->to_json(),
            R"({"version":1,"table":"shop.orders","position":"binlog.999999:6:0",)"
            R"("added":["channel"],"removed":["day"],"retyped":[],"columns":{"order_id":"integer",)"
            R"("line_no":"integer","amount":"decimal","channel":"text"}})");
}

TEST(Latest, ShowsHowFarBehindItIsWhileChangesWait) {
  LatestRig rig;
  const Change first = changed(1, {}, line(0, 1, 100));
  const Timestamp later =
      std::chrono::floor<Duration>(first.source_time) + std::chrono::minutes(40);
  ASSERT_TRUE(succeeds(rig.driver.advance(later - rig.driver.now())));
  for (std::int64_t order = 0; order < 2000; ++order) {
    rig.driver.write(kChanges, std::nullopt, changed(1, {}, line(order, 1, 100)));
  }
  double worst = 0;
  while (*rig.driver.step()) worst = std::max(worst, rig.gauge("source_staleness_seconds"));
  EXPECT_NEAR(worst, 2400, 60);
  ASSERT_TRUE(succeeds(rig.driver.run()));
  EXPECT_EQ(rig.gauge("source_staleness_seconds"), 0);
}

TEST(Latest, ABadRecordLeavesNoTraceInTheTotals) {
  Builder builder;
  const LatestRows rows = latest_per_key(builder.stream(kChanges), "lines", kLines);
  rows.totals(kByDay, {.by = {"day"}, .sums = {"amount"}});
  rows.to_stream().peek([](const Row& row) {
    if (row.get<int>("order_id") == 2) throw BadRecord("no");
  });
  TestDriver driver(builder.build(), {.config = {.on_bad_record = BadRecordPolicy::kSkip}});
  for (const std::int64_t order : {1, 2, 3}) {
    driver.write(kChanges, std::nullopt, changed(1, {}, line(order, 1, 100)));
  }
  EXPECT_EQ(totals_in(driver), totals_of({line(1, 1, 100), line(3, 1, 100)}));
}

TEST(Latest, SaysWhatIsWrongWithAChange) {
  const auto failure = [](const Change& change, const LatestOptions& options = {},
                          const KeyedTable& table = kLines) {
    LatestRig rig(options, {}, table);
    rig.driver.write(kChanges, std::nullopt, change);
    return rig.driver.run();
  };
  const Change insert = changed(1, {}, line(1, 1, 100));
  Change partial = insert;
  partial.before_is_partial = true;
  Change nowhere = insert;
  nowhere.position = {};
  EXPECT_TRUE(fails_with(failure(partial, {.multiset = true}), {"whole before-images"}));
  EXPECT_TRUE(fails_with(failure(nowhere), {"cannot be ordered"}));
  EXPECT_TRUE(fails_with(failure(insert, {}, {kLines.name}), {"has no key", "KeyedTable::key"}));
  EXPECT_TRUE(fails_with(failure(insert, {}, {kLines.name, {"line"}}), {"lacks \"line\""}));

  LatestRig rig({.multiset = true});
  for (std::uint64_t place = 1; place <= 101; ++place) {
    rig.driver.write(kChanges, std::nullopt, changed(place, {}, insert.after));
  }
  EXPECT_TRUE(fails_with(rig.driver.run(), {"more than 100 rows", "[1,1]"}));
}

TEST(Latest, RefusesMistakesInItsWiring) {
  EXPECT_TRUE(fails_with(latest_lines({}, {"orders"}), {"rig.h:", "as in shop.orders"}));
  EXPECT_TRUE(fails_with(latest_lines({.spread = false}), {"all records of a key in one task"}));
}

}  // namespace
}  // namespace weir::test

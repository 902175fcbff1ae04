// The cut: what instances and outside readers learn of it, and the versions kept behind it.
#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "engine/cut/board.h"
#include "tests/support/assertions.h"
#include "tests/unit/consistent/database.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Parts = TestDatabase::Parts;

constexpr NumberStore kSums{.name = "sums", .history = 1min};
constexpr Topic<std::string, std::string> kCutTopic{"weir.test.cut"};

void join_a_and_b(Parts& parts) {
  numbers(parts.tables, "a")
      .join("joined", numbers(parts.tables, "b"), [](Number a, Number b) { return a + b; })
      .materialize(kSums);
}

TEST(Cut, AdvancesWhenOnlyOneTableHasTrafficOrNone) {
  TestDatabase database(join_a_and_b);
  database.snapshot({put("a", 1, 1), put("b", 1, 10)});
  EXPECT_EQ(database.cut().mark.commit, CommitNumber{0});

  const CommitNumber changed = database.commit({put("a", 1, 2)});
  EXPECT_EQ(database.cut().mark.commit, changed);
  EXPECT_EQ(database.cut().mark.position, "0/75");
  EXPECT_EQ(database.read(kSums, changed), (Numbers{{1, 12}}));

  database.wait(20s);
  const Timestamp now = database->now();
  const CommitNumber beat = database.heartbeat();
  const Cut cut = database.cut();
  EXPECT_EQ(cut.timeline, "txns");
  EXPECT_EQ(cut.mark.commit, beat);
  EXPECT_EQ(cut.mark.source_time, now);
  EXPECT_EQ(Position::from_bytes(cut.mark.position_bytes).to_string(), "0/85");
  EXPECT_EQ(database.read(kSums, beat), (Numbers{{1, 12}}));
}

TEST(Cut, HasTheGtidOrBinlogPlaceOfAHeartbeat) {
  for (const Dialect dialect : {Dialect::kMysqlGtid, Dialect::kMysqlFile}) {
    TestDatabase database(join_a_and_b, {.dialect = dialect});
    database.heartbeat();
    database.wait(5s);
    EXPECT_EQ(database.cut().mark.position, dialect == Dialect::kMysqlFile
                                                ? "binlog.000001:100:0"
                                                : "3e11fa47-71ca-11e1-9e33-c80aa9429562:1");
  }
}

TEST(Cut, AnIdleApplicationWritesNothing) {
  TestDatabase database(join_a_and_b);
  database.snapshot({put("a", 1, 1), put("b", 1, 10)});
  database.commit({put("a", 1, 2)});
  database.settle();
  EXPECT_FALSE(database->read(kCutTopic).empty());
  const std::int64_t commits = database->progress().counts.commits;
  for (int hour = 0; hour < 3; ++hour) database.wait(1h);
  EXPECT_EQ(database->progress().counts.commits, commits);
  EXPECT_TRUE(database->read(kCutTopic).empty());
}

TEST(Cut, IsKnownAgainAfterARestartWithNoDisk) {
  TestDatabase database(join_a_and_b);
  database.snapshot({put("a", 1, 1), put("b", 1, 10)});
  database.commit({put("a", 1, 2)});
  const CommitMark before = database.cut().mark;
  database->lose_disk_and_restart();
  EXPECT_EQ(database.cut().mark, before);
  EXPECT_EQ(database.read(kSums, CommitNumber{0}), (Numbers{{1, 11}}));
}

TEST(Cut, IsFreshWhileHeartbeatsArriveAndStaleOnceTheyStop) {
  TestDatabase database(join_a_and_b);
  database.snapshot({put("a", 1, 1), put("b", 1, 10)});
  for (int beat = 0; beat < 5; ++beat) {
    database.heartbeat();
    database.wait(20s);
    EXPECT_EQ(database.cut().staleness, 0s);
    EXPECT_EQ(database.cut().held_by, "");
  }
  database.wait(1min);
  EXPECT_EQ(std::chrono::round<std::chrono::seconds>(database.cut().staleness), 80s);
}

TEST(Cut, NamesAssemblyWhileATransactionLacksRows) {
  TestDatabase database(join_a_and_b);
  database.snapshot({put("a", 1, 1), put("b", 1, 10)});
  const std::vector<KafkaRecord> records = database.prepare({put("a", 1, 2)});
  database.write({records[0], records[2]});
  database.wait(7s);
  EXPECT_EQ(database.cut().held_by, "shop.transaction[0]");
  EXPECT_EQ(std::chrono::round<std::chrono::seconds>(database.cut().staleness), 7s);
  database.write({records[1]});
  EXPECT_EQ(database.cut().held_by, "");
  EXPECT_EQ(database.cut().staleness, 0s);
}

TEST(Cut, NamesTheLaneThatHasStoppedAndNotThoseThatWaitForIt) {
  Builder builder;
  const ConsistentTables tables(Debezium(builder, {.prefix = "shop"}).transactions("txns"),
                                {.partitions = 2});
  numbers(tables, "a").group_by("groups", [](Number value) { return value; }).count();
  const Topology topology = *builder.build();
  const engine::Layout layout =
      *engine::lay_out(topology, engine::Names("test"), {{{"shop.transaction", 1}}});
  const engine::VirtualClock clock;
  engine::CutBoard board(topology, layout, clock, 30s);
  const auto report = [&](const char* stage, std::int32_t task, Number applied, Number heard) {
    board.take({{{{"txns", stage, {task}}, {.commit = {applied}}, {heard}}}});
  };

  report("shop.transaction", 0, 9000, 9000);
  report("by:groups", 0, 4000, 9000);
  report("by:groups", 1, 4000, 9000);
  report("by:a", 0, 9000, 9000);
  report("by:removed", 0, 1000, 1000);
  EXPECT_TRUE(board.all().empty()) << "one lane has yet to report";
  report("by:a", 1, 4000, 4000);
  EXPECT_EQ(board.all().at(0).mark.commit, CommitNumber{4000});
  EXPECT_EQ(board.all().at(0).held_by, "by:a[1]");
  report("by:a", 1, 9000, 9000);
  report("by:groups", 0, 9000, 9000);
  EXPECT_EQ(board.all().at(0).held_by, "by:groups[1]");
}

TEST(Cut, RefusesARecordOfANewerWeir) {
  TestDatabase database(join_a_and_b);
  database.settle();
  database->write(kCutTopic, "lane/txns/by:a/0", R"({"version":2})");
  const Status ran = database->run();
  ASSERT_FALSE(ran);
  EXPECT_TRUE(mentions(ran.error().message, "a newer Weir wrote it"));
}

TEST(ConsistentStore, ReadsAnyCommitItKeepsAndRefusesTheRest) {
  TestDatabase database(join_a_and_b);
  database.snapshot({put("a", 1, 1), put("a", 2, 2), put("b", 1, 10), put("b", 2, 20)});
  const CommitNumber first = database.commit({put("a", 1, 3), erase("b", 2)});
  database.wait(50s);
  const CommitNumber second = database.commit({put("a", 1, 4)});
  database.wait(50s);
  database.heartbeat();
  EXPECT_EQ(database.read(kSums, CommitNumber{0}), (Numbers{{1, 11}, {2, 22}}));
  EXPECT_THROW(database.read(kSums, CommitNumber{1'000'000}), TryAgain);

  // The cut was seen at `first` when the second commit came, and that is now a minute ago.
  database.wait(15s);
  database.heartbeat();
  EXPECT_THROW(database.read(kSums, CommitNumber{0}), BadRecord);
  EXPECT_EQ(database.read(kSums, first), (Numbers{{1, 13}}));
  EXPECT_EQ(database.read(kSums, second), (Numbers{{1, 14}}));
}

TEST(ConsistentStore, KeepsOnlyLiveRowsOnceItsHistoryHasPassed) {
  TestDatabase database(join_a_and_b, {.tables = {.partitions = 1, .rows_per_call = 2}});
  database.snapshot({put("a", 1, 1), put("a", 2, 2), put("b", 1, 10), put("b", 2, 20)});
  for (Number round = 3; round < 9; ++round) {
    database.commit({put("a", 1, round), put("a", 2, round)});
    database.settle();
  }
  database.commit({erase("a", 2)});
  for (int beat = 0; beat < 3; ++beat) {
    database.wait(2min);
    database.heartbeat();
  }
  database.settle();

  std::map<std::string, bool> logged;
  for (const auto& record : database->read(Topic<Bytes, Bytes>{"weir.test.changelog.sums"})) {
    logged[record.key.value()] = record.value.has_value();
  }
  std::string kinds;
  for (const auto& [key, is_there] : logged) kinds += is_there ? key.substr(0, 1) : "";
  EXPECT_EQ(kinds, "acfnp")
      << "applied, one row, the floor, a serial number and the last positions";
}

/// Follows docs/formats/consistent.md, and uses nothing of Weir's but its JSON rows.
class OutsideReader {
 public:
  void learn(const std::string& key, const Row& record) {
    if (key.starts_with("output/")) {
      Number& next = offsets_[{record.get<std::string>("topic"), record.get<Number>("partition")}];
      next = std::max(next, record.get<Number>("next_offset"));
    } else {
      applied_[{record.get<std::string>("stage"), record.get<Number>("partition")}] =
          record.get<Number>("commit");
      lanes_ = record.get<Row>("lanes");
    }
  }

  std::optional<Number> cut() const {
    std::optional<Number> lowest;
    for (const Cell& stage : lanes_) {
      for (Number task = 0; task < stage.as<Number>(); ++task) {
        const auto lane = applied_.find({std::string(stage.name()), task});
        if (lane == applied_.end()) return std::nullopt;
        lowest = std::min(lowest.value_or(lane->second), lane->second);
      }
    }
    return lowest;
  }

  Numbers table(const std::string& topic, const std::vector<Written<Number, Number>>& records) {
    Numbers rows;
    for (const auto& record : records) {
      const std::map headers(record.headers.begin(), record.headers.end());
      if (record.offset.value >= offsets_[{topic, record.partition.value}] ||
          std::stoll(headers.at("weir.commit").value()) > cut()) {
        continue;
      }
      rows.erase(record.key.value());
      if (record.value) rows[record.key.value()] = *record.value;
    }
    return rows;
  }

 private:
  std::map<std::pair<std::string, Number>, Number> offsets_;
  std::map<std::pair<std::string, Number>, Number> applied_;
  Row lanes_;
};

TEST(Cut, LetsAnOutsideReaderReadTwoTopicsAsOfOneCommit) {
  constexpr Topic<Number, Number> kBalances{"balances"};
  constexpr Topic<Number, Number> kByParity{"by-parity"};
  TestDatabase database(
      [&](Parts& parts) {
        const NumberTable balances = numbers(parts.tables, "a");
        balances.to(kBalances);
        balances.group_by("parity", [](Number value) { return value % 2; }).count().to(kByParity);
      },
      {.driver = {.seed = 5, .steps_between_crashes = 25}});
  Numbers rows{{0, 0}};
  database.snapshot({put("a", 0, 0)});
  std::map<Number, Numbers> history{{0, rows}};
  for (Number round = 1; round <= 30; ++round) {
    std::vector<SourceRow> changes;
    for (Number key = round % 3; key < round; key += 3) {
      changes.push_back(put("a", key, rows[key] += round));
    }
    history[database.commit(changes).value] = rows;
    for (int step = 0; step < 5; ++step) ASSERT_TRUE(database->step());
  }
  const auto balances = database->read(kBalances);
  const auto counts = database->read(kByParity);

  // It stops after each record of the cut's topic, as a reader at any moment might.
  OutsideReader reader;
  std::set<Number> cuts;
  for (const auto& record : database->read(kCutTopic)) {
    reader.learn(record.key.value(), Row::from_json(record.value.value()));
    const std::optional<Number> cut = reader.cut();
    if (!cut || !cuts.insert(*cut).second) continue;
    Numbers expected_counts;
    for (const auto& [key, value] : history.at(*cut)) ++expected_counts[value % 2];
    ASSERT_EQ(reader.table("balances", balances), history.at(*cut));
    ASSERT_EQ(reader.table("by-parity", counts), expected_counts);
  }
  EXPECT_GT(cuts.size(), 3U);
  EXPECT_EQ(*cuts.rbegin(), database.last_commit().value);
}

}  // namespace
}  // namespace weir::test

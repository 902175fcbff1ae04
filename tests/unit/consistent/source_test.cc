// From the database's changes to a table's rows.
#include <algorithm>
#include <chrono>
#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <weir/headers.h>

#include "tests/support/assertions.h"
#include "tests/unit/consistent/database.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;
using Parts = TestDatabase::Parts;

constexpr Topic<Number, Number> kRows{"rows"};
constexpr NumberStore kCounted{"counted"};

void copy_a(Parts& parts) { numbers(parts.tables, "a").to(kRows); }

/// In the order of keys, as "key=value" and the header asked for.
Lines changes(TestDatabase& database, std::string_view header = {}) {
  database.settle();
  Lines lines;
  for (const auto& record : database->read(kRows)) {
    std::string line = std::to_string(record.key.value()) + "=";
    line += record.value ? std::to_string(*record.value) : "-";
    for (const auto& [name, value] : record.headers) {
      if (name == header) line += " " + value.value();
    }
    lines.push_back(line);
  }
  std::ranges::sort(lines);
  return lines;
}

std::string failure_of(TestDatabase& database) {
  const Status ran = database->advance(10s);
  return ran ? "" : ran.error().message;
}

void set_before(KafkaRecord& record, const std::string& before) {
  record.value.replace(0, record.value.find(",\"after\""), "{\"before\":" + before);
}

TEST(ConsistentSource, NetsEachCommit) {
  TestDatabase database(copy_a);
  database.snapshot({put("a", 1, 10), put("a", 2, 20)});
  EXPECT_EQ(changes(database, kSnapshotHeader), (Lines{"1=10 initial", "2=20 initial"}));

  database.commit({put("a", 1, 11), put("a", 1, 10), put("a", 3, 30), erase("a", 3), erase("a", 2),
                   put("a", 2, 21), put("a", 2, 22)});
  EXPECT_EQ(changes(database, kSnapshotHeader), Lines{"2=22"});
}

TEST(ConsistentSource, ATruncateReachesEveryPartitionAndVoidsWhatCameBeforeIt) {
  TestDatabase database(copy_a);
  database.snapshot({put("a", 1, 10), put("a", 2, 20), put("a", 3, 30), put("a", 4, 40)});
  changes(database);
  database.commit({put("a", 5, 50), truncate("a"), put("a", 6, 60), truncate("a"), put("a", 2, 20),
                   put("a", 3, 31)});
  EXPECT_EQ(changes(database), (Lines{"1=-", "3=31", "4=-"}));
}

TEST(ConsistentSource, ARepeatedSnapshotGivesOnlyTheDifference) {
  TestDatabase database(copy_a);
  database.snapshot({put("a", 1, 10), put("a", 2, 20)});
  database.commit({put("a", 3, 30)});
  changes(database);
  database.snapshot({put("a", 1, 10), put("a", 3, 31)});
  EXPECT_EQ(changes(database, kSnapshotHeader), (Lines{"2=- repeated", "3=31 repeated"}));
}

TEST(ConsistentSource, SaysThatATableWithNoSnapshotIsPartial) {
  TestDatabase database(copy_a);
  database.commit({put("a", 1, 10)});
  database.wait(5s);
  EXPECT_EQ(changes(database, kStateHeader), Lines{"1=10 partial"});
  EXPECT_EQ(database.cut().mark.state, TableState::kPartial);
}

TEST(ConsistentSource, SaysThatItIsDegradedOnceATransactionIsSetAside) {
  TestDatabase database(
      copy_a, {.transactions = {.on_incomplete = IncompletePolicy::kSetAside, .patience = 10s}});
  database.snapshot({put("a", 1, 10)});
  EXPECT_EQ(changes(database, kStateHeader), Lines{"1=10"});
  std::vector<KafkaRecord> lost = database.prepare({put("a", 1, 11), put("a", 2, 20)});
  lost.erase(lost.begin() + 1);
  database.write(lost);
  database.commit({put("a", 3, 30)});
  database.wait(20s);
  database.wait(20s);
  EXPECT_EQ(changes(database, kStateHeader), Lines{"3=30 degraded"});
  EXPECT_EQ(database.cut().mark.state, TableState::kDegraded);
}

TEST(ConsistentSource, FollowsAnUpdateOfADeclaredKey) {
  DatabaseOptions options;
  options.decode.tables["public.a"] = {.replica_identity_full = true, .key_columns = {"v"}};
  TestDatabase database(copy_a, options);
  database.snapshot({put("a", 1, 10)});
  changes(database);
  std::vector<KafkaRecord> update = database.prepare({put("a", 1, 11)});
  set_before(update[1], R"({"id":1,"v":10})");
  database.write(update);
  EXPECT_EQ(changes(database), (Lines{"10=-", "11=11"}));
}

TEST(ConsistentSource, EventIdsAreDistinctAndTheSameInEveryRun) {
  const auto ids = [](const DatabaseOptions& options) {
    TestDatabase database(copy_a, options);
    database.snapshot({put("a", 1, 10), put("a", 2, 10)});
    database.commit({put("a", 1, 11), put("a", 2, 11)});
    database.commit({put("a", 1, 10)});
    return changes(database, kEventIdHeader);
  };
  const Lines first = ids({});
  EXPECT_EQ(ids({.driver = {.seed = 3, .steps_between_crashes = 20}, .tables = {.partitions = 3}}),
            first);
  std::set<std::string> distinct;
  for (const std::string& line : first) distinct.insert(line.substr(line.find(' ')));
  EXPECT_EQ(distinct.size(), 5U);
}

class KeylessSource : public testing::Test {
 protected:
  static SourceRow click(Number value, char op = 'c') {
    return {.table = "a", .op = op, .after = op == 'd' ? Row() : Row().set("v", value)};
  }

  void commit(const SourceRow& row, const std::string& before) {
    std::vector<KafkaRecord> records = database_.prepare({row});
    set_before(records[1], before);
    database_.write(records);
  }

  TestDatabase database_{[](Parts& parts) {
    parts.tables.keyless_table("clicks", "public.a")
        .group_by("by-value", [](const Row& row) { return row.get<Number>("v"); })
        .count(kCounted);
  }};
};

TEST_F(KeylessSource, CountsEqualRows) {
  database_.snapshot({click(1), click(1), click(1), click(2)});
  commit(click(0, 'd'), R"({"v":1})");
  commit(click(2, 'u'), R"({"v":1})");
  EXPECT_EQ(database_.read(kCounted, CommitNumber{0}), (Numbers{{1, 3}, {2, 1}}));
  EXPECT_EQ(database_.read(kCounted), (Numbers{{1, 1}, {2, 2}}));

  commit(click(0, 'd'), R"({"v":1,"added":null})");
  EXPECT_EQ(database_.read(kCounted), (Numbers{{2, 2}}));
  database_.commit({click(3), truncate("a"), click(2)});
  EXPECT_EQ(database_.read(kCounted), (Numbers{{2, 1}}));
  EXPECT_EQ(database_.cut().mark.state, TableState::kConsistent);
}

TEST_F(KeylessSource, IsDegradedByTheRemovalOfAnUnknownRowUntilASnapshot) {
  database_.snapshot({click(1), click(2)});
  commit(click(0, 'd'), R"({"v":1,"added":"default"})");
  EXPECT_EQ(database_.cut().mark.state, TableState::kDegraded);
  database_->crash_and_restart();
  EXPECT_EQ(database_.cut().mark.state, TableState::kDegraded);
  database_.snapshot({click(2), click(3)});
  EXPECT_EQ(database_.cut().mark.state, TableState::kConsistent);
  EXPECT_EQ(database_.read(kCounted), (Numbers{{2, 1}, {3, 1}}));
}

TEST_F(KeylessSource, StopsAtADeleteWithNoBeforeImage) {
  database_.commit({click(0, 'd')});
  EXPECT_TRUE(mentions(failure_of(database_), "REPLICA IDENTITY FULL"));
}

TEST(ConsistentSource, StopsIfATableThatIsReadByKeyHasNone) {
  TestDatabase database(copy_a, {.driver = {.config = {.on_bad_record = BadRecordPolicy::kSkip}}});
  database.commit({{.table = "a", .after = Row().set("v", 1)}});
  EXPECT_TRUE(mentions(failure_of(database), "public.a has no key; read it with keyless_table()"));
}

TEST(ConsistentSource, RefusesWhatCouldNeverBeConsistent) {
  const auto mistake = [](const TransactionOptions& options, const char* table, bool filtered) {
    Builder builder;
    auto transactions =
        Debezium(builder, {.prefix = "shop", .tables = {"public.a"}}).transactions("txns", options);
    if (filtered) transactions = transactions.filter(&TransactionChunk::is_snapshot);
    ConsistentTables(transactions).table("rows", table);
    const Result<Topology> built = builder.build();
    return built ? "" : built.error().message;
  };
  EXPECT_EQ(mistake({}, "public.a", false), "");
  EXPECT_TRUE(mentions(mistake({.order = CommitOrder::kAny}, "public.a", false), "kStrict"));
  EXPECT_TRUE(mentions(mistake({}, "public.a", true), "needs every transaction"));
  EXPECT_TRUE(mentions(mistake({}, "public.typo", false), "public.typo is not read"));
  EXPECT_TRUE(mentions(mistake({}, "a", false), "as in public.a"));
}

TEST(ConsistentSource, RefusesAJoinOfTwoDatabases) {
  Builder builder;
  const auto table = [&](const std::string& prefix) {
    const ConsistentTables tables(Debezium(builder, {.prefix = prefix}).transactions(prefix));
    return tables.table<Number>(prefix + "-a", "public.a");
  };
  table("one").join("both", table("two"), [](const Row& left, const Row&) { return left; });
  EXPECT_TRUE(mentions(builder.build().error().message, "2 timelines reach it"));
}

TEST(RowKey, IsEqualForEqualValuesAndTellsNullApart) {
  EXPECT_EQ(RowKey::of(7, "x"), RowKey(Row().set("a", Decimal("7.00")).set("b", "x")));
  EXPECT_EQ(RowKey::of(7, std::nullopt), RowKey::of(7, std::optional<int>()));
  EXPECT_LT(RowKey::of(7, std::nullopt), RowKey::of(7, 0));
  EXPECT_LT(RowKey::of(-1, 9), RowKey::of(7, std::nullopt));
}

TEST(RowKey, GoesToJsonAndBack) {
  for (const char* json : {"[]", "[119,null]", R"([-2.25,true,false,"a\u0000\"b",0,-300])",
                           "[123456789012345678901234567890]"}) {
    EXPECT_EQ(Codec<RowKey>::to_json(Codec<RowKey>::from_json(json)), json);
  }
  EXPECT_EQ(Codec<RowKey>::from_json("[119,null]"), RowKey::of(119, std::nullopt));
  const RowKey dated = RowKey::of(1, Instant(5s));
  EXPECT_EQ(Codec<RowKey>::from_json(Codec<RowKey>::to_json(dated)), dated);
  for (const char* wrong : {"119", "{}", "null", "\"x\"", R"([1],"other":2)"}) {
    EXPECT_THROW(Codec<RowKey>::from_json(wrong), BadRecord) << wrong;
  }
}

}  // namespace
}  // namespace weir::test

// What Debezium really wrote, against what the database said. tests/data/types/record made the
// recordings of the modes.
#include <algorithm>
#include <map>
#include <set>

#include "tests/unit/rows/records.h"

namespace weir::rows_test {
namespace {

using Types = decltype(TableOptions::column_types);
using Names = std::set<std::string, std::less<>>;

struct Mode {
  std::string database;
  std::string name;
  Types declared{};
  /// Columns that the connector rounds or drops in this mode, or sends in a form of its own.
  Names different{};
};

Types with(Types types, const std::string& type, const Names& columns) {
  for (const std::string& column : columns) types[column] = type;
  return types;
}

std::vector<Mode> postgres_modes() {
  const Names decimals = {"fixed", "whole", "loose", "cost", "cash"};
  return {
      {"postgres", "default"},
      {"postgres", "flat"},
      {"postgres", "nanos"},
      {"postgres", "numbers", {{"raw", "bytes(base64url)"}}},
      {"postgres",
       "strings",
       with({{"raw", "bytes(hex)"}}, "decimal", decimals),
       {"span", "pairs"}},
      {"postgres", "structured", {{"span", "duration"}}, {"clockz"}},
      {"postgres",
       "doubles",
       {{"raw", "bytes"}},
       {"fixed", "whole", "loose", "cost", "cash", "amounts", "clock", "stamp"}},
      {"postgres",
       "bare",
       {{"fixed", "decimal(base64, 9)"},
        {"whole", "decimal(base64, 0)"},
        {"loose", "decimal"},
        {"cost", "decimal(base64, 2)"},
        {"cash", "decimal(base64, 2)"},
        {"raw", "bytes"},
        {"single", "float"},
        {"twice", "double"},
        {"day", "date"},
        {"clock", "time(us)"},
        {"clock3", "time(ms)"},
        {"stamp", "datetime(us)"},
        {"stamp3", "datetime(ms)"},
        {"zoned", "instant"},
        {"span", "duration(us)"},
        {"amounts", "decimal(base64, 2)[]"},
        {"days", "date[]"},
        {"stamps", "datetime(us)[]"},
        {"moments", "instant[]"}}},
  };
}

std::vector<Mode> mysql_modes() {
  const Names binary = {"raw", "filled", "lump"};
  return {
      {"mysql", "default"},
      {"mysql", "flat"},
      {"mysql", "nanos", {}, {"stamp0"}},
      {"mysql", "numbers", with({}, "bytes(base64url)", binary)},
      {"mysql", "strings", with({}, "bytes(hex)", binary)},
      {"mysql", "structured", with({}, "time", {"clock", "clock0"})},
      {"mysql", "doubles", with({}, "bytes", binary), {"fixed", "whole", "clock", "stamp"}},
      {"mysql",
       "bare",
       {{"fixed", "decimal(base64, 30)"},
        {"whole", "decimal(base64, 0)"},
        {"day", "date"},
        {"clock", "time(us)"},
        {"clock0", "time(us)"},
        {"stamp", "datetime(us)"},
        {"stamp3", "datetime(ms)"},
        {"stamp0", "datetime(ms)"},
        {"zoned", "instant"}}},
  };
}

std::vector<Change> changes_of(const Mode& mode, const std::string& table_name) {
  const std::string table = (mode.database == "mysql" ? "types." : "public.") + table_name;
  const std::string topic = mode.name + "." + (table_name == "message" ? table_name : table);
  const TableOptions declared{.column_types = mode.declared};
  cdc::Decoder decoder(
      {.tables = {{table, declared}, {"message", declared}}, .flattened = mode.name == "flat"});
  std::vector<Change> changes;
  for (const Message& message : read_capture("types/" + mode.database)) {
    if (message.topic != topic) continue;
    const cdc::Event& event = decode(decoder, message);
    if (event.kind == cdc::EventKind::kChange) changes.push_back(event.change);
  }
  return changes;
}

void expect_same(const Cell& got, const Cell& truth) {
  SCOPED_TRACE(truth.name());
  ASSERT_EQ(got.state(), truth.state());
  if (!truth.has_value()) return;
  if (truth.type() == CellType::kStruct) {
    for (const Cell& member : truth.cells()) expect_same(got.cells()[member.name()], member);
  } else if (truth.type() == CellType::kNumber || got.type() == CellType::kNumber) {
    EXPECT_EQ(Decimal(got.to_string()), truth.as<Decimal>());
  } else {
    EXPECT_EQ(got.to_string(), truth.to_string());
  }
}

class Modes : public ::testing::TestWithParam<Mode> {};

TEST_P(Modes, GiveWhatTheDatabaseHolds) {
  const Mode& mode = GetParam();
  std::map<int, Row> truth;
  for (const Row& row : read_lines("types/" + mode.database + ".truth.jsonl")) {
    truth[row.get<int>("id")] = row;
  }
  const std::vector<Change> changes = changes_of(mode, "wide");
  ASSERT_EQ(changes.size(), 6U);
  for (const Change& change : changes) {
    const int id = change.key.get<int>("id");
    SCOPED_TRACE(id);
    EXPECT_EQ(change.kind, id < 10 ? ChangeKind::kRead : ChangeKind::kInsert);
    EXPECT_EQ(change.after.size(), truth.at(id).size());
    for (const Cell& cell : truth.at(id)) {
      if (!mode.different.contains(cell.name())) expect_same(change.after[cell.name()], cell);
    }
  }
}

TEST_P(Modes, GiveEachHalfOfAKeyUpdateTheKeyOfTheOther) {
  Mode mode = GetParam();
  if (mode.name == "bare") mode.declared["amount"] = "decimal(base64, 2)";
  const std::vector<Change> changes = changes_of(mode, "keyed");
  ASSERT_GE(changes.size(), 3U);
  EXPECT_FALSE(changes[0].is_key_update());
  EXPECT_EQ(changes[0].key.get<std::string>("name"), "a\"\\\n");
  EXPECT_EQ(changes[1].kind, ChangeKind::kDelete);
  EXPECT_EQ(changes[1].key, changes[0].key);
  EXPECT_NE(changes[1].key, changes[2].key);
  EXPECT_EQ(changes[1].other_key, changes[2].key);
  EXPECT_EQ(changes[2].other_key, changes[1].key);
  // On PostgreSQL the record has 0 for this NOT NULL column.
  EXPECT_EQ(changes[1].before.get<std::optional<int>>("count"),
            mode.database == "mysql" ? std::optional(7) : std::nullopt);
  EXPECT_EQ(changes[1].before_is_partial, mode.database == "postgres");
}

class PostgresModes : public Modes {};

TEST_P(PostgresModes, NeverTakeAPlaceholderForData) {
  const std::vector<Change> changes = changes_of(GetParam(), "toasted");
  ASSERT_EQ(changes.size(), 4U);
  EXPECT_FALSE(changes[0].after.has_unchanged());
  // For these the connector itself can send null, in some modes or in all.
  const Names lost = {"raw", "raws", "loose", "days", "amounts", "ratios", "flags"};
  for (const Change& update : {changes[1], changes[3]}) {
    EXPECT_EQ(update.after.size(), changes[0].after.size());
    for (const Cell& cell : update.after) {
      if (cell.name() == "id" || cell.name() == "revision") continue;
      EXPECT_TRUE(cell.is_unchanged() || (cell.is_null() && lost.contains(cell.name())))
          << cell.name() << " is " << cell.to_json();
    }
  }
}

TEST_P(PostgresModes, KnowInfinity) {
  const std::vector<Change> changes = changes_of(GetParam(), "extremes");
  ASSERT_GE(changes.size(), 3U);
  for (const char* column : {"day", "stamp", "stamp3", "zoned"}) {
    EXPECT_EQ(changes[0].after[column].to_string(), "infinity") << column;
    EXPECT_EQ(changes[1].after[column].to_string(), "-infinity") << column;
  }
  EXPECT_EQ(changes[0].after.get<Date>("day"), Date::max());
  EXPECT_EQ(changes[1].after.get<Instant>("zoned"), Instant::min());
  EXPECT_EQ(changes[2].after["zoned"].to_string(), "0001-01-01T00:00:00Z");
}

TEST_P(PostgresModes, GiveTheBytesOfALogicalMessage) {
  Mode mode = GetParam();
  if (mode.declared.contains("raw")) mode.declared = {{"content", mode.declared["raw"]}};
  if (mode.name == "bare") mode.declared.clear();
  const std::vector<Change> changes = changes_of(mode, "message");
  ASSERT_EQ(changes.size(), 1U);
  EXPECT_EQ(changes[0].to_json(), R"({"table":"","op":"message","key":{"prefix":"note"},)"
                                  R"("after":{"prefix":"note","content":"AP/+EA=="}})");
  EXPECT_EQ(changes[0].after["content"].type(), CellType::kBytes);
}

std::string name_of(const ::testing::TestParamInfo<Mode>& mode) { return mode.param.name; }
void PrintTo(const Mode& mode, std::ostream* out) { *out << mode.name; }

INSTANTIATE_TEST_SUITE_P(Postgres, Modes, ::testing::ValuesIn(postgres_modes()), name_of);
INSTANTIATE_TEST_SUITE_P(Mysql, Modes, ::testing::ValuesIn(mysql_modes()), name_of);
INSTANTIATE_TEST_SUITE_P(Postgres, PostgresModes, ::testing::ValuesIn(postgres_modes()), name_of);

TEST(Recorded, ASchemaGivesEachColumnItsTypeEvenWhenNull) {
  using enum CellType;
  const std::vector<Change> changes = changes_of({"postgres", "default"}, "wide");
  for (const auto& [column, type] : std::map<std::string, CellType>{{"flag", kBool},
                                                                    {"small", kInteger},
                                                                    {"single", kFloat},
                                                                    {"twice", kDouble},
                                                                    {"fixed", kDecimal},
                                                                    {"loose", kDecimal},
                                                                    {"words", kText},
                                                                    {"docb", kJson},
                                                                    {"uid", kUuid},
                                                                    {"raw", kBytes},
                                                                    {"day", kDate},
                                                                    {"clock", kTime},
                                                                    {"stamp", kDateTime},
                                                                    {"zoned", kInstant},
                                                                    {"span", kDuration},
                                                                    {"numbers", kArray},
                                                                    {"spot", kStruct}}) {
    for (const Change& change : changes) EXPECT_EQ(change.after[column].type(), type) << column;
  }
  EXPECT_EQ(changes_of({"postgres", "nanos"}, "extremes").at(0).after["loose"].to_json(),
            "\"NaN\"");
}

TEST(Recorded, MysqlExtremesAndTruncate) {
  const std::vector<Change> extremes = changes_of({"mysql", "default"}, "extremes");
  EXPECT_EQ(extremes.at(0).after["clock"].to_string(), "838:59:59");
  EXPECT_EQ(extremes.at(1).after["clock"].to_string(), "-12:34:56.5");
  const Mode precise{"mysql", "strings", {{"bigu", "decimal"}}};
  EXPECT_EQ(changes_of(precise, "extremes").at(0).after.get<std::uint64_t>("bigu"),
            ~std::uint64_t{0});
  EXPECT_EQ(changes_of({"mysql", "default"}, "keyed").at(3).to_json(),
            R"({"table":"types.keyed","op":"truncate","key":null})");
}

TEST(Recorded, SnapshotRowsAreMarked) {
  const std::vector<Change> wide = changes_of({"postgres", "default"}, "wide");
  EXPECT_EQ(wide.at(1).snapshot, SnapshotMark::kMiddle);
  EXPECT_EQ(wide.at(2).snapshot, SnapshotMark::kLast);
  EXPECT_EQ(wide.at(3).snapshot, SnapshotMark::kNone);
  const Change again = changes_of({"postgres", "default"}, "extremes").at(3);
  EXPECT_EQ(again.kind, ChangeKind::kRead);
  EXPECT_EQ(again.snapshot, SnapshotMark::kIncremental);
  EXPECT_EQ(again.transaction, TransactionRef());
}

TEST(Recorded, AFlattenedRecordKeepsWhatWasAddedToIt) {
  for (const char* database : {"postgres", "mysql"}) {
    const Change whole = changes_of({database, "default"}, "keyed").at(2);
    const Change flat = changes_of({database, "flat"}, "keyed").at(2);
    EXPECT_EQ(flat.to_json(), whole.to_json());
    EXPECT_EQ(flat.transaction.id, whole.transaction.id);
    EXPECT_EQ(flat.position.to_string(), whole.position.to_string());
    EXPECT_EQ(flat.source_time, floor<Duration>(whole.source_time));
  }
}

// The truth files count each transaction's changes by table, as END does.
TEST(Recorded, RowsAndMarkersNameTheSameTransactionsAsTheDatabase) {
  using Counts = std::map<std::pair<std::string, std::string>, std::int64_t>;
  const auto bare = [](const std::string& table) { return table.substr(table.find('.') + 1); };
  for (const std::string name : {"pg-shop", "mysql-shop", "pg-edges"}) {
    Counts truth;
    for (const Row& commit : read_lines("captures/" + name + ".truth.jsonl.zst")) {
      if (!commit["id"].has_value()) continue;
      for (const Cell& count : commit["events"].cells()) {
        truth[{commit["id"].to_string(), bare(std::string(count.name()))}] = count.as<int>();
      }
    }
    Counts rows;
    Counts ends;
    cdc::Decoder decoder;
    for (const Message& message : read_capture("captures/" + name)) {
      const cdc::Event& event = decode(decoder, message);
      if (event.kind == cdc::EventKind::kChange && !event.change.transaction.id.empty()) {
        ++rows[{event.change.transaction.id, bare(event.change.table)}];
      } else if (event.kind == cdc::EventKind::kEnd) {
        for (const auto& [table, count] : event.marker.tables)
          ends[{event.marker.id, bare(table)}] = count;
      }
    }
    EXPECT_EQ(rows, ends) << name;
    std::erase_if(rows, [](const auto& entry) { return entry.first.second.empty(); });  // Messages.
    EXPECT_EQ(rows, truth) << name;
  }
}

}  // namespace
}  // namespace weir::rows_test

#include <map>
#include <random>

#include <weir/bigtable.h>

#include "tests/unit/latest/events.h"
#include "tests/unit/latest/rig.h"

namespace weir::test {
namespace {

/// The rows after these entries, as JSON by key. Each change must start from the row as it was.
Result<std::map<std::string, std::string>> folded(const Strings& entries,
                                                  BigtableOptions options = {},
                                                  const DriverOptions& driving = {
                                                      .partitions = 1}) {
  options.topic = "entries";
  Builder builder;
  bigtable_changes(builder, "carts", options).to(kChanges);
  TestDriver driver(builder.build(), driving);
  for (const std::string& entry : entries) driver.write_raw("entries", {.value = entry});
  if (const Status ran = driver.run(); !ran) return ran.error();

  std::map<std::string, std::string> rows;
  for (const auto& record : driver.read(kChanges)) {
    const Change& change = *record.value;
    const std::string key = change.key["row_key"].to_string();
    EXPECT_EQ(change.kind == ChangeKind::kInsert, !rows.contains(key));
    EXPECT_EQ(change.kind == ChangeKind::kDelete, change.after.empty());
    EXPECT_EQ(change.before.to_json(), rows.try_emplace(key, "{}").first->second);
    rows[key] = change.after.to_json();
    if (change.after.empty()) rows.erase(key);
  }
  return rows;
}

/// A table that takes random mutations one after another, and writes down their entries.
struct ModelBigtable {
  using Versions = std::map<std::int64_t, std::string>;

  void mutate(std::mt19937_64& random, std::int64_t now) {
    const std::string key = "cart#" + std::to_string(random() % 2);
    const std::string column(1, static_cast<char>('a' + random() % 2));
    const auto time = static_cast<std::int64_t>(1 + random() % 6);
    Versions& versions = rows[key][column];
    if (const std::uint64_t choice = random() % 12; choice == 0) {
      rows[key].clear();
      entries.push_back(delete_family(key, now).to_json());
    } else if (choice < 5) {
      const auto end = static_cast<std::int64_t>(random() % 3);
      versions.erase(versions.lower_bound(time),
                     end == 0 ? versions.end() : versions.lower_bound(time + end));
      entries.push_back(delete_cells(key, now, column)
                            .set("timestampFrom", time)
                            .set("timestampTo", end == 0 ? 0 : time + end)
                            .to_json());
    } else {
      versions[time] = std::to_string(now);
      entries.push_back(
          set_cell(key, now, column, versions[time]).set("timestamp", time).to_json());
    }
  }

  std::map<std::string, std::string> json() const {
    std::map<std::string, std::string> all;
    for (const auto& [key, columns] : rows) {
      Row row = Row().set("row_key", key);
      for (const auto& [column, versions] : columns) {
        if (!versions.empty()) row.set("cart:" + column, versions.rbegin()->second);
      }
      if (row.size() > 1) all[key] = row.to_json();
    }
    return all;
  }

  std::map<std::string, std::map<std::string, Versions>> rows;
  Strings entries;
};

TEST(Bigtable, FoldsEntriesInAnyOrderIntoTheTablesRows) {
  for (std::uint64_t seed = 0; seed < 60 && !HasFailure(); ++seed) {
    std::mt19937_64 random(seed);
    ModelBigtable model;
    for (std::int64_t now = 1; now <= 40; ++now) model.mutate(random, now);
    Strings entries = model.entries;
    for (int i = 0; i < 15; ++i) entries.push_back(model.entries[random() % 40]);
    for (std::size_t i = entries.size(); i > 1; --i)
      std::swap(entries[i - 1], entries[random() % i]);
    EXPECT_EQ(*folded(entries, {}, {.seed = seed, .steps_between_crashes = 40}), model.json())
        << seed;
  }
}

TEST(Bigtable, ReadsEachSpellingOfAnEntry) {
  const std::string head = R"({"modType":"SET_CELL","columnFamily":"cart",)";
  const std::map<std::string, std::string> expected{{"k", R"({"row_key":"k","cart:c":"é"})"}};
  EXPECT_EQ(*folded({head + R"("rowKey":"k","commitTimestamp":"9","column":"c","value":"é"})"}),
            expected);
  EXPECT_EQ(
      *folded({head + R"("rowKey":"aw==","commitTimestamp":9,"column":"Yw==","value":"w6k="})"},
              {.encoding = BigtableEncoding::kBase64}),
      expected);
  EXPECT_EQ(*folded({head + R"("rowKey":"k","commitTimestamp":9,"column":{"bytes":"c"},)"
                            R"("timestamp":{"long":5},"value":{"bytes":"\u00c3\u00a9"}})"}),
            expected);
}

TEST(Bigtable, ASetOutlivesADeleteOfItsOwnMutation) {
  const std::string set = set_cell("k", 5, "c", "new").to_json();
  const std::string clear = delete_family("k", 5).to_json();
  EXPECT_EQ(folded({set, clear})->size(), 1);
  EXPECT_EQ(folded({clear, set})->size(), 1);
}

TEST(Bigtable, KeepsOnlySoManyVersions) {
  const Strings entries{set_cell("k", 1, "c", "1").to_json(), set_cell("k", 2, "c", "2").to_json(),
                        delete_cells("k", 3, "c").set("timestampFrom", 2).to_json()};
  EXPECT_EQ(folded(entries, {.versions = 2})->at("k"), R"({"row_key":"k","cart:c":"1"})");
  EXPECT_TRUE(folded(entries, {.versions = 1})->empty());
}

TEST(Bigtable, GivesColumnsTheirDeclaredTypes) {
  const BigtableOptions typed{
      .column_types = {{"cart:n", "int64"}, {"cart:id", "integer"}, {"cart:sum", "decimal"}}};
  EXPECT_EQ(
      folded({set_cell("k", 1, "n", Bytes("\0\0\0\0\0\0\1\2", 8)).to_json(),
              set_cell("k", 1, "id", "42").to_json(), set_cell("k", 1, "sum", "1.50").to_json()},
             typed)
          ->at("k"),
      R"({"row_key":"k","cart:id":42,"cart:n":258,"cart:sum":"1.50"})");
  EXPECT_TRUE(fails_with(folded({set_cell("k", 1, "id", "x").to_json()}, typed),
                         {"topic entries", "cart:id"}));
  EXPECT_TRUE(fails_with(folded({delete_family("k", 1).set("modType", "UNKNOWN").to_json()}),
                         {"\"UNKNOWN\"", "SET_CELL"}));
}

}  // namespace
}  // namespace weir::test

// tests/oracle/retailer_test.cc has Connect's own converter read these records.
#include <weir/warehouse.h>

#include "tests/unit/latest/rig.h"

namespace weir::test {
namespace {

constexpr Topic<Row, Row> kCurrent{"current"};

TestDriver current_lines(bool change_fields) {
  Builder builder;
  write_current_rows(latest_per_key(builder.stream(kChanges), "lines", kLines),
                     {.topic = "current", .change_fields = change_fields});
  return TestDriver(builder.build());
}

TEST(Warehouse, ADeleteIsATombstoneUnderAKeyWithNoNull) {
  TestDriver driver = current_lines(false);
  driver.write(kChanges, std::nullopt, changed(2, line(7, std::nullopt, 100), {}));
  const auto records = driver.read(kCurrent);
  ASSERT_EQ(records.size(), 1);
  EXPECT_EQ((*records[0].key)["payload"].to_json(), R"({"_key":"[7,null]"})");
  EXPECT_EQ(records[0].value, std::nullopt);
}

// The table keeps its rows through the rebuilds, and takes each record as BigQuery's rules say.
TEST(Warehouse, SequenceNumbersKeepARebuildFromTakingARowBack) {
  for (std::uint64_t seed = 0; seed < 10 && !HasFailure(); ++seed) {
    std::mt19937_64 random(seed);
    const LineHistory history(random, {});
    std::map<std::string, Row> table;
    const auto build = [&](const std::vector<Change>& changes) {
      TestDriver driver = current_lines(true);
      for (const Change& change : changes) driver.write(kChanges, std::nullopt, change);
      for (const auto& record : driver.read(kCurrent)) {
        const auto row = record.value->get<Row>("payload");
        Row& held = table[row.get<std::string>("_key")];
        const char* number = "_CHANGE_SEQUENCE_NUMBER";
        if (row[number].stored() >= held[number].stored()) held = row;
      }
      Strings live;
      for (const auto& [key, row] : table) {
        if (row["_CHANGE_TYPE"].stored() == "UPSERT")
          live.push_back(key + row["amount"].to_string());
      }
      return live;
    };
    const Strings first = build(history.changes);
    EXPECT_EQ(first.size(), history.rows.size());
    EXPECT_EQ(build({history.changes.begin(), history.changes.begin() + 30}), first) << seed;
    std::vector<Change> part = history.scrambled(random);
    part.resize(part.size() / 2);
    // With before-images, a gap would look like a second row under the key until it was filled.
    for (Change& change : part) change.before_is_partial = true;
    EXPECT_EQ(build(part), first) << seed;
    EXPECT_EQ(build(history.scrambled(random)), first) << seed;
  }
}

TEST(Warehouse, RefusesWhatConnectCouldNotTake) {
  const auto failure = [](const Row& row) {
    TestDriver driver = current_lines(false);
    driver.write(kChanges, std::nullopt, changed(1, {}, row));
    return driver.run();
  };
  EXPECT_TRUE(fails_with(failure(line(1, 1, 1).set("_key", 1)), {"\"_key\"", "rename it"}));
  EXPECT_TRUE(fails_with(failure(line(1, 1, 1).set("n", Decimal("NaN"))), {"\"n\" is NaN"}));
  EXPECT_TRUE(fails_with(failure(line(1, 1, 1).set("d", Date::max())), {"\"d\" is infinity"}));
}

}  // namespace
}  // namespace weir::test

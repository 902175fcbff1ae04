// Dedup by position against the number of changes that the database made.
#include <map>
#include <set>

#include <weir/dedup.h>

#include "tests/oracle/recorded.h"

namespace weir::test {
namespace {

using PerTable = std::map<std::string, std::int64_t>;

PerTable changes_made(const std::string& capture) {
  PerTable made;
  for (const Row& commit : recorded(capture + ".truth")) {
    for (const Cell& table : commit["events"].cells())
      made[std::string(table.name())] += table.as<int>();
  }
  return made;
}

struct Sifted {
  PerTable passed{};
  std::size_t distinct = 0;
  std::int64_t dropped = 0;  ///< Since the last restart.
};

Sifted sift(const std::string& capture, const DriverOptions& options) {
  constexpr Topic<Row, Change> kChanges{"changes"};
  Builder builder;
  dedup_by_position(Debezium(builder, {.prefix = "shop"}), "marks").to(kChanges);
  TestDriver driver(builder.build(), options);
  driver.load_capture(capture_path(capture));

  Sifted sifted;
  std::set<std::string> distinct;
  for (const auto& record : driver.read(kChanges)) {
    const Change& change = *record.value;
    if (change.kind == ChangeKind::kRead) continue;
    ++sifted.passed[change.table];
    distinct.insert(change.position.to_string() + change.to_json());
  }
  sifted.distinct = distinct.size();
  sifted.dropped = driver.progress().counts.drops["duplicate"];
  return sifted;
}

class CrashedConnector : public testing::TestWithParam<std::string> {};

TEST_P(CrashedConnector, EachChangePassesOnce) {
  const PerTable made = changes_made(GetParam());
  std::size_t total = 0;
  for (const auto& [table, count] : made) total += static_cast<std::size_t>(count);

  const Sifted calm = sift(GetParam(), {});
  EXPECT_EQ(calm.passed, made);
  EXPECT_EQ(calm.distinct, total);
  EXPECT_GT(calm.dropped, 0);
  for (std::uint64_t seed = 1; seed <= 2; ++seed) {
    const Sifted rough = sift(GetParam(), {.seed = seed, .steps_between_crashes = 25});
    EXPECT_EQ(rough.passed, made) << "seed " << seed;
    EXPECT_EQ(rough.distinct, total) << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(DedupByPosition, CrashedConnector,
                         testing::Values("pg-crash", "pg-crash-3.4", "mysql-crash",
                                         "mysql-crash-3.4"));

TEST(DedupByPosition, KeepsEveryRowOfACopyAndOfTablesWithPoorKeys) {
  for (const char* capture : {"pg-edges", "mysql-retailer"}) {
    EXPECT_EQ(sift(capture, {.seed = 1, .steps_between_crashes = 25}).passed, changes_made(capture))
        << capture;
  }
}

}  // namespace
}  // namespace weir::test

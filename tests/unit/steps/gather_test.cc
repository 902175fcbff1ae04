#include <map>
#include <random>
#include <vector>

#include <weir/gather.h>

#include "tests/unit/steps/steps.h"

namespace weir::test {
namespace {

using Changes = std::vector<Change>;
using Chunks = std::vector<TransactionChunk>;

constexpr Topic<Row, Family> kFamilies{"families"};
constexpr const char* kOrders = "public.orders";
constexpr const char* kItems = "public.items";

GatherOptions by_order_id() {
  return {.parent = kOrders, .child = kItems, .foreign_key = {"order_id"}};
}

Row id_row(std::int64_t id) { return Row().set("id", id); }
Row item_row(std::int64_t id, std::int64_t order) { return id_row(id).set("order_id", order); }

Change change_of(const char* table, ChangeKind kind, const Row& row, const Row& other_key = {}) {
  return {.table = table,
          .kind = kind,
          .key = id_row(row.get<std::int64_t>("id")),
          .after = kind == ChangeKind::kDelete ? Row() : row,
          .other_key = other_key};
}

Change insert(const char* table, const Row& row) {
  return change_of(table, ChangeKind::kInsert, row);
}

Chunks cut(const Changes& changes, std::int64_t commit, std::size_t rows) {
  Chunks chunks;
  for (std::size_t at = 0; at < changes.size(); at += rows) {
    const std::size_t end = std::min(changes.size(), at + rows);
    chunks.push_back({.id = std::to_string(commit),
                      .commit = {commit},
                      .preceding = static_cast<std::int64_t>(at),
                      .first = at == 0,
                      .last = end == changes.size(),
                      .changes = {changes.data() + at, changes.data() + end}});
  }
  return chunks;
}

/// Each input record stands for the chunks of one batch, which so arrive within one call.
TestDriver gathering(const std::vector<Chunks>& batches, const GatherOptions& options,
                     DriverOptions driving = {}) {
  Builder builder;
  const auto chunks = builder.stream(kIn).flat_map(
      [batches](const std::string& index) { return batches[std::stoul(index)]; });
  gather_children(chunks, "gathered", options).to(kFamilies);
  driving.partitions = 1;
  return TestDriver(builder.build(), driving);
}

std::vector<Family> families_from(TestDriver& driver, std::size_t batches) {
  for (std::size_t index = 0; index < batches; ++index)
    driver.write(kIn, "", std::to_string(index));
  std::vector<Family> families;
  for (const auto& record : driver.read(kFamilies)) families.push_back(*record.value);
  return families;
}

std::vector<Chunks> one_by_one(const Chunks& chunks) {
  std::vector<Chunks> batches;
  for (const TransactionChunk& chunk : chunks) batches.push_back({chunk});
  return batches;
}

/// The same whether the transaction is one chunk or many.
void expect_families(const Changes& changes, const GatherOptions& options,
                     const std::vector<Family>& expected) {
  for (const std::size_t rows : {std::size_t{1}, changes.size()}) {
    const auto batches = one_by_one(cut(changes, 1, rows));
    TestDriver driver = gathering(batches, options);
    EXPECT_EQ(families_from(driver, batches.size()), expected) << rows << " rows a chunk";
  }
}

/// Two whole tables under random changes, with deferred constraints and few keys.
class RandomShop {
 public:
  explicit RandomShop(std::uint64_t seed) : random_(seed) {}

  /// Returns a transaction's changes, and adds the families that a query would find at its commit.
  Changes transact(std::vector<Family>& families) {
    changes_.clear();
    for (Table* table : {&orders_, &items_}) {
      for (auto& [id, held] : *table) held.written = 0;
    }
    for (auto left = 1 + random_() % 20; left > 0; --left) {
      random_() % 3 == 0 ? change(kOrders, orders_) : change(kItems, items_);
    }
    for (const Row& order : written(orders_)) {
      Family& family = families.emplace_back(order, written(items_));
      std::erase_if(family.children,
                    [&](const Row& item) { return !(item["order_id"] == order["id"]); });
    }
    return changes_;
  }

 private:
  struct Held {
    Row row;
    int written = 0;  ///< When this transaction inserted it or, if it is an item, first wrote it.
  };
  using Table = std::map<std::int64_t, Held>;

  static std::vector<Row> written(const Table& table) {
    std::map<int, Row> by_time;
    for (const auto& [id, held] : table) {
      if (held.written != 0) by_time[held.written] = held.row;
    }
    std::vector<Row> rows;
    rows.reserve(by_time.size());
    for (const auto& [time, row] : by_time) rows.push_back(row);
    return rows;
  }

  void change(const char* name, Table& table) {
    const bool is_item = &table == &items_;
    const auto any_id = [&](bool item) {
      return static_cast<std::int64_t>(random_() % (item ? 12 : 5));
    };
    const std::int64_t id = any_id(is_item);
    const std::int64_t other = any_id(is_item);
    Row row = id_row(id).set("version", ++clock_);
    if (is_item) row.set("order_id", any_id(false));

    const auto dice = random_() % 40;
    if (dice == 0) {
      table.clear();
      changes_.push_back({.table = name, .kind = ChangeKind::kTruncate});
    } else if (!table.contains(id)) {
      table[id] = {row, clock_};
      changes_.push_back(insert(name, row));
    } else if (dice < 16) {
      table.erase(id);
      changes_.push_back(change_of(name, ChangeKind::kDelete, row));
    } else {
      int written = table.extract(id).mapped().written;
      if (is_item && written == 0) written = clock_;
      if (dice < 28 && other != id && !table.contains(other)) {
        changes_.push_back(change_of(name, ChangeKind::kDelete, row, id_row(other)));
        changes_.push_back(change_of(name, ChangeKind::kInsert, row.set("id", other), id_row(id)));
      } else {
        changes_.push_back(change_of(name, ChangeKind::kUpdate, row));
      }
      table[row.get<std::int64_t>("id")] = {row, written};
    }
  }

  std::mt19937_64 random_;
  Table orders_;
  Table items_;
  Changes changes_;
  int clock_ = 0;
};

TEST(Gather, ShowsWhatTheTablesHeldAtEachCommitThroughCrashes) {
  std::int64_t restarts = 0;
  std::size_t children = 0;
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    RandomShop shop(seed);
    std::mt19937_64 random(seed);
    std::vector<Family> expected;
    std::vector<Chunks> batches(1);
    for (std::int64_t commit = 1; commit <= 40; ++commit) {
      for (const auto& chunk : cut(shop.transact(expected), commit, 1 + random() % 16)) {
        batches.back().push_back(chunk);
        if (random() % 3 != 0) batches.emplace_back();
      }
    }
    TestDriver driver =
        gathering(batches, by_order_id(), {.seed = seed, .steps_between_crashes = 6});
    ASSERT_EQ(families_from(driver, batches.size()), expected) << "seed " << seed;
    ASSERT_EQ(Restored("gathered").size(driver), 0U) << "seed " << seed;
    restarts += driver.restarts();
    for (const Family& family : expected) children += family.children.size();
  }
  EXPECT_GT(restarts, 20);
  EXPECT_GT(children, 200U);
}

TEST(Gather, EmitsAndErasesALargeTransactionOverSeveralCalls) {
  Changes changes;
  std::vector<Family> expected;
  for (std::int64_t id = 0; id < 1200; ++id) {
    changes.push_back(insert(kItems, item_row(id, id)));
    changes.push_back(insert(kOrders, id_row(id)));
    expected.push_back({id_row(id), {item_row(id, id)}});
  }
  const auto batches = one_by_one(cut(changes, 1, 40));
  TestDriver driver = gathering(batches, by_order_id());
  EXPECT_EQ(families_from(driver, batches.size()), expected);
  Restored restored("gathered");
  EXPECT_EQ(restored.size(driver), 0U);
  EXPECT_GT(restored.writes(), 0U);
}

TEST(Gather, IgnoresSnapshots) {
  Chunks chunks = cut({change_of(kOrders, ChangeKind::kRead, id_row(1))}, 0, 1);
  chunks.front().snapshot = SnapshotKind::kInitial;
  TestDriver driver = gathering({chunks}, by_order_id());
  EXPECT_TRUE(families_from(driver, 1).empty());
}

TEST(Gather, FollowsAForeignKeyToOtherColumnsAndNeverANullOne) {
  const Row coded = id_row(1).set("code", "A");
  const Row uncoded = id_row(2).set("code", std::nullopt);
  const Row child = id_row(7).set("order_code", "A");
  expect_families(
      {insert(kOrders, coded), insert(kOrders, uncoded), insert(kItems, child),
       insert(kItems, id_row(8).set("order_code", std::nullopt))},
      {.parent = kOrders, .child = kItems, .foreign_key = {"order_code"}, .references = {"code"}},
      {{coded, {child}}, {uncoded, {}}});
}

TEST(Gather, KeepsIdenticalChildrenThatHaveNoKey) {
  const Row row = Row().set("order_id", 1);
  const Change added{.table = kItems, .after = row};
  const Change removed{.table = kItems, .kind = ChangeKind::kDelete, .before = row};
  expect_families({insert(kOrders, id_row(1)), added, added, added, removed}, by_order_id(),
                  {{id_row(1), {row, row}}});
}

TEST(Gather, TakesATableThatIsItsOwnParent) {
  expect_families({insert(kItems, item_row(1, 0)), insert(kItems, item_row(2, 1))},
                  {.parent = kItems, .child = kItems, .foreign_key = {"order_id"}},
                  {{item_row(1, 0), {item_row(2, 1)}}, {item_row(2, 1), {}}});
}

TEST(Gather, MakesABadRecordOfOnlyTheParentThatIsOverALimit) {
  const Changes changes = {insert(kOrders, id_row(1)), insert(kOrders, id_row(2)),
                           insert(kItems, item_row(1, 1)), insert(kItems, item_row(2, 1)),
                           insert(kItems, item_row(3, 2))};
  std::vector<GatherOptions> limits(2, by_order_id());
  limits[0].max_children = 1;
  limits[1].max_children_bytes = 30;
  for (const GatherOptions& options : limits) {
    for (const std::size_t rows : {2U, 5U}) {
      const auto batches = one_by_one(cut(changes, 1, rows));
      TestDriver driver =
          gathering(batches, options, {.config = {.on_bad_record = BadRecordPolicy::kDeadLetter}});
      EXPECT_EQ(families_from(driver, batches.size()),
                (std::vector<Family>{{id_row(2), {item_row(3, 2)}}}));
      const auto letters = driver.read(kLetters);
      ASSERT_EQ(letters.size(), 1U);
      EXPECT_TRUE(mentions(reason_of(letters[0]), {R"({"id":1})", "max_children"}));
    }
  }
}

TEST(Gather, NeverEmitsAFamilyOfATransactionThatLostAChunk) {
  for (const std::size_t bad : {0U, 1U, 2U}) {
    Changes changes = {insert(kOrders, id_row(1)), insert(kItems, item_row(1, 1))};
    changes.insert(changes.begin() + static_cast<int>(bad), insert(kItems, id_row(2)));
    auto batches = one_by_one(cut(changes, 1, 1));
    batches.push_back(cut({insert(kOrders, id_row(9))}, 2, 1));
    TestDriver driver =
        gathering(batches, by_order_id(), {.config = {.on_bad_record = BadRecordPolicy::kSkip}});
    EXPECT_EQ(families_from(driver, batches.size()), (std::vector<Family>{{id_row(9), {}}}));
    EXPECT_EQ(driver.progress().counts.bad_records, 3 - static_cast<int>(bad));
    EXPECT_EQ(Restored("gathered").size(driver), 0U);
  }
}

TEST(Gather, ReportsOptionsThatCannotWork) {
  Builder builder;
  gather_children(builder.stream(kChunks), "gathered", {.parent = "orders", .child = kItems})
      .to(kFamilies);
  EXPECT_TRUE(fails_with(builder.build(), {"gather_test.cc", "'orders'", "foreign_key"}));
}

}  // namespace
}  // namespace weir::test

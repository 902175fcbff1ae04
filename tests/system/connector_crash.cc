#include "tests/system/connector_crash.h"

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/shop.h"
#include "tests/support/topics.h"
#include "tests/system/instance.h"
#include "tests/system/json.h"

namespace weir::live {
namespace {

using namespace std::chrono_literals;

/// Rows by "table/id". In a transaction's effect, an empty row is one that is gone.
using Rows = std::map<std::string, SqlRow>;

struct Transaction {
  std::string id{};
  std::int64_t changes = 0;
  Rows effect{};
};

/// What each commit did, found by reading the tables after it.
class History {
 public:
  explicit History(Shop& shop) : session_(&shop.observer()) {
    record({});
    transactions_[0].changes = std::ssize(tables_);  // The snapshot.
    shop.on_commit([this](const ShopCommit& commit) { record(commit); });
  }

  const std::vector<Transaction>& transactions() const { return transactions_; }

 private:
  void record(const ShopCommit& commit) {
    Transaction transaction{.id = commit.id, .changes = commit.changes};
    Rows now;
    for (const std::string table : {"orders", "order_items"}) {
      for (SqlRow& row : session_->query("SELECT * FROM " + table)) {
        const std::string key = table + "/" + row.at("id");
        const auto before = tables_.extract(key);
        if (!before || before.mapped() != row) transaction.effect[key] = row;
        now[key] = std::move(row);
      }
    }
    for (const auto& [key, row] : tables_) transaction.effect[key] = {};
    tables_ = std::move(now);
    transactions_.push_back(std::move(transaction));
  }

  Session* session_;
  Rows tables_;
  std::vector<Transaction> transactions_;
};

Transaction parse_transaction(const std::string& line, bool is_first) {
  simdjson::dom::parser parser;
  const simdjson::dom::element printed = parser.parse(line);
  EXPECT_EQ(bool(printed["snapshot"]), is_first);
  Transaction transaction;
  if (!is_first) transaction.id = std::string_view(printed["id"]);
  for (const simdjson::dom::element change : printed["changes"]) {
    const std::string_view table = change["table"];
    const std::string key =
        std::string(table.substr(table.find('.') + 1)) + "/" + to_sql_row(change["key"]).at("id");
    const bool deleted = std::string_view(change["op"]) == "delete";
    transaction.effect[key] = deleted ? SqlRow() : to_sql_row(change["after"]);
    ++transaction.changes;
  }
  return transaction;
}

void expect_printed(const std::vector<Transaction>& history, const std::string& output) {
  std::istringstream lines(output);
  std::string line;
  std::set<std::string> ids;
  for (const Transaction& expected : history) {
    SCOPED_TRACE("commit " + std::to_string(ids.size()) + ", id " + expected.id);
    ASSERT_TRUE(std::getline(lines, line)) << "the output ends early";
    const Transaction printed = parse_transaction(line, ids.empty());
    if (expected.id.empty() && !ids.empty()) {
      ASSERT_TRUE(printed.id.starts_with("file=")) << printed.id;
    } else {
      ASSERT_EQ(printed.id, expected.id);
    }
    ASSERT_TRUE(ids.insert(printed.id).second) << printed.id << " is printed twice";
    ASSERT_EQ(printed.changes, expected.changes);
    ASSERT_EQ(printed.effect, expected.effect);
  }
  EXPECT_FALSE(std::getline(lines, line)) << "one more: " << line.substr(0, 500);
}

/// Watches the rows of order_items reach their topic.
class ItemTopic {
 public:
  explicit ItemTopic(const std::string& topic) : reader_(topic) {}

  /// The different items of this order that have arrived.
  int items_of(std::int64_t order) { return count(order, reader_.poll()); }
  int items_at_end_of(std::int64_t order) { return count(order, reader_.read_to_end()); }
  /// How many inserts have arrived more than once.
  int repeats() const { return repeats_; }

 private:
  int count(std::int64_t order, const std::vector<Message>& messages) {
    for (; seen_ < messages.size(); ++seen_) {
      if (!messages[seen_].value) continue;
      const simdjson::dom::element event = parser_.parse(*messages[seen_].value)["payload"];
      if (std::string_view(event["op"]) != "c") continue;
      if (!items_[event["after"]["order_id"]].insert(event["after"]["id"]).second) ++repeats_;
    }
    return static_cast<int>(items_[order].size());
  }

  TopicReader reader_;
  simdjson::dom::parser parser_;
  std::size_t seen_ = 0;
  std::map<std::int64_t, std::set<std::int64_t>> items_;
  int repeats_ = 0;
};

struct Crash {
  const char* command;             ///< Of scripts/stack.
  std::chrono::milliseconds wait;  ///< From the transaction's first row.
  int items;
};

// Connect stores its offset every 700 ms and at a clean stop. So the first crash tends to leave an
// offset from before the transaction, and the others one from inside it.
constexpr Crash kCrashes[] = {{"kill", 0ms, 1500}, {"kill", 1000ms, 4000}, {"down", 0ms, 2500}};

void crash_inside_a_transaction(const Crash& crash, Shop& shop, ItemTopic& topic) {
  // On a fast machine, the connector may get through a transaction before the signal does.
  for (int items = crash.items; items <= 80'000; items *= 2) {
    const std::int64_t order = shop.place_order(items);
    await("the first row of the large order", [&] { return topic.items_of(order) > 0; });
    std::this_thread::sleep_for(crash.wait);
    stack({crash.command, "connect"});
    const int arrived = topic.items_at_end_of(order);
    shop.work(20);
    stack({"up", "connect"});
    await("the rest of the large order", [&] { return topic.items_of(order) == items; });
    std::printf("%s connect: after %d of %d rows\n", crash.command, arrived, items);
    if (arrived < items) return;
  }
  FAIL() << "the connector never stopped inside a transaction";
}

}  // namespace

void expect_whole_transactions_despite_connector_crashes(Dbms dbms) {
  Shop shop(dbms, 4);
  History history(shop);
  const Connector connector(shop.name(), dbms, {"max.batch.size=8", "max.queue.size=16"});
  ItemTopic topic(shop.name() + "." + (dbms == Dbms::kPostgres ? "public" : shop.name()) +
                  ".order_items");
  shop.place_order(1);
  await("the connector to stream", [&] { return connector.has_stored_streaming_offset(); });

  Command assemble{WEIR_TOOL, "assemble", "--brokers", brokers(), "--prefix", shop.name()};
  Instance live(assemble);
  shop.work(150);
  for (const Crash& crash : kCrashes) {
    ASSERT_NO_FATAL_FAILURE(crash_inside_a_transaction(crash, shop, topic));
    shop.work(30);
  }
  shop.finish();
  EXPECT_GT(topic.repeats(), 0) << "the kills should have made the connector repeat rows";

  await("weir assemble to print every transaction", [&] {
    return !live.running() ||
           std::ranges::count(live.output(), '\n') >= std::ssize(history.transactions());
  });
  EXPECT_EQ(live.terminate(), 0);
  expect_printed(history.transactions(), live.output());

  assemble.emplace_back("--exit-at-end");
  Instance afterwards(assemble);
  EXPECT_EQ(afterwards.wait(), 0);
  expect_printed(history.transactions(), afterwards.output());
}

}  // namespace weir::live

// The notifier and the fraud rule on several instances, under faults and a connector that keeps
// restarting. A model of the shop's database says what must come out.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "examples/fraud/fraud.h"
#include "examples/notifier/notifier.h"
#include "tests/simulation/seeds.h"
#include "tests/unit/cdc/connector.h"

namespace weir::test {
namespace {

using Id = std::int64_t;

class ModelShop {
 public:
  struct Order {
    Id customer = 0;
    std::int64_t total = 0;
    std::map<Id, std::int64_t> items{};
    std::int64_t paid = 0;  ///< Its one payment has the order's id.

    bool mismatched() const {
      std::int64_t cost = 0;
      for (const auto& [id, price] : items) cost += price;
      return total != cost || total != paid;
    }
  };

  /// The database just after a transaction.
  struct State {
    std::string transaction;
    CommitNumber commit;
    std::map<Id, Order> orders;
    std::map<Id, std::string> regions;
  };

  explicit ModelShop(Trial& trial) : trial_(trial) {
    trial.driver.create_topic("shop.transaction", 1);
    connector_.clock = trial.driver.now();
    for (Id customer = 1; customer <= 3; ++customer) move_customer(customer, 'c');
    commit();
    for (int transactions = 0; transactions < 12; ++transactions) {
      for (std::int64_t changes = 1 + trial.below(2); changes > 0; --changes) change();
      commit();
    }
  }

  const std::vector<State>& history() const { return history_; }

 private:
  void change() {
    const std::int64_t choice = trial_.below(8);
    if (choice == 0) return move_customer(1 + trial_.below(3), 'u');
    if (choice < 4 || history_.back().orders.empty()) return place_order();

    const std::map<Id, Order>& settled = history_.back().orders;
    const Id id = std::next(settled.begin(), trial_.below(settled.size()))->first;
    if (!now_.orders.contains(id)) return place_order();
    Order& order = now_.orders[id];
    if (choice == 4) return cancel(id);
    order.total += add_item(id);
    put_order(id, 'u');
    if (choice != 5) pay(id, 'u');
  }

  void move_customer(Id id, char op) {
    now_.regions[id] = trial_.below(2) == 0 ? "north" : "south";
    put("customers", op, id, Row().set("region", now_.regions[id]));
  }

  void place_order() {
    const Id id = ++last_id_;
    Order& order = now_.orders[id] = {.customer = 1 + trial_.below(3)};
    for (std::int64_t items = 1 + trial_.below(4); items > 0; --items) order.total += add_item(id);
    put_order(id, 'c');
    pay(id, 'c');
  }

  std::int64_t add_item(Id order) {
    const std::int64_t price = now_.orders[order].items[++last_id_] = 1 + trial_.below(99);
    put("order_items", 'c', last_id_,
        Row().set("order_id", order).set("quantity", 1).set("price", price));
    return price;
  }

  void put_order(Id id, char op) {
    const Order& order = now_.orders[id];
    put("orders", op, id, Row().set("customer_id", order.customer).set("total", order.total));
  }

  void pay(Id id, char op) {
    Order& order = now_.orders[id];
    order.paid = order.total;
    put("payments", op, id, Row().set("order_id", id).set("amount", order.paid));
  }

  void cancel(Id id) {
    for (const auto& [item, price] : now_.orders[id].items) put("order_items", 'd', item, {});
    put("payments", 'd', id, {});
    put("orders", 'd', id, {});
    now_.orders.erase(id);
  }

  void put(const std::string& table, char op, Id id, Row row) {
    if (op != 'd') row.set("id", id);
    rows_.push_back(
        {.table = table, .op = op, .key = id, .after = std::move(row), .lsn = lsn_ += 8});
  }

  // The connector may die part of the way through, and then starts again some transactions back.
  void commit() {
    sent_.push_back({.number = sent_.size() + 1,
                     .previous_commit = sent_.empty() ? 0 : sent_.back().commit,
                     .commit = lsn_ += 8,
                     .time = connector_.clock,
                     .rows = std::exchange(rows_, {})});
    std::size_t next = sent_.size() - 1;
    if (trial_.below(4) == 0) {
      std::vector<KafkaRecord> records = connector_.whole(sent_.back());
      records.resize(trial_.below(records.size()));
      send(records);
      next -= trial_.below(std::min<std::size_t>(sent_.size(), 3));
    }
    for (; next < sent_.size(); ++next) send(connector_.whole(sent_[next]));

    now_.transaction = connector_.id_of(sent_.back());
    now_.commit = {markers_ * 1'000};  // See docs/transactions.md.
    history_.push_back(now_);
  }

  void send(const std::vector<KafkaRecord>& records) {
    for (const KafkaRecord& record : records) {
      record.write_to(trial_.driver);
      if (record.topic == "shop.transaction") ++markers_;
      if (trial_.below(2) == 0) trial_.pause();
    }
  }

  Trial& trial_;
  Connector connector_;
  State now_;
  std::vector<State> history_;
  std::vector<SourceRow> rows_;
  std::vector<SourceTransaction> sent_;
  Id last_id_ = 0;
  std::uint64_t lsn_ = 100;
  std::int64_t markers_ = 0;
};

TEST(ShopSimulation, EachOrderIsNotifiedOnceWithTheItemsOfItsTransaction) {
  for_each_seed([](std::uint64_t seed) {
    Builder builder;
    notifier::notify_of_new_orders(builder, {.transactions = {.chunk_rows = 3}});
    Trial trial({seed}, builder.build());
    const ModelShop shop(trial);
    EXPECT_TRUE(succeeds(trial.driver.finish()));

    std::multimap<Id, std::set<Id>> expected;
    for (const ModelShop::State& state : shop.history()) {
      for (const auto& [id, order] : state.orders) {
        if (expected.contains(id)) continue;
        std::set<Id>& items = expected.emplace(id, std::set<Id>())->second;
        for (const auto& [item, price] : order.items) items.insert(item);
      }
    }
    std::multimap<Id, std::set<Id>> notified;
    for (const auto& record : trial.driver.read(Topic<Row, Row>{"notifications"})) {
      std::set<Id>& items = notified.emplace(record.key->get<Id>("id"), std::set<Id>())->second;
      for (const Row& item : record.value->get<std::vector<Row>>("items"))
        items.insert(item.get<Id>("id"));
    }
    EXPECT_EQ(notified, expected);
    return trial.driver.faults();
  });
}

void expect_alerts(TestDriver& driver, const std::vector<ModelShop::State>& history) {
  using Alerts = std::map<Id, std::vector<std::pair<std::string, bool>>>;
  Alerts expected;
  std::map<Id, bool> flagged;
  for (const ModelShop::State& state : history) {
    for (const auto& [id, order] : state.orders) flagged.try_emplace(id, false);
    for (auto& [id, was] : flagged) {
      const bool is = state.orders.contains(id) && state.orders.at(id).mismatched();
      if (std::exchange(was, is) != is) expected[id].emplace_back(state.transaction, is);
    }
  }
  Alerts raised;
  for (const auto& record : driver.read(fraud::Settings().alerts())) {
    const Row& alert = *record.value;
    raised[alert.get<Id>("order_id")].emplace_back(alert.get<std::string>("transaction"),
                                                   alert.get<bool>("mismatched"));
  }
  EXPECT_EQ(raised, expected);
}

void expect_revenue(TestDriver& driver, const ModelShop::State& state) {
  std::map<std::string, Decimal> expected;
  for (const auto& [id, order] : state.orders) {
    Decimal& sum = expected[state.regions.at(order.customer)];
    sum = sum + order.total;
  }
  std::map<std::string, Decimal> stored;
  for (const auto& entry : driver.scan(fraud::kRevenue, {.at = state.commit})) {
    stored[entry.key] = entry.value;
  }
  EXPECT_EQ(stored, expected) << "after transaction " << state.transaction;
}

TEST(ShopSimulation, AlertsAndRevenueAreThoseOfTheDatabaseAfterEveryCommit) {
  for_each_seed([](std::uint64_t seed) {
    const fraud::Settings settings{.tables = {.partitions = 2, .rows_per_call = 2}};
    Builder builder;
    const Debezium database(builder, settings.source());
    fraud::on_consistent_tables(database.transactions("transactions", {.chunk_rows = 3}), settings);
    Trial trial({.seed = seed, .commits_between_faults = 12}, builder.build());
    const ModelShop shop(trial);
    // Assembly waits a moment for a snapshot, and again after a crash. finish() would go on until
    // the earlier commits had been pruned.
    for (int waits = 0; waits < 8; ++waits)
      EXPECT_TRUE(succeeds(trial.driver.advance(std::chrono::seconds(3))));

    expect_alerts(trial.driver, shop.history());
    for (const ModelShop::State& state : shop.history()) expect_revenue(trial.driver, state);
    return trial.driver.faults();
  });
}

}  // namespace
}  // namespace weir::test

// examples/replica between two real databases, while its instances and its sessions are killed.
#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "tests/support/shop.h"
#include "tests/support/topics.h"
#include "tests/system/instance.h"
#include "tests/system/sink_target.h"

namespace weir::live {
namespace {

// Keyless, so that a row applied twice would show.
constexpr const char* kLedger = "CREATE TABLE ledger (n int)";

constexpr const char* kShopSchema = R"(
    CREATE TABLE orders (id int PRIMARY KEY, customer_id int NOT NULL, status varchar(20) NOT NULL,
                         total decimal(14, 2) NOT NULL, note varchar(100));
    CREATE TABLE order_items (id int PRIMARY KEY, order_id int NOT NULL REFERENCES orders,
                              sku varchar(20) NOT NULL, quantity int NOT NULL,
                              price decimal(14, 2) NOT NULL);)";

// Every order has the total of its items, every item has its order, and the ledger is written in
// one transaction.
constexpr int kLedgerRows = 20'000;
constexpr const char* kBreaches = R"(
    SELECT id FROM orders
      FULL JOIN (SELECT order_id, sum(quantity * price) FROM order_items GROUP BY 1) AS items
      ON id = order_id WHERE total IS DISTINCT FROM sum
    UNION ALL SELECT count(*) FROM ledger HAVING count(*) NOT IN (0, 20000))";

/// Reads the replica again and again, for as long as it lives.
class InvariantReader {
 public:
  explicit InvariantReader(const SinkTarget& replica)
      : session_(connect(Dbms::kPostgres, replica.name())),
        thread_([this](const std::stop_token& stop) {
          for (; !stop.stop_requested(); ++reads_) {
            EXPECT_EQ(session_->query(kBreaches), std::vector<SqlRow>());
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
          }
        }) {}

  int reads() const { return reads_; }

 private:
  std::unique_ptr<Session> session_;
  std::atomic<int> reads_ = 0;
  std::jthread thread_;
};

class Replica : public ::testing::Test {
 protected:
  Replica() {
    shop.observer().execute(kLedger);
    connector.emplace(shop.name(), Dbms::kPostgres);
    await_topic(shop.name() + ".public.orders");  // It exists once the snapshot is taken.
    shop.place_order(1);
    await_topic(shop.name() + ".transaction");
    for (std::size_t i = 0; i < instances.size(); ++i) start(i);
  }

  void start(std::size_t i) {
    instances[i].emplace(WEIR_REPLICA, shop.name(), states[i],
                         Command{"--target", replica.uri() + "?password=hunter2&application_name=" +
                                                 std::to_string(i)});
  }

  /// The instance whose session has the sink's lock.
  std::size_t owner() {
    std::vector<SqlRow> found;
    shop.place_order(1);  // A new owner opens its session when it has something to write.
    await("a session of the sink", [&] {
      found = replica->query(
          "SELECT application_name FROM pg_stat_activity JOIN pg_locks USING (pid) "
          "WHERE datname = current_database() AND locktype = 'advisory' AND granted");
      return found.size() == 1;
    });
    return std::stoul(found[0].at("application_name"));
  }

  /// Keeps the shop busy until an order that it places now has arrived.
  void flow() {
    const std::string arrived =
        "SELECT 1 FROM orders WHERE id = " + std::to_string(shop.place_order(60));
    // On a slow machine, traffic with no end would leave each wait a longer backlog than the last.
    int bursts = 40;
    await("an order in the replica", [&] {
      if (bursts-- > 0) shop.work(8);
      return !replica->query(arrived).empty();
    });
  }

  void kill_and_restart(std::size_t i) {
    instances[i]->signal(SIGKILL);
    instances[i]->wait();
    start(i);
  }

  // The test holds a row that the transaction changes last, so the sink is sure to be inside it.
  void kill_inside_a_large_transaction() {
    const std::string order = std::to_string(shop.place_order(60));
    flow();
    const auto obstacle = connect(Dbms::kPostgres, replica.name());
    obstacle->execute("BEGIN; SELECT FROM orders WHERE id = " + order + " FOR UPDATE");
    shop.observer().execute(
        "BEGIN; INSERT INTO ledger SELECT generate_series(1, " + std::to_string(kLedgerRows) +
        "); UPDATE orders SET note = 'booked' WHERE id = " + order + "; COMMIT");
    await("the sink to have written most of it", [&] {
      return !replica
                  ->query(
                      "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND "
                      "wait_event = 'transactionid' AND pg_relation_size('ledger') > 0")
                  .empty();
    });
    kill_and_restart(owner());
  }

  Shop shop{Dbms::kPostgres, 5};
  const SinkTarget replica{std::string(kShopSchema) + kLedger};
  std::optional<Connector> connector;
  std::array<ScratchDir, 3> states;
  std::array<std::optional<Instance>, 3> instances;
};

TEST_F(Replica, NeverShowsPartOfATransactionAndEndsEqualToTheSource) {
  const InvariantReader reader(replica);
  flow();
  kill_inside_a_large_transaction();
  flow();

  // A frozen owner keeps its session, and comes back as a zombie.
  const std::size_t frozen = owner();
  instances[frozen]->signal(SIGSTOP);
  flow();
  instances[frozen]->signal(SIGCONT);
  flow();

  const auto server = connect(Dbms::kPostgres);
  server->execute("ALTER DATABASE " + replica.name() + " ALLOW_CONNECTIONS false");
  int rounds = 0;
  await("the outage to be noticed", [&] {
    replica->execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE datname = current_database() AND application_name <> ''");
    if (rounds++ % 10 == 0) shop.place_order(1);
    return std::ranges::any_of(instances, [](const auto& instance) {
      return instance->errors().find("not currently accepting") != std::string::npos;
    });
  });
  server->execute("ALTER DATABASE " + replica.name() + " ALLOW_CONNECTIONS true");
  flow();

  shop.finish();
  const std::string last = "SELECT 1 FROM orders WHERE id = " + std::to_string(shop.place_order(1));
  await("the last order", [&] { return !replica->query(last).empty(); });
  for (const std::string table : {"orders", "order_items", "ledger"}) {
    const std::string all = "SELECT * FROM " + table + " ORDER BY 1";
    EXPECT_TRUE(replica->query(all) == shop.observer().query(all)) << table;
  }
  EXPECT_GT(reader.reads(), 0);
  for (auto& instance : instances) {
    EXPECT_EQ(instance->terminate(), 0);
    EXPECT_EQ(instance->errors().find("hunter2"), std::string::npos);
  }
}

}  // namespace
}  // namespace weir::live

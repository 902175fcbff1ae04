#include "tests/system/reconciling.h"

#include <random>
#include <regex>
#include <set>
#include <thread>

#include <fmt/core.h>

#include <weir/row.h>

#include "tests/support/assertions.h"
#include "tests/support/database.h"
#include "tests/support/topics.h"
#include "tests/system/instance.h"

namespace weir::live {
namespace {

using test::mentions;

/// Each commit changes every day's total, so a comparison that is one commit out shows.
void keep_selling(Dbms dbms, const std::string& database, const std::stop_token& stop) {
  const auto session = connect(dbms, database);
  std::minstd_rand random(1);
  for (int order = 100; !stop.stop_requested(); ++order) {
    session->execute("BEGIN");
    session->execute(fmt::format(
        "INSERT INTO orders VALUES ({0}, NULL, '2026-03-01', 1.25), ({0}, 1, '2026-03-02', {1}.01)",
        order, random() % 50));
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 10));
    session->execute(
        fmt::format("UPDATE orders SET amount = amount + 0.07 WHERE order_id = {}", order - 1));
    session->execute(fmt::format("DELETE FROM orders WHERE order_id = {}", order - 40));
    session->execute("COMMIT");
  }
}

void change_unlogged(Dbms dbms, Session& session) {
  const char* update = "UPDATE orders SET amount = amount + 0.01 WHERE order_id = 1";
  if (dbms == Dbms::kMysql) {
    session.execute("SET SESSION sql_log_bin = 0");
    session.execute(update);
    session.execute("SET SESSION sql_log_bin = 1");
    return;
  }
  // The nearest thing that PostgreSQL has: a rewrite of the table is not decoded.
  session.execute(
      "ALTER TABLE orders ALTER amount TYPE DECIMAL(12, 2) "
      "USING amount + CASE WHEN order_id = 1 THEN 0.01 ELSE 0 END");
}

class Retailer {
 public:
  explicit Retailer(Dbms dbms)
      : table_((dbms == Dbms::kMysql ? name : "public") + ".orders"),
        url_(dbms == Dbms::kMysql ? fmt::format("mysql://root@127.0.0.1:{}/{}",
                                                setting("WEIR_TEST_MYSQL_PORT"), name)
                                  : setting("WEIR_TEST_POSTGRES") + "/" + name) {
    connect(dbms)->execute("CREATE DATABASE " + name);
    session = connect(dbms, name);
    session->execute(
        "CREATE TABLE orders (order_id INT NOT NULL, line_no INT, day DATE NOT NULL, "
        "amount DECIMAL(12, 2) NOT NULL)");
    if (dbms == Dbms::kPostgres) session->execute("ALTER TABLE orders REPLICA IDENTITY FULL");
    session->execute(
        "INSERT INTO orders VALUES (1, NULL, '2026-03-01', 10), (2, 1, '2026-03-02', 5)");
    connector_.emplace(name, dbms);
    await_topic(name + "." + table_);
  }

  void start() {
    await_topic(name + ".transaction");
    for (const char* output : {"-revenue", "-current"}) create_topic(name + output, 2);
    instance_.emplace(
        WEIR_RETAILER, name, state_,
        Command{"--source", "transactions", "--table", table_, "--grpc", "0", "--revenue-topic",
                name + "-revenue", "--current-topic", name + "-current", "--raw-topic", ""});
    await("queries to be served", [&] {
      const std::string log = instance_->errors();
      std::smatch found;
      if (std::regex_search(log, found, std::regex(R"(queries.* (127\.0\.0\.1:\d+))")))
        grpc_ = found[1];
      return !grpc_.empty();
    });
  }

  /// The exit code and the output.
  std::pair<int, std::string> reconcile(const Command& flags = {"--json"}) const {
    Command command{WEIR_TOOL, "reconcile", "--source",   url_,  "--table", table_,
                    "--grpc",  grpc_,       "--group-by", "day", "--sum",   "amount",
                    "--store", "revenue",   "--count",    "rows"};
    command.insert(command.end(), flags.begin(), flags.end());
    Child tool(command);
    const int code = tool.wait();
    return {code, tool.output() + tool.errors()};
  }

  const std::string name = unique_name("retail");
  std::unique_ptr<Session> session;

 private:
  std::string table_;
  std::string url_;
  std::optional<Connector> connector_;
  ScratchDir state_;
  std::optional<Instance> instance_;
  std::string grpc_;
};

}  // namespace

void expect_reconciliation_to_find_only_real_differences(Dbms dbms) {
  Retailer shop(dbms);
  std::jthread seller([&](const std::stop_token& stop) { keep_selling(dbms, shop.name, stop); });
  shop.start();

  std::set<std::string> positions;
  for (int round = 0; round < 8; ++round) {
    const auto [code, output] = shop.reconcile({"--json", "--lock-timeout-s", "20"});
    ASSERT_EQ(code, 0) << output;
    positions.insert(Row::from_json(output).get<std::string>("position"));
  }
  EXPECT_EQ(positions.size(), 8);

  change_unlogged(dbms, *shop.session);
  const auto [code, output] = shop.reconcile({"--json", "--lock-timeout-s", "20"});
  ASSERT_EQ(code, 1) << output;
  const auto found = Row::from_json(output).get<std::vector<Row>>("differences");
  ASSERT_EQ(found.size(), 1) << output;
  EXPECT_EQ(found[0]["group"].to_json(), R"({"day":"2026-03-01"})");
  EXPECT_EQ(found[0].get<Decimal>("source") - found[0].get<Decimal>("store"), Decimal("0.01"));

  // A writer that stays open keeps the lock from being had.
  seller = {};
  shop.session->execute("BEGIN");
  shop.session->execute("DELETE FROM orders WHERE order_id = 2");
  const auto [blocked, told] = shop.reconcile({});
  EXPECT_EQ(blocked, 3);
  EXPECT_TRUE(mentions(told, {"There is no common position", "lock", "sum(amount)"}));
  shop.session->execute("ROLLBACK");
}

}  // namespace weir::live

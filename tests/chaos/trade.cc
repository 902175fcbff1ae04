#include "tests/chaos/trade.h"

#include <map>

#include <fmt/core.h>

namespace weir::chaos {
namespace {

/// The oldest order is removed beyond these, so that the state has a steady size.
constexpr std::int64_t kOpenOrders = 40;

constexpr const char* kSchema = R"(
CREATE TABLE customers (id bigint PRIMARY KEY, region text NOT NULL);
CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint, total numeric(12, 2) NOT NULL);
CREATE TABLE payments (
  id bigserial PRIMARY KEY, order_id bigint NOT NULL, amount numeric(12, 2) NOT NULL);
CREATE TABLE order_items (
  id bigserial PRIMARY KEY, order_id bigint NOT NULL, quantity int NOT NULL,
  price numeric(12, 2) NOT NULL);
INSERT INTO customers SELECT n, 'region ' || n % 3 FROM generate_series(1, 10) n;

CREATE TABLE history (
  n bigserial, txn text DEFAULT pg_current_xact_id(), tbl text, id bigint, quantity int);
CREATE FUNCTION remember() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  INSERT INTO history (tbl, id, quantity)
  VALUES (TG_TABLE_NAME, coalesce(NEW.id, OLD.id), (to_jsonb(NEW) ->> 'quantity')::int);
  RETURN NULL;
END $$;
CREATE TRIGGER remember AFTER INSERT OR UPDATE OR DELETE ON orders
  FOR EACH ROW EXECUTE FUNCTION remember();
CREATE TRIGGER remember AFTER INSERT OR UPDATE OR DELETE ON order_items
  FOR EACH ROW EXECUTE FUNCTION remember();
CREATE TRIGGER remember AFTER INSERT OR UPDATE OR DELETE ON payments
  FOR EACH ROW EXECUTE FUNCTION remember();

CREATE VIEW balances AS SELECT id, total,
  (SELECT coalesce(sum(quantity * price), 0) FROM order_items WHERE order_id = orders.id) AS items,
  (SELECT coalesce(sum(amount), 0) FROM payments WHERE order_id = orders.id) AS paid FROM orders;
CREATE TABLE verdicts (
  n bigserial, txn text DEFAULT pg_current_xact_id(), order_id bigint, mismatched boolean);
)";

constexpr const char* kJudge = R"(
INSERT INTO verdicts (order_id, mismatched)
SELECT {0}, EXISTS (SELECT FROM balances WHERE id = {0} AND (total <> items OR total <> paid));)";

constexpr const char* kRetotal =
    "UPDATE orders SET total = (SELECT items FROM balances WHERE id = {0}) WHERE id = {0};";
constexpr const char* kSettle =
    "UPDATE payments SET amount = (SELECT total FROM orders WHERE id = {0}) WHERE order_id = {0};";

// One session writes, so the history's order is the order of commits.
constexpr const char* kReceipts = R"(
SELECT 'shop' AS key, txn || ',' || count(*) || '/' || sum(place * id) AS value
FROM (SELECT *, row_number() OVER (PARTITION BY txn ORDER BY n) AS place FROM history) placed
GROUP BY txn ORDER BY min(n))";

constexpr const char* kLedger = R"(
SELECT id % 32 AS key, txn || '/' || place || ',' ||
  sum(coalesce(quantity, -1)) OVER (PARTITION BY id % 32 ORDER BY n) AS value
FROM (SELECT *, row_number() OVER (PARTITION BY txn ORDER BY n) AS place FROM history) placed
WHERE tbl = 'order_items' ORDER BY n)";

constexpr const char* kAlerts = R"(
SELECT order_id AS key,
  format('{"transaction":"%s","order_id":%s,"mismatched":%s}', txn, order_id, mismatched::text) AS value
FROM (SELECT *, lag(mismatched, 1, false) OVER (PARTITION BY order_id ORDER BY n) AS before
      FROM verdicts) compared
WHERE mismatched <> before ORDER BY n)";

}  // namespace

Trade::Trade(std::uint64_t seed) : name_(live::unique_name("chaos")), random_(seed) {
  live::connect(live::Dbms::kPostgres)->execute("CREATE DATABASE " + name_);
  clerk_ = live::connect(live::Dbms::kPostgres, name_);
  auditor_ = live::connect(live::Dbms::kPostgres, name_);
  clerk_->execute(kSchema);
}

void Trade::transact() {
  std::int64_t order = 0;
  std::string statements;
  const char* ending = "COMMIT";
  if (next_ - oldest_ > kOpenOrders) {
    order = oldest_++;
    statements = fmt::format(
        "DELETE FROM payments WHERE order_id = {0}; DELETE FROM order_items WHERE order_id = {0};"
        "DELETE FROM orders WHERE id = {0};",
        order);
  } else if (next_ == oldest_ || pick(0, 2) == 0) {
    order = next_++;
    statements = place(order);
  } else {
    order = oldest_ + pick(0, static_cast<int>(next_ - oldest_ - 1));
    statements = change(order);
    if (pick(0, 9) == 0) ending = "ROLLBACK";
  }
  clerk_->execute("BEGIN;" + statements + fmt::format(kJudge, order) + ending);
}

std::string Trade::place(std::int64_t order) {
  const int customer = pick(1, 10);
  const int items = pick(0, 19) == 0 ? 40 : pick(1, 4);
  const int cents = pick(1, 5000);
  return fmt::format(
             "INSERT INTO orders VALUES ({0}, {1}, 0);"
             "INSERT INTO order_items (order_id, quantity, price)"
             "  SELECT {0}, 1 + n % 5, ({3} + n) / 100.0 FROM generate_series(1, {2}) n;"
             "INSERT INTO payments (order_id, amount) VALUES ({0}, 0);",
             order, customer, items, cents) +
         fmt::format(kRetotal, order) + fmt::format(kSettle, order);
}

std::string Trade::change(std::int64_t order) {
  if (pick(0, 2) == 0) {
    return fmt::format("UPDATE payments SET amount = amount - 1 WHERE order_id = {};", order);
  }
  return fmt::format(
             "UPDATE order_items SET quantity = quantity + 1"
             "  WHERE id = (SELECT min(id) FROM order_items WHERE order_id = {});",
             order) +
         fmt::format(kRetotal, order) + fmt::format(kSettle, order);
}

std::vector<live::Message> Trade::expected(const std::string& output) {
  const std::map<std::string, const char*> queries{
      {"receipts", kReceipts}, {"ledger", kLedger}, {"alerts", kAlerts}};
  const std::vector<live::SqlRow> rows = auditor_->query(queries.at(output));
  std::vector<live::Message> records;
  records.reserve(rows.size());
  for (const live::SqlRow& row : rows) records.push_back({row.at("key"), row.at("value")});
  return records;
}

}  // namespace weir::chaos

// Flags each order whose total differs from the sum of its items or of its payments, and keeps
// revenue by region. The shop writes an order, its items and its payment in one transaction, so a
// rule that sees half of one raises a false alarm.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include <weir/consistent_table.h>
#include <weir/debezium.h>
#include <weir/decimal.h>
#include <weir/row_mapping.h>
#include <weir/table.h>

namespace fraud {

struct Order {
  std::optional<std::int64_t> customer_id;
  weir::Decimal total;
};

struct Item {
  std::int64_t order_id = 0;
  std::int64_t quantity = 0;
  weir::Decimal price;

  weir::Decimal cost() const { return price * quantity; }
};

struct Payment {
  std::int64_t order_id = 0;
  weir::Decimal amount;
};

struct Customer {
  std::string region;
};

/// An order's total, beside what its items and its payments come to.
struct Balance {
  weir::Decimal total;
  weir::Decimal items{};
  weir::Decimal paid{};

  bool mismatched() const { return total != items || total != paid; }
};

}  // namespace fraud

template <>
struct weir::RowMapping<fraud::Order> {
  static constexpr std::tuple kColumns{Column("customer_id", &fraud::Order::customer_id),
                                       Column("total", &fraud::Order::total)};
};

template <>
struct weir::RowMapping<fraud::Item> {
  static constexpr std::tuple kColumns{Column("order_id", &fraud::Item::order_id),
                                       Column("quantity", &fraud::Item::quantity),
                                       Column("price", &fraud::Item::price)};
};

template <>
struct weir::RowMapping<fraud::Payment> {
  static constexpr std::tuple kColumns{Column("order_id", &fraud::Payment::order_id),
                                       Column("amount", &fraud::Payment::amount)};
};

template <>
struct weir::RowMapping<fraud::Customer> {
  static constexpr std::tuple kColumns{Column("region", &fraud::Customer::region)};
};

template <>
struct weir::RowMapping<fraud::Balance> {
  static constexpr std::tuple kColumns{Column("total", &fraud::Balance::total),
                                       Column("items", &fraud::Balance::items),
                                       Column("paid", &fraud::Balance::paid)};
};

namespace fraud {

/// By order: {"total":"649.03","items":"649.03","paid":"600.00"}
constexpr weir::ConsistentStore<std::int64_t, Balance> kMismatched{.name = "mismatched-orders",
                                                                   .queryable = true};
constexpr weir::ConsistentStore<std::string, weir::Decimal> kRevenue{.name = "revenue-by-region",
                                                                     .queryable = true};

struct Settings {
  std::string prefix = "shop";
  std::string schema = "public";  ///< On MySQL, the database.
  std::string output = "fraud-alerts";
  weir::ConsistentOptions tables{};
  weir::Duration history = kRevenue.history;  ///< Of both stores.

  std::string table(std::string_view name) const { return schema + "." + std::string(name); }
  weir::Topic<std::string, weir::Row> alerts() const { return {output}; }
  weir::DebeziumOptions source() const {
    return {
        .prefix = prefix,
        .tables = {table("customers"), table("orders"), table("order_items"), table("payments")}};
  }
};

/// {"transaction":"779","order_id":119,"mismatched":true}. A snapshot has no transaction.
inline weir::Row alert(std::string_view transaction, std::int64_t order_id, bool mismatched) {
  return weir::Row()
      .set("transaction", transaction.empty() ? std::nullopt : std::optional(transaction))
      .set("order_id", order_id)
      .set("mismatched", mismatched);
}

inline std::string alert_key(const weir::Row& alert) { return alert["order_id"].to_string(); }

void on_consistent_tables(const weir::Stream<std::string, weir::TransactionChunk>& transactions,
                          const Settings& settings);
void on_ordinary_tables(const weir::Stream<weir::Row, weir::Change>& changes,
                        const Settings& settings);

/// One of the shop's tables, to which each change is applied as it arrives.
weir::Table<std::int64_t, weir::Row> ordinary_table(
    const weir::Stream<weir::Row, weir::Change>& changes, const Settings& settings,
    std::string_view name);

}  // namespace fraud

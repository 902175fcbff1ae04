// The same rule on ordinary tables, as other stream processors would run it. Each row is applied as
// it arrives, so an order is flagged while its items or its payment are still on their way.
#include <weir/headers.h>
#include <weir/table.h>

#include "examples/fraud/fraud.h"

namespace fraud {
namespace {

using Id = std::int64_t;
using weir::Row;

constexpr weir::KeyValueStore<Id, Row> kFlagged{.name = "flagged-orders", .queryable = true};
constexpr weir::KeyValueStore<std::string, weir::Decimal> kRunningRevenue{.name = "running-revenue",
                                                                          .queryable = true};

/// Turns a change into its row, or a tombstone, with its transaction in a header.
class LatestRow : public weir::Processor<Row, weir::Change, Id, Row> {
 public:
  using Processor::Processor;

  void process(const weir::Record<Row, weir::Change>& record) override {
    const weir::Change& change = *record.value;
    const auto id = change.key.get<Id>("id");
    const weir::Header transaction{weir::kTransactionHeader, change.transaction.id};
    forward({&id, change.after.empty() ? nullptr : &change.after, record.time, {&transaction, 1}});
  }
};

class RaiseAlerts : public weir::Processor<Id, Row, Id, Row> {
 public:
  using Processor::Processor;

  void process(const weir::Record<Id, Row>& record) override {
    const Id order = *record.key;
    const bool was_flagged = flagged_.get(order).has_value();
    const bool mismatched = record.value && weir::from_row<Balance>(*record.value).mismatched();
    mismatched ? flagged_.put(order, *record.value) : flagged_.erase(order);
    if (mismatched == was_flagged) return;
    const weir::Header* cause = weir::find_header(record.headers, weir::kTransactionHeader);
    const Row line = alert(cause ? cause->value.value_or("") : "", order, mismatched);
    forward(record.with(&order, &line));
  }

 private:
  weir::KeyValueStore<Id, Row>::Handle flagged_ = store(kFlagged);
};

template <class Key, class GroupOf, class AmountOf>
weir::Table<Key, weir::Decimal> sum(const weir::Table<Id, Row>& rows, const Settings& settings,
                                    const weir::KeyValueStore<Key, weir::Decimal>& store,
                                    GroupOf group_of, AmountOf amount_of) {
  return rows.group_by(store.name, group_of, {.partitions = settings.tables.partitions})
      .aggregate(
          store, [=](weir::Decimal& total, const Row& row) { total += amount_of(row); },
          [=](weir::Decimal& total, const Row& row) { total -= amount_of(row); });
}

}  // namespace

weir::Table<Id, Row> ordinary_table(const weir::Stream<Row, weir::Change>& changes,
                                    const Settings& settings, std::string_view name) {
  return changes
      .filter([table = settings.table(name)](const weir::Change& change) {
        return change.table == table && !change.key.empty();
      })
      .process<LatestRow>()
      .repartition(name, {.partitions = settings.tables.partitions})
      .to_table(weir::KeyValueStore<Id, Row>{name});
}

void on_ordinary_tables(const weir::Stream<Row, weir::Change>& changes, const Settings& settings) {
  const auto table = [&](const char* name) { return ordinary_table(changes, settings, name); };
  const auto order_of = [](const Row& row) { return row.get<Id>("order_id"); };
  const auto total_of = [](const Row& row) { return row.get<weir::Decimal>("total"); };

  const auto orders = table("orders");
  const auto costs = sum<Id>(table("order_items"), settings, {"costs"}, order_of,
                             [](const Row& item) { return weir::from_row<Item>(item).cost(); });
  const auto paid =
      sum<Id>(table("payments"), settings, {"paid"}, order_of,
              [](const Row& payment) { return payment.get<weir::Decimal>("amount"); });
  orders
      .left_join(
          "with-costs", costs,
          [=](const Row& order, const weir::Decimal* cost) {
            return weir::to_row(Balance{.total = total_of(order), .items = cost ? *cost : 0});
          })
      .left_join("with-paid", paid,
                 [](const Row& balance, const weir::Decimal* amount) {
                   return Row(balance).set("paid", amount ? *amount : 0);
                 })
      .to_stream()
      .process<RaiseAlerts>({.stores = {kFlagged}})
      .with_key(alert_key)
      .to(settings.alerts());

  const auto sales = orders.join_by(
      "with-customer", table("customers"),
      [](const Row& order) { return order.get<std::optional<Id>>("customer_id"); },
      [](const Row& order, const Row& customer) {
        return Row().set("region", customer["region"]).set("total", order["total"]);
      });
  sum(
      sales, settings, kRunningRevenue,
      [](const Row& sale) { return sale.get<std::string>("region"); }, total_of);
}

}  // namespace fraud

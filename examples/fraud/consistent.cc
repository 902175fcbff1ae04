// The rule on consistent tables. Every alarm is true of the database after the commit it names.
#include <weir/consistent_table.h>

#include "examples/fraud/fraud.h"

namespace fraud {

using weir::Decimal;

void on_consistent_tables(const weir::Stream<std::string, weir::TransactionChunk>& transactions,
                          const Settings& settings) {
  const weir::ConsistentTables shop(transactions, settings.tables);
  const auto orders = shop.table<std::int64_t, Order>("orders", settings.table("orders"));
  const auto items = shop.table<std::int64_t, Item>("items", settings.table("order_items"));
  const auto payments = shop.table<std::int64_t, Payment>("payments", settings.table("payments"));

  const auto costs = items.group_by("costs", &Item::order_id).sum(&Item::cost);
  const auto paid = payments.group_by("paid", &Payment::order_id).sum(&Payment::amount);
  const auto balances =
      orders
          .left_join("with-costs", costs,
                     [](const Order& order, const Decimal* cost) {
                       return Balance{.total = order.total, .items = cost ? *cost : 0};
                     })
          .left_join("with-paid", paid, [](const Balance& balance, const Decimal* sum) {
            return Balance{balance.total, balance.items, sum ? *sum : 0};
          });

  balances.when("mismatched", &Balance::mismatched)
      .map([](std::int64_t order_id, const weir::Transition<Balance>& change) {
        return alert(change.transaction, order_id, change.holds);
      })
      .with_key(alert_key)
      .to(settings.alerts());

  auto mismatched = kMismatched;
  auto revenue = kRevenue;
  mismatched.history = revenue.history = settings.history;
  balances.filter(&Balance::mismatched).materialize(mismatched);

  const auto customers =
      shop.table<std::int64_t, Customer>("customers", settings.table("customers"));
  orders
      .join_by("with-customer", customers, &Order::customer_id,
               [](const Order& order, const Customer& customer) {
                 return weir::Row().set("region", customer.region).set("total", order.total);
               })
      .group_by("regions", [](const weir::Row& sale) { return sale.get<std::string>("region"); })
      .sum(revenue, [](const weir::Row& sale) { return sale.get<Decimal>("total"); });
}

}  // namespace fraud

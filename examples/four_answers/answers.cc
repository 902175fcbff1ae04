#include "examples/four_answers/answers.h"

#include <vector>

#include <weir/consistent_table.h>
#include <weir/debezium.h>
#include <weir/gather.h>
#include <weir/outbox.h>
#include <weir/suppress.h>

#include "examples/fraud/fraud.h"

namespace four_answers {
namespace {

using Id = std::int64_t;
using weir::Decimal;
using weir::Row;

Id order_of(const Row& item) { return item.get<Id>("order_id"); }
Decimal cost_of(const Row& item) { return item.get<Decimal>("price") * item.get<Id>("quantity"); }

Row priced(const Row& order, const Decimal& total) {
  return Row().set("order_id", order["id"]).set("total", total);
}

weir::Stream<Id, Row> after_a_grace_period(const weir::Debezium& shop, weir::Duration grace) {
  const auto changes = shop.changes();
  const auto orders = fraud::ordinary_table(changes, {}, "orders");
  const auto items = fraud::ordinary_table(changes, {}, "order_items");

  const auto totals = items.group_by("by-order", order_of)
                          .aggregate(
                              weir::KeyValueStore<Id, Decimal>{"totals"},
                              [](Decimal& total, const Row& item) { total += cost_of(item); },
                              [](Decimal& total, const Row& item) { total -= cost_of(item); });
  return orders.join("priced", totals, priced)
      .suppress("settling", weir::UntilTimeLimit{.limit = grace, .idle_timeout = grace})
      .to_stream();
}

weir::Stream<Row, Row> from_whole_transactions(const weir::Debezium& shop) {
  const auto new_orders = weir::gather_children(
      shop.transactions("transactions"), "new-orders",
      {.parent = "public.orders", .child = "public.order_items", .foreign_key = {"order_id"}});
  return new_orders.map([](const weir::Family& order) {
    Decimal total;
    for (const Row& item : order.children) total += cost_of(item);
    return priced(order.parent, total);
  });
}

weir::Stream<Id, Row> from_consistent_tables(const weir::Debezium& shop) {
  const weir::ConsistentTables tables(shop.transactions("transactions"));
  const auto orders = tables.table<Id>("orders", "public.orders");
  const auto items = tables.table<Id>("items", "public.order_items");

  const auto totals = items.group_by("totals", order_of).sum(cost_of);
  return orders.join("priced", totals, priced).to_stream();
}

void from_the_outbox(const weir::Debezium& shop, const std::string& topic) {
  weir::route_outbox(shop.transactions("transactions"),
                     {.table = "public.outbox", .router = {{"route.topic.replacement", topic}}});
}

}  // namespace

weir::Result<weir::Topology> topology(const Settings& settings) {
  std::vector<std::string> tables{"public.orders", "public.order_items"};
  if (settings.answer == Answer::kOutbox) tables = {"public.outbox"};
  weir::Builder builder;
  const weir::Debezium shop(builder, {.prefix = settings.prefix, .tables = tables});

  const auto publish = [&](const auto& totals) {
    totals.with_key([](const Row& total) { return total["order_id"].to_string(); })
        .to({settings.output});
  };
  switch (settings.answer) {
    case Answer::kGrace:
      publish(after_a_grace_period(shop, settings.grace));
      break;
    case Answer::kTransactions:
      publish(from_whole_transactions(shop));
      break;
    case Answer::kCut:
      publish(from_consistent_tables(shop));
      break;
    case Answer::kOutbox:
      from_the_outbox(shop, settings.output);
      break;
  }
  return builder.build();
}

}  // namespace four_answers

#include <weir/consistent_table.h>
#include <weir/datastream.h>
#include <weir/debezium.h>
#include <weir/warehouse.h>

#include "examples/retailer/retailer.h"

namespace retailer {
namespace {

using weir::Change;
using weir::Decimal;
using weir::Row;
using weir::RowKey;
using Changes = weir::Stream<Row, Change>;
using Transactions = weir::Stream<std::string, weir::TransactionChunk>;

Decimal amount_of(const Row& line) { return line.empty() ? 0 : line.get<Decimal>("amount"); }

/// What a warehouse would show that appended each row, and one that applied each change, as it
/// came.
void add_up_naively(const Changes& changes, const std::string& topic) {
  constexpr weir::KeyValueStore<std::string, Row> kNaive{"naive"};
  const auto add = [](Row& sums, const Change& change) {
    const Decimal amount = amount_of(change.after);
    sums.set("appended", sums.get<Decimal>("appended") + amount);
    sums.set("applied", sums.get<Decimal>("applied") + amount - amount_of(change.before));
  };
  changes.with_key([](const Change& change) { return change.table; })
      .aggregate(kNaive, add, {.initial = Row().set("appended", 0).set("applied", 0)})
      .to({topic});
}

/// The same totals as LatestRows::totals gives, but only ever as the database had them.
void keep_consistent_revenue(const Transactions& transactions, const Settings& settings) {
  const auto count = [](std::int64_t sign) {
    return [sign](Row& total, const Row& line) {
      total.set("day", line["day"]);
      total.set("rows", total.get<std::int64_t>("rows") + sign);
      total.set("amount", total.get<Decimal>("amount") + amount_of(line) * sign);
    };
  };
  weir::ConsistentTables(transactions)
      .keyless_table("lines", settings.table)
      .group_by("by-day", [](const Row& line) { return RowKey::of(line["day"].to_string()); })
      .aggregate(Row().set("day", nullptr).set("rows", 0).set("amount", 0), count(1), count(-1))
      .materialize({.name = kRevenue, .queryable = true})
      .to({settings.revenue});
}

Changes read_orders(weir::Builder& builder, const weir::KeyedTable& orders,
                    const Settings& settings) {
  if (settings.source == Source::kDatastream) {
    const weir::TableOptions types{.column_types = {{"day", "date"}, {"amount", "decimal"}}};
    return weir::datastream_changes(builder, {.topic = settings.prefix,
                                              .backfill_topic = settings.backfill_topic,
                                              .tables = {{orders.name, types}}});
  }
  // MySQL sends whole before-images anyway. On PostgreSQL, the table has to be made so.
  const weir::Debezium shop(
      builder, {.prefix = settings.prefix,
                .tables = {orders.name},
                .decode = {.tables = {{orders.name, {.replica_identity_full = true}}}}});
  if (settings.source == Source::kDebezium) return shop.changes();

  const Transactions transactions = shop.transactions("transactions");
  keep_consistent_revenue(transactions, settings);
  if (!settings.raw.empty()) {
    weir::write_raw_changes(transactions, orders, settings.raw, settings.commits);
  }
  return weir::each_change(transactions);
}

}  // namespace

weir::Result<weir::Topology> pipeline(const Settings& settings) {
  weir::Builder builder;
  const weir::KeyedTable orders{.name = settings.table, .key = {"order_id", "line_no"}};
  const Changes changes = read_orders(builder, orders, settings);

  const weir::LatestRows lines = weir::latest_per_key(changes, "orders", orders, settings.latest);
  weir::write_current_rows(lines,
                           {.topic = settings.current, .change_fields = settings.change_fields});

  if (settings.source != Source::kTransactions) {
    lines.totals({.name = kRevenue, .queryable = true}, {.by = {"day"}, .sums = {"amount"}})
        .to({settings.revenue});
    if (!settings.raw.empty()) weir::write_raw_changes(changes, orders, settings.raw);
    if (!settings.appended.empty()) add_up_naively(changes, settings.appended);
  }
  if (!settings.carts.empty()) join_carts(builder, lines, settings);
  return builder.build();
}

}  // namespace retailer

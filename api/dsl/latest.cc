// Checks the options of latest_per_key and its totals, and wires their operators.
#include <algorithm>
#include <utility>

#include <weir/latest.h>

#include "operators/cdc/latest/operators.h"

namespace weir {

LatestRows latest_per_key(const Stream<Row, Change>& changes, std::string_view name,
                          const KeyedTable& table, const LatestOptions& options, Where at) {
  Graph& graph = changes.graph();
  if (table.name.find('.') == std::string::npos) {
    graph.report("latest_per_key() needs a table named as in shop.orders, not '" + table.name + "'",
                 at);
  }
  if (options.backfill_margin < Duration::zero() ||
      options.backfill_margin > std::chrono::years(100)) {
    graph.report("latest_per_key() needs a backfill_margin from zero to a hundred years", at);
  }
  const latest::Plan plan{std::string(name), table, options};
  const std::size_t intake = changes.then<Bytes, Bytes>(latest::intake(plan), at).edge().node;

  OperatorSpec keeper = latest::keeper(plan);
  keeper.inputs = {{intake, latest::kLive}, {intake, latest::kReads}};
  if (options.spread) {
    // A truncate has no key, and has to reach every task.
    const RepartitionSpec live{plan.name, keeper.inputs[0], options.partitions, true};
    const RepartitionSpec reads{plan.backfill_repartition(), keeper.inputs[1], options.partitions};
    keeper.inputs = {graph.add(live, at), graph.add(reads, at)};
  }
  return {graph, graph.add(std::move(keeper), at)};
}

Stream<RowKey, Row> LatestRows::to_stream(Where at) const {
  const auto rows = [](const AnyRecord& record, Context& context) {
    const latest::RowUpdate& update = latest::RowUpdate::of(record);
    if (update.before == nullptr && update.after == nullptr) return;
    context.forward(record.with<void, void>(record.key, update.after), Port{});
  };
  return Stream<RowKey, latest::RowUpdate>(*graph_, edge_)
      .then<RowKey, Row>(detail::step_operator("to_stream", rows), at);
}

Table<RowKey, Row> LatestRows::totals(const KeyValueStore<RowKey, Row>& store,
                                      const TotalsOptions& options, Where at) const {
  std::vector<std::string> columns = options.by;
  columns.insert(columns.end(), options.sums.begin(), options.sums.end());
  columns.push_back(options.count);
  std::ranges::sort(columns);
  if (const auto twice = std::ranges::adjacent_find(columns); twice != columns.end()) {
    graph_->report("totals() would have two columns '" + *twice + "'; name each once", at);
  }
  if (store.ttl.duration != Duration::zero()) {
    graph_->report("totals() needs a store with no time to live: rows are subtracted later", at);
  }

  const std::string gains = std::string(store.name) + "-gains";
  const auto add = [options](Row& total, const Row& gain) {
    latest::add_gain(total, gain, options);
  };
  const auto has_no_rows = [count = options.count](const Row& total) {
    return total.get<std::int64_t>(count) == 0;
  };
  return Stream<RowKey, latest::RowUpdate>(*graph_, edge_)
      .then<RowKey, Row>(latest::gains(gains, options), at)
      .repartition(gains, {}, at)
      .aggregate(store, add, {.erase_when = has_no_rows}, at);
}

Stream<Row, Change> each_change(const Stream<std::string, TransactionChunk>& transactions,
                                Where at) {
  OperatorSpec spec = detail::step_operator("changes", [](const AnyRecord& any, Context& context) {
    const TransactionChunk* chunk = assume_types<std::string, TransactionChunk>(any).value;
    if (chunk == nullptr) return context.count_drop("null value");
    for (const Change& change : chunk->changes) {
      context.forward(any.with<void, void>(change.key.empty() ? nullptr : &change.key, &change),
                      Port{});
    }
  });
  spec.changes_key = true;
  return transactions.then<Row, Change>(std::move(spec), at);
}

}  // namespace weir

// Checks the options of dedup, gathering and outbox routing, and wires their operators.
#include <algorithm>
#include <utility>

#include <weir/dedup.h>
#include <weir/gather.h>
#include <weir/outbox.h>

#include "operators/cdc/steps.h"
#include "operators/recent_ids.h"

namespace weir {
namespace {

void vet_retention(const DedupOptions& options, Graph& graph, Where at) {
  if (options.retention <= Duration::zero()) graph.report("dedup needs a retention above zero", at);
}

/// This and the next two return the router's input.
Stream<Row, Change> add_router(const Stream<Row, Change>& events, const OutboxOptions& options,
                               std::string warning, Where at) {
  if (Result<OperatorSpec> router = cdc::outbox_router_operator(options, std::move(warning))) {
    events.then<Row, Change>(*std::move(router), at);
  } else {
    events.graph().report("route_outbox(): " + router.error().message, at);
  }
  return events;
}

Stream<Row, Change> route_by_markers(const Stream<std::string, TransactionChunk>& transactions,
                                     const OutboxOptions& options, Where at) {
  const auto events = transactions.then<Row, Change>(cdc::outbox_events_operator(options), at);
  return add_router(events, options, {}, at);
}

Stream<Row, Change> route_by_position(const Debezium& database, std::string_view name,
                                      const OutboxOptions& options, Where at) {
  const cdc::Reads reads =
      options.snapshots == OutboxSnapshots::kInitial ? cdc::Reads::kInitialOnce : cdc::Reads::kAll;
  OperatorSpec dedup = cdc::dedup_by_position_operator(std::string(name), {}, reads);
  return add_router(
      database.changes(at).then<Row, Change>(std::move(dedup), at), options,
      "with no usable markers, the events of one key stay in order only if they share a "
      "partition of the outbox topic. Have the connector key that topic alike "
      "(message.key.columns), or set provide.transaction.metadata=true and give the marker "
      "topic one partition",
      at);
}

}  // namespace

Edge detail::add_dedup(Graph& graph, Edge input, std::string_view name, IdOf id_of,
                       const DedupOptions& options, Where at) {
  vet_retention(options, graph, at);
  OperatorSpec spec = dedup_operator(std::string(name), std::move(id_of), options);
  spec.inputs = {input};
  return graph.add(std::move(spec), at);
}

Stream<Row, Change> dedup_by_position(const Debezium& database, std::string_view name,
                                      const DedupOptions& options, Where at) {
  const Stream<Row, Change> changes = database.changes(at);
  vet_retention(options, changes.graph(), at);
  return changes.then<Row, Change>(
      cdc::dedup_by_position_operator(std::string(name), options, cdc::Reads::kAll), at);
}

Stream<Row, Family> gather_children(const Stream<std::string, TransactionChunk>& transactions,
                                    std::string_view name, GatherOptions options, Where at) {
  Graph& graph = transactions.graph();
  for (const std::string& table : {options.parent, options.child}) {
    if (table.find('.') != std::string::npos) continue;
    graph.report("gather_children() needs tables named as in public.orders, not '" + table + "'",
                 at);
  }
  if (options.foreign_key.empty()) {
    graph.report("gather_children() needs the child's foreign_key columns", at);
  } else if (!options.references.empty() &&
             options.references.size() != options.foreign_key.size()) {
    graph.report("gather_children() needs as many references as foreign_key columns", at);
  }

  const std::string store(name);
  OperatorSpec refuse = cdc::refuse_oversized_operator(store, options);
  const auto families =
      transactions.then<Row, Family>(cdc::gather_operator(store, std::move(options)), at);
  refuse.inputs = {{families.edge().node, cdc::kOversized}};
  graph.add(std::move(refuse), at);
  return families;
}

void route_outbox(const Stream<std::string, TransactionChunk>& transactions,
                  const OutboxOptions& options, Where at) {
  route_by_markers(transactions, options, at);
}

void route_outbox_without_markers(const Debezium& database, std::string_view name,
                                  const OutboxOptions& options, Where at) {
  route_by_position(database, name, options, at);
}

void route_outbox(Builder& builder, DebeziumOptions source, std::span<const TopicInfo> topics,
                  std::string_view name, const OutboxOptions& options, Where at) {
  const TopicInfo usable_markers{source.prefix + "." + source.marker_suffix, 1};
  const bool by_markers = std::ranges::count(topics, usable_markers) != 0;
  source.messages = !options.message_prefix.empty();
  // An empty list would read every table, so for messages alone it names one that cannot exist.
  source.tables = {options.table.empty() ? "." : options.table};
  const Debezium database(builder, std::move(source));

  // Only inserts are routed, so there is nothing to refill.
  const TransactionOptions assembly{.refill_unchanged = false};
  const Stream<Row, Change> events =
      by_markers ? route_by_markers(database.transactions(name, assembly, at), options, at)
                 : route_by_position(database, name, options, at);
  events.then<Row, Change>(cdc::outbox_way_guard(std::string(name) + "-way", by_markers), at);
}

}  // namespace weir

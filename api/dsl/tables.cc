// Wires the operators of tables into a graph.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <weir/detail/any_table.h>
#include <weir/detail/steps.h>

#include "api/dsl/wiring.h"
#include "operators/tables/operators.h"

namespace weir::detail {
namespace {

Edge add_reading(Graph& graph, std::vector<Edge> inputs, OperatorSpec spec, Where at) {
  spec.inputs = std::move(inputs);
  return graph.add(std::move(spec), at);
}

AnyTable stored_table(Graph& graph, Edge input, OperatorSpec spec, const TableStore& store,
                      Where at) {
  spec.stores.front().keyed_by_record = dsl::windows_in_key(graph.nodes(), input) == 0;
  return {.graph = &graph,
          .edge = add_reading(graph, {input}, std::move(spec), at),
          .open = open_store(store),
          .stores = {store.spec.name},
          .history = store.history};
}

AnyTable derived_table(AnyTable table, const char* label, RowMapper mapper, Absences absences,
                       Where at) {
  table.edge = add_reading(*table.graph, {table.edge}, row_operator(label, mapper, absences), at);
  table.open = open_mapped(std::move(table.open), std::move(mapper));
  return table;
}

bool can_join(Graph& graph, const AnyTable& table, std::string_view name, Where at) {
  if (table.graph != &graph) {
    graph.report(
        fmt::format("the join '{}' was given a table of another Builder; use one for both", name),
        at);
  } else if (!table.open) {
    graph.report(
        fmt::format(
            "the join '{}' cannot look rows up in this table; call materialize() on it first",
            name),
        at);
  }
  return table.graph == &graph && table.open;
}

/// Whether a write to one of `stores` can cause an update of `table` in the same call.
bool follows_from(const AnyTable& table, const std::vector<std::string>& stores) {
  const std::span<const Node> nodes = table.graph->nodes();
  std::vector<bool> upstream(nodes.size());
  upstream[table.edge.node] = true;
  for (std::size_t node = nodes.size(); node-- > 0;) {
    const auto* step = std::get_if<OperatorSpec>(&nodes[node].spec);
    if (!upstream[node] || step == nullptr) continue;
    for (const StoreSpec& store : step->stores) {
      if (std::ranges::count(stores, store.name) != 0) return true;
    }
    for (const Edge& input : step->inputs) upstream[input.node] = true;
  }
  return false;
}

AnyTable stored_result(Graph& graph, Edge rows, const StoreSpec& result, Where at) {
  return stored_table(graph, rows, keep_operator({result}, Repeats::kDrop), {result}, at);
}

}  // namespace

AnyTable keep_rows(Graph& graph, Edge rows, const TableStore& store, Where at) {
  return stored_table(graph, rows, keep_operator(store, Repeats::kForward), store, at);
}

AnyTable materialize(const AnyTable& table, const TableStore& store, Where at) {
  const Past past = store.history ? Past::kForward : Past::kDrop;
  const Edge rows = add_reading(*table.graph, {table.edge}, changes_operator(past), at);
  return keep_rows(*table.graph, rows, store, at);
}

Edge changes_of(const AnyTable& table, Where at) {
  return add_reading(*table.graph, {table.edge}, changes_operator(Past::kForward), at);
}

AnyTable filter_rows(const AnyTable& table, RowMapper keep, Where at) {
  // In a versioned table, a deletion also hides whatever arrives later with an earlier time.
  const Absences absences = table.history ? Absences::kForward : Absences::kDrop;
  return derived_table(table, "filter", std::move(keep), absences, at);
}

AnyTable map_rows(const AnyTable& table, RowMapper convert, Where at) {
  return derived_table(table, "map", std::move(convert), Absences::kForward, at);
}

AnyTable aggregate_records(const char* verb, Graph& graph, Edge input, ErasedEncoder key,
                           const TableStore& store, Fold fold, Where at) {
  return stored_table(graph, input, aggregate_operator(verb, store, key, std::move(fold)), store,
                      at);
}

Edge regroup(const AnyTable& table, RepartitionSpec through, RowMapper key_of, Where at) {
  Graph& graph = *table.graph;
  through.input =
      add_reading(graph, {table.edge}, regroup_sender(through.name, std::move(key_of)), at);
  return add_reading(graph, {graph.add(through, at)}, regroup_receiver(through.name), at);
}

AnyTable aggregate_groups(const char* verb, Graph& graph, Edge groups, const TableStore& store,
                          Fold fold, Where at) {
  if (store.spec.ttl.duration != Duration::zero() || store.history) {
    graph.report(
        fmt::format(
            "the store '{}' could lose a row that must later be subtracted; use a KeyValueStore "
            "with no time to live, and let the table before group_by() have that",
            store.spec.name),
        at);
  }
  return aggregate_records(verb, graph, groups, encoder_of<Bytes>(), store, std::move(fold), at);
}

OperatorSpec lookup_in_table(std::string_view name, Graph& graph, const AnyTable& table,
                             LookupStep step, Where at) {
  OperatorSpec spec = lookup_operator(fmt::format("join {}", name), table.open, std::move(step));
  spec.groups_by_key = true;
  if (can_join(graph, table, name, at)) {
    spec.inputs = {table.edge};
    spec.shared_stores = table.stores;
  }
  return spec;
}

OperatorSpec lookup_in_global(std::string_view name, std::string topic, LookupStep step) {
  OperatorSpec spec =
      lookup_operator(fmt::format("join {}", name), open_global(topic), std::move(step));
  spec.global_topics = {std::move(topic)};
  return spec;
}

AnyTable join_tables(JoinKind kind, const AnyTable& left, const AnyTable& right,
                     RowCombiner combine, const StoreSpec& result, Where at) {
  Graph& graph = *left.graph;
  if (!can_join(graph, left, result.name, at) || !can_join(graph, right, result.name, at))
    return left;

  const JoinPlan plan{result.name, kind, left.open, right.open, std::move(combine)};
  const bool related = follows_from(left, right.stores) || follows_from(right, left.stores);
  OperatorSpec spec = related ? table_rejoin_operator(plan) : table_join_operator(plan);
  std::vector<std::string> stores = left.stores;
  stores.insert(stores.end(), right.stores.begin(), right.stores.end());
  spec.shared_stores = stores;
  const Edge joined = add_reading(graph, {left.edge, right.edge}, std::move(spec), at);
  if (related) return stored_result(graph, joined, result, at);
  return {.graph = &graph, .edge = joined, .open = open_joined(plan), .stores = std::move(stores)};
}

AnyTable join_by_foreign_key(JoinKind kind, const AnyTable& left, const AnyTable& right,
                             RowMapper key_of, RowCombiner combine, const StoreSpec& result,
                             Where at) {
  Graph& graph = *left.graph;
  const std::string& name = result.name;
  if (!can_join(graph, left, name, at) || !can_join(graph, right, name, at)) return left;
  if (dsl::windows_in_key(graph.nodes(), left.edge) != 0 ||
      dsl::windows_in_key(graph.nodes(), right.edge) != 0) {
    graph.report(fmt::format("the join '{}' sends rows to the task of their whole key, but windows "
                             "stay in that of the key inside; send them through to_stream(), "
                             "repartition() and to_table() first",
                             name),
                 at);
  }

  const JoinPlan plan{name, kind, left.open, right.open, std::move(combine)};
  const auto through = [&](const char* suffix, Edge input) {
    return graph.add(RepartitionSpec{name + suffix, input}, at);
  };
  const Edge requests =
      through("-requests", add_reading(graph, {left.edge}, subscriber_operator(name, key_of), at));

  OperatorSpec publisher = publisher_operator(plan, name + "-subscribers");
  publisher.shared_stores = right.stores;
  const Edge replies =
      through("-replies", add_reading(graph, {requests, right.edge}, std::move(publisher), at));

  OperatorSpec resolver = resolver_operator(plan, std::move(key_of));
  resolver.shared_stores = left.stores;
  const Edge rows = add_reading(graph, {left.edge, replies}, std::move(resolver), at);
  return stored_result(graph, rows, result, at);
}

}  // namespace weir::detail

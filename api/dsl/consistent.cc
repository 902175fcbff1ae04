// Wires the operators of consistent tables.
#include <algorithm>
#include <utility>
#include <vector>

#include <weir/debezium_options.h>
#include <weir/detail/relation.h>

#include "operators/consistent/operators.h"

namespace weir::detail {
namespace {

using consistent::Unrouted;

/// The steps that one call of the DSL adds, under one name.
class Wirer {
 public:
  Wirer(const Relation& input, std::string_view verb, std::string_view name, Where at)
      : graph_(*input.graph),
        options_(input.options),
        name_(name),
        label_(std::string(verb) + " " + name_),
        at_(at) {}

  const std::string& label() const { return label_; }

  consistent::Naming naming(std::string_view role) const {
    return {label_, name_ + "-" + std::string(role), options_.rows_per_call};
  }

  Edge add(OperatorSpec step, std::vector<Edge> inputs) const {
    step.inputs = std::move(inputs);
    return graph_.add(std::move(step), at_);
  }

  Edge repartition(OperatorSpec sender, Edge input, std::string_view suffix = {}) const {
    return graph_.add(RepartitionSpec{.name = name_ + std::string(suffix),
                                      .input = add(std::move(sender), {input}),
                                      .partitions = options_.partitions,
                                      .consistent = true},
                      at_);
  }

  Relation keyed(Edge edge) const { return {&graph_, options_, name_, edge}; }

  Relation scattered(Edge edge) const {
    return {&graph_, options_, name_, edge, std::make_shared<std::optional<Edge>>()};
  }

  /// Reports it, and returns false, if `other` cannot be joined with the input.
  bool can_meet(const Relation& other) const {
    if (other.graph == &graph_) return true;
    graph_.report(label_ + " was given a table of another Builder; use one for both", at_);
    return false;
  }

 private:
  Graph& graph_;
  ConsistentOptions options_;
  std::string name_;
  std::string label_;
  Where at_;
};

Edge by_key(const Relation& table, Where at) {
  if (!table.gathered) return table.edge;
  std::optional<Edge>& gathered = *table.gathered;
  if (!gathered) {
    const Wirer wirer(table, "gather", table.name, at);
    const Edge back = wirer.repartition(consistent::shuffle(wirer.label(), {}, Unrouted::kDrop),
                                        table.edge, "-gathered");
    gathered = wirer.add(consistent::gather(wirer.naming("gathering")), {back});
  }
  return *gathered;
}

const DebeziumOptions* connector_of(const Graph& graph, std::size_t node) {
  while (!graph.nodes()[node].inputs().empty()) node = graph.nodes()[node].inputs().front().node;
  return std::get<SourceSpec>(graph.nodes()[node].spec).connector.get();
}

void vet_source(Graph& graph, Edge transactions, const ConsistentOptions& options,
                const std::string& table, Where at) {
  const auto* step = std::get_if<OperatorSpec>(&graph.nodes()[transactions.node].spec);
  if (step == nullptr || !step->starts_timeline) {
    graph.report(
        "a consistent table needs every transaction in commit order; give ConsistentTables the "
        "stream of Debezium::transactions itself, with CommitOrder::kStrict",
        at);
  }
  if (options.partitions < 1 || options.rows_per_call == 0) {
    graph.report("consistent tables need partitions and rows_per_call above zero", at);
  }
  const DebeziumOptions* connector = connector_of(graph, transactions.node);
  if (table.find('.') == std::string::npos) {
    graph.report("the table '" + table + "' needs its schema or database, as in public." + table,
                 at);
  } else if (connector != nullptr && !connector->tables.empty() &&
             std::ranges::count(connector->tables, table) == 0) {
    graph.report("the table " + table + " is not read; add it to DebeziumOptions::tables", at);
  }
}

}  // namespace

Relation source_relation(Graph& graph, Edge transactions, const ConsistentOptions& options,
                         std::string_view name, RowSource source, Where at) {
  vet_source(graph, transactions, options, source.table, at);
  const Wirer wirer({&graph, options}, "table", name, at);
  const bool has_key = source.key != nullptr;
  OperatorSpec table = has_key ? consistent::source_table(wirer.naming("rows"))
                               : consistent::keyless_table(wirer.naming("rows"));
  table.stores.front().shape = (has_key ? "rows of " : "keyless rows of ") + source.table;
  const Edge changes =
      wirer.repartition(consistent::feed(wirer.label(), std::move(source)), transactions);
  const Edge rows = wirer.add(std::move(table), {changes});
  return wirer.keyed(has_key ? rows : by_key(wirer.scattered(rows), at));
}

Relation convert_relation(const Relation& input, const char* verb, RowMapper convert, Where at) {
  const Wirer wirer(input, verb, input.name, at);
  return wirer.keyed(wirer.add(consistent::convert(verb, std::move(convert)), {by_key(input, at)}));
}

// Rows move to their groups anyway, so those of a foreign-key join need not go home first.
Relation aggregate_relation(const Relation& input, std::string_view name, RowMapper group_of,
                            const Aggregation& aggregation, Where at) {
  const Wirer wirer(input, aggregation.verb, name, at);
  const Edge groups = wirer.repartition(
      aggregation.of_totals
          ? consistent::shuffle_totals(wirer.label(), std::move(group_of), aggregation.of_rows)
          : consistent::shuffle(wirer.label(), std::move(group_of), Unrouted::kDrop),
      input.edge);
  OperatorSpec totals = consistent::aggregate(wirer.naming("groups"), aggregation);
  totals.stores.front().shape = aggregation.verb;
  return wirer.keyed(wirer.add(std::move(totals), {groups}));
}

Relation join_on_key(const Relation& left, const Relation& right, std::string_view name,
                     const Joining& joining, Where at) {
  const Wirer wirer(left, "join", name, at);
  if (!wirer.can_meet(right)) return left;
  return wirer.keyed(wirer.add(consistent::family_join(wirer.naming("pairs"), joining),
                               {by_key(left, at), by_key(right, at)}));
}

Relation join_to_one(const Relation& left, const Relation& right, std::string_view name,
                     const Joining& joining, Where at) {
  const Wirer wirer(left, "join_by", name, at);
  if (!wirer.can_meet(right)) return left;
  const Unrouted unrouted = joining.kind == JoinKind::kInner ? Unrouted::kDrop : Unrouted::kOrphan;
  const Edge referrers = wirer.repartition(
      consistent::shuffle(wirer.label(), joining.key_of, unrouted), by_key(left, at));
  return wirer.scattered(
      wirer.add(consistent::foreign_key_join(wirer.naming("references"), joining),
                {by_key(right, at), referrers}));
}

Relation join_to_many(const Relation& left, const Relation& right, std::string_view name,
                      const Joining& joining, Where at) {
  const Wirer wirer(left, "join_many", name, at);
  if (!wirer.can_meet(right)) return left;
  const Edge children = wirer.repartition(
      consistent::shuffle(wirer.label(), joining.key_of, Unrouted::kDrop), by_key(right, at));
  return wirer.keyed(wirer.add(consistent::family_join(wirer.naming("families"), joining),
                               {by_key(left, at), children}));
}

void keep_versions(const Relation& input, StoreSpec store, Duration history, RowMapper encode,
                   Where at) {
  if (history < Duration::zero()) {
    input.graph->report("the store '" + store.name + "' needs a history that is not negative", at);
  }
  Wirer(input, "materialize", input.name, at)
      .add(consistent::versions(std::move(store), history, std::move(encode),
                                input.options.rows_per_call),
           {by_key(input, at)});
}

Edge relation_changes(const Relation& input, Where at) {
  return Wirer(input, "changes of", input.name, at)
      .add(consistent::changes(input.name), {by_key(input, at)});
}

Edge relation_transitions(const Relation& input, std::string_view name, RowMapper test, Where at) {
  return Wirer(input, "when", name, at)
      .add(consistent::transitions(std::string(name), std::move(test)), {by_key(input, at)});
}

Edge relation_deadlines(const Relation& input, std::string_view name, const DueRule& rule,
                        Where at) {
  if (rule.wait < Duration::zero()) {
    input.graph->report("after() needs a wait that is not negative", at);
  }
  const Wirer wirer(input, "timers", name, at);
  return wirer.add(consistent::deadlines(std::string(name), wirer.naming("timers"), rule),
                   {by_key(input, at)});
}

}  // namespace weir::detail

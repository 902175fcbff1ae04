// Wires the operators that write for Kafka Connect's sinks.
#include <weir/warehouse.h>

#include "operators/cdc/latest/operators.h"
#include "operators/cdc/warehouse/operators.h"

namespace weir {

void write_current_rows(const LatestRows& rows, const CurrentRowsOptions& options, Where at) {
  Stream<RowKey, latest::RowUpdate>(rows.graph(), rows.edge())
      .then<Bytes, Bytes>(warehouse::current_updates(options), at);
}

void write_current_rows(const Stream<std::string, Row>& rows, const CurrentRowsOptions& options,
                        Where at) {
  if (options.change_fields) {
    rows.graph().report("only the rows of latest_per_key() have what change_fields need", at);
  }
  rows.then<Bytes, Bytes>(warehouse::current_rows(options), at);
}

void write_raw_changes(const Stream<Row, Change>& changes, const KeyedTable& table,
                       const std::string& topic, Where at) {
  changes.then<Bytes, Bytes>(warehouse::raw_changes(table, topic), at);
}

void write_raw_changes(const Stream<std::string, TransactionChunk>& transactions,
                       const KeyedTable& table, const std::string& topic,
                       const std::string& commits_topic, Where at) {
  Graph& graph = transactions.graph();
  const auto* step = std::get_if<OperatorSpec>(&graph.nodes()[transactions.edge().node].spec);
  if (step == nullptr || !step->starts_timeline) {
    graph.report(
        "write_raw_changes() needs every transaction in commit order; give it the stream of "
        "Debezium::transactions itself, with CommitOrder::kStrict",
        at);
  }
  transactions.then<Bytes, Bytes>(warehouse::raw_transactions(table, topic, commits_topic), at);
}

}  // namespace weir

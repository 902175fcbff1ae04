// A table's current rows, from changes that come in any order and any number of times.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <weir/change.h>
#include <weir/row_key.h>
#include <weir/stream.h>
#include <weir/table.h>
#include <weir/transaction.h>

namespace weir {

/// Which table's changes to take, and what tells its rows apart. A value type.
struct KeyedTable {
  std::string name{};  ///< As in Change::table.
  /// Declares the key, whose columns may be null: null equals null. If empty, the source's own key
  /// is taken, and trusted to be unique.
  std::vector<std::string> key{};
};

struct LatestOptions {
  /// Keeps every live row of a key, each under that key and then its number among them, from 0.
  /// Otherwise the newest stands for the key, and that is reported. It needs whole before-images.
  bool multiset = false;
  /// A backfill has no place in the log, so its row yields to any change made later than this long
  /// before the row was read. Keep it above the database's longest transaction.
  Duration backfill_margin = std::chrono::hours(1);
  /// Whether to spread the keys over tasks, through internal topics. Otherwise the one task that
  /// reads the source keeps them all, which takes less CPU and does not scale out.
  bool spread = true;
  std::int32_t partitions = 0;  ///< As in KeyByOptions.
};

struct TotalsOptions {
  std::vector<std::string> by{};    ///< The columns to group by.
  std::vector<std::string> sums{};  ///< The columns to add up, exactly. A null adds nothing.
  std::string count = "rows";       ///< What to call the number of rows.
};

/// What latest_per_key keeps. A handle, valid as long as its Builder, that may feed any number of
/// steps. Its rows are each true, but those of one transaction do not change together.
class LatestRows {
 public:
  /// For operators of Weir's own.
  LatestRows(Graph& graph, Edge edge) : graph_(&graph), edge_(edge) {}
  Graph& graph() const { return *graph_; }
  Edge edge() const { return edge_; }

  /// Each row as it changes, and a tombstone when it goes. For joins and queries, add `to_table`.
  Stream<RowKey, Row> to_stream(Where at = Where::current()) const;

  /// For each group that has rows, a row of its `by` columns, its count and its sums. It is keyed
  /// by those columns, with dates and times as their text, and changes once in each commit.
  Table<RowKey, Row> totals(const KeyValueStore<RowKey, Row>& store, const TotalsOptions& options,
                            Where at = Where::current()) const;

 private:
  Graph* graph_;
  Edge edge_;
};

/// Keeps the row with the highest position in the database's log for each key, and remembers
/// deletes, so that no replay or backfill does harm. `name` names its stores and topics. See
/// docs/latest.md.
LatestRows latest_per_key(const Stream<Row, Change>& changes, std::string_view name,
                          const KeyedTable& table, const LatestOptions& options = {},
                          Where at = Where::current());

/// The changes of whole transactions, one by one, each keyed as by Debezium::changes.
Stream<Row, Change> each_change(const Stream<std::string, TransactionChunk>& transactions,
                                Where at = Where::current());

}  // namespace weir

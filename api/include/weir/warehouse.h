// Topics for Kafka Connect's sinks: flat rows, in JSON with schemas. See docs/warehouse.md.
#pragma once

#include <string>

#include <weir/change.h>
#include <weir/latest.h>
#include <weir/stream.h>
#include <weir/transaction.h>

namespace weir {

/// A value type.
struct CurrentRowsOptions {
  std::string topic{};
  /// Adds `_CHANGE_TYPE` and `_CHANGE_SEQUENCE_NUMBER`, for BigQuery's own change-data capture. A
  /// delete is then a row too, and no tombstone.
  bool change_fields = false;
  /// For Bigtable: puts the columns in a struct of this name, which becomes their family.
  std::string family{};
};

/// Writes each row as it changes, and a tombstone when it goes. Its key is the one text column
/// `_key`, which is never null.
void write_current_rows(const LatestRows& rows, const CurrentRowsOptions& options,
                        Where at = Where::current());

/// The same for rows of your own, whose keys become `_key`. They can have no `change_fields`.
void write_current_rows(const Stream<std::string, Row>& rows, const CurrentRowsOptions& options,
                        Where at = Where::current());

/// Appends every change of a table to a topic, repeats too, with its key, kind and sequence number.
void write_raw_changes(const Stream<Row, Change>& changes, const KeyedTable& table,
                       const std::string& topic, Where at = Where::current());

/// The same, once each and with its commit. Each commit's count of rows goes to `commits_topic`, so
/// that a warehouse can tell which it has whole. The transactions must be in commit order.
void write_raw_changes(const Stream<std::string, TransactionChunk>& transactions,
                       const KeyedTable& table, const std::string& topic,
                       const std::string& commits_topic, Where at = Where::current());

}  // namespace weir

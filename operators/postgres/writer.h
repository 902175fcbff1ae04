// Turns changes into statements in a pipeline, and runs of new rows into COPY.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/postgres.h>
#include <weir/transaction.h>

#include "operators/postgres/catalog.h"
#include "operators/postgres/connection.h"

namespace weir::postgres {

/// Its calls throw as Connection's do, and Fatal for a change that cannot be written. After any of
/// that it is of no more use.
class ChangeWriter {
 public:
  ChangeWriter(Connection& connection, const PostgresOptions& options)
      : connection_(connection), options_(options), catalog_(connection, options) {}

  /// A transaction must be open.
  void write(const TransactionChunk& chunk);
  /// Sends all that it has kept back, and waits for the server to take it.
  void flush();

 private:
  struct NewRow {
    Row key;
    Row row;
    CommitNumber commit;
  };

  /// New rows of one table that have the same columns.
  struct Run {
    const TargetTable* table = nullptr;
    std::string copy{};
    std::string lines{};
    std::vector<NewRow> rows{};
  };

  void apply(const Change& change, const TransactionChunk& chunk);
  void remove(const Change& change, CommitNumber commit);
  void add_to_run(const TargetTable& table, const Change& change, CommitNumber commit);
  void send_runs_before(const TargetTable& table, bool its_own_too);
  void send_run(const Run& run);
  bool try_copy(const Run& run);

  Connection& connection_;
  const PostgresOptions& options_;
  TargetCatalog catalog_;
  std::map<std::string, Run> runs_;  // By the target's table.
  std::size_t unflushed_bytes_ = 0;
  /// The first half of a key update, until the second shows whether the row can simply be moved.
  std::optional<Change> leaving_;
};

}  // namespace weir::postgres

// A made-up PostgreSQL database, whose connector writes to a TestDriver.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <weir/consistent_table.h>
#include <weir/debezium.h>
#include <weir/testing/driver.h>

#include "tests/unit/cdc/connector.h"

namespace weir::test {

using Number = std::int64_t;
using Numbers = std::map<Number, Number>;
using NumberTable = ConsistentTable<Number, Number>;
using NumberStore = ConsistentStore<Number, Number>;

/// Changes to a table with the columns `id` and `v`.
SourceRow put(const std::string& table, Number id, Number value);
SourceRow erase(const std::string& table, Number id);
SourceRow truncate(const std::string& table);

/// The `v` of each row of such a table.
NumberTable numbers(const ConsistentTables& tables, const std::string& table);

struct DatabaseOptions {
  DriverOptions driver{};
  ConsistentOptions tables{.partitions = 2, .rows_per_call = 2};
  TransactionOptions transactions{.chunk_rows = 3};
  DecodeOptions decode{};
  Dialect dialect = Dialect::kPostgres;
};

class TestDatabase {
 public:
  struct Parts {
    Builder& builder;
    Stream<std::string, TransactionChunk> transactions;
    ConsistentTables tables;
  };

  /// Every table is read but `heartbeat`. The tables `a`, `b` and `c` have topics from the start.
  explicit TestDatabase(const std::function<void(Parts&)>& wire,
                        const DatabaseOptions& options = {});

  TestDriver* operator->() { return &driver_; }

  /// The initial snapshot, or a repeated one. It runs until that has been delivered.
  void snapshot(std::vector<SourceRow> rows);
  /// Writes a transaction, and returns the number that it will have. Nothing runs yet.
  CommitNumber commit(std::vector<SourceRow> rows);
  /// The same without the writing: BEGIN, the rows and END.
  std::vector<KafkaRecord> prepare(std::vector<SourceRow> rows);
  void write(const std::vector<KafkaRecord>& records);
  CommitNumber heartbeat();

  /// Runs until all is applied, and fails the test if that stops the program.
  void settle();
  /// Time passes for both the database and Weir.
  void wait(Duration time);

  CommitNumber last_commit() const;
  std::uint64_t last_lsn() const { return lsn_; }
  Cut cut();
  Numbers read(const NumberStore& store, std::optional<CommitNumber> at = {});

 private:
  TestDriver driver_;
  Connector connector_;
  std::uint64_t transactions_ = 0;
  std::uint64_t lsn_ = 100;
};

}  // namespace weir::test

// Records as Debezium writes them, in JSON without schemas, for tests that make up their own.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/row.h>
#include <weir/testing/driver.h>

namespace weir::test {

enum class Dialect : std::uint8_t { kPostgres, kMysqlGtid, kMysqlFile };

struct SourceRow {
  std::string table = "orders";  ///< In the schema or database "public".
  char op = 'c';
  std::optional<std::int64_t> key{};
  Row after{};
  std::uint64_t lsn = 0;  ///< Or its offset in the binlog.
  std::optional<std::int64_t> other_key{};
  std::string snapshot = "false";
};

struct SourceTransaction {
  std::uint64_t number = 0;  ///< Its xid, or the end of its GTID.
  std::uint64_t previous_commit = 0;
  std::uint64_t commit = 0;  ///< An LSN, or an offset in the binlog.
  Timestamp time{};
  std::vector<SourceRow> rows{};
};

struct KafkaRecord {
  std::string topic;
  std::int32_t partition = 0;
  std::optional<std::string> key{};
  std::string value{};
  Timestamp time{};
  std::vector<std::pair<std::string, std::string>> headers{};

  void write_to(TestDriver& driver) const;
};

/// Each record is stamped a millisecond after the one before. A row goes to its key modulo three.
struct Connector {
  Dialect dialect = Dialect::kPostgres;
  Timestamp clock{};
  std::string run_id{};
  std::map<std::string, std::int64_t> counts{};  ///< Since the last BEGIN.

  /// As TransactionChunk::id has it.
  std::string id_of(const SourceTransaction& transaction) const;

  KafkaRecord begin(const SourceTransaction& transaction);
  KafkaRecord row(const SourceTransaction& transaction, const SourceRow& row);
  KafkaRecord end(const SourceTransaction& transaction);
  /// A row with no transaction block. `at` gives only its position and time.
  KafkaRecord loose_row(const SourceTransaction& at, const SourceRow& row);
  /// BEGIN, the rows and END.
  std::vector<KafkaRecord> whole(const SourceTransaction& transaction);
};

}  // namespace weir::test

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bench/harness/topics.h"

namespace weir::bench {

inline constexpr std::int64_t kFirstXid = 1000;

enum class ColumnType : std::uint8_t { kInteger, kText, kOptionalText, kMoney };

/// A table in the schema `public`, whose key is its first column, the integer `id`.
struct TableShape {
  struct Column {
    std::string_view name;
    ColumnType type = ColumnType::kInteger;
  };

  std::string name;
  std::vector<Column> columns;
};

TableShape orders_shape(const std::string& name);

/// A kMoney column's value, as the connector spells it.
std::string money(std::int64_t cents);

/// Writes one transaction after another, as Debezium's PostgreSQL connector would: JSON with
/// schemas, about 3 KB a row, on eight partitions a table. They commit a millisecond apart.
class Connector {
 public:
  /// Creates the topics.
  Connector(const std::string& brokers, std::string prefix, const std::vector<TableShape>& tables);

  void begin();
  /// `table` is an index into the shapes, `op` is 'c' or 'u', and `columns` is the JSON of the
  /// members that follow `id`. Copies after the first are what a connector's restart repeats.
  void change(std::size_t table, char op, std::int64_t id, std::string_view columns,
              int copies = 1);
  void end();
  /// Returns once the broker has it all.
  void flush() { topics_.flush(); }

  /// The number that Weir gives a connector's nth transaction, counting from one.
  static CommitNumber commit_of(std::int64_t nth) { return {nth * 2000}; }

 private:
  struct Table {
    std::string name;
    std::string topic;
    std::string key_schema;
    std::string schema;
    std::int64_t changes = 0;  ///< In the open transaction.
  };

  Timestamp now() const;
  void mark(std::string_view status, const std::string& count, const std::string& collections);

  Topics topics_;
  std::string prefix_;
  std::vector<Table> tables_;
  std::int64_t xid_ = kFirstXid - 1;
  std::int64_t lsn_ = 26'000'000;
  std::int64_t last_commit_lsn_ = lsn_;
  std::int64_t commit_millis_ = 1'700'000'000'000;
  std::int64_t changes_ = 0;
};

}  // namespace weir::bench

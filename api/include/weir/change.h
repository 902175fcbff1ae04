// One change to a database, whatever format it arrived in.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include <weir/codec.h>
#include <weir/row.h>
#include <weir/types.h>

namespace weir {

namespace detail {
struct PositionAccess;
}

/// A place in a database's log: its own LSN, or binlog place and GTID. A value type.
class Position {
 public:
  /// From `bytes()`. Throws BadRecord if they are damaged, and Fatal if a newer Weir wrote them.
  static Position from_bytes(Bytes bytes);

  /// Whether the record gave no position.
  bool empty() const { return bytes_.empty(); }
  /// The connector's name for the database: its topic prefix.
  std::string_view source() const;
  /// See DecodeOptions::epoch.
  std::uint32_t epoch() const;

  /// Opaque and versioned, to be stored or sent.
  Bytes bytes() const { return bytes_; }
  /// For people, in the database's own notation: "0/22DE1F8" or "binlog.000001:174469:0".
  std::string to_string() const;

  /// By epoch, then in commit order. Those of different sources or binlogs are unordered, and so
  /// is an empty one. Rows can share a position: those of one COPY do.
  friend std::partial_ordering operator<=>(const Position& left, const Position& right);
  friend bool operator==(const Position& left, const Position& right) {
    return std::is_eq(left <=> right);
  }

 private:
  friend struct detail::PositionAccess;

  std::string bytes_;
};

/// The numbers of these enumerations are stored, so they never change.
enum class ChangeKind : std::uint8_t {
  kInsert = 0,
  kUpdate = 1,
  kDelete = 2,
  kRead = 3,  ///< A row that a snapshot read.
  kTruncate = 4,
  kMessage = 5,  ///< From pg_logical_emit_message. `after` has its `prefix` and `content`.
};

/// "insert", "update", "delete", "read", "truncate" or "message".
std::string_view to_string(ChangeKind kind);

/// Where in a snapshot a row was read.
enum class SnapshotMark : std::uint8_t {
  kNone = 0,
  kFirst = 1,
  kFirstInTable = 2,
  kMiddle = 3,
  kLastInTable = 4,
  kLast = 5,
  kIncremental = 6,  ///< Of an incremental snapshot, which runs beside the log.
};

/// A change's place in its transaction.
struct TransactionRef {
  /// The xid, the GTID or "file=…,pos=…". Empty if the record had no transaction block.
  std::string id{};
  /// Counted from 1, in the transaction and in its table. A connector restart can reset both.
  std::int64_t total_order = 0;
  std::int64_t data_collection_order = 0;

  friend bool operator==(const TransactionRef&, const TransactionRef&) = default;
};

/// A value type. An image that the change lacks is an empty Row.
struct Change {
  /// "schema.table" on PostgreSQL and "database.table" on MySQL. Empty for a message.
  std::string table{};
  ChangeKind kind = ChangeKind::kInsert;
  /// Empty if the table has no key.
  Row key{};
  Row before{};
  Row after{};
  /// True if `before` lacks columns of the old row. See TableOptions::replica_identity_full.
  bool before_is_partial = false;
  /// An update of the key arrives as a delete and an insert. Each has the other's key here.
  Row other_key{};
  SnapshotMark snapshot = SnapshotMark::kNone;
  /// When the database committed the change, or the snapshot read the row.
  Instant source_time{};
  Position position{};
  TransactionRef transaction{};
  /// Differs after each restart of the connector. Debezium sends it from 3.4 on.
  std::string run_id{};

  bool is_key_update() const { return !other_key.empty(); }

  /// {"table":"public.orders","op":"insert","key":{"id":119},"after":{"id":119,"total":"649.03"}}
  std::string to_json() const;
  void append_json(std::string& out) const;

  /// Appends a versioned binary form that loses nothing.
  void append_stored(std::string& out) const;
  /// Becomes what `append_stored` wrote, reusing its own buffers. Throws as Row::from_stored does.
  void assign_stored(Bytes stored);

  friend bool operator==(const Change& left, const Change& right);
};

/// Weir's own binary form, for stores and internal topics.
template <>
struct Codec<Change> {
  static Bytes encode(const Change& change, std::string& buffer) {
    change.append_stored(buffer);
    return buffer;
  }
  static Change decode(Bytes bytes) {
    Change change;
    change.assign_stored(bytes);
    return change;
  }
};

}  // namespace weir

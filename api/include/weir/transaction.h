// A database transaction, as Weir hands it over: whole, once, and in bounded chunks.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <weir/change.h>
#include <weir/codec.h>
#include <weir/commit.h>
#include <weir/types.h>

namespace weir {

/// The numbers are stored, so they never change.
enum class SnapshotKind : std::uint8_t {
  kNone = 0,
  kInitial = 1,      ///< The tables as they were before the first transaction. It is commit 0.
  kRepeated = 2,     ///< A later full snapshot. A truncate precedes the rows of each table.
  kIncremental = 3,  ///< Some rows of a snapshot that runs beside the log.
};

/// "none", "initial", "repeated" or "incremental".
std::string_view to_string(SnapshotKind kind);

/// Consecutive changes of one transaction. A value type.
///
/// No chunk is delivered until the whole transaction has arrived. Its chunks then follow one
/// another with nothing in between, but Weir may commit between two of them, so whatever is carried
/// from one to the next belongs in a store. Most transactions are one chunk. None is empty.
struct TransactionChunk {
  /// The xid, the GTID or "file=…,pos=…". Empty for a snapshot, and for what the connector sent
  /// outside any transaction.
  std::string id{};
  /// Rises from one transaction to the next. In CommitOrder::kAny it only tells them apart.
  CommitNumber commit{};
  /// Of the commit on PostgreSQL, and otherwise of the last change.
  Position position{};
  /// When the database committed it.
  Instant source_time{};
  SnapshotKind snapshot = SnapshotKind::kNone;
  /// The worst state among the tables that are read, once this transaction has been applied.
  TableState state = TableState::kConsistent;
  /// Whether it was set aside and then retried, so that it follows later transactions.
  bool retried = false;
  /// How many changes of this transaction came in earlier chunks.
  std::int64_t preceding = 0;
  bool first = true;
  bool last = true;
  /// In the order that the database made them.
  std::vector<Change> changes{};

  bool is_snapshot() const { return snapshot != SnapshotKind::kNone; }

  friend bool operator==(const TransactionChunk&, const TransactionChunk&) = default;
};

/// Weir's own versioned binary form, for stores, internal topics and dead letters.
template <>
struct Codec<TransactionChunk> {
  static Bytes encode(const TransactionChunk& chunk, std::string& buffer);
  static TransactionChunk decode(Bytes bytes);
};

}  // namespace weir

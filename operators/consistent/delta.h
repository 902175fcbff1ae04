// What passes between consistent operators. See docs/formats/consistent.md.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <weir/processor.h>
#include <weir/transaction.h>

#include "operators/cdc/rows/stored.h"

namespace weir::consistent {

/// What every change says about its commit. It is a view, and travels as it is.
class CommitView {
 public:
  /// Throws BadRecord if the bytes are damaged, and Fatal if a newer Weir wrote them.
  explicit CommitView(Bytes bytes);

  static std::string encode(const TransactionChunk& chunk);
  /// Makes an encoded commit's state no better than `state`.
  static void worsen(std::string& encoded, TableState state);

  Bytes bytes() const { return bytes_; }
  CommitNumber number() const;
  Timestamp time() const;
  SnapshotKind snapshot() const;
  TableState state() const;
  std::string_view transaction() const;
  Position position() const;

 private:
  Bytes bytes_;
};

/// What one commit did to one row. `before` and `after` differ.
struct Delta {
  CommitView commit;
  Bytes key;
  NullableBytes before;
  NullableBytes after;

  static const Delta& of(const AnyRecord& record) {
    return *static_cast<const Delta*>(record.value);
  }
};

/// Does nothing if the row is as it was.
void forward_delta(Context& context, const Delta& delta);

/// A change on its way to another key, or waiting for its commit's turn.
struct Parcel {
  Bytes row{};  ///< The row's own key.
  NullableBytes before{};
  NullableBytes after{};
  /// From the database, its place in the transaction. For a total, how many rows the group gains.
  std::int64_t number = 0;
  bool orphan = false;  ///< Its foreign key is null.

  void append(std::string& out) const;
  static Parcel parse(Bytes bytes);
};

/// A repartition's record.
struct Envelope {
  CommitView commit;
  NullableBytes key;  ///< None if it concerns the whole table.
  Bytes parcel;

  static Envelope open(const AnyRecord& record);
};

/// Forwards to a repartition.
void send(Context& context, CommitView commit, NullableBytes key, const Parcel& parcel,
          std::string& buffer);

inline std::optional<std::string> copy_of(NullableBytes bytes) {
  return bytes ? std::optional<std::string>(*bytes) : std::nullopt;
}

void append_nullable(std::string& out, NullableBytes bytes);
NullableBytes take_nullable(cdc::StoredReader& reader);

/// Starts a stored value, and a reader of one.
inline constexpr char kFormatVersion = 1;
cdc::StoredReader read_versioned(Bytes stored);

}  // namespace weir::consistent

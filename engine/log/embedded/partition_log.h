#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/log/log.h"

namespace weir::log::embedded {

/// A message and the bytes that it points to. Shared, so that a reader's copy survives deletion.
class Stored {
 public:
  Stored(Offset offset, const RawRecord& record);
  Stored(const Stored&) = delete;
  Stored& operator=(const Stored&) = delete;

  const Message& message() const { return message_; }

 private:
  NullableBytes keep(NullableBytes bytes);

  std::string bytes_;
  std::vector<Header> headers_;
  Message message_;
};

/// Tells one transaction from every other in the cluster.
enum class TransactionSerial : std::uint64_t { kNone };

/// One partition. Markers and aborted records are kept only as the gaps that they leave, which is
/// all that a read_committed reader ever sees of them.
class PartitionLog {
 public:
  NextOffset start() const { return start_; }
  NextOffset end() const { return end_; }
  /// The last stable offset: where the oldest open transaction begins.
  NextOffset stable_end() const;

  Offset append(const RawRecord& record, TransactionSerial within = TransactionSerial::kNone);
  void skip_to(Offset next);
  /// Writes the transaction's marker.
  void finish(TransactionSerial transaction, bool commit);

  /// Adds up to `limit` committed records to `batch`, and returns where the next read goes on.
  NextOffset read(NextOffset from, std::size_t limit,
                  std::vector<std::shared_ptr<const Stored>>& batch) const;

  void delete_before(NextOffset start);
  void compact();

 private:
  struct Entry {
    Offset offset;
    TransactionSerial transaction;
    std::shared_ptr<const Stored> stored;
  };

  std::ptrdiff_t index_of(NextOffset boundary) const;

  std::deque<Entry> entries_;
  std::map<TransactionSerial, NextOffset> open_since_;
  NextOffset start_;
  NextOffset end_;
};

}  // namespace weir::log::embedded

// The record headers that Weir writes and understands. Their names never change.
#pragma once

#include <string_view>

#include <weir/record.h>
#include <weir/types.h>

namespace weir {

/// Text that tells an event from all others, and is the same if its input is processed again.
inline constexpr std::string_view kEventIdHeader = "weir.event.id";
/// The place in the database's log of the commit that the record came of.
inline constexpr std::string_view kPositionHeader = "weir.position";
/// That commit's CommitNumber, in decimal.
inline constexpr std::string_view kCommitHeader = "weir.commit";
/// Its TransactionChunk::id. Absent if it has none.
inline constexpr std::string_view kTransactionHeader = "weir.transaction";
/// Present only if Weir cannot vouch that the record is true. Its value names the TableState.
inline constexpr std::string_view kStateHeader = "weir.state";
/// Present only on a record that came of a snapshot. Its value names the SnapshotKind.
inline constexpr std::string_view kSnapshotHeader = "weir.snapshot";
/// On a record that `weir load` took from an Avro file: the schema that its value was written with.
inline constexpr std::string_view kAvroSchemaHeader = "weir.avro.schema";

/// The last header of that name, or null.
constexpr const Header* find_header(Headers headers, std::string_view name) {
  const Header* found = nullptr;
  for (const Header& header : headers) {
    if (header.name == name) found = &header;
  }
  return found;
}

}  // namespace weir

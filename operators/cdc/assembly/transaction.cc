#include <array>

#include <weir/transaction.h>

#include "operators/cdc/assembly/wire.h"

namespace weir {
namespace {

constexpr std::array<std::string_view, 4> kSnapshotNames = {"none", "initial", "repeated",
                                                            "incremental"};

void chunk_heading(auto& chunk, auto& io) {
  io(chunk.id, chunk.commit.value, chunk.position, chunk.source_time, chunk.snapshot, chunk.state,
     chunk.retried, chunk.preceding, chunk.first, chunk.last);
}

}  // namespace

std::string_view to_string(SnapshotKind kind) {
  return kSnapshotNames.at(static_cast<std::size_t>(kind));
}

Bytes Codec<TransactionChunk>::encode(const TransactionChunk& chunk, std::string& buffer) {
  cdc::wire::Writer write(buffer);
  chunk_heading(chunk, write);
  write(chunk.changes.size());
  std::string stored;
  for (const Change& change : chunk.changes) {
    stored.clear();
    change.append_stored(stored);
    write(stored);
  }
  return buffer;
}

TransactionChunk Codec<TransactionChunk>::decode(Bytes bytes) {
  TransactionChunk chunk;
  cdc::wire::Reader read(bytes);
  chunk_heading(chunk, read);
  std::size_t count = 0;
  for (read(count); count > 0; --count) {
    Bytes stored;
    read(stored);
    chunk.changes.emplace_back().assign_stored(stored);
  }
  if (!read.done() || chunk.snapshot > SnapshotKind::kIncremental ||
      chunk.state > TableState::kDegraded) {
    throw BadRecord("the bytes are not a chunk of a transaction");
  }
  return chunk;
}

}  // namespace weir

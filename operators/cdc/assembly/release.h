// Handing over a complete transaction, a chunk at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/debezium_options.h>
#include <weir/transaction.h>

#include "operators/cdc/assembly/ledger.h"
#include "operators/cdc/assembly/refill.h"
#include "operators/cdc/assembly/wire.h"

namespace weir::cdc {

/// What is being released, and how far that has come. It commits with the chunks themselves.
struct ReleaseCursor {
  std::string key{};
  CommitNumber commit{};
  SnapshotKind snapshot = SnapshotKind::kNone;
  TableState state = TableState::kConsistent;
  bool retried = false;
  /// The chunks are only copies, for the set-aside topic, and the transaction stays as it is.
  bool copying = false;
  /// Tables for which a truncate is still to go ahead of the rows.
  std::vector<std::string> truncates{};

  std::optional<RowOrder> group{};
  std::size_t taken_of_group = 0;
  std::int64_t taken = 0;

  static void fields(auto& self, auto& io) {
    io(self.key, self.commit.value, self.snapshot, self.state, self.retried, self.copying,
       self.truncates, self.group, self.taken_of_group, self.taken);
  }
};

/// Gives `position` the value of TransactionChunk::position.
void assign_commit_position(Position& position, const OpenTransaction& transaction);

class Release {
 public:
  /// `refill` may be null.
  Release(Store& store, Ledger& ledger, Refill* refill, const TransactionOptions& options);

  /// Null between transactions.
  const ReleaseCursor* cursor() const { return cursor_->has_value() ? &**cursor_ : nullptr; }

  /// The transaction must have rows.
  void start(ReleaseCursor cursor) { *cursor_ = std::move(cursor); }
  /// Takes the next chunk out of the cursor's transaction. It lasts until the next call.
  const TransactionChunk& next(OpenTransaction& transaction);

  void save() { cursor_.save(); }

 private:
  void begin_chunk(const OpenTransaction& transaction, const ReleaseCursor& cursor);
  Change& add_change();
  void take(Change& change, std::size_t stored_size, const ReleaseCursor& cursor);
  bool full() const;

  Ledger* ledger_;
  Refill* refill_;
  const TransactionOptions* options_;
  wire::Saved<std::optional<ReleaseCursor>> cursor_;

  std::unique_ptr<RowReader> reader_;
  bool has_group_ = false;
  TransactionChunk chunk_;
  std::size_t chunk_bytes_ = 0;
  std::vector<Change> spare_;  ///< Kept for their buffers.
};

}  // namespace weir::cdc

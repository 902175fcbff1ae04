#pragma once

#include <cstdint>
#include <optional>

#include <weir/commit.h>
#include <weir/debezium_options.h>

#include "operators/cdc/assembly/ledger.h"

namespace weir::cdc {

/// Where in the database the commits delivered so far end. Transactions that changed no table that
/// is read move it too, which is how heartbeats keep source time going.
class Head {
 public:
  /// Only `from_log` commits say how far the log has been read. Loose rows have the connector's
  /// time, and one that is retried has its old place.
  void advance(const OpenTransaction& transaction, CommitNumber commit, bool from_log,
               TableState state, const DebeziumOptions& source);

  /// None before the first commit.
  std::optional<CommitMark> mark() const;

  static void fields(auto& self, auto& io) {
    io(self.commit_, self.position_, self.source_time_, self.state_);
  }

 private:
  void move_to_marker(const OpenTransaction& transaction, const DebeziumOptions& source);

  std::optional<std::int64_t> commit_;
  Position position_;
  Timestamp source_time_;
  TableState state_ = TableState::kConsistent;
};

}  // namespace weir::cdc

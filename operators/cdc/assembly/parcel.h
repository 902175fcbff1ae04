// What the router sends to the tasks that assemble in any order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "operators/cdc/assembly/completeness.h"
#include "operators/cdc/assembly/ledger.h"
#include "operators/cdc/assembly/set_aside.h"

namespace weir::cdc {

struct Parcel {
  /// The numbers are stored.
  enum class Kind : std::uint8_t {
    kRow = 0,
    kLooseRow = 1,
    kBegin = 2,
    kEnd = 3,              ///< Sent only after everything that the connector wrote before it.
    kInitialSnapshot = 4,  ///< This and the next two close the rows that were sent under `name`.
    kLaterInterlude = 5,
    kInterruptedSnapshot = 6,
    kRequest = 7,
  };

  Kind kind = Kind::kRow;
  /// The record's key too: a transaction's id, or the ledger key of loose rows.
  std::string name{};
  Address address{};
  Timestamp written{};
  bool after_initial_snapshot = false;
  bool may_be_trimmed = false;

  Bytes change{};  ///< From Change::append_stored.
  std::optional<std::uint64_t> lsn{};
  Timestamp commit_time{};
  std::vector<TableTally> counts{};
  Request request{};

  static void fields(auto& self, auto& io) {
    io(self.kind, self.name, self.address, self.written, self.after_initial_snapshot,
       self.may_be_trimmed, self.change, self.lsn, self.commit_time, self.counts, self.request);
  }
};

}  // namespace weir::cdc

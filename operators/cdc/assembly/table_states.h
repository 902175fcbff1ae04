#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include <weir/transaction.h>

namespace weir::cdc {

/// Knows each table's TableState. It does no I/O.
class TableStates {
 public:
  /// The initial snapshot has been seen in full, so a table that it did not mention was empty.
  void note_initial_snapshot() { based_ = true; }
  bool has_initial_snapshot() const { return based_; }
  void set(std::string_view table, TableState state);
  /// A row of an incremental snapshot, which has no mark at its end, was written then.
  void note_backfill(std::string_view table, Timestamp written);

  TableState of(std::string_view table, Timestamp at) const;
  /// Among `tables`, or if that is empty, among all.
  TableState worst(std::span<const std::string> tables, Timestamp at) const;
  /// Names the tables that are not consistent, as in "public.orders is degraded".
  std::string describe(std::span<const std::string> tables, Timestamp at) const;

  static void fields(auto& self, auto& io) { io(self.based_, self.states_, self.backfills_); }

 private:
  bool based_ = false;
  std::map<std::string, TableState, std::less<>> states_;
  std::map<std::string, Timestamp, std::less<>> backfills_;
};

}  // namespace weir::cdc

// Full snapshots, which have no markers and no counts. This does no I/O.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/change.h>
#include <weir/debezium_options.h>
#include <weir/transaction.h>

namespace weir::cdc {

/// Whether this change is part of an Interlude.
bool interrupts_log(const Change& change);

/// Something that the connector wrote between two transactions, to any number of partitions: one
/// attempt at a full snapshot, or a truncate that belongs to no transaction, as MySQL's do.
struct Interlude {
  struct Table {
    std::int64_t rows = 0;
    bool began = false;
    bool ended = false;

    /// A table's only row can bear only one of the two marks.
    bool whole() const { return rows == 1 ? began || ended : began && ended; }
    static void fields(auto& self, auto& io) { io(self.rows, self.began, self.ended); }
  };

  std::string key{};  ///< In the ledger.
  bool is_snapshot = false;
  bool has_last = false;
  Timestamp first_written = Timestamp::max();
  Timestamp last_written = Timestamp::min();
  std::map<std::string, Table, std::less<>> tables{};
  /// The keys of transactions whose rows precede its own in some partition.
  std::vector<std::string> follows{};

  void add(const Change& change, Timestamp written);
  /// Whether its marks show that nothing of it is still to be written.
  bool looks_finished() const;
  /// For the status line.
  std::string describe() const;

  static void fields(auto& self, auto& io) {
    io(self.key, self.is_snapshot, self.has_last, self.first_written, self.last_written,
       self.tables, self.follows);
  }
};

/// The interludes that are open.
class SnapshotTracker {
 public:
  /// All rows of one attempt at a snapshot share a position and a run of the connector.
  static std::string key_of(const Change& change);

  Interlude* find(std::string_view key);
  /// Opens one, or if too many are open, returns the latest.
  Interlude& open(std::string key, bool is_snapshot);
  void remove(std::string_view key);

  bool empty() const { return open_.empty(); }
  const std::vector<Interlude>& all() const { return open_; }
  /// Null if none is open.
  const Interlude* oldest() const;

  /// How long to let it settle before it closes, or nothing while the connector may still be
  /// writing it. `streamed` is when the latest marker was written.
  std::optional<Duration> settling_time(const Interlude& interlude, Timestamp streamed,
                                        const TransactionOptions& options) const;
  /// Whether the connector died during this snapshot, and has started it again.
  bool superseded(const Interlude& interlude) const;

  static void fields(auto& self, auto& io) { io(self.open_); }

 private:
  std::vector<Interlude> open_;
};

}  // namespace weir::cdc

// The rule that says when a transaction is whole. It does no I/O.
//
// Counting arrivals can only say "not yet", because any of them may be a repeat. Once there are
// enough, a census walks the rows in source order, where repeats lie side by side, and counts
// again.
#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/types.h>

namespace weir::cdc {

/// Kafka timestamps this close may be out of order. Further apart, they are taken to show the order
/// of the connector's writes. A restart of the connector takes longer than this.
inline constexpr Duration kClockSlack = std::chrono::seconds(1);

/// Where in the log a row was written: an LSN, or a binlog file, offset and row. Every copy of a
/// row has the same spot, but so can several rows: those of a COPY, or both halves of a key update.
struct Spot {
  std::uint64_t file = 0;
  std::uint64_t offset = 0;
  std::uint64_t row = 0;

  friend auto operator<=>(const Spot&, const Spot&) = default;
  static void fields(auto& self, auto& io) { io(self.file, self.offset, self.row); }
};

/// What the rows of a transaction are sorted by.
struct RowOrder {
  Spot spot{};
  std::int64_t total_order = 0;
  Timestamp written{};  ///< The Kafka timestamp.

  friend auto operator<=>(const RowOrder&, const RowOrder&) = default;
  static void fields(auto& self, auto& io) { io(self.spot, self.total_order, self.written); }
};

/// One copy of a row.
struct RowCopy {
  RowOrder order{};
  std::uint32_t table = 0;  ///< An index into Tally::tables.
  std::int64_t table_order = 0;
  std::uint16_t run = 0;  ///< A hash of the connector's run id, or 0 if it sent none.
  Bytes change{};         ///< From Change::append_stored.

  static void fields(auto& self, auto& io) {
    io(self.order, self.table, self.table_order, self.run, self.change);
  }
};

struct TableTally {
  std::string table{};
  std::int64_t arrived = 0;  ///< Repeats included.
  std::int64_t expected = 0;

  static void fields(auto& self, auto& io) { io(self.table, self.arrived, self.expected); }
};

/// What has arrived of one transaction.
struct Tally {
  std::vector<TableTally> tables{};
  std::int64_t rows = 0;
  /// When each BEGIN was written. The connector may number the rows afresh after each.
  std::vector<Timestamp> begins{};
  std::size_t begins_before_end = 0;
  /// When the first END was written.
  std::optional<Timestamp> ended{};

  /// Finds the table, or adds it.
  std::uint32_t index_of(std::string_view table);
  /// Returns the table's index.
  std::uint32_t add_row(std::string_view table);
  void add_begin(Timestamp written);

  /// If a second BEGIN came before END, when the last such one was written. END may then count only
  /// the rows that followed it.
  std::optional<Timestamp> restarted() const;
  /// Changes whenever a census could come out differently.
  std::int64_t revision() const { return rows + std::ssize(begins); }

  static void fields(auto& self, auto& io) {
    io(self.tables, self.rows, self.begins, self.begins_before_end, self.ended);
  }
};

/// Leaves one copy of each row in `group`, which is sorted and shares a spot. Returns false if that
/// rests on there being no BEGIN other than `begins`.
bool drop_repeats(std::vector<RowCopy>& group, std::span<const Timestamp> begins);

/// A count of the distinct rows that END speaks of.
class Census {
 public:
  explicit Census(const Tally& tally);

  /// Takes each group in order, with what drop_repeats returned for it.
  void add(std::span<const RowCopy> group, bool certain);

  std::int64_t revision() const { return revision_; }
  std::int64_t counted(std::size_t table) const { return tables_[table].counted; }
  /// Whether the rows show a restart that the markers have not.
  bool doubtful() const { return doubtful_; }

 private:
  struct Table {
    std::int64_t expected = 0;
    std::int64_t counted = 0;
    bool exact = true;
  };

  std::vector<Table> tables_;
  std::int64_t revision_;
  std::optional<Timestamp> restarted_;
  bool renumbered_;
  bool doubtful_ = false;
};

enum class Verdict : std::uint8_t {
  kLacksEnd,
  kLacksRows,
  kNeedsCensus,
  kNeedsSettling,  ///< Everything written up to its last record has to be read first.
  kComplete,
};

/// `census` is null or up to date. `settled` answers kNeedsSettling.
Verdict judge(const Tally& tally, const Census* census, bool settled);

struct Shortfall {
  std::string_view table;
  std::int64_t missing = 0;
  std::int64_t expected = 0;
};

/// The tables that lack rows. Without a census, repeats may hide some of what is missing.
std::vector<Shortfall> shortfalls(const Tally& tally, const Census* census);

}  // namespace weir::cdc

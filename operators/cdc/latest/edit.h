// What a change does to one key. See docs/formats/latest.md.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <utility>

#include <weir/change.h>
#include <weir/detail/function_ref.h>
#include <weir/latest.h>

#include "operators/cdc/rows/stored.h"

namespace weir::latest {

inline constexpr char kFormatVersion = 1;

/// Orders the changes to one row. It rests on the source's position alone, so it survives a replay.
struct Rank {
  std::uint64_t log = 0;    ///< The epoch, and then the number of the binlog file.
  std::uint64_t place = 0;  ///< The offset in that file, or the LSN.
  std::uint64_t step = 0;   ///< The row of that event, and then delete before read before write.

  void append(std::string& out) const;
  static Rank read(cdc::StoredReader& reader);

  friend auto operator<=>(const Rank&, const Rank&) = default;
};

/// Rises with every state that a key passes through, whatever the order of its changes.
struct Sequence {
  Rank rank{};
  Instant time{};

  /// Four fields of 16 hex digits, as BigQuery takes them. The text sorts as the numbers do.
  std::array<char, 67> text() const;
};

/// A view. Rows are their stored cells, and an image that it lacks is empty.
struct Edit {
  /// The numbers are stored.
  enum class Kind : std::uint8_t {
    kChange = 0,
    kSnapshot = 1,       ///< A row as it was at `rank`.
    kLooseSnapshot = 2,  ///< The same, but a change of a lower rank may have committed later.
    kBackfill = 3,       ///< A row as it was at about `time`. It has no rank.
    kTruncate = 4,
  };

  Kind kind = Kind::kChange;
  Rank rank{};
  Instant time{};
  Bytes before{};
  Bytes after{};
  /// Whether rows that share its key are looked for. `before` is then the whole old row, if any.
  bool counted = false;

  bool is_read() const { return kind != Kind::kChange && kind != Kind::kTruncate; }
  bool goes_by_time() const { return kind == Kind::kLooseSnapshot || kind == Kind::kBackfill; }
  bool is_removed_by(const Edit& truncate) const {
    return kind == Kind::kBackfill ? time < truncate.time : rank <= truncate.rank;
  }

  void append(std::string& out) const;
  /// Throws BadRecord if the bytes are damaged, and Fatal if a newer Weir wrote them.
  static Edit parse(Bytes bytes);
};

/// Turns changes into edits: one, or two where an update moves a row to another key.
class Editor {
 public:
  /// The key is in its canonical form, and empty for a truncate.
  using Visitor = detail::FunctionRef<void(Bytes key, const Edit&)>;

  explicit Editor(KeyedTable table) : table_(std::move(table)) {}

  const KeyedTable& table() const { return table_; }
  /// Throws BadRecord if the change has no position, or no key.
  void split(const Change& change, Visitor visit);

 private:
  Bytes key_of(const Change& change, const Row& image, std::string& buffer);

  KeyedTable table_;
  Row columns_;
  std::string old_key_;
  std::string new_key_;
};

/// Well-formed stored cells, as a row.
inline Row& assign_cells(Row& row, Bytes cells) {
  cdc::RowAccess::buffer(row) = cells;
  return row;
}

Bytes take_cells(cdc::StoredReader& reader);
void append_instant(std::string& out, Instant time);
Instant take_instant(cdc::StoredReader& reader);

/// Gives the columns that PostgreSQL left out of `row` the values that `earlier` has.
void refill(Row& row, Cells earlier);

}  // namespace weir::latest

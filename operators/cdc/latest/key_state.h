// All that is known of one key. It does no I/O, and the order of its edits does not matter.
#pragma once

#include <string>
#include <vector>

#include "operators/cdc/latest/census.h"
#include "operators/cdc/latest/edit.h"

namespace weir::latest {

/// Changes are ordered by rank and backfills by time, and no one order covers both. So it keeps the
/// best of each, and the backfill shows only while it is well after every change.
///
/// Its rows are views of what was loaded and of the edits taken since.
class KeyState {
 public:
  explicit KeyState(Duration backfill_margin) : margin_(backfill_margin) {}

  /// Empty for a key that has none. Throws BadRecord, and Fatal if a newer Weir wrote it.
  void load(Bytes stored);
  void append(std::string& out) const;

  /// Returns whether the edit told it anything new.
  bool take(const Edit& edit);

  /// The row that was written last. Empty if that was a delete.
  Bytes newest() const { return backfill_.after.empty() ? row_ : backfill_.after; }
  /// That row if there is one, and then any others that are live under the key.
  void list_rows(std::vector<Bytes>& rows) const;
  Sequence sequence() const;

 private:
  bool take_ranked(const Edit& edit);
  bool take_timed(const Edit& read);
  bool truncate(const Edit& edit);
  bool is_well_after_changes(Instant read) const;

  Duration margin_;
  Rank rank_{};
  Bytes row_;
  Instant changed_{};  ///< The latest time of any change, or zero. Times need not follow ranks.
  Edit backfill_{};    ///< It has no row unless it shows.
  Census census_;
};

}  // namespace weir::latest

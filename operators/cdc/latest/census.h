// Finds the rows that share a key, from whole before-images.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "operators/cdc/latest/edit.h"

namespace weir::latest {

/// Each change retracts one row and asserts another, and equal rows of opposite signs cancel, so
/// the order of arrival does not matter once repeats are left out. Its rows are views.
class Census {
 public:
  /// A change that comes after this many later ones of its key is taken for a repeat.
  static constexpr std::size_t kRemembered = 256;

  /// Starts with nothing, and takes no change at or below `floor`.
  void clear(Rank floor);
  bool empty() const { return marks_.empty() && entries_.empty(); }

  /// These return whether the edit was new. `is_newest`: no change is known to be later.
  bool take_change(const Edit& change);
  bool take_read(const Edit& read, bool is_newest);
  /// For a truncate, or a change that does not say which row it replaced.
  bool forget_up_to(Rank rank);

  /// Adds the live rows but for `newest`, which is live whatever the count says.
  void append_others(Bytes newest, std::vector<Bytes>& rows) const;

  /// `newest` is stored elsewhere, and so is not stored again.
  void append(std::string& out, Bytes newest) const;
  void read(cdc::StoredReader& reader, Bytes newest);

 private:
  struct Entry {
    Bytes row;
    Rank rank;
    bool retracted = false;
  };

  bool mark(const Edit& edit);
  void add(const Entry& entry);
  void forget_oldest_mark();
  static std::vector<Entry>::iterator victim_of(const Entry& retraction, std::vector<Entry>& among);

  Rank floor_{};
  std::optional<Rank> snapshot_;  ///< The one whose rows were counted.
  std::string marks_;             ///< Of the edits taken, in order, all of one size.
  std::vector<Entry> entries_;
};

}  // namespace weir::latest

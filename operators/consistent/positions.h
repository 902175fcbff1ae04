// Where in the database's log the commits that changed one share of a consistent store lie.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include <weir/store.h>

#include "operators/consistent/delta.h"

namespace weir::consistent {

/// It takes the keys of its store that start with 'p'. Commits are written in blocks, so that a
/// small one costs a few bytes and no write of its own.
class CommitPositions {
 public:
  explicit CommitPositions(Store& store) : store_(store) {}

  /// Commits come in order, each any number of times.
  void note(CommitView commit);
  void flush();
  /// Forgets a few of the commits below `floor`. Returns whether more can go.
  bool prune(CommitNumber floor);

  /// The earliest of the last commits whose positions are all past some place.
  static std::optional<CommitNumber> first_past(StoreReader& store,
                                                const std::function<bool(Bytes)>& is_past);

 private:
  Store& store_;
  CommitNumber last_{-1};
  std::string block_;
  std::string pruned_to_;  ///< Spares each scan the deletions of those before it.
};

}  // namespace weir::consistent

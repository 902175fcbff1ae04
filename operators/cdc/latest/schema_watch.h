#pragma once

#include <optional>
#include <string>

#include <weir/store.h>

#include "operators/cdc/latest/edit.h"

namespace weir::latest {

/// Notices when a table's columns change, from its rows alone. It goes by their ranks, so an old
/// row that is replayed announces nothing.
class SchemaWatch {
 public:
  explicit SchemaWatch(Store& store) : store_(store) {}

  /// The announcement, if this is the first row or a later one with other columns.
  std::optional<Row> look_at(const Change& change, Rank rank);

 private:
  Store& store_;
  std::string stored_;  ///< A copy, which is dropped at each write since that may yet be undone.
};

}  // namespace weir::latest

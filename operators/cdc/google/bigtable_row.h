// The cells of one Bigtable row. It does no I/O.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <weir/result.h>
#include <weir/row.h>

#include "operators/cdc/decode/shape.h"
#include "operators/cdc/google/bigtable_entry.h"

namespace weir::cdc {

inline constexpr char kBigtableVersion = 1;

/// BigtableOptions::column_types, parsed.
class BigtableColumns {
 public:
  static Result<BigtableColumns> from(const BigtableOptions& options);

  /// Throws BadRecord if the value is not of the column's type.
  void put(CellWriter& out, const std::string& name, Bytes value) const;

 private:
  std::map<std::string, Shape, std::less<>> shapes_;
  std::vector<std::string> counters_;
};

/// It keeps the mutations that no other supersedes, so their order does not matter.
class BigtableRow {
 public:
  /// Empty for a row that was never seen. Throws BadRecord, and Fatal if a newer Weir wrote it.
  explicit BigtableRow(Bytes stored);
  std::string stored() const;

  /// Returns whether it was new. Each column keeps `versions` cells, and as many deletions.
  bool apply(const Mutation& mutation, std::size_t versions);

  /// `key` and then each column's newest cell, by name. Empty if there is no cell.
  Row to_row(const Row& key, const BigtableColumns& columns) const;

 private:
  std::vector<Mutation> mutations_;
};

}  // namespace weir::cdc

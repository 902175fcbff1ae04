// One entry of a Bigtable change stream. See docs/formats/google.md for its stored form.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include <weir/bigtable.h>

#include "operators/cdc/rows/stored.h"

namespace weir::cdc {

/// Sets one cell, or deletes those of a column or a family within a span of their timestamps.
struct Mutation {
  std::int64_t committed = 0;  ///< In microseconds.
  std::int64_t tie_breaker = 0;
  std::string family{};
  std::optional<std::string> column{};  ///< None: all of the family.
  std::int64_t from = std::numeric_limits<std::int64_t>::min();
  std::int64_t last = std::numeric_limits<std::int64_t>::max();  ///< It is included.
  std::optional<std::string> value{};                            ///< None: it deletes.

  /// Whether, with this one known, the other makes no difference. That is true of a repeat.
  bool supersedes(const Mutation& other) const;

  void append(std::string& out) const;
  static Mutation read(StoredReader& reader);
};

struct BigtableEntry {
  std::string row_key;
  Mutation mutation;

  static bool is_entry(Cells fields) { return !fields["modType"].is_absent(); }
  /// From plain JSON, protobuf's, Avro's, or Avro itself. Throws BadRecord.
  static BigtableEntry decode(Cells fields, BigtableEncoding encoding);
};

}  // namespace weir::cdc

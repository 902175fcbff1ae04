// A Bigtable table, as read from the entries of its change stream. See docs/google.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <weir/builder.h>
#include <weir/change.h>
#include <weir/stream.h>

namespace weir {

/// How row keys, column names and values are spelled in an entry.
enum class BigtableEncoding : std::uint8_t {
  kText,
  kBase64,
  kAvroJson,  ///< Avro's JSON form of bytes: a character for each.
};

/// A value type.
struct BigtableOptions {
  /// One table's entries, one a record, in JSON or as `weir load` writes Avro.
  std::string topic{};
  BigtableEncoding encoding = BigtableEncoding::kText;
  /// By "family:column". As TableOptions::column_types, for values that are text; "bytes" for any;
  /// or "int64" for a counter. Any other value is text if it is UTF-8, and otherwise bytes.
  std::map<std::string, std::string, std::less<>> column_types{};
  /// How many versions of each column are kept, for when a newer one is deleted.
  std::size_t versions = 16;
  std::int32_t partitions = 0;  ///< As in KeyByOptions.
};

/// Folds the entries into rows, whatever their order and however often they are repeated, and gives
/// a change, with both images, each time that a row changes. A row has `row_key`, which is its key,
/// and the newest cell of each "family:column". `name` names the table, its store and its topic.
Stream<Row, Change> bigtable_changes(Builder& builder, std::string_view name,
                                     const BigtableOptions& options, Where at = Where::current());

}  // namespace weir

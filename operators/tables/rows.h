#pragma once

#include <optional>
#include <string>

#include <weir/detail/any_table.h>
#include <weir/key_value_store.h>
#include <weir/versioned_store.h>

namespace weir::detail {

/// The store of a table, for the one operator that writes it. Whatever changes the store is
/// forwarded as an update, the expiry of a row included.
class TableRows {
 public:
  TableRows(Context& context, const TableStore& store);
  TableRows(const TableRows&) = delete;
  TableRows& operator=(const TableRows&) = delete;

  /// The current row, which lasts until the next call of this.
  const std::optional<TableReader::Row>& read(Bytes key);
  /// Replaces the row that was just read.
  void write(Bytes key, NullableBytes value, Timestamp time, const AnyRecord& cause);

 private:
  void on_expiry(Bytes key, const TableReader::Row& row);

  Context& context_;
  std::optional<KeyValues> plain_;
  std::optional<Versions> versions_;
  std::optional<TableReader::Row> read_;
  std::string read_value_;
  bool writing_ = false;
};

}  // namespace weir::detail

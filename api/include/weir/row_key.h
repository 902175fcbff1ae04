// A key of any number of columns.
#pragma once

#include <compare>
#include <string>
#include <string_view>

#include <weir/codec.h>
#include <weir/row.h>

namespace weir {

/// Values in Weir's canonical key encoding, as Row::append_key gives it. Equal values make equal
/// keys whatever their columns' names, widths and scales, null equals only null, and keys sort as
/// their values do. A value type.
///
///     weir::RowKey::of(119, std::nullopt) == weir::RowKey(line.select(key_columns))
class RowKey {
 public:
  RowKey() : RowKey(Row()) {}
  /// Of all the row's cells, in order. Throws BadRecord if one is unchanged.
  explicit RowKey(const Row& row) : bytes_(row.to_key()) {}

  /// Each value is a Cell, std::nullopt or any type that Row::set takes.
  template <class... Values>
  static RowKey of(const Values&... values) {
    Row row;
    (row.set(std::to_string(row.size()), values), ...);
    return RowKey(row);
  }

  Bytes bytes() const { return bytes_; }

  friend auto operator<=>(const RowKey&, const RowKey&) = default;

 private:
  friend struct Codec<RowKey>;

  explicit RowKey(Bytes bytes) : bytes_(bytes) {}

  std::string bytes_;
};

template <>
struct Codec<RowKey> {
  static Bytes encode(const RowKey& key, std::string& /*buffer*/) { return key.bytes(); }
  static RowKey decode(Bytes bytes);

  /// An array, such as `[119,null]`, if every value is null, a boolean, a number or text.
  /// Otherwise a string of the key's bytes in base64.
  static std::string to_json(const RowKey& key);
  static RowKey from_json(std::string_view json);
};

}  // namespace weir

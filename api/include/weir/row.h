// A row of a table, or any JSON object.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <weir/cell.h>
#include <weir/codec.h>
#include <weir/decimal.h>
#include <weir/types.h>

namespace weir {

/// Named cells, in the order of their arrival, in one buffer.
///
///     Row order = Row().set("id", 119).set("total", Decimal("649.03"));
///     auto total = order.get<Decimal>("total");
///     auto note = order.get<std::optional<std::string>>("note");
///
/// A value type. Several threads may read one row at once.
class Row {
 public:
  /// How deep arrays and structs may nest.
  static constexpr int kMaxDepth = 64;

  /// From a JSON object. Throws BadRecord.
  static Row from_json(std::string_view json);
  /// From what `append_stored` wrote. Throws BadRecord if that is damaged, and Fatal if a newer
  /// Weir wrote it.
  static Row from_stored(Bytes stored);

  Cells cells() const { return Cells(cells_); }
  Cells::Iterator begin() const { return cells().begin(); }
  static std::default_sentinel_t end() { return {}; }
  bool empty() const { return cells_.empty(); }
  std::size_t size() const { return cells().size(); }

  /// The cell of that column, which is absent if there is none.
  Cell operator[](std::string_view column) const { return cells()[column]; }

  /// `(*this)[column].as<T>()`, but the error for a missing column lists those that exist.
  template <class T>
  T get(std::string_view column) const {
    const Cell cell = (*this)[column];
    if (!detail::kIsOptional<T> && cell.is_absent()) refuse_absent(column);
    return cell.as<T>();
  }

  /// Whether PostgreSQL left out any column as unchanged.
  bool has_unchanged() const;

  /// Replaces the column in its place, or adds it at the end. `value` is a Cell, std::nullopt or
  /// any type that Cell::as gives. Strings must be UTF-8. An absent Cell removes the column.
  template <class T>
  Row& set(std::string_view column, const T& value) {
    std::string cell;
    append(cell, column, value);
    return splice(column, cell);
  }
  Row& set_bytes(std::string_view column, Bytes value);
  Row& erase(std::string_view column) { return splice(column, {}); }
  void clear() { cells_.clear(); }

  /// Those columns, in that order. Throws BadRecord if one is absent.
  Row select(std::span<const std::string> columns) const;

  /// Decimals are strings, dates and times ISO 8601, and bytes base64. An unchanged cell is left
  /// out, since null would be untrue.
  std::string to_json() const;
  void append_json(std::string& out) const;

  /// Appends a versioned binary form that, unlike JSON, keeps every type and state.
  void append_stored(std::string& out) const;

  /// Appends the canonical key of the values, in order and without their names. Equal values give
  /// equal bytes whatever their columns' widths and scales, null equals only null, and the bytes
  /// sort as the values do. Throws BadRecord if a cell is unchanged.
  void append_key(std::string& out) const;
  std::string to_key() const;

  /// Whether the two have the same columns in the same order, with equal cells.
  friend bool operator==(const Row& left, const Row& right);
  friend std::ostream& operator<<(std::ostream& out, const Row& row);

 private:
  friend struct detail::RowAccess;

  template <class T>
  static void append(std::string& out, std::string_view name, const T& value) {
    if constexpr (detail::kIsOptional<T>) {
      value ? append(out, name, *value) : write(out, name, std::nullopt);
    } else if constexpr (detail::kIsVector<T>) {
      std::string elements;
      for (const typename T::value_type& element : value) append(elements, {}, element);
      write_nested(out, name, CellType::kArray, elements);
    } else if constexpr (std::same_as<T, std::nullptr_t>) {
      write(out, name, std::nullopt);
    } else if constexpr (std::same_as<T, Row>) {
      write_nested(out, name, CellType::kStruct, value.cells_);
    } else if constexpr (std::integral<T> && !std::same_as<T, bool>) {
      using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
      write(out, name, Wide{value});
    } else if constexpr (std::convertible_to<T, std::string_view>) {
      write(out, name, std::string_view(value));
    } else {
      write(out, name, value);
    }
  }

  static void write(std::string& out, std::string_view name, const Cell& value);
  static void write(std::string& out, std::string_view name, std::nullopt_t null);
  static void write(std::string& out, std::string_view name, bool value);
  static void write(std::string& out, std::string_view name, std::int64_t value);
  static void write(std::string& out, std::string_view name, std::uint64_t value);
  static void write(std::string& out, std::string_view name, float value);
  static void write(std::string& out, std::string_view name, double value);
  static void write(std::string& out, std::string_view name, const Decimal& value);
  static void write(std::string& out, std::string_view name, std::string_view value);
  static void write(std::string& out, std::string_view name, Date value);
  static void write(std::string& out, std::string_view name, Instant value);
  static void write(std::string& out, std::string_view name, DateTime value);
  static void write(std::string& out, std::string_view name, std::chrono::microseconds value);
  static void write_nested(std::string& out, std::string_view name, CellType type, Bytes cells);

  Row& splice(std::string_view column, Bytes cell);
  [[noreturn]] void refuse_absent(std::string_view column) const;

  std::string cells_;
};

/// JSON rows: each record is one JSON object. Numbers keep all their digits.
template <>
struct Codec<Row> {
  static Bytes encode(const Row& row, std::string& buffer) {
    row.append_json(buffer);
    return buffer;
  }
  static Row decode(Bytes bytes) { return Row::from_json(bytes); }

  static std::string to_json(const Row& row) { return row.to_json(); }
  static Row from_json(std::string_view json) { return Row::from_json(json); }
};

}  // namespace weir

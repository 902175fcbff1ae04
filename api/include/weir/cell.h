// One column of one row, and how to read it as a C++ type.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/decimal.h>
#include <weir/types.h>

namespace weir {

/// In each of the next three, `max()` and `min()` stand for PostgreSQL's infinity and -infinity.
using Date = std::chrono::sys_days;
/// A moment: PostgreSQL's TIMESTAMPTZ, MySQL's TIMESTAMP.
using Instant = std::chrono::sys_time<std::chrono::microseconds>;
/// A date and time with no zone: PostgreSQL's TIMESTAMP, MySQL's DATETIME.
using DateTime = std::chrono::local_time<std::chrono::microseconds>;

/// The numbers are stored, so they never change.
enum class CellType : std::uint8_t {
  kUnknown = 0,  ///< Only of a cell with no value.
  kBool = 1,
  kInteger = 2,
  kFloat = 3,
  kDouble = 4,
  kDecimal = 5,
  kNumber = 6,  ///< A JSON number that is no 64-bit integer and came with no schema. Kept exact.
  kText = 7,
  kJson = 8,  ///< The text of a JSON document.
  kUuid = 9,
  kBytes = 10,
  kDate = 11,
  kTime = 12,  ///< Since midnight. MySQL's can be negative, or more than a day.
  kDateTime = 13,
  kInstant = 14,
  kDuration = 15,
  kArray = 16,
  kStruct = 17,  ///< Named cells: a JSON object, a map, a point, a geometry.
};

enum class CellState : std::uint8_t {
  kValue = 0,
  kNull = 1,
  kUnchanged = 2,  ///< A large (TOAST) value that PostgreSQL left out of an update.
  kAbsent = 3,     ///< The row has no such column.
};

std::string_view to_string(CellType type);

class Cells;
class Row;

namespace detail {
struct RowAccess;
template <class T>
inline constexpr bool kIsOptional = false;
template <class T>
inline constexpr bool kIsOptional<std::optional<T>> = true;
template <class T>
inline constexpr bool kIsVector = false;
template <class T>
inline constexpr bool kIsVector<std::vector<T>> = true;
}  // namespace detail

/// A view into a Row, valid until that row is changed, moved or destroyed.
class Cell {
 public:
  /// An absent cell. It borrows `name`.
  explicit Cell(std::string_view name = {}) : name_(name) {}

  /// Empty for an element of an array.
  std::string_view name() const { return name_; }
  /// A cell with no value has a type too, if a schema or a declaration gave one.
  CellType type() const { return type_; }
  CellState state() const { return state_; }

  bool has_value() const { return state_ == CellState::kValue; }
  bool is_null() const { return state_ == CellState::kNull; }
  bool is_unchanged() const { return state_ == CellState::kUnchanged; }
  bool is_absent() const { return state_ == CellState::kAbsent; }

  /// The value as bool, an integer type, float, double, Decimal, std::string, std::string_view,
  /// Date, Instant, DateTime, std::chrono::microseconds or Row, or as a std::vector or
  /// std::optional of one of these. Only an optional takes a null or an absent cell, and nothing
  /// takes an unchanged one. Throws BadRecord, naming the column, if the value does not fit.
  template <class T>
  T as() const;

  /// The elements of an array, or the members of a struct. Throws BadRecord for any other cell.
  Cells cells() const;

  /// The value as text, whatever its type: what `to_json` gives, less the quotes and escapes.
  std::string to_string() const;
  std::string to_json() const;

  /// The value in its stored form, which docs/formats/rows.md describes.
  Bytes stored() const { return stored_; }

  /// Whether the two have the same state and, if they have values, the same type and form.
  friend bool operator==(const Cell& left, const Cell& right) {
    return left.state_ == right.state_ &&
           (!left.has_value() || (left.type_ == right.type_ && left.stored_ == right.stored_));
  }

 private:
  friend class Cells;

  void read(bool& out) const;
  void read(std::int64_t& out) const;
  void read(std::uint64_t& out) const;
  void read(double& out) const;
  void read(Decimal& out) const;
  void read(std::string_view& out) const;
  void read(Date& out) const;
  void read(Instant& out) const;
  void read(DateTime& out) const;
  void read(std::chrono::microseconds& out) const;
  void read(Row& out) const;
  [[noreturn]] void refuse(std::string_view wanted) const;

  std::string_view name_;
  Bytes stored_;
  CellType type_ = CellType::kUnknown;
  CellState state_ = CellState::kAbsent;
};

/// The cells of a row, an array or a struct, in order. A view, like Cell.
class Cells {
 public:
  class Iterator {
   public:
    using value_type = Cell;
    using difference_type = std::ptrdiff_t;

    const Cell& operator*() const { return cell_; }
    const Cell* operator->() const { return &cell_; }
    Iterator& operator++() {
      cell_ = take(rest_);
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return cell_.is_absent(); }

   private:
    friend class Cells;
    explicit Iterator(Bytes stored) : rest_(stored), cell_(take(rest_)) {}

    Bytes rest_;
    Cell cell_;
  };

  Iterator begin() const { return Iterator(stored_); }
  static std::default_sentinel_t end() { return {}; }
  bool empty() const { return stored_.empty(); }
  std::size_t size() const;

  /// The cell of that name, or an absent one. This walks the cells.
  Cell operator[](std::string_view name) const;

  Bytes stored() const { return stored_; }

 private:
  friend class Cell;
  friend class Row;
  friend struct detail::RowAccess;
  explicit Cells(Bytes stored) : stored_(stored) {}

  // A Row holds only well-formed cells, so these two check nothing.
  static Bytes take_sized(Bytes& rest) {
    std::size_t size = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(rest.front());
      rest.remove_prefix(1);
      size |= std::size_t{byte & 0x7FU} << shift;
      if (byte < 0x80U) break;
    }
    const Bytes taken(rest.data(), size);
    rest.remove_prefix(size);
    return taken;
  }

  static Cell take(Bytes& rest) {
    if (rest.empty()) return Cell();
    Cell cell(take_sized(rest));
    const auto tag = static_cast<std::uint8_t>(rest.front());
    rest.remove_prefix(1);
    cell.type_ = static_cast<CellType>(tag & 0x3FU);
    cell.state_ = static_cast<CellState>(tag >> 6U);
    cell.stored_ = take_sized(rest);
    return cell;
  }

  Bytes stored_;
};

template <class T>
T Cell::as() const {
  if constexpr (detail::kIsOptional<T>) {
    if (is_null() || is_absent()) return std::nullopt;
    return as<typename T::value_type>();
  } else if constexpr (detail::kIsVector<T>) {
    if (type_ != CellType::kArray) refuse("an array");
    T elements;
    for (Cell element : cells()) {
      element.name_ = name_;
      elements.push_back(element.as<typename T::value_type>());
    }
    return elements;
  } else if constexpr (std::same_as<T, std::string>) {
    return T(as<std::string_view>());
  } else if constexpr (std::same_as<T, float>) {
    return static_cast<float>(as<double>());
  } else if constexpr (std::integral<T> && !std::same_as<T, bool>) {
    std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t> wide = 0;
    read(wide);
    if (!std::in_range<T>(wide)) refuse("an integer of " + std::to_string(8 * sizeof(T)) + " bits");
    return static_cast<T>(wide);
  } else {
    T value{};
    constexpr bool kReadable = requires { read(value); };
    static_assert(kReadable, "a cell cannot be read as this type; see Cell::as");
    if constexpr (kReadable) read(value);
    return value;
  }
}

}  // namespace weir

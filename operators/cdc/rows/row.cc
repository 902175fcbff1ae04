#include <ostream>

#include <fmt/core.h>

#include <weir/row.h>

#include "operators/cdc/rows/iso8601.h"
#include "operators/cdc/rows/json_reader.h"
#include "operators/cdc/rows/stored.h"

namespace weir {
namespace {

using cdc::CellWriter;

constexpr std::uint8_t kVersion = 1;

// Spares a row that is built a cell at a time its first two moves.
constexpr std::size_t kFirstReserve = 100;

// A reader keeps buffers several times the size of its largest document.
constexpr std::size_t kLargestForKeptReader = std::size_t{64} << 10U;

// A CellWriter would reserve room for many cells. Most single ones fit a string with no allocation.
void append_one(std::string& out, std::string_view name, CellType type, Bytes stored,
                CellState state = CellState::kValue) {
  cdc::append_sized(out, name);
  out.push_back(cdc::tag_of(type, state));
  cdc::append_sized(out, stored);
}

Row row_of(const Cell& document) {
  if (document.type() != CellType::kStruct) {
    throw BadRecord("the JSON is not an object; read such records as std::string");
  }
  return document.as<Row>();
}

}  // namespace

Row Row::from_json(std::string_view json) {
  if (json.size() > kLargestForKeptReader) return row_of(cdc::JsonReader().read(json));
  thread_local cdc::JsonReader reader;
  return row_of(reader.read(json));
}

Row Row::from_stored(Bytes stored) {
  cdc::StoredReader reader(stored, "row");
  reader.expect_version(kVersion);
  Row row;
  row.cells_ = reader.sized();
  reader.require(reader.at_end());
  cdc::check_cells(row.cells_);
  return row;
}

void Row::append_stored(std::string& out) const {
  out.push_back(kVersion);
  cdc::append_sized(out, cells_);
}

bool Row::has_unchanged() const {
  for (const Cell& cell : *this) {
    if (cell.is_unchanged()) return true;
  }
  return false;
}

Row Row::select(std::span<const std::string> columns) const {
  Row selected;
  for (const std::string& column : columns) {
    const Cell cell = (*this)[column];
    if (cell.is_absent()) refuse_absent(column);
    CellWriter(selected.cells_).put(column, cell);
  }
  return selected;
}

Row& Row::set_bytes(std::string_view column, Bytes value) {
  std::string cell;
  CellWriter(cell).put(column, CellType::kBytes, value);
  return splice(column, cell);
}

Row& Row::splice(std::string_view column, Bytes cell) {
  std::size_t from = 0;
  for (const Cell& old : *this) {
    const auto to =
        static_cast<std::size_t>(old.stored().data() - cells_.data()) + old.stored().size();
    if (old.name() == column) {
      cells_.replace(from, to - from, cell);
      return *this;
    }
    from = to;
  }
  if (!cdc::is_utf8(column)) throw BadRecord("the name of a column is not UTF-8");
  if (cells_.empty()) cells_.reserve(kFirstReserve);
  cells_.append(cell);
  return *this;
}

void Row::refuse_absent(std::string_view column) const {
  std::string names;
  for (const Cell& cell : *this) names.append(names.empty() ? "" : ", ").append(cell.name());
  throw BadRecord(fmt::format("the row has no column \"{}\"; it has {}", column,
                              names.empty() ? "none at all" : names));
}

void Row::write(std::string& out, std::string_view name, const Cell& value) {
  if (value.is_absent()) return;
  if (value.has_value() && value.type() >= CellType::kArray) cdc::check_cells(value.stored(), 2);
  append_one(out, name, value.type(), value.stored(), value.state());
}

void Row::write(std::string& out, std::string_view name, std::nullopt_t /*null*/) {
  CellWriter(out).put_null(name);
}

void Row::write(std::string& out, std::string_view name, bool value) {
  CellWriter(out).put_bool(name, value);
}

void Row::write(std::string& out, std::string_view name, std::int64_t value) {
  append_one(out, name, CellType::kInteger, cdc::IntegerImage(value).bytes());
}

void Row::write(std::string& out, std::string_view name, std::uint64_t value) {
  if (std::in_range<std::int64_t>(value)) return write(out, name, static_cast<std::int64_t>(value));
  CellWriter(out).put(name, CellType::kNumber, std::to_string(value));
}

void Row::write(std::string& out, std::string_view name, float value) {
  CellWriter(out).put_float(name, value);
}

void Row::write(std::string& out, std::string_view name, double value) {
  CellWriter(out).put_double(name, value);
}

void Row::write(std::string& out, std::string_view name, const Decimal& value) {
  CellWriter(out).put_decimal(name, value);
}

void Row::write(std::string& out, std::string_view name, std::string_view value) {
  if (!cdc::is_utf8(value)) {
    throw BadRecord(fmt::format("the text for column \"{}\" is not UTF-8; use set_bytes", name));
  }
  append_one(out, name, CellType::kText, value);
}

void Row::write(std::string& out, std::string_view name, Date value) {
  const std::int64_t days = value.time_since_epoch().count();
  if (!cdc::is_date(days)) {
    throw BadRecord(fmt::format("the date for column \"{}\" is out of range", name));
  }
  CellWriter(out).put_integer(name, days, CellType::kDate);
}

void Row::write(std::string& out, std::string_view name, Instant value) {
  CellWriter(out).put_integer(name, value.time_since_epoch().count(), CellType::kInstant);
}

void Row::write(std::string& out, std::string_view name, DateTime value) {
  CellWriter(out).put_integer(name, value.time_since_epoch().count(), CellType::kDateTime);
}

void Row::write(std::string& out, std::string_view name, std::chrono::microseconds value) {
  CellWriter(out).put_integer(name, value.count(), CellType::kDuration);
}

void Row::write_nested(std::string& out, std::string_view name, CellType type, Bytes cells) {
  cdc::check_cells(cells, 2);
  CellWriter(out).put(name, type, cells);
}

// The type of a null is only a hint, so equal rows need not be equal bytes.
bool operator==(const Row& left, const Row& right) {
  Cells::Iterator other = right.begin();
  for (const Cell& cell : left) {
    if (cell.name() != other->name() || cell != *other) return false;
    ++other;
  }
  return other == Row::end();
}

std::ostream& operator<<(std::ostream& out, const Row& row) { return out << row.to_json(); }

}  // namespace weir

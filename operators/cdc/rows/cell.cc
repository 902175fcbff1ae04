#include <array>

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <weir/cell.h>
#include <weir/row.h>

#include "operators/cdc/rows/iso8601.h"
#include "operators/cdc/rows/stored.h"

namespace weir {
namespace {

bool is_numeric(CellType type) { return type >= CellType::kInteger && type <= CellType::kNumber; }

// Text counts, because that is how decimal.handling.mode=string sends a decimal.
std::optional<Decimal> exact_number(const Cell& cell) {
  if (!cell.has_value()) return std::nullopt;
  switch (cell.type()) {
    case CellType::kInteger:
      return cdc::integer_of(cell.stored());
    case CellType::kDecimal:
      return cdc::decimal_of(cell.stored());
    case CellType::kNumber:
    case CellType::kText:
      return Decimal::parse(cell.stored());
    default:
      return std::nullopt;
  }
}

std::optional<std::int64_t> count_of(const Cell& cell, CellType type) {
  if (!cell.has_value()) return std::nullopt;
  if (cell.type() == type) return cdc::integer_of(cell.stored());
  if (cell.type() == CellType::kText) return cdc::parse_iso8601(type, cell.stored());
  return std::nullopt;
}

std::string_view remedy(const Cell& cell, std::string_view wanted) {
  if (cell.is_absent() || cell.is_null()) return "; read it as a std::optional";
  if (cell.is_unchanged()) {
    return "; PostgreSQL left this large value out of the update, so refill it from the last row "
           "or make the table REPLICA IDENTITY FULL";
  }
  const bool wants_decimal = wanted == "a decimal";
  if (wants_decimal && cell.type() == CellType::kText) {
    return "; if it is base64, its scale is not in the record, so declare it in column_types as "
           "\"decimal(base64, SCALE)\"";
  }
  if (wants_decimal && (cell.type() == CellType::kFloat || cell.type() == CellType::kDouble)) {
    return "; it is not exact, so set decimal.handling.mode to precise or string";
  }
  const bool wants_time = wanted.find("date") != std::string_view::npos ||
                          wanted.find("time") != std::string_view::npos || wanted == "an instant";
  if ((wants_time && cell.type() == CellType::kInteger) ||
      (wants_decimal && cell.type() == CellType::kStruct)) {
    return "; if the topic has no schemas, declare the column's type in column_types";
  }
  return {};
}

}  // namespace

std::string_view to_string(CellType type) {
  static constexpr std::array<std::string_view, 18> kNames = {
      "unknown", "bool",  "integer", "float", "double",   "decimal", "number",   "text",  "json",
      "uuid",    "bytes", "date",    "time",  "datetime", "instant", "duration", "array", "struct"};
  return kNames.at(static_cast<std::size_t>(type));
}

void Cell::refuse(std::string_view wanted) const {
  static constexpr std::array kStates = {"", "is null", "is unchanged", "is absent"};
  const std::string found =
      has_value() ? fmt::format("holds a value of type {} that", weir::to_string(type_))
                  : fmt::format("{} and", kStates.at(static_cast<std::size_t>(state_)));
  throw BadRecord(fmt::format("column \"{}\" {} cannot be read as {}{}", name_, found, wanted,
                              remedy(*this, wanted)));
}

void Cell::read(bool& out) const {
  // MySQL's BOOLEAN is a TINYINT, and a snapshot reports it as one.
  const bool fits = has_value() && (type_ == CellType::kBool || type_ == CellType::kInteger) &&
                    stored_.size() == 1 && static_cast<std::uint8_t>(stored_[0]) <= 1;
  if (!fits) refuse("a bool");
  out = stored_[0] == 1;
}

void Cell::read(std::int64_t& out) const {
  if (has_value() && type_ == CellType::kInteger) {
    out = cdc::integer_of(stored_);
    return;
  }
  const std::optional<Decimal> number = is_numeric(type_) ? exact_number(*this) : std::nullopt;
  const std::optional<std::int64_t> whole = number ? number->to_integer() : std::nullopt;
  if (!whole) refuse("an integer of 64 bits");
  out = *whole;
}

void Cell::read(std::uint64_t& out) const {
  const std::optional<Decimal> number = is_numeric(type_) ? exact_number(*this) : std::nullopt;
  if (!number || number->rescaled(0) != *number ||
      !absl::SimpleAtoi(number->rescaled(0).to_string(), &out)) {
    refuse("an unsigned integer");
  }
}

void Cell::read(double& out) const {
  if (has_value() && type_ == CellType::kDouble) {
    out = Codec<double>::decode(stored_);
  } else if (has_value() && type_ == CellType::kFloat) {
    out = Codec<float>::decode(stored_);
  } else {
    // JSON has no numbers for these three, so Kafka Connect writes them as text.
    const bool named = stored_ == "NaN" || stored_ == "Infinity" || stored_ == "-Infinity";
    const bool fits = has_value() && (is_numeric(type_) || (type_ == CellType::kText && named));
    if (!fits || !absl::SimpleAtod(to_string(), &out)) refuse("a double");
  }
}

void Cell::read(Decimal& out) const {
  std::optional<Decimal> number = exact_number(*this);
  if (!number) refuse("a decimal");
  out = *std::move(number);
}

void Cell::read(std::string_view& out) const {
  if (!has_value() || type_ < CellType::kText || type_ > CellType::kBytes) refuse("a string");
  out = stored_;
}

void Cell::read(Date& out) const {
  const std::optional<std::int64_t> days = count_of(*this, CellType::kDate);
  if (!days) refuse("a date");
  out = Date(std::chrono::days(*days));
}

void Cell::read(Instant& out) const {
  const std::optional<std::int64_t> micros = count_of(*this, CellType::kInstant);
  if (!micros) refuse("an instant");
  out = Instant(std::chrono::microseconds(*micros));
}

void Cell::read(DateTime& out) const {
  const std::optional<std::int64_t> micros = count_of(*this, CellType::kDateTime);
  if (!micros) refuse("a datetime");
  out = DateTime(std::chrono::microseconds(*micros));
}

void Cell::read(std::chrono::microseconds& out) const {
  std::optional<std::int64_t> micros = count_of(*this, CellType::kTime);
  if (!micros) micros = count_of(*this, CellType::kDuration);
  if (!micros) refuse("a time or duration");
  out = std::chrono::microseconds(*micros);
}

void Cell::read(Row& out) const {
  if (has_value() && type_ == CellType::kStruct) {
    detail::RowAccess::buffer(out) = stored_;
  } else if (has_value() && (type_ == CellType::kJson || type_ == CellType::kText)) {
    try {
      out = Row::from_json(stored_);
    } catch (const BadRecord& error) {
      throw BadRecord(fmt::format("column \"{}\": {}", name_, error.what()));
    }
  } else {
    refuse("a row");
  }
}

Cells Cell::cells() const {
  if (!has_value() || type_ < CellType::kArray) refuse("an array or struct");
  return Cells(stored_);
}

std::size_t Cells::size() const {
  std::size_t count = 0;
  for (Iterator at = begin(); at != end(); ++at) ++count;
  return count;
}

Cell Cells::operator[](std::string_view name) const {
  for (const Cell& cell : *this) {
    if (cell.name() == name) return cell;
  }
  return Cell(name);
}

}  // namespace weir

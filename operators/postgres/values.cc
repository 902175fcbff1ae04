#include "operators/postgres/values.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <weir/row.h>

namespace weir::postgres {
namespace {

constexpr std::size_t kLongestIdentifier = 63;

// By CellType. Arrays and structs depend on what they hold.
constexpr std::array<std::string_view, 16> kTypeNames = {
    "",        "boolean", "bigint", "real",      "double precision",
    "numeric", "numeric", "text",   "jsonb",     "uuid",
    "bytea",   "date",    "time",   "timestamp", "timestamptz",
    "interval"};

std::string hex_of(Bytes bytes) { return absl::BytesToHexString({bytes.data(), bytes.size()}); }

/// As arrays and hstore quote their elements.
std::string in_double_quotes(std::string_view text) {
  return '"' + absl::StrReplaceAll({text.data(), text.size()}, {{"\\", "\\\\"}, {"\"", "\\\""}}) +
         '"';
}

/// The low byte comes first. With no length to keep to, there are no leading zeros.
std::string bit_string(Bytes bytes, const TargetColumn& column) {
  std::string bits;
  for (const char byte : bytes) {
    for (unsigned bit = 0; bit < 8; ++bit) {
      bits += ((static_cast<std::uint8_t>(byte) >> bit) & 1U) != 0 ? '1' : '0';
    }
  }
  const std::size_t least = column.base == "bit" ? std::max(column.modifier, 1) : 0;
  bits.resize(std::max(bits.rfind('1') + 1, least), '0');
  std::ranges::reverse(bits);
  return bits;
}

/// ISO 8601 has a year 0 and signs its years, where PostgreSQL has "BC".
std::string moment_text(std::string iso) {
  if (iso.starts_with('+')) return iso.substr(1);
  if (iso == "-infinity" || (!iso.starts_with('-') && !iso.starts_with("0000"))) return iso;
  const std::size_t month = iso.find('-', 1);
  return fmt::format("{:04}{} BC", 1 - std::stoll(iso.substr(0, month)), iso.substr(month));
}

/// PostgreSQL reads ISO 8601's seconds as a double, which would round a long interval.
std::string interval_text(std::chrono::microseconds span) {
  const auto bits = static_cast<std::uint64_t>(span.count());
  const std::uint64_t micros = span.count() < 0 ? 0 - bits : bits;
  const std::uint64_t seconds = micros / 1'000'000;
  return fmt::format("{}{}:{:02}:{:02}.{:06}", span.count() < 0 ? "-" : "", seconds / 3600,
                     seconds / 60 % 60, seconds % 60, micros % 1'000'000);
}

std::string hstore_text(const Row& pairs) {
  std::string text;
  for (const Cell& pair : pairs) {
    text += text.empty() ? "" : ",";
    text += in_double_quotes(pair.name()) + "=>";
    text += pair.has_value() ? in_double_quotes(pair.to_string()) : "NULL";
  }
  return text;
}

std::string struct_text(const Cell& cell, const TargetColumn& column) {
  const Cells parts = cell.cells();
  if (column.base == "point") {
    return fmt::format("({},{})", parts["x"].to_string(), parts["y"].to_string());
  }
  if (parts["wkb"].type() != CellType::kBytes) return cell.to_json();
  const std::string shape = hex_of(parts["wkb"].stored());
  if (column.base == "bytea") return "\\x" + shape;
  if (column.base != "geometry" && column.base != "geography") return cell.to_json();
  const auto srid = parts["srid"].as<std::optional<std::int32_t>>();
  return srid ? fmt::format("SRID={};{}", *srid, shape) : shape;
}

// The server would take 20260228 for a date, and base64 for the bytes that spell it.
void refuse_undeclared(const Cell& cell, const TargetColumn& column) {
  const std::string& base = column.base;
  const bool wants_time = base == "date" || base.starts_with("time") || base == "interval";
  if ((wants_time && cell.type() == CellType::kInteger) ||
      (base == "bytea" && cell.type() == CellType::kText)) {
    throw BadRecord(fmt::format(
        "the column {} is of type {} in the target, but arrives as {}, with no word of its unit or "
        "encoding; declare it in column_types",
        column.quoted, column.type, to_string(cell.type())));
  }
}

std::string scalar_text(const Cell& cell, const TargetColumn& column) {
  using enum CellType;
  refuse_undeclared(cell, column);
  const std::string& base = column.base;
  const bool is_document = cell.type() == kText || cell.type() == kJson;
  if ((base == "json" || base == "jsonb") && !is_document) return cell.to_json();
  if (base == "hstore" && cell.type() == kStruct) return hstore_text(cell.as<Row>());
  if (base == "hstore" && is_document) return hstore_text(Row::from_json(cell.stored()));
  const bool is_words = base == "text" || base == "varchar";
  switch (cell.type()) {
    case kBool:
      if (is_words) break;
      return cell.as<bool>() ? "1" : "0";
    case kBytes:
      if (base == "bit" || base == "varbit") return bit_string(cell.stored(), column);
      return "\\x" + hex_of(cell.stored());
    case kDate:
    case kDateTime:
    case kInstant:
      return moment_text(cell.to_string());
    case kDuration:
      return interval_text(cell.as<std::chrono::microseconds>());
    case kStruct:
      return struct_text(cell, column);
    default:
      break;
  }
  return cell.to_string();
}

std::string array_text(const Cell& array, const TargetColumn& column) {
  std::string text = "{";
  for (const Cell& element : array.cells()) {
    if (text.size() > 1) text += ',';
    if (!element.has_value()) {
      text += "NULL";
    } else if (element.type() == CellType::kArray) {
      text += array_text(element, column);
    } else {
      text += in_double_quotes(scalar_text(element, column));
    }
  }
  return text + '}';
}

}  // namespace

std::string quote_name(std::string_view name) {
  if (name.empty() || name.size() > kLongestIdentifier ||
      name.find('\0') != std::string_view::npos) {
    throw BadRecord(fmt::format(
        "PostgreSQL cannot hold the name '{:.200}', since a name has 1 to {} bytes and none is "
        "zero; rename it in a map() before the sink",
        absl::Utf8SafeCEscape({name.data(), name.size()}), kLongestIdentifier));
  }
  return '"' + absl::StrReplaceAll({name.data(), name.size()}, {{"\"", "\"\""}}) + '"';
}

std::optional<std::string> to_text(const Cell& cell, const TargetColumn& column) {
  if (!cell.has_value()) return std::nullopt;
  std::string text = column.is_array && cell.type() == CellType::kArray ? array_text(cell, column)
                                                                        : scalar_text(cell, column);
  if (text.find('\0') == std::string::npos) return text;
  throw BadRecord(fmt::format(
      "a value for the column {} holds a zero byte, which PostgreSQL's text cannot; remove it in a "
      "map() before the sink",
      column.quoted));
}

std::optional<std::string> type_for(const Cell& cell) {
  if (cell.type() == CellType::kUnknown) return std::nullopt;
  if (cell.type() < CellType::kArray) {
    return std::string(kTypeNames.at(static_cast<std::size_t>(cell.type())));
  }
  if (cell.type() == CellType::kStruct) return "jsonb";
  if (!cell.has_value()) return std::nullopt;
  for (const Cell& element : cell.cells()) {
    if (const auto type = type_for(element)) return type->ends_with("[]") ? *type : *type + "[]";
  }
  return "jsonb";  // An array that does not tell what it is of.
}

void append_copy_field(std::string& out, const std::optional<std::string>& text) {
  if (!text) {
    out += "\\N";
    return;
  }
  constexpr std::string_view kSpecial = "\\\t\n\r";
  constexpr std::string_view kLetters = "\\tnr";
  std::string_view rest = *text;
  for (std::size_t at = 0; (at = rest.find_first_of(kSpecial)) != std::string_view::npos;) {
    out.append(rest.substr(0, at)).append({'\\', kLetters[kSpecial.find(rest[at])]});
    rest.remove_prefix(at + 1);
  }
  out.append(rest);
}

}  // namespace weir::postgres

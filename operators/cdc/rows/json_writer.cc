// Cells, rows and changes as JSON.
#include "operators/cdc/rows/json_writer.h"

#include <array>
#include <charconv>
#include <cmath>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <weir/change.h>

#include "operators/cdc/rows/iso8601.h"
#include "operators/cdc/rows/stored.h"

namespace weir {
namespace {

using cdc::append_json_string;

template <class Number>
void append_number(std::string& out, Number value) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (!std::isfinite(value)) {
      const char* infinity = value < 0 ? "-Infinity" : "Infinity";
      out += std::isnan(value) ? "NaN" : infinity;
      return;
    }
  }
  std::array<char, 32> text{};
  out.append(text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr);
}

void append_cells(std::string& out, Cells cells, CellType type);

// `cell` has a value.
void append_bare(std::string& out, const Cell& cell) {
  const Bytes stored = cell.stored();
  switch (cell.type()) {
    case CellType::kBool:
      out += cell.as<bool>() ? "true" : "false";
      return;
    case CellType::kInteger:
      return append_number(out, cdc::integer_of(stored));
    case CellType::kFloat:
      return append_number(out, Codec<float>::decode(stored));
    case CellType::kDouble:
      return append_number(out, Codec<double>::decode(stored));
    case CellType::kDecimal:
      out += cdc::decimal_of(stored).to_string();
      return;
    case CellType::kBytes:
      out += absl::Base64Escape({stored.data(), stored.size()});
      return;
    case CellType::kDate:
    case CellType::kTime:
    case CellType::kDateTime:
    case CellType::kInstant:
    case CellType::kDuration:
      return cdc::append_iso8601(out, cell.type(), cdc::integer_of(stored));
    case CellType::kArray:
    case CellType::kStruct:
      return append_cells(out, cell.cells(), cell.type());
    default:
      out += stored;
  }
}

bool needs_quotes(const Cell& cell) {
  if (cell.type() == CellType::kFloat || cell.type() == CellType::kDouble) {
    return !std::isfinite(cell.as<double>());
  }
  return cell.type() == CellType::kDecimal ||
         (cell.type() >= CellType::kBytes && cell.type() <= CellType::kDuration);
}

void append_cell(std::string& out, const Cell& cell) {
  if (!cell.has_value()) {
    out += "null";
  } else if (cell.type() >= CellType::kText && cell.type() <= CellType::kUuid) {
    append_json_string(out, cell.stored());
  } else {
    const bool quoted = needs_quotes(cell);
    if (quoted) out += '"';
    append_bare(out, cell);
    if (quoted) out += '"';
  }
}

void append_cells(std::string& out, Cells cells, CellType type) {
  const bool named = type == CellType::kStruct;
  out += named ? '{' : '[';
  const std::size_t start = out.size();
  for (const Cell& cell : cells) {
    if (named && cell.is_unchanged()) continue;
    if (out.size() != start) out += ',';
    if (named) {
      append_json_string(out, cell.name());
      out += ':';
    }
    append_cell(out, cell);
  }
  out += named ? '}' : ']';
}

void append_member(std::string& out, std::string_view name, const Row& row) {
  if (row.empty()) return;
  out.append(",\"").append(name).append("\":");
  row.append_json(out);
}

}  // namespace

void cdc::append_json_string(std::string& out, std::string_view text) {
  out += '"';
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<std::uint8_t>(text[at]);
    if (byte >= ' ' && byte != '"' && byte != '\\') continue;
    out.append(text, copied, at - copied).append(1, '\\');
    copied = at + 1;
    constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
    constexpr std::string_view kLetters = "\"\\bfnrt";
    if (const std::size_t known = kEscaped.find(text[at]); known != std::string_view::npos) {
      out += kLetters[known];
    } else {
      out += fmt::format("u{:04x}", byte);
    }
  }
  out.append(text, copied).append(1, '"');
}

std::string Cell::to_string() const {
  if (!has_value()) return "null";
  std::string text;
  append_bare(text, *this);
  return text;
}

std::string Cell::to_json() const {
  std::string json;
  append_cell(json, *this);
  return json;
}

void Row::append_json(std::string& out) const { append_cells(out, cells(), CellType::kStruct); }

std::string Row::to_json() const {
  std::string json;
  append_json(json);
  return json;
}

void Change::append_json(std::string& out) const {
  out += R"({"table":)";
  append_json_string(out, table);
  out.append(R"(,"op":")").append(to_string(kind)).append(1, '"');
  if (key.empty()) out += R"(,"key":null)";
  append_member(out, "key", key);
  append_member(out, kind == ChangeKind::kDelete ? "new_key" : "old_key", other_key);
  append_member(out, "before", before);
  if (before_is_partial && !before.empty()) out += R"(,"before_is_partial":true)";
  append_member(out, "after", after);
  const char* lead = R"(,"unchanged":[)";
  for (const Cell& cell : after) {
    if (!cell.is_unchanged()) continue;
    out += std::exchange(lead, ",");
    append_json_string(out, cell.name());
  }
  out += after.has_unchanged() ? "]}" : "}";
}

std::string Change::to_json() const {
  std::string json;
  append_json(json);
  return json;
}

}  // namespace weir

// Tables for people.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

namespace weir::tools {

/// With its control characters escaped, so that it cannot break a line or steer the terminal.
inline std::string printable(std::string_view text) {
  return absl::StrReplaceAll(absl::Utf8SafeCHexEscape({text.data(), text.size()}),
                             {{R"(\\)", R"(\\)"}, {R"(\")", "\""}, {R"(\')", "'"}});
}

/// Lines of aligned columns, of which the first row is the headings. Any cell may hold any bytes.
inline std::string format_table(std::vector<std::vector<std::string>> rows) {
  const auto width_of = [](const std::string& cell) {
    const auto starts_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
    return static_cast<std::size_t>(std::ranges::count_if(cell, starts_character));
  };
  std::vector<std::size_t> widths;
  for (std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      text += row[column];
      if (column + 1 < row.size()) text.append(widths[column] - width_of(row[column]) + 2, ' ');
    }
    text += '\n';
  }
  return text;
}

}  // namespace weir::tools

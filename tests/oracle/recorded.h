// The captures and truth files, and programs that are run on them.
#pragma once

#include <sstream>
#include <string>
#include <vector>

#include <weir/row.h>

#include "tests/support/child.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {

inline std::string capture_path(const std::string& name) {
  return WEIR_CAPTURES "/" + name + ".jsonl.zst";
}

inline std::string output_of(const live::Command& command) {
  live::Child child(command);
  EXPECT_EQ(child.wait(), 0) << child.errors();
  return child.output();
}

inline std::vector<Row> json_lines(const std::string& text) {
  std::vector<Row> rows;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) rows.push_back(Row::from_json(line));
  return rows;
}

/// The lines of a capture, or of "NAME.truth".
inline std::vector<Row> recorded(const std::string& name) {
  return json_lines(output_of({WEIR_ZSTD, "-dc", capture_path(name)}));
}

/// The rows that a line of a truth file has `written`, or the keys that it has `removed`.
inline std::vector<Row> rows_in(const Row& commit, std::string_view effect,
                                std::string_view table) {
  const Cell rows = commit[effect].cells()[table];
  return rows.is_absent() ? std::vector<Row>() : rows.as<std::vector<Row>>();
}

}  // namespace weir::test

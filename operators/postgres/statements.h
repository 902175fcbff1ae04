// The SQL for one change. Names are quoted, and every value is a parameter.
#pragma once

#include <optional>
#include <string>

#include <weir/row.h>

#include "operators/postgres/connection.h"
#include "operators/postgres/table.h"

namespace weir::postgres {

/// Says which row is meant: the one with this key, or any one that has all these values.
struct Match {
  const Row& cells;
  bool is_key;
};

Statement insert_row(const TargetTable& table, const Row& row);
/// Makes the matching row into `row`, or inserts `row` if there is none and all of it is known.
/// None if that could change nothing.
std::optional<Statement> upsert_row(const TargetTable& table, Match match, const Row& row);
Statement delete_row(const TargetTable& table, Match match);
/// Unlike TRUNCATE, it leaves readers their snapshot, and does not mind foreign keys.
Statement delete_all(const TargetTable& table);

/// A COPY of the columns that `row` has, or nothing if it has none; and one line for such a COPY.
std::string copy_statement(const TargetTable& table, const Row& row);
void append_copy_line(std::string& out, const TargetTable& table, const Row& row);

}  // namespace weir::postgres

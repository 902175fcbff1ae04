#include "operators/postgres/statements.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "operators/postgres/values.h"

namespace weir::postgres {
namespace {

// Some types have no equality, and others call values equal that differ, such as 1.5 and 1.50.
// These can be compared as they are, which lets an index help.
constexpr std::array<std::string_view, 9> kPlainlyEqual = {
    "int2", "int4", "int8", "text", "varchar", "uuid", "date", "timestamp", "timestamptz"};

/// Null if the cell is not to be written. The catalogue has added the column of any with a value.
const TargetColumn* written_column(const TargetTable& table, const Cell& cell) {
  const auto found = table.columns.find(cell.name());
  if (found == table.columns.end() || found->second.generated || cell.is_unchanged())
    return nullptr;
  return &found->second;
}

void add_to_list(std::string& list, std::string_view item, std::string_view separator = ", ") {
  list.append(list.empty() ? "" : separator).append(item);
}

/// Returns the placeholder.
std::string bind_cell(Statement& statement, const Cell& cell, const TargetColumn& column) {
  statement.values.push_back(to_text(cell, column));
  statement.types.push_back(column.oid);
  return "$" + std::to_string(statement.values.size());
}

std::string condition(Statement& statement, const TargetTable& table, Match match) {
  std::string terms;
  for (const Cell& cell : match.cells) {
    const auto found = table.columns.find(cell.name());
    if (found == table.columns.end() || cell.is_unchanged()) {
      if (!match.is_key) continue;
      throw BadRecord(fmt::format(
          "its key has the column {}, which the target lacks or the connector left out; add the "
          "column, or make the source table REPLICA IDENTITY FULL",
          quote_name(cell.name())));
    }
    const TargetColumn& column = found->second;
    std::string term = column.quoted;
    if (!cell.has_value()) {
      term += " IS NULL";
    } else if (match.is_key || std::ranges::count(kPlainlyEqual, column.base) > 0) {
      term += " = " + bind_cell(statement, cell, column);
    } else {
      term += fmt::format("::text = {}::{}::text", bind_cell(statement, cell, column), column.type);
    }
    add_to_list(terms, term, " AND ");
  }
  if (match.is_key) return terms;
  if (terms.empty()) {
    throw BadRecord(
        "it has neither a key nor its old values, so its row cannot be found; give the source "
        "table a primary key, or make it REPLICA IDENTITY FULL");
  }
  return fmt::format("(tableoid, ctid) = (SELECT tableoid, ctid FROM {}{} WHERE {} LIMIT 1)",
                     table.only, table.quoted, terms);
}

/// The parts of an INSERT and of an UPDATE, which share their parameters.
struct ColumnLists {
  std::string names;
  std::string placeholders;
  std::string assignments;
};

ColumnLists bind_row(Statement& statement, const TargetTable& table, const Row& row,
                     const Row& key) {
  ColumnLists lists;
  for (const Cell& cell : row) {
    const TargetColumn* column = written_column(table, cell);
    if (column == nullptr) continue;
    const std::string placeholder = bind_cell(statement, cell, *column);
    add_to_list(lists.names, column->quoted);
    add_to_list(lists.placeholders, placeholder);
    const Cell old = key[cell.name()];
    if (old.is_absent() ? column->always_identity : old == cell) continue;
    add_to_list(lists.assignments, column->quoted + " = " + placeholder);
  }
  return lists;
}

std::string insertion(const TargetTable& table, const ColumnLists& lists) {
  if (lists.names.empty()) return fmt::format("INSERT INTO {} SELECT", table.quoted);
  return fmt::format("INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE SELECT {}", table.quoted,
                     lists.names, lists.placeholders);
}

}  // namespace

Statement insert_row(const TargetTable& table, const Row& row) {
  Statement statement;
  statement.sql = insertion(table, bind_row(statement, table, row, {}));
  return statement;
}

// Not ON CONFLICT, which needs a unique index that is not deferrable, and cannot change a key.
std::optional<Statement> upsert_row(const TargetTable& table, Match match, const Row& row) {
  const Row no_key;
  Statement statement;
  const ColumnLists lists = bind_row(statement, table, row, match.is_key ? match.cells : no_key);
  const std::string where = condition(statement, table, match);
  const std::string find =
      lists.assignments.empty()
          ? fmt::format("SELECT FROM {}{} WHERE {}", table.only, table.quoted, where)
          : fmt::format("UPDATE {}{} SET {} WHERE {} RETURNING 1", table.only, table.quoted,
                        lists.assignments, where);
  if (row.has_unchanged()) {
    if (lists.assignments.empty()) return std::nullopt;
    statement.sql = find;
  } else {
    statement.sql = fmt::format("WITH found AS ({}) {} WHERE NOT EXISTS (SELECT FROM found)", find,
                                insertion(table, lists));
  }
  return statement;
}

Statement delete_row(const TargetTable& table, Match match) {
  Statement statement = delete_all(table);
  const std::string where = condition(statement, table, match);
  statement.sql += " WHERE " + where;
  return statement;
}

Statement delete_all(const TargetTable& table) {
  return {fmt::format("DELETE FROM {}{}", table.only, table.quoted)};
}

std::string copy_statement(const TargetTable& table, const Row& row) {
  std::string names;
  for (const Cell& cell : row) {
    if (const TargetColumn* column = written_column(table, cell))
      add_to_list(names, column->quoted);
  }
  return names.empty() ? "" : fmt::format("COPY {} ({}) FROM STDIN", table.quoted, names);
}

void append_copy_line(std::string& out, const TargetTable& table, const Row& row) {
  for (const Cell& cell : row) {
    const TargetColumn* column = written_column(table, cell);
    if (column == nullptr) continue;
    append_copy_field(out, to_text(cell, *column));
    out += '\t';
  }
  out.back() = '\n';
}

}  // namespace weir::postgres

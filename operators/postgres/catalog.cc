#include "operators/postgres/catalog.h"

#include <utility>
#include <vector>

#include <fmt/core.h>

#include "operators/postgres/values.h"

namespace weir::postgres {
namespace {

// Matching the whole name spares guessing which of its dots ends the schema.
constexpr const char* kFindTable = R"(
  SELECT c.oid, nspname, relname, relkind = 'p'
  FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
  WHERE nspname::text || '.' || relname::text = $1 AND relkind IN ('r', 'p')
    AND nspname <> 'information_schema' AND NOT starts_with(nspname, 'pg_')
  ORDER BY length(nspname) LIMIT 1)";

constexpr const char* kFindColumns = R"(
  WITH RECURSIVE layer(number, type, modifier, is_array) AS (
    SELECT attnum, atttypid, atttypmod, false FROM pg_catalog.pg_attribute
    WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT number, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
           CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END, is_array OR typtype <> 'd'
    FROM layer JOIN pg_catalog.pg_type t ON t.oid = type WHERE typtype = 'd' OR typcategory = 'A')
  SELECT attname, atttypid, format_type(atttypid, atttypmod), typname, modifier, is_array,
         attgenerated <> '', attidentity = 'a'
  FROM layer JOIN pg_catalog.pg_type t ON t.oid = type
             JOIN pg_catalog.pg_attribute ON attrelid = $1::oid AND attnum = number
  WHERE typtype <> 'd' AND typcategory <> 'A')";

/// The cells that the table has no column for, and whose type is known.
std::vector<Cell> homeless_cells(const TargetTable& table, const Row& row) {
  std::vector<Cell> cells;
  for (const Cell& cell : row) {
    if (!table.columns.contains(cell.name()) && type_for(cell)) cells.push_back(cell);
  }
  return cells;
}

std::string definition_of(const Cell& cell) {
  return quote_name(cell.name()) + " " + *type_for(cell);
}

}  // namespace

std::string quote_qualified(std::string_view name) {
  const std::size_t dot = name.find('.');
  return quote_name(name.substr(0, dot)) + "." + quote_name(name.substr(dot + 1));
}

const TargetTable* TargetCatalog::table_for(const Change& change) {
  auto known = tables_.find(change.table);
  if (known == tables_.end()) {
    const std::string name = target_name(change.table);
    std::optional<TargetTable> table = read(name);
    if (!table && options_.create_tables) {
      if (change.after.empty()) return nullptr;
      create(name, change);
      table = read(name);
    }
    if (!table) {
      throw BadRecord(fmt::format(
          "the target has no table {}; create it, leave it out of the tables that are read, or set "
          "PostgresOptions::create_tables",
          quote_qualified(name)));
    }
    known = tables_.emplace(change.table, *std::move(table)).first;
  }
  if (!homeless_cells(known->second, change.after).empty()) {
    widen(target_name(change.table), known->second, change.after);
  }
  return &known->second;
}

std::string TargetCatalog::target_name(const std::string& source) const {
  const std::size_t dot = source.find('.');
  std::string name = source;
  if (!options_.schema.empty()) {
    name = options_.schema + "." + source.substr(dot + 1);
  } else if (dot == std::string::npos) {
    name = "public." + source;
  }
  if (name.find('\0') != std::string::npos) quote_name(name);
  if (name != options_.position_table) return name;
  throw BadRecord(
      "the source has a table of the name under which the sink keeps its position; choose another "
      "PostgresOptions::position_table");
}

std::optional<TargetTable> TargetCatalog::read(const std::string& name) {
  const std::vector<Values> found = connection_.query({kFindTable, {name}}, "list its tables");
  if (found.empty()) return std::nullopt;
  const Values& about = found.front();
  TargetTable table{quote_name(*about[1]) + "." + quote_name(*about[2]),
                    about[3] == "t" ? "" : "ONLY "};
  for (const Values& column : connection_.query({kFindColumns, {about[0]}}, "list its columns")) {
    table.columns[*column[0]] = {.quoted = quote_name(*column[0]),
                                 .oid = static_cast<std::uint32_t>(std::stoul(*column[1])),
                                 .type = *column[2],
                                 .base = *column[3],
                                 .modifier = std::stoi(*column[4]),
                                 .is_array = column[5] == "t",
                                 .generated = column[6] == "t",
                                 .always_identity = column[7] == "t"};
  }
  return table;
}

void TargetCatalog::create(const std::string& name, const Change& change) {
  const std::string schema = name.substr(0, name.find('.'));
  const std::string quoted = quote_qualified(name);
  // IF NOT EXISTS would ask for the right to create schemas even where there is no need.
  if (connection_
          .query({"SELECT FROM pg_catalog.pg_namespace WHERE nspname = $1", {schema}},
                 "list its schemas")
          .empty()) {
    connection_.query({"CREATE SCHEMA " + quote_name(schema)}, "create the schema of " + quoted);
  }
  std::string parts;
  for (const Cell& cell : homeless_cells({}, change.after)) {
    parts += (parts.empty() ? "" : ", ") + definition_of(cell);
  }
  std::string key;
  for (const Cell& cell : change.key) key += (key.empty() ? "" : ", ") + quote_name(cell.name());
  if (!key.empty()) parts += ", PRIMARY KEY (" + key + ")";
  connection_.query({fmt::format("CREATE TABLE {} ({})", quoted, parts)}, "create " + quoted);
}

void TargetCatalog::widen(const std::string& name, TargetTable& table, const Row& row) {
  // Somebody may have added the column since the table was read.
  table = read(name).value_or(table);
  for (const Cell& cell : homeless_cells(table, row)) {
    const std::string statement =
        fmt::format("ALTER TABLE {} ADD COLUMN {}", table.quoted, definition_of(cell));
    if (!options_.add_columns) {
      throw BadRecord(fmt::format(
          "the target lacks the column {}; add it, as with {}, or set PostgresOptions::add_columns",
          quote_name(cell.name()), statement));
    }
    connection_.query({statement}, statement);
  }
  table = read(name).value_or(table);
}

}  // namespace weir::postgres

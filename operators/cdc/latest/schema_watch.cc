#include "operators/cdc/latest/schema_watch.h"

#include <vector>

namespace weir::latest {
namespace {

constexpr Bytes kColumnsKey = "c";

// JSON with no schema gives a null no type, and one numeric column two.
bool may_be_alike(CellType one, CellType other) {
  const auto is_number = [](CellType type) {
    return type == CellType::kInteger || type == CellType::kNumber;
  };
  return one == other || one == CellType::kUnknown || other == CellType::kUnknown ||
         (is_number(one) && is_number(other));
}

bool has_columns(const Row& row, Cells known) {
  Cells::Iterator column = known.begin();
  for (const Cell& cell : row) {
    if (cell.name() != column->name() || !may_be_alike(cell.type(), column->type())) return false;
    ++column;
  }
  return column == Cells::end();
}

}  // namespace

std::optional<Row> SchemaWatch::look_at(const Change& change, Rank rank) {
  const Row& row = change.after;
  Row known;
  if (stored_.empty()) stored_ = store_.get(kColumnsKey).value_or("");
  const bool stored = !stored_.empty();
  if (stored) {
    cdc::StoredReader reader(stored_, "list of columns");
    reader.expect_version(kFormatVersion);
    if (rank <= Rank::read(reader)) return std::nullopt;
    const Bytes columns = take_cells(reader);
    if (has_columns(row, cdc::RowAccess::cells(columns))) return std::nullopt;
    assign_cells(known, columns);
  }

  std::string nulls;
  Row types;
  std::vector<std::string> added;
  std::vector<std::string> retyped;
  std::vector<std::string> removed;
  for (const Cell& cell : row) {
    const Cell old = known[cell.name()];
    const CellType type = cell.type() == CellType::kUnknown ? old.type() : cell.type();
    cdc::CellWriter(nulls).put_null(cell.name(), type);
    types.set(cell.name(), to_string(type));
    if (stored && old.is_absent()) added.emplace_back(cell.name());
    if (!may_be_alike(type, old.type())) retyped.emplace_back(cell.name());
  }
  for (const Cell& old : known) {
    if (row[old.name()].is_absent()) removed.emplace_back(old.name());
  }
  const bool only_moved = stored && added.empty() && retyped.empty() && removed.empty();

  std::string value(1, kFormatVersion);
  rank.append(value);
  cdc::append_sized(value, nulls);
  store_.put(kColumnsKey, value);
  stored_.clear();
  if (only_moved) return std::nullopt;
  return Row()
      .set("version", 1)
      .set("table", change.table)
      .set("position", change.position.to_string())
      .set("added", added)
      .set("removed", removed)
      .set("retyped", retyped)
      .set("columns", types);
}

}  // namespace weir::latest

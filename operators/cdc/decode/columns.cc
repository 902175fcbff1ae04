#include "operators/cdc/decode/columns.h"

#include <utility>

#include <fmt/core.h>

#include "operators/cdc/decode/convert.h"

namespace weir::cdc {
namespace {

// A declaration wins, unless it says only what the schema says more exactly.
const Shape& shape_of(std::string_view column, const Shape& row, const DeclaredTable& table) {
  // Datastream's Avro has a DATE as its midnight.
  static const Shape kMidnight{.type = CellType::kDate, .unit = TimeUnit::kMicros};

  const Shape& given = row.member(column);
  const auto found = table.columns.find(column);
  if (found == table.columns.end()) return given;
  const Shape& declared = found->second;
  if (declared.type == CellType::kDate && given.unit == TimeUnit::kMicros) return kMidnight;
  const bool is_vaguer = declared.type == given.type && !declared.scale &&
                         declared.unit == TimeUnit::kUnstated &&
                         (given.scale || given.unit != TimeUnit::kUnstated);
  return is_vaguer ? given : declared;
}

}  // namespace

void DeclaredTable::fill(Row& row, Cells raw, const Shape& schema, const Filling& how) const {
  std::string& buffer = RowAccess::buffer(row);
  if (schema.members.empty() && columns.empty() && how.unchanged == nullptr) {
    buffer = raw.stored();
    return;
  }
  CellWriter out(buffer, how.max_bytes);
  for (const Cell& cell : raw) {
    const Shape& column = shape_of(cell.name(), schema, *this);
    try {
      if (how.unchanged != nullptr && how.unchanged->matches(cell)) {
        out.put(cell.name(), column.type, {}, CellState::kUnchanged);
      } else {
        convert(cell, column, out);
      }
    } catch (const BadRecord& error) {
      throw BadRecord(fmt::format("column \"{}\" of {}: {}", cell.name(), how.table, error.what()));
    }
  }
}

Result<DeclaredTables> DeclaredTables::from(
    const std::map<std::string, TableOptions, std::less<>>& options) {
  DeclaredTables all;
  for (const auto& [name, declared] : options) {
    DeclaredTable& table = all.tables_[name];
    table.replica_identity_full = declared.replica_identity_full;
    table.key_columns = declared.key_columns;
    for (const auto& [column, type] : declared.column_types) {
      Result<Shape> shape = declared_shape(type);
      if (!shape) {
        return Error{fmt::format("column \"{}\" of {}: {}", column, name, shape.error().message)};
      }
      table.columns[column] = *std::move(shape);
    }
  }
  return all;
}

const DeclaredTable& DeclaredTables::operator[](std::string_view table) const {
  static const DeclaredTable kUndeclared;
  const auto found = tables_.find(table);
  return found == tables_.end() ? kUndeclared : found->second;
}

}  // namespace weir::cdc

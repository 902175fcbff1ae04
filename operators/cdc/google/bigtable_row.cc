#include "operators/cdc/google/bigtable_row.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "operators/cdc/decode/convert.h"
#include "operators/cdc/rows/json_reader.h"

namespace weir::cdc {

Result<BigtableColumns> BigtableColumns::from(const BigtableOptions& options) {
  BigtableColumns columns;
  for (const auto& [name, type] : options.column_types) {
    if (type == "int64") {
      columns.counters_.push_back(name);
      continue;
    }
    Result<Shape> shape = declared_shape(type);
    if (!shape) return Error{fmt::format("column \"{}\": {}", name, shape.error().message)};
    columns.shapes_[name] = *std::move(shape);
  }
  return columns;
}

void BigtableColumns::put(CellWriter& out, const std::string& name, Bytes value) const {
  const auto declared = shapes_.find(name);
  const Shape& shape = declared == shapes_.end() ? any_shape() : declared->second;
  try {
    if (std::ranges::count(counters_, name) != 0) {
      return out.put_integer(name, Codec<std::int64_t>::decode(value));
    }
    CellType spelled = CellType::kText;
    if (shape.type == CellType::kBytes || !is_utf8(value)) spelled = CellType::kBytes;
    if (shape.type == CellType::kInteger && is_json_number(value)) spelled = CellType::kNumber;
    std::string raw;
    CellWriter(raw).put(name, spelled, value);
    convert(*RowAccess::cells(raw).begin(), shape, out);
  } catch (const BadRecord& error) {
    throw BadRecord(fmt::format("column \"{}\": {}", name, error.what()));
  }
}

BigtableRow::BigtableRow(Bytes stored) {
  if (stored.empty()) return;
  StoredReader reader(stored, "Bigtable row");
  reader.expect_version(kBigtableVersion);
  while (!reader.at_end()) mutations_.push_back(Mutation::read(reader));
}

std::string BigtableRow::stored() const {
  std::string out(1, kBigtableVersion);
  for (const Mutation& mutation : mutations_) mutation.append(out);
  return out;
}

bool BigtableRow::apply(const Mutation& mutation, std::size_t versions) {
  const auto is_later = [&](const Mutation& known) { return known.supersedes(mutation); };
  if (std::ranges::any_of(mutations_, is_later)) return false;
  std::erase_if(mutations_, [&](const Mutation& known) { return mutation.supersedes(known); });
  mutations_.push_back(mutation);

  const auto is_its_kin = [&](const Mutation& known) {
    return known.family == mutation.family && known.column == mutation.column &&
           known.value.has_value() == mutation.value.has_value();
  };
  if (std::cmp_greater(std::ranges::count_if(mutations_, is_its_kin), versions)) {
    mutations_.erase(std::ranges::min_element(mutations_, {}, [&](const Mutation& known) {
      return std::tuple(!is_its_kin(known), known.value ? known.from : known.committed);
    }));
  }
  return true;
}

Row BigtableRow::to_row(const Row& key, const BigtableColumns& columns) const {
  std::map<std::string, const Mutation*> newest;
  for (const Mutation& cell : mutations_) {
    if (!cell.value) continue;
    const Mutation*& best = newest[cell.family + ':' + cell.column.value_or("")];
    if (best == nullptr || cell.from > best->from) best = &cell;
  }
  if (newest.empty()) return {};
  Row row = key;
  {
    CellWriter out(RowAccess::buffer(row));
    for (const auto& [name, cell] : newest) {
      if (!is_utf8(name)) throw BadRecord("the name of a column is not UTF-8; check `encoding`");
      columns.put(out, name, *cell->value);
    }
  }
  return row;
}

}  // namespace weir::cdc

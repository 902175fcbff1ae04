#include "tests/unit/latest/events.h"

#include <fmt/core.h>

namespace weir::test {

Row datastream_event(std::string_view type, std::int64_t place, const Row& row,
                     const std::vector<std::string>& primary_key) {
  using namespace std::chrono_literals;
  const bool backfill = type == "BACKFILL";
  const Row metadata = Row()
                           .set("table", "orders")
                           .set("database", "shop")
                           .set("primary_keys", primary_key)
                           .set("log_file", backfill ? "" : "mysql-bin.000007")
                           .set("log_position", backfill ? 0 : place)
                           .set("change_type", backfill ? "INSERT" : type)
                           .set("is_deleted", type.ends_with("DELETE"));
  return Row()
      .set("uuid", fmt::format("00000000-0000-4000-8000-{:012}", place))
      .set("source_timestamp", Instant(Date(2026y / 1 / 1) + std::chrono::seconds(place)))
      .set("object", "shop_orders")
      .set("read_method", backfill ? "mysql-backfill-fulldump" : "mysql-cdc-binlog")
      .set("source_metadata", metadata)
      .set("payload", row);
}

Row delete_family(std::string_view row, std::int64_t time) {
  return Row()
      .set("rowKey", row)
      .set("modType", "DELETE_FAMILY")
      .set("isGC", false)
      .set("tieBreaker", 0)
      .set("columnFamily", "cart")
      .set("commitTimestamp", time);
}

Row delete_cells(std::string_view row, std::int64_t time, std::string_view column) {
  return delete_family(row, time).set("modType", "DELETE_CELLS").set("column", column);
}

Row set_cell(std::string_view row, std::int64_t time, std::string_view column,
             std::string_view value) {
  return delete_cells(row, time, column)
      .set("modType", "SET_CELL")
      .set("timestamp", time)
      .set("value", value);
}

}  // namespace weir::test

// Events of our own, in the JSON of Datastream and of Bigtable's change streams.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <weir/row.h>

namespace weir::test {

/// Of shop.orders, at `place` in the binlog and as many seconds into 2026. The type "BACKFILL"
/// makes a row of a backfill.
Row datastream_event(std::string_view type, std::int64_t place, const Row& row,
                     const std::vector<std::string>& primary_key = {});

/// In the family "cart". A cell that is set has the time of its commit.
Row set_cell(std::string_view row, std::int64_t time, std::string_view column,
             std::string_view value);
Row delete_cells(std::string_view row, std::int64_t time, std::string_view column);
Row delete_family(std::string_view row, std::int64_t time);

}  // namespace weir::test

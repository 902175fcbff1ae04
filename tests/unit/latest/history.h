// Made-up changes to shop.orders, a table with no primary key, and a model of that table.
#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <weir/change.h>
#include <weir/latest.h>

namespace weir::test {

enum class LogKind : std::uint8_t { kBinlog, kWal };

inline const KeyedTable kLines{.name = "shop.orders", .key = {"order_id", "line_no"}};

Row line(std::int64_t order, std::optional<std::int64_t> number, std::int64_t cents);

/// At `place` in the log, and as many seconds into 2026. An image that is left out is empty.
Change changed(std::uint64_t place, const Row& before, const Row& after,
               LogKind log = LogKind::kBinlog);
Change snapshot_row(std::uint64_t place, const Row& row, LogKind log = LogKind::kBinlog);
/// It has the time of that place, and no position.
Change backfill_row(std::uint64_t place, const Row& row);

struct HistoryOptions {
  LogKind log = LogKind::kBinlog;
  bool twins = false;  ///< Whether rows may share a key.
  int changes = 60;
};

/// A snapshot, and then inserts, updates, moves to another key and deletes, over a few keys.
struct LineHistory {
  LineHistory(std::mt19937_64& random, const HistoryOptions& options);

  /// Each change once or several times, in any order.
  std::vector<Change> scrambled(std::mt19937_64& random) const;
  /// The table at the end, as sorted JSON.
  std::vector<std::string> table() const;

  std::vector<Change> changes;
  std::vector<Row> rows;
};

}  // namespace weir::test

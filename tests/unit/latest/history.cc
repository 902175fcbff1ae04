#include "tests/unit/latest/history.h"

#include <algorithm>

#include "operators/cdc/rows/place.h"

namespace weir::test {

Row line(std::int64_t order, std::optional<std::int64_t> number, std::int64_t cents) {
  using namespace std::chrono_literals;
  return Row()
      .set("order_id", order)
      .set("line_no", number)
      .set("day", Date(2026y / 3 / 1) + std::chrono::days(cents % 2))
      .set("amount", Decimal(cents, 2));
}

Change changed(std::uint64_t place, const Row& before, const Row& after, LogKind log) {
  using namespace std::chrono_literals;
  Change change{.table = kLines.name, .before = before, .after = after};
  if (!before.empty()) change.kind = after.empty() ? ChangeKind::kDelete : ChangeKind::kUpdate;
  change.source_time = Date(2026y / 1 / 1) + std::chrono::seconds(place);
  cdc::Place at{.source = "shop", .database = cdc::Database::kPostgres, .lsn = place};
  // The files' names stop sorting as text at a million.
  const std::string file = "binlog." + std::to_string(999'999 + place / 40);
  if (log == LogKind::kBinlog) {
    at = {.source = "shop", .database = cdc::Database::kMysql, .file = file, .pos = 4 + place % 40};
  }
  cdc::assign_position(change.position, at);
  return change;
}

Change snapshot_row(std::uint64_t place, const Row& row, LogKind log) {
  Change change = changed(place, {}, row, log);
  change.kind = ChangeKind::kRead;
  change.snapshot = SnapshotMark::kMiddle;
  return change;
}

Change backfill_row(std::uint64_t place, const Row& row) {
  Change change = snapshot_row(place, row);
  change.snapshot = SnapshotMark::kIncremental;
  change.position = {};
  return change;
}

LineHistory::LineHistory(std::mt19937_64& random, const HistoryOptions& options) {
  const auto below = [&](std::size_t limit) { return static_cast<std::int64_t>(random() % limit); };
  // Few amounts, so that rows are often equal, and come back to what they were.
  const auto any_row = [&] {
    return line(below(3), below(2) == 0 ? std::nullopt : std::optional(1), 100 + below(3));
  };
  const auto key_of = [](const Row& row) { return RowKey(row.select(kLines.key)); };
  const auto fits = [&](const Row& row) {
    return options.twins || std::ranges::count(rows, key_of(row), key_of) == 0;
  };

  for (int i = 0; i < 4; ++i) {
    const Row row = any_row();
    if (!fits(row) || std::ranges::count(rows, row) != 0) continue;
    rows.push_back(row);
    changes.push_back(snapshot_row(1, row, options.log));
  }
  for (std::uint64_t place = 2; std::ssize(changes) < options.changes; ++place) {
    Row before;
    if (!rows.empty() && below(3) != 0) {
      const auto victim = rows.begin() + below(rows.size());
      before = *victim;
      rows.erase(victim);
    }
    Row after = any_row();
    if (!before.empty() && below(2) == 0) {
      after.set("order_id", before["order_id"]).set("line_no", before["line_no"]);
    }
    if (!fits(after) || (!before.empty() && below(3) == 0)) after.clear();
    if (!after.empty()) rows.push_back(after);
    if (before != after) changes.push_back(changed(place, before, after, options.log));
  }
}

std::vector<Change> LineHistory::scrambled(std::mt19937_64& random) const {
  std::vector<Change> all = changes;
  for (const Change& change : changes) all.insert(all.end(), random() % 5 / 3, change);
  for (std::size_t i = all.size(); i > 1; --i) std::swap(all[i - 1], all[random() % i]);
  return all;
}

std::vector<std::string> LineHistory::table() const {
  std::vector<std::string> json(rows.size());
  std::ranges::transform(rows, json.begin(), &Row::to_json);
  std::ranges::sort(json);
  return json;
}

}  // namespace weir::test

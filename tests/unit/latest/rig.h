#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <weir/latest.h>

#include "tests/unit/api/helpers.h"
#include "tests/unit/latest/history.h"

namespace weir::test {

constexpr Topic<Row, Change> kChanges{"changes"};
constexpr Topic<RowKey, Row> kLatest{"latest"};
constexpr KeyValueStore<RowKey, Row> kByDay{"by-day"};

inline Result<Topology> latest_lines(const LatestOptions& options = {},
                                     const KeyedTable& table = kLines) {
  Builder builder;
  const LatestRows rows = latest_per_key(builder.stream(kChanges), "lines", table, options);
  rows.to_stream().to(kLatest);
  rows.totals(kByDay, {.by = {"day"}, .sums = {"amount"}});
  return builder.build();
}

/// What a reader of kLatest has, as sorted JSON.
class LatestReader {
 public:
  Strings table(TestDriver& driver) {
    for (const auto& record : driver.read(kLatest)) {
      rows_.erase(*record.key);
      if (record.value) rows_[*record.key] = record.value->to_json();
    }
    Strings json;
    for (const auto& [key, row] : rows_) json.push_back(row);
    std::ranges::sort(json);
    return json;
  }

 private:
  std::map<RowKey, std::string> rows_;
};

/// Both give "rows amount" by day.
inline std::map<std::string, std::string> totals_in(TestDriver& driver) {
  std::map<std::string, std::string> days;
  for (const auto& [key, total, time, window] : driver.scan(kByDay)) {
    days[total["day"].to_string()] = total["rows"].to_string() + " " + total["amount"].to_string();
  }
  return days;
}

inline std::map<std::string, std::string> totals_of(const std::vector<Row>& rows) {
  std::map<std::string, std::pair<int, Decimal>> sums;
  for (const Row& row : rows) {
    auto& [count, sum] = sums[row["day"].to_string()];
    ++count;
    sum += row.get<Decimal>("amount");
  }
  std::map<std::string, std::string> days;
  for (const auto& [day, total] : sums) {
    days[day] = std::to_string(total.first) + " " + total.second.to_string();
  }
  return days;
}

}  // namespace weir::test

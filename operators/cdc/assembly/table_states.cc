#include "operators/cdc/assembly/table_states.h"

#include <algorithm>
#include <chrono>
#include <set>

#include <fmt/core.h>

namespace weir::cdc {
namespace {

/// An incremental snapshot is taken to be over once it has written nothing for this long.
constexpr Duration kBackfillPause = std::chrono::seconds(30);

}  // namespace

void TableStates::set(std::string_view table, TableState state) {
  if (table.empty()) return;  // Logical messages make no table.
  states_[std::string(table)] = state;
}

void TableStates::note_backfill(std::string_view table, Timestamp written) {
  Timestamp& latest = backfills_[std::string(table)];
  latest = std::max(latest, written);
}

TableState TableStates::of(std::string_view table, Timestamp at) const {
  const auto known = states_.find(table);
  const TableState unmentioned = based_ ? TableState::kConsistent : TableState::kPartial;
  const TableState state = known == states_.end() ? unmentioned : known->second;
  const auto backfill = backfills_.find(table);
  const bool backfilling = backfill != backfills_.end() && at < backfill->second + kBackfillPause;
  return backfilling && state != TableState::kDegraded ? TableState::kBackfilling : state;
}

TableState TableStates::worst(std::span<const std::string> tables, Timestamp at) const {
  if (tables.empty() || (states_.empty() && backfills_.empty())) {
    TableState worst = of({}, at);
    for (const auto& [table, state] : states_) worst = std::max(worst, of(table, at));
    for (const auto& [table, written] : backfills_) worst = std::max(worst, of(table, at));
    return worst;
  }
  TableState worst = TableState::kConsistent;
  for (const std::string& table : tables) worst = std::max(worst, of(table, at));
  return worst;
}

std::string TableStates::describe(std::span<const std::string> tables, Timestamp at) const {
  std::set<std::string_view> names(tables.begin(), tables.end());
  for (const auto& [table, state] : states_) names.insert(table);
  for (const auto& [table, written] : backfills_) names.insert(table);

  std::string text;
  for (const std::string_view table : names) {
    const TableState state = of(table, at);
    if (state == TableState::kConsistent) continue;
    text += fmt::format("{}{} is {}", text.empty() ? "" : ", ", table, to_string(state));
  }
  if (tables.empty() && !based_) {
    text += names.empty() ? "all tables are partial" : ", other tables are partial";
  }
  return text.starts_with(", ") ? text.substr(2) : text;
}

}  // namespace weir::cdc

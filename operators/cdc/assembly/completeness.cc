#include "operators/cdc/assembly/completeness.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include <weir/change.h>

#include "operators/cdc/rows/place.h"

namespace weir::cdc {
namespace {

/// A connector that fails again and again in one transaction must not grow its record for ever.
constexpr std::size_t kMaxBegins = 64;

/// How many BEGINs were written before the row.
std::ptrdiff_t begins_before(const RowCopy& row, std::span<const Timestamp> begins) {
  return std::ranges::count_if(
      begins, [&](Timestamp begin) { return begin <= row.order.written + kClockSlack; });
}

bool same_run(const RowCopy& left, const RowCopy& right) {
  if (left.run != 0 || right.run != 0) return left.run == right.run;
  return std::chrono::abs(left.order.written - right.order.written) < kClockSlack;
}

/// Of the copies that share a number, keeps the last written.
void keep_last_of_each_number(std::vector<RowCopy>& rows) {
  const auto number = [](const RowCopy& row) { return row.order.total_order; };
  const auto kept = std::unique(rows.rbegin(), rows.rend(), [&](const auto& a, const auto& b) {
    return number(a) == number(b);
  });
  rows.erase(rows.begin(), kept.base());
}

/// Copies that nothing but their numbers tells apart.
struct Lookalikes {
  ChangeKind kind = ChangeKind::kInsert;
  bool may_be_twins = false;  ///< A COPY into a table with no key can hold identical rows.
  std::vector<RowCopy> copies;
};

std::map<std::string, Lookalikes> by_content(std::span<const RowCopy> group) {
  std::map<std::string, Lookalikes> classes;
  Change change;
  for (const RowCopy& row : group) {
    change.assign_stored(row.change);
    std::string content = change.table + static_cast<char>(change.kind);
    for (const Row* image : {&change.key, &change.before, &change.after}) {
      image->append_stored(content);
    }
    Lookalikes& alike = classes[std::move(content)];
    alike.kind = change.kind;
    alike.may_be_twins = change.kind == ChangeKind::kInsert && change.key.empty() &&
                         place_of(change.position).database == Database::kPostgres;
    alike.copies.push_back(row);
  }
  return classes;
}

/// Numbers can be compared only within a run, so there are as many rows as in the run that sent the
/// most. The exception is twins since the last BEGIN, where a run carries on its predecessor's
/// numbers. Before that BEGIN it is not safe to think so: the run's own BEGIN may have been lost.
std::vector<RowCopy> distinct_rows(Lookalikes& alike, std::span<const Timestamp> begins) {
  const bool clock_parts_runs = begins.size() < 2 || begins.back() - begins.front() > kClockSlack;
  const auto goes_on = [&](const RowCopy& earlier, const RowCopy& later) {
    return same_run(earlier, later) || (alike.may_be_twins && clock_parts_runs &&
                                        begins_before(earlier, begins) == std::ssize(begins));
  };
  std::vector<RowCopy>& copies = alike.copies;
  std::ranges::sort(copies, {},
                    [](const RowCopy& row) { return std::pair(row.order.written, row.run); });

  std::vector<RowCopy> fullest;
  for (auto first = copies.begin(); first != copies.end();) {
    auto end = std::adjacent_find(first, copies.end(), std::not_fn(goes_on));
    if (end != copies.end()) ++end;
    std::vector<RowCopy> run(std::exchange(first, end), end);
    std::ranges::sort(run, {}, &RowCopy::order);
    keep_last_of_each_number(run);
    if (run.size() >= fullest.size()) fullest = std::move(run);
  }
  if (!alike.may_be_twins && !clock_parts_runs) fullest.resize(1);
  return fullest;
}

void match_by_content(std::vector<RowCopy>& group, std::span<const Timestamp> begins) {
  std::multimap<std::pair<int, RowOrder>, RowCopy> kept;
  for (auto& [content, alike] : by_content(group)) {
    // A message shares its spot with the row after it, and a delete with the insert after it.
    int precedence = 2;
    if (alike.kind == ChangeKind::kMessage) precedence = 0;
    if (alike.kind == ChangeKind::kDelete) precedence = 1;
    for (const RowCopy& row : distinct_rows(alike, begins)) {
      kept.emplace(std::pair(precedence, row.order), row);
    }
  }
  group.clear();
  for (const auto& [rank, row] : kept) group.push_back(row);
}

}  // namespace

std::uint32_t Tally::index_of(std::string_view table) {
  for (std::size_t i = tables.size(); i-- > 0;) {
    if (tables[i].table == table) return static_cast<std::uint32_t>(i);
  }
  tables.push_back({.table = std::string(table)});
  return static_cast<std::uint32_t>(tables.size() - 1);
}

std::uint32_t Tally::add_row(std::string_view table) {
  const std::uint32_t index = index_of(table);
  ++tables[index].arrived;
  ++rows;
  return index;
}

void Tally::add_begin(Timestamp written) {
  if (begins.size() < kMaxBegins) {
    begins.push_back(written);
  } else if (!ended) {
    begins.back() = written;
  }
  if (!ended) begins_before_end = begins.size();
}

std::optional<Timestamp> Tally::restarted() const {
  if (begins_before_end < 2) return std::nullopt;
  return begins[begins_before_end - 1];
}

bool drop_repeats(std::vector<RowCopy>& group, std::span<const Timestamp> begins) {
  if (group.size() < 2) return true;
  const RowCopy last =
      *std::ranges::max_element(group, {}, [](const RowCopy& row) { return row.order.written; });
  const auto of_last_run = [&](const RowCopy& row) { return same_run(last, row); };
  if (begins.size() < 2 && std::ranges::all_of(group, of_last_run)) {
    keep_last_of_each_number(group);
    return true;
  }
  // A run that seems to carry on its predecessor's numbers may have a BEGIN that is still unread.
  const bool explained = std::ranges::all_of(group, [&](const RowCopy& row) {
    return of_last_run(row) || begins_before(row, begins) != begins_before(last, begins);
  });
  match_by_content(group, begins);
  return explained || group.size() == 1;
}

Census::Census(const Tally& tally)
    : revision_(tally.revision()),
      restarted_(tally.restarted()),
      renumbered_(tally.begins.size() > 1) {
  tables_.reserve(tally.tables.size());
  for (const TableTally& table : tally.tables) {
    // Before Debezium 3.0, END does not count logical messages.
    tables_.push_back({.expected = table.expected, .exact = !table.table.empty()});
  }
}

void Census::add(std::span<const RowCopy> group, bool certain) {
  doubtful_ |= !certain;
  for (const RowCopy& row : group) {
    Table& table = tables_[row.table];
    if (restarted_) {
      // The earlier runs' rows are delivered too, but they must not make up for the last run's.
      const bool of_last_run =
          row.order.written + kClockSlack >= *restarted_ && row.table_order <= table.expected;
      table.counted += of_last_run ? 1 : 0;
      continue;
    }
    ++table.counted;
    if (!table.exact) continue;
    doubtful_ |= table.counted > table.expected;
    doubtful_ |= !renumbered_ && row.table_order != table.counted;
  }
}

Verdict judge(const Tally& tally, const Census* census, bool settled) {
  if (!tally.ended) return Verdict::kLacksEnd;
  const auto lacks_rows = [](const TableTally& table) { return table.arrived < table.expected; };
  if (std::ranges::any_of(tally.tables, lacks_rows)) return Verdict::kLacksRows;
  if (tally.restarted() && !settled) return Verdict::kNeedsSettling;
  if (census == nullptr) return Verdict::kNeedsCensus;
  if (!shortfalls(tally, census).empty()) return Verdict::kLacksRows;
  return census->doubtful() && !settled ? Verdict::kNeedsSettling : Verdict::kComplete;
}

std::vector<Shortfall> shortfalls(const Tally& tally, const Census* census) {
  std::vector<Shortfall> found;
  for (std::size_t i = 0; i < tally.tables.size(); ++i) {
    const TableTally& table = tally.tables[i];
    const std::int64_t have = census != nullptr ? census->counted(i) : table.arrived;
    if (have < table.expected)
      found.push_back({table.table, table.expected - have, table.expected});
  }
  return found;
}

}  // namespace weir::cdc

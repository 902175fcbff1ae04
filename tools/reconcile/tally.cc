#include "tools/reconcile/tally.h"

#include <set>
#include <utility>

#include "operators/cdc/rows/iso8601.h"

namespace weir::tools {
namespace {

// A database and JSON spell one value in different ways: 1.50 and 1.5, or a time with and without
// its T. Text that only looks like a number is changed alike on both sides.
std::string one_spelling(const std::string& text) {
  if (const std::optional<Decimal> number = Decimal::parse(text)) {
    std::string plain = number->to_string();
    if (number->scale() > 0) plain.erase(plain.find_last_not_of('0') + 1);
    if (plain.ends_with('.')) plain.pop_back();
    return plain;
  }
  const std::optional<std::int64_t> micros = cdc::parse_iso8601(CellType::kDateTime, text);
  if (!micros) return text;
  std::string time;
  const bool is_midnight = *micros % cdc::kMicrosPerDay == 0;
  cdc::append_iso8601(time, is_midnight ? CellType::kDate : CellType::kDateTime,
                      is_midnight ? *micros / cdc::kMicrosPerDay : *micros);
  return time;
}

}  // namespace

void Tally::add_answer(const Texts& row) {
  const auto first_measure = row.begin() + std::ssize(question_->by);
  std::vector<Decimal> measures;
  for (auto at = first_measure; at != row.end(); ++at) measures.emplace_back(at->value_or("0"));
  add({row.begin(), first_measure}, measures);
}

void Tally::add_entry(const Row& value) {
  Texts group;
  group.reserve(question_->by.size());
  for (const std::string& column : question_->by) {
    const Cell cell = value[column];  // A row from before the column was added lacks it.
    group.push_back(cell.has_value() ? std::optional(cell.to_string()) : std::nullopt);
  }
  std::vector<Decimal> measures{question_->count.empty() ? 1
                                                         : value.get<Decimal>(question_->count)};
  for (const std::string& column : question_->sums) {
    measures.push_back(value.get<std::optional<Decimal>>(column).value_or(0));
  }
  add(std::move(group), measures);
}

void Tally::add(Texts group, std::span<const Decimal> measures) {
  if (measures.front() == 0) return;  // With no GROUP BY, SQL answers for an empty table too.
  for (std::optional<std::string>& value : group) {
    if (value) value = one_spelling(*value);
  }
  std::vector<Decimal>& totals = groups_[std::move(group)];
  totals.resize(measures.size());
  for (std::size_t i = 0; i < measures.size(); ++i) totals[i] += measures[i];
}

Decimal Tally::rows() const {
  Decimal rows;
  for (const auto& [group, totals] : groups_) rows += totals.front();
  return rows;
}

std::vector<Difference> differences(const Tally& source, const Tally& store) {
  std::set<Texts> groups;
  for (const Tally* side : {&source, &store}) {
    for (const auto& [group, totals] : side->groups_) groups.insert(group);
  }
  const std::vector<std::string>& sums = source.question_->sums;
  std::vector<Difference> found;
  for (const Texts& group : groups) {
    for (std::size_t i = 0; i <= sums.size(); ++i) {
      const auto measure_in = [&](const Tally& side) {
        const auto totals = side.groups_.find(group);
        return totals == side.groups_.end() ? Decimal() : totals->second[i];
      };
      if (measure_in(source) == measure_in(store)) continue;
      found.push_back({group, i == 0 ? "count" : "sum(" + sums[i - 1] + ")", measure_in(source),
                       measure_in(store)});
    }
  }
  return found;
}

}  // namespace weir::tools

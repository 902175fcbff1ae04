#include "operators/cdc/assembly/snapshots.h"

#include <algorithm>
#include <utility>

#include "operators/cdc/assembly/wire.h"

namespace weir::cdc {
namespace {

constexpr std::size_t kMaxOpen = 1024;

}  // namespace

bool interrupts_log(const Change& change) {
  if (change.kind == ChangeKind::kRead) return change.snapshot != SnapshotMark::kIncremental;
  return change.kind == ChangeKind::kTruncate && change.transaction.id.empty();
}

void Interlude::add(const Change& change, Timestamp written) {
  first_written = std::min(first_written, written);
  last_written = std::max(last_written, written);
  const SnapshotMark mark = change.snapshot;
  has_last |= !is_snapshot || mark == SnapshotMark::kLast;
  Table& table = tables[change.table];
  ++table.rows;
  table.began |= mark == SnapshotMark::kFirst || mark == SnapshotMark::kFirstInTable;
  table.ended |= mark == SnapshotMark::kLast || mark == SnapshotMark::kLastInTable;
}

bool Interlude::looks_finished() const {
  return has_last ||
         std::ranges::all_of(tables, [](const auto& table) { return table.second.whole(); });
}

std::string Interlude::describe() const {
  if (!is_snapshot) return "a truncate waits until all that was written before it has been read";
  std::string text = has_last ? "a snapshot is settling" : "a snapshot lacks its last row";
  for (const auto& [name, table] : tables) {
    text += ", " + name + " is backfilling (" + std::to_string(table.rows) + " rows)";
  }
  return text;
}

std::string SnapshotTracker::key_of(const Change& change) {
  const std::string& qualifier = change.kind == ChangeKind::kRead ? change.run_id : change.table;
  return wire::key('s', wire::fingerprint(change.position.bytes()), wire::fingerprint(qualifier));
}

Interlude* SnapshotTracker::find(std::string_view key) {
  const auto found = std::ranges::find(open_, key, &Interlude::key);
  return found == open_.end() ? nullptr : &*found;
}

Interlude& SnapshotTracker::open(std::string key, bool is_snapshot) {
  if (open_.size() < kMaxOpen) open_.push_back({.key = std::move(key), .is_snapshot = is_snapshot});
  return open_.back();
}

void SnapshotTracker::remove(std::string_view key) {
  const auto found = std::ranges::find(open_, key, &Interlude::key);
  if (found != open_.end()) open_.erase(found);
}

const Interlude* SnapshotTracker::oldest() const {
  return empty() ? nullptr : &*std::ranges::min_element(open_, {}, &Interlude::first_written);
}

std::optional<Duration> SnapshotTracker::settling_time(const Interlude& interlude,
                                                       Timestamp streamed,
                                                       const TransactionOptions& options) const {
  const auto is_later = [&](const Interlude& other) {
    return other.first_written > interlude.last_written;
  };
  if (interlude.has_last || streamed > interlude.last_written ||
      std::ranges::any_of(open_, is_later)) {
    return options.settle;
  }
  // The last row may have gone to a table that is not read.
  if (interlude.looks_finished()) return options.patience;
  return std::nullopt;
}

bool SnapshotTracker::superseded(const Interlude& interlude) const {
  if (interlude.looks_finished()) return false;
  return std::ranges::any_of(open_, [&](const Interlude& other) {
    const auto starts_again = [&](const auto& table) {
      return table.second.began && interlude.tables.contains(table.first);
    };
    return other.first_written > interlude.last_written &&
           std::ranges::any_of(other.tables, starts_again);
  });
}

}  // namespace weir::cdc

#include "operators/cdc/assembly/refill.h"

#include <utility>

#include "operators/cdc/rows/place.h"

namespace weir::cdc {
namespace {

/// Half of PostgreSQL's threshold, since its form of a value can be longer than Weir's.
constexpr std::size_t kLargeRowBytes = 1000;
/// A value no longer than the pointer that would replace it stays in line.
constexpr std::size_t kPointerBytes = 18;
constexpr int kRowErasuresPerCall = 1024;

std::string row_key(std::uint64_t table, const Row& key) {
  std::string bytes = wire::key('r', table);
  key.append_key(bytes);
  return bytes;
}

bool is_large(const Change& change, std::size_t stored_size) {
  if (stored_size < kLargeRowBytes) return false;
  std::size_t bytes = 0;
  for (const Cell& cell : change.after) bytes += cell.stored().size();
  return bytes >= kLargeRowBytes && place_of(change.position).database == Database::kPostgres;
}

std::size_t fill(Row& row, const Row& from) {
  std::size_t bytes = 0;
  for (const Cell& cell : from) {
    if (!cell.has_value() || !row[cell.name()].is_unchanged()) continue;
    row.set(cell.name(), cell);
    bytes += cell.stored().size();
  }
  return bytes;
}

}  // namespace

Refill::Refill(Store& store) : store_(&store), state_(store, "R") {}

std::size_t Refill::apply(Change& change, std::size_t stored_size) {
  std::size_t filled = 0;
  if (!change.before_is_partial && !change.before.empty() && change.after.has_unchanged()) {
    filled = fill(change.after, change.before);
  }
  const bool large = is_large(change, stored_size);
  auto table = state_->tables.find(change.table);
  if (table == state_->tables.end()) {
    if (!large || change.key.empty()) return filled;
    table = state_->tables.emplace(change.table, ++state_->numbers).first;
  }

  if (change.kind == ChangeKind::kTruncate) {
    state_->truncated.push_back(wire::key('r', table->second));
    state_->tables.erase(table);
  } else if (change.key.empty() || change.key.has_unchanged()) {
    return filled;
  } else if (change.kind == ChangeKind::kDelete) {
    remove(table->second, change);
  } else if (large || change.kind != ChangeKind::kInsert || change.is_key_update()) {
    filled += update(table->second, change, large);
  }
  return filled;
}

void Refill::remove(std::uint64_t table, const Change& change) {
  const std::string key = row_key(table, change.key);
  const NullableBytes kept = store_->get(key);
  if (!kept) return;
  const std::string values(*kept);
  store_->erase(key);
  // The insert that completes a key update comes next, and looks under its own key.
  if (change.is_key_update() && !change.other_key.has_unchanged()) {
    store_->put(row_key(table, change.other_key), values);
  }
}

std::size_t Refill::update(std::uint64_t table, Change& change, bool large) {
  const std::string key = row_key(table, change.key);
  const NullableBytes stored = store_->get(key);
  const Row kept = stored ? Row::from_stored(*stored) : Row();
  // A value that is out of line stays there, however small its row becomes.
  const std::size_t filled = fill(change.after, kept);
  if (large || filled > 0) {
    keep(key, change.after, kept);
  } else if (stored) {
    store_->erase(key);
  }
  return filled;
}

void Refill::keep(const std::string& key, const Row& row, const Row& kept) {
  Row values;
  for (const Cell& cell : row) {
    if (cell.has_value() && cell.stored().size() > kPointerBytes) values.set(cell.name(), cell);
  }
  if (values == kept) return;
  std::string bytes;
  values.append_stored(bytes);
  try {
    store_->put(key, bytes);
  } catch (const BadRecord&) {
    store_->erase(key);  // Too large for the changelog. Unchanged is true, and an old value is not.
  }
}

bool Refill::tidy() {
  if (state_->truncated.empty()) return false;
  std::string& from = state_->truncated.back();
  KeyRange range = KeyRange::with_prefix(Bytes(from).substr(0, wire::key('r', 0).size()));
  range.from = from;
  int erased = 0;
  store_->scan(range, [&](Bytes key, Bytes /*value*/) {
    from = key;
    store_->erase(from);
    return ++erased < kRowErasuresPerCall;
  });
  if (erased < kRowErasuresPerCall) state_->truncated.pop_back();
  return true;
}

}  // namespace weir::cdc

// The half of Assembler that runs in `process`.
#include <algorithm>
#include <chrono>

#include <fmt/core.h>

#include "operators/cdc/assembly/assembler.h"
#include "operators/cdc/assembly/snapshots.h"

namespace weir::cdc {
namespace {

/// No database uses up its 2^32 xids in less than this.
constexpr Duration kShortestWraparound = std::chrono::minutes(1);
constexpr std::size_t kMaxUnreadTablesNamed = 100;

Timestamp source_time_of(const Change& change) {
  return std::chrono::floor<Duration>(change.source_time);
}

Spot spot_of(const Place& place) {
  if (place.database == Database::kPostgres) return {.offset = place.lsn.value_or(0)};
  return {.file = binlog_number(place.file), .offset = place.pos, .row = place.row};
}

std::uint16_t run_of(const Change& change) {
  if (change.run_id.empty()) return 0;
  return static_cast<std::uint16_t>(wire::fingerprint(change.run_id) % 0xffffU + 1);
}

/// Only PostgreSQL gives every record of a transaction the time of its commit.
std::optional<Timestamp> commit_time_of(const Marker& marker) {
  if (!marker.lsn || marker.time == Timestamp()) return std::nullopt;
  return marker.time;
}

}  // namespace

// Two transactions with one xid can both be open only in a long backlog. The second to be seen has
// its commit time in its key.
std::string Assembler::key_for(std::string_view id, std::optional<Timestamp> commit_time) {
  std::string key = "t" + std::string(id);
  if (!commit_time) return key;
  const auto qualified = [&] {
    return fmt::format("{}@{}", key, commit_time->time_since_epoch().count());
  };
  if (state_->has_reused_xids && ledger_.find(qualified()) != nullptr) return qualified();
  const OpenTransaction* holder = ledger_.find(key);
  if (holder == nullptr || holder->source_time == Instant() ||
      std::chrono::abs(std::chrono::floor<Duration>(holder->source_time) - *commit_time) <
          kShortestWraparound) {
    return key;
  }
  state_->has_reused_xids = true;
  return qualified();
}

OpenTransaction& Assembler::touch(OpenTransaction* found, std::string_view key,
                                  const Arrival& arrival) {
  OpenTransaction& transaction = found != nullptr ? *found : ledger_.open(key);
  if (found == nullptr) transaction.address = Address::of(arrival.origin);
  transaction.last_written = std::max(transaction.last_written, arrival.written);
  transaction.touched = patience_.touch();
  transaction.changed = true;
  return transaction;
}

void Assembler::add_row(OpenTransaction& transaction, const Arrival& row, const RowOrder& order) {
  const Change& change = row.event.change;
  if (order.spot >= transaction.last_spot) {
    transaction.last_spot = order.spot;
    transaction.last_position = change.position;
  }
  transaction.source_time = std::max(transaction.source_time, change.source_time);
  ledger_.add_row(transaction,
                  {.order = order,
                   .table = transaction.tally.add_row(change.table),
                   .table_order = change.transaction.data_collection_order,
                   .run = run_of(change)},
                  change);
}

OpenTransaction* Assembler::file_row(const Arrival& row) {
  const Change& change = row.event.change;
  const std::string& id = change.transaction.id;
  const Timestamp time = source_time_of(change);
  const bool postgres = row.event.place.database == Database::kPostgres;
  const std::string key = key_for(id, postgres ? std::optional(time) : std::nullopt);

  OpenTransaction* found = ledger_.find(key);
  if (found == nullptr &&
      (finished_.contains(id, time) || finished_.has_passed(change.position, time))) {
    context_->count_drop("repeat");
    return nullptr;
  }
  OpenTransaction& transaction = touch(found, key, row);
  if (found == nullptr) transaction.id = id;
  add_row(transaction, row,
          {spot_of(row.event.place), change.transaction.total_order, row.written});
  return &transaction;
}

OpenTransaction* Assembler::file_loose_row(std::string_view key, const Arrival& row) {
  const Change& change = row.event.change;
  if (change.kind != ChangeKind::kRead) {
    // A message or a truncate has a position to itself.
    const std::string identity = SnapshotTracker::key_of(change);
    if (finished_.contains(identity, Timestamp::min()) ||
        finished_.has_passed(change.position, source_time_of(change))) {
      context_->count_drop("repeat");
      return nullptr;
    }
    finished_.add(identity, Timestamp(), Position());
  }
  OpenTransaction& batch = touch(ledger_.find(key), key, row);
  batch.has_reads |= change.kind == ChangeKind::kRead;
  add_row(batch, row, {.spot = {.row = static_cast<std::uint64_t>(batch.tally.rows)}});
  return &batch;
}

OpenTransaction* Assembler::find(const Marker& marker) {
  return ledger_.find(key_for(marker.id, commit_time_of(marker)));
}

OpenTransaction* Assembler::file_begin(const Arrival& begin) {
  const Marker& marker = begin.event.marker;
  // MySQL stamps a BEGIN that it repeats with the time of the repeat.
  const std::optional<Timestamp> time = commit_time_of(marker);
  const std::string key = key_for(marker.id, time);
  OpenTransaction* found = ledger_.find(key);
  if (found == nullptr && finished_.contains(marker.id, time.value_or(Timestamp::min()))) {
    context_->count_drop("repeat");
    return nullptr;
  }
  OpenTransaction& transaction = touch(found, key, begin);
  transaction.id = marker.id;
  if (time) transaction.source_time = std::max<Instant>(transaction.source_time, *time);
  transaction.tally.add_begin(begin.written);
  return &transaction;
}

bool Assembler::has_ended(const Marker& end) {
  const OpenTransaction* open = find(end);
  return open != nullptr ? open->tally.ended.has_value() : finished_.contains(end.id, end.time);
}

OpenTransaction& Assembler::file_end(const Arrival& end) {
  const Marker& marker = end.event.marker;
  const std::string key = key_for(marker.id, commit_time_of(marker));
  OpenTransaction& transaction = touch(ledger_.find(key), key, end);
  transaction.id = marker.id;
  transaction.address = Address::of(end.origin);
  transaction.commit_lsn = marker.lsn;
  transaction.source_time = std::max<Instant>(transaction.source_time, marker.time);

  Tally& tally = transaction.tally;
  tally.ended = end.written;
  for (const auto& [table, count] : marker.tables) {
    if (plan_->topics.reads_table(table)) {
      tally.tables[tally.index_of(table)].expected += count;
    } else if (!table.empty() && unread_tables_.size() < kMaxUnreadTablesNamed &&
               unread_tables_.insert(table).second) {
      context_->log(LogLevel::kInfo, "transactions also change " + table + ", which is not read");
    }
  }
  return transaction;
}

void Assembler::file_request(const Request& request) {
  state_->request = request;
  filed(true);
}

void Assembler::filed(bool wake) {
  if (wake) context_->request_resume();
  context_->set_buffered_bytes(ledger_.buffered_bytes() + buffered_bytes());
}

}  // namespace weir::cdc

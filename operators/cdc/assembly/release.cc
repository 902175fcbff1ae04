#include "operators/cdc/assembly/release.h"

#include <utility>

#include <weir/detail/check.h>

#include "operators/cdc/rows/place.h"

namespace weir::cdc {
namespace {

/// A change larger than this gives its buffers back, so that the spares stay small.
constexpr std::size_t kSpareBytes = 4096;

}  // namespace

void assign_commit_position(Position& position, const OpenTransaction& transaction) {
  if (!transaction.commit_lsn || transaction.last_position.empty()) {
    position = transaction.last_position;
    return;
  }
  Place place = place_of(transaction.last_position);
  place.last_commit_lsn = transaction.commit_lsn;
  place.lsn.reset();
  assign_position(position, place);
}

Release::Release(Store& store, Ledger& ledger, Refill* refill, const TransactionOptions& options)
    : ledger_(&ledger), refill_(refill), options_(&options), cursor_(store, "C") {}

const TransactionChunk& Release::next(OpenTransaction& transaction) {
  detail::check(cursor_->has_value(), "a release has been started");
  ReleaseCursor& cursor = **cursor_;
  if (!reader_ || reader_->outdated(transaction.buffer)) {
    reader_ = ledger_->read(transaction, cursor.group);
    has_group_ = reader_->next();
  }
  begin_chunk(transaction, cursor);

  for (; !cursor.truncates.empty() && !full(); cursor.truncates.pop_back()) {
    Change& change = add_change();
    change = {.table = cursor.truncates.back(),
              .kind = ChangeKind::kTruncate,
              .source_time = transaction.source_time,
              .position = transaction.last_position};
    take(change, change.table.size(), cursor);
  }
  while (has_group_ && !full()) {
    const Bytes stored = reader_->group()[cursor.taken_of_group].change;
    Change& change = add_change();
    change.assign_stored(stored);
    take(change, stored.size(), cursor);
    if (++cursor.taken_of_group < reader_->group().size()) continue;
    cursor.taken_of_group = 0;
    has_group_ = reader_->next();
  }

  chunk_.last = !has_group_;
  if (chunk_.last) {
    reader_.reset();
    cursor_->reset();
    return chunk_;
  }
  cursor.group = reader_->group_start();
  cursor.taken += std::ssize(chunk_.changes);
  if (!cursor.copying) ledger_->erase_passed(transaction, *reader_);
  return chunk_;
}

void Release::begin_chunk(const OpenTransaction& transaction, const ReleaseCursor& cursor) {
  if (chunk_bytes_ <= chunk_.changes.size() * kSpareBytes) {
    for (Change& change : chunk_.changes) spare_.push_back(std::move(change));
  }
  chunk_.changes.clear();
  chunk_bytes_ = 0;

  chunk_.id = transaction.id;
  chunk_.commit = cursor.commit;
  assign_commit_position(chunk_.position, transaction);
  chunk_.source_time = transaction.source_time;
  chunk_.snapshot = cursor.snapshot;
  chunk_.state = cursor.state;
  chunk_.retried = cursor.retried;
  chunk_.preceding = cursor.taken;
  chunk_.first = cursor.taken == 0;
}

Change& Release::add_change() {
  if (spare_.empty()) return chunk_.changes.emplace_back();
  chunk_.changes.push_back(std::move(spare_.back()));
  spare_.pop_back();
  return chunk_.changes.back();
}

void Release::take(Change& change, std::size_t stored_size, const ReleaseCursor& cursor) {
  chunk_bytes_ += stored_size;
  // The stored values are those of the latest commit, so they are no use out of order.
  if (refill_ != nullptr && !cursor.copying && !cursor.retried) {
    chunk_bytes_ += refill_->apply(change, stored_size);
  }
}

bool Release::full() const {
  return chunk_.changes.size() >= options_->chunk_rows || chunk_bytes_ >= options_->chunk_bytes;
}

}  // namespace weir::cdc

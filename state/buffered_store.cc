#include "state/buffered_store.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <weir/result.h>

#include "state/prefetch.h"
#include "state/write_buffer.h"

namespace weir::state {
namespace {

// Their cache misses overlap.
constexpr std::size_t kLookupsAtOnce = 16;

}  // namespace

BufferedStore::BufferedStore(std::unique_ptr<Copy> copy, std::size_t max_entry_bytes)
    : copy_(std::move(copy)),
      max_entry_bytes_(max_entry_bytes),
      buffer_(std::make_unique<WriteBuffer>()),
      known_revision_(copy_->revision()) {}

BufferedStore::~BufferedStore() = default;

NullableBytes BufferedStore::get(Bytes key) {
  if (const WriteBuffer::Entry* entry = buffer_->find(key)) return entry->read();
  notice_outside_writes();
  last_found_.reset();
  last_key_.assign(key);  // `key` may be a view of last_value_.
  const bool found = read_copy(last_key_, last_value_);
  last_found_ = found;
  return found ? NullableBytes(last_value_) : std::nullopt;
}

void BufferedStore::put(Bytes key, Bytes value) {
  if (key.size() + value.size() > max_entry_bytes_) {
    throw BadRecord(fmt::format(
        "an entry of {} bytes is too large for store '{}', whose changelog takes {} at most; "
        "store less under one key, or raise message.max.bytes for Weir and the broker",
        key.size() + value.size(), copy_->id().store, max_entry_bytes_));
  }
  if (WriteBuffer::Entry* entry = buffer_->find(key)) {
    buffer_->overwrite(*entry, value);
  } else {
    buffer_->add(key, value, recall(key));
  }
}

void BufferedStore::erase(Bytes key) {
  // A look at the disk's filters is far cheaper than a needless tombstone, there and in Kafka.
  const auto is_committed = [&] {
    if (const std::optional<bool> known = recall(key)) return *known;
    std::string value;
    return read_copy(key, value);
  };
  if (WriteBuffer::Entry* entry = buffer_->find(key)) {
    if (!entry->committed) entry->committed = is_committed();
    buffer_->overwrite(*entry, std::nullopt);
  } else if (is_committed()) {
    buffer_->add(key, std::nullopt, true);
  }
}

void BufferedStore::scan(const KeyRange& range, Visitor visit) {
  if (is_empty(range)) return;
  notice_outside_writes();
  KeyRange rest = range;
  CommittedScan committed(*copy_, *buffer_, scans_, rest);
  // No iterator into the buffer is held across a visit, so the visitor is free to write.
  const WriteBuffer::Entry* written = buffer_->first_in(rest);
  while (written != nullptr || committed.valid()) {
    if (written != nullptr &&
        (!committed.valid() || (written->key < committed.key()) != rest.descending)) {
      if (!visit(written->key, written->value())) break;
      move_past(rest, written->key);
      written = buffer_->first_in(rest);
    } else {
      note_read(committed.key(), true);
      if (!visit(committed.key(), committed.value())) break;
      committed.next();
    }
  }
  // A cursor pins RocksDB's memtables, so it is kept only when a commit is sure to come and end it.
  if (has_writes()) committed.park();
}

void BufferedStore::set_savepoint() { buffer_->set_savepoint(); }

void BufferedStore::roll_back_to_savepoint() {
  const std::vector<std::string> uncovered = buffer_->roll_back();
  scans_.parked.reset();
  if (scans_.gaps.empty()) return;
  std::vector<Bytes> keys(uncovered.begin(), uncovered.end());
  std::sort(keys.begin(), keys.end());
  scans_.gaps.exclude(keys);
}

std::size_t BufferedStore::buffered_bytes() const { return buffer_->bytes() + read_bytes_; }

bool BufferedStore::has_writes() const { return buffer_->change_count() > 0; }

void BufferedStore::for_each_write(detail::FunctionRef<void(const Write&)> visit) {
  scans_.parked.reset();
  for_each_prefetched(buffer_->changes(),
                      [&](const WriteBuffer::Entry* entry) { visit({entry->key, entry->read()}); });
}

Write BufferedStore::first_write() {
  const WriteBuffer::Entry* first = buffer_->changes().front();
  return {first->key, first->read()};
}

void BufferedStore::hand_over(const CopyPosition& reached) {
  scans_.parked.reset();
  const auto changes = buffer_->changes();
  for (std::size_t first = 0; first < changes.size(); first += kLookupsAtOnce) {
    const auto some = changes.subspan(first, std::min(kLookupsAtOnce, changes.size() - first));
    for (const WriteBuffer::Entry* entry : some) __builtin_prefetch(entry->key.data());
    for (const WriteBuffer::Entry* entry : some) copy_->expect(entry->key);
    for (const WriteBuffer::Entry* entry : some) {
      copy_->take({entry->key, entry->read()}, entry->committed == false);
    }
  }
  copy_->reach(reached);
}

void BufferedStore::write_through(Disk::Batch& batch) {
  scans_.parked.reset();
  copy_->write_through(batch);
}

void BufferedStore::clear_writes() {
  scans_.parked.reset();
  const bool applied = copy_->revision() == known_revision_ + buffer_->change_count();
  if (!applied) scans_.gaps.clear();
  if (!scans_.gaps.empty() && has_writes()) {
    std::vector<Bytes> keys;
    for (const WriteBuffer::Entry* entry : buffer_->changes()) {
      if (!entry->erased) keys.emplace_back(entry->key);
    }
    scans_.gaps.exclude(keys);
  }
  known_revision_ = copy_->revision();
  last_found_.reset();
  buffer_->clear();
  read_bytes_ = 0;
}

void BufferedStore::notice_outside_writes() {
  if (known_revision_ == copy_->revision()) return;
  known_revision_ = copy_->revision();
  scans_ = {};
  last_found_.reset();
}

bool BufferedStore::read_copy(Bytes key, std::string& value) {
  const std::size_t before = copy_->recent_bytes();
  const bool found = copy_->get(key, value);
  read_bytes_ += std::max(copy_->recent_bytes(), before) - before;
  return found;
}

void BufferedStore::note_read(Bytes key, bool found) {
  last_key_.assign(key);
  last_found_ = found;
}

std::optional<bool> BufferedStore::recall(Bytes key) const {
  return known_revision_ == copy_->revision() && key == last_key_ ? last_found_ : std::nullopt;
}

}  // namespace weir::state

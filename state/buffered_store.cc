#include "state/buffered_store.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <weir/result.h>

#include "state/write_buffer.h"

namespace weir::state {
namespace {

/// Narrows a range to what its scan has yet to reach after `key`.
void move_past(KeyRange& range, Bytes key) {
  if (range.descending) {
    range.until = key;
  } else {
    range.from.assign(key).push_back('\0');
  }
}

/// The committed keys of a range that no buffered write hides. It learns and uses the gaps.
class UnwrittenKeys {
 public:
  UnwrittenKeys(Copy& copy, WriteBuffer& buffer, Gaps& gaps, KeyRange range)
      : copy_(copy), buffer_(buffer), gaps_(gaps), rest_(std::move(range)) {
    seek();
  }

  bool valid() const { return cursor_ && cursor_->valid(); }
  Bytes key() const { return cursor_->key(); }
  Bytes value() const { return cursor_->value(); }

  void next() {
    move_past(rest_, key());
    seek();
  }

 private:
  /// Stepping over fewer keys than this is about as quick as opening a cursor beyond them.
  static constexpr std::size_t kWorthRemembering = 16;

  void seek() {
    std::size_t deleted_before = 0;
    const std::optional<KeyRange> beyond_gap = gaps_.skip(rest_);
    if (cursor_ && !beyond_gap) {
      deleted_before = cursor_->deleted_keys_passed();
      cursor_->next();
    } else {
      const KeyRange& range = beyond_gap ? *beyond_gap : rest_;
      cursor_ = is_empty(range) ? nullptr : copy_.scan(range);
      if (!cursor_) return;
    }

    std::size_t passed = 0;
    for (; cursor_->valid(); cursor_->next(), ++passed) {
      WriteBuffer::Entry* entry = buffer_.find(key());
      if (entry == nullptr) break;
      entry->committed = true;
    }
    passed += cursor_->deleted_keys_passed() - deleted_before;
    if (passed >= (beyond_gap ? 1 : kWorthRemembering)) gaps_.add(stretch_crossed());
  }

  KeyRange stretch_crossed() const {
    if (!valid()) return rest_;
    if (rest_.descending) return {.from = std::string(key()) + '\0', .until = rest_.until};
    return {.from = rest_.from, .until = std::string(key())};
  }

  Copy& copy_;
  WriteBuffer& buffer_;
  Gaps& gaps_;
  KeyRange rest_;
  std::unique_ptr<Disk::Cursor> cursor_;
};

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
  const bool found = copy_->get(last_key_, last_value_);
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
    return copy_->get(key, value);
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
  UnwrittenKeys committed(*copy_, *buffer_, gaps_, rest);
  // No iterator into the buffer is held across a visit, so the visitor is free to write.
  const WriteBuffer::Entry* written = buffer_->first_in(rest);
  while (written != nullptr || committed.valid()) {
    if (written != nullptr &&
        (!committed.valid() || (written->key < committed.key()) != rest.descending)) {
      if (!visit(written->key, written->value)) return;
      move_past(rest, written->key);
      written = buffer_->first_in(rest);
    } else {
      note_read(committed.key(), true);
      if (!visit(committed.key(), committed.value())) return;
      committed.next();
    }
  }
}

void BufferedStore::set_savepoint() { buffer_->set_savepoint(); }

void BufferedStore::roll_back_to_savepoint() {
  const std::vector<std::string> uncovered = buffer_->roll_back();
  if (gaps_.empty()) return;
  std::vector<Bytes> keys(uncovered.begin(), uncovered.end());
  std::sort(keys.begin(), keys.end());
  gaps_.exclude(keys);
}

std::size_t BufferedStore::buffered_bytes() const { return buffer_->bytes(); }

bool BufferedStore::has_writes() const { return buffer_->change_count() > 0; }

void BufferedStore::for_each_write(detail::FunctionRef<void(const Write&)> visit) {
  for (const WriteBuffer::Entry* entry : buffer_->changes()) visit({entry->key, entry->read()});
}

void BufferedStore::clear_writes() {
  const bool applied = copy_->revision() == known_revision_ + buffer_->change_count();
  if (!applied) gaps_.clear();
  if (!gaps_.empty() && has_writes()) {
    std::vector<Bytes> keys;
    for (const WriteBuffer::Entry* entry : buffer_->changes()) {
      if (!entry->erased) keys.emplace_back(entry->key);
    }
    gaps_.exclude(keys);
  }
  known_revision_ = copy_->revision();
  last_found_.reset();
  buffer_->clear();
}

void BufferedStore::notice_outside_writes() {
  if (known_revision_ == copy_->revision()) return;
  known_revision_ = copy_->revision();
  gaps_.clear();
  last_found_.reset();
}

void BufferedStore::note_read(Bytes key, bool found) {
  last_key_.assign(key);
  last_found_ = found;
}

std::optional<bool> BufferedStore::recall(Bytes key) const {
  return known_revision_ == copy_->revision() && key == last_key_ ? last_found_ : std::nullopt;
}

}  // namespace weir::state

#include "state/committed_scan.h"

#include <optional>
#include <string>
#include <utility>

#include "state/write_buffer.h"

namespace weir::state {
namespace {

/// Stepping over fewer keys than this is about as quick as opening a cursor beyond them.
constexpr std::size_t kWorthRemembering = 16;

bool end_alike(const KeyRange& a, const KeyRange& b) {
  return a.descending == b.descending && (a.descending ? a.from == b.from : a.until == b.until);
}

/// Whether `after` is the least key that is greater than `key`.
bool follows(Bytes after, Bytes key) {
  return after.size() == key.size() + 1 && after.back() == '\0' && after.starts_with(key);
}

bool starts_at(const KeyRange& range, Bytes key) {
  return range.descending ? range.until && follows(*range.until, key) : range.from == key;
}

bool starts_just_past(const KeyRange& range, Bytes key) {
  return range.descending ? range.until == key : follows(range.from, key);
}

}  // namespace

void move_past(KeyRange& range, Bytes key) {
  if (range.descending) {
    range.until = key;
  } else {
    range.from.assign(key).push_back('\0');
  }
}

CommittedScan::CommittedScan(Copy& copy, WriteBuffer& buffer, ScanMemory& memory, KeyRange range)
    : copy_(copy), buffer_(buffer), memory_(memory), rest_(std::move(range)) {
  seek();
}

void CommittedScan::next() {
  move_past(rest_, key());
  seek();
}

void CommittedScan::park() {
  if (!valid()) return;
  memory_.parked = std::move(cursor_);
  memory_.parked_range = std::move(rest_);
}

void CommittedScan::seek() {
  const std::optional<KeyRange> beyond_gap = memory_.gaps.skip(rest_);
  if (beyond_gap && is_empty(*beyond_gap)) return cursor_.reset();

  const bool stepping = cursor_ && !beyond_gap;
  const std::size_t deleted_before =
      stepping ? cursor_->deleted_keys_passed() : open(beyond_gap ? *beyond_gap : rest_);
  if (stepping) cursor_->next();

  std::size_t passed = 0;
  for (; cursor_->valid(); cursor_->next(), ++passed) {
    WriteBuffer::Entry* entry = buffer_.find(key());
    if (entry == nullptr) break;
    entry->committed = true;
  }
  passed += cursor_->deleted_keys_passed() - deleted_before;

  const bool opened_for_nothing = !stepping && !valid();
  if (opened_for_nothing || passed >= (beyond_gap ? 1 : kWorthRemembering)) {
    memory_.gaps.add(stretch_crossed());
  }
}

std::size_t CommittedScan::open(const KeyRange& range) {
  if (memory_.parked && end_alike(memory_.parked_range, range)) {
    const bool just_past = starts_just_past(range, memory_.parked->key());
    if (just_past || starts_at(range, memory_.parked->key())) {
      cursor_ = std::move(memory_.parked);
      const std::size_t deleted_before = cursor_->deleted_keys_passed();
      if (just_past) cursor_->next();
      return deleted_before;
    }
  }
  cursor_ = copy_.scan(range);
  return 0;
}

KeyRange CommittedScan::stretch_crossed() const {
  if (!valid()) return rest_;
  if (rest_.descending) return {.from = std::string(key()) + '\0', .until = rest_.until};
  return {.from = rest_.from, .until = std::string(key())};
}

}  // namespace weir::state

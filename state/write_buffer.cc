#include "state/write_buffer.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace weir::state {
namespace {

std::size_t heap_bytes(const std::string& text) {
  constexpr std::size_t kAllocatorOverhead = 16;
  return text.capacity() > std::string().capacity() ? text.capacity() + kAllocatorOverhead : 0;
}

}  // namespace

WriteBuffer::Entry* WriteBuffer::find(Bytes key) {
  const auto found = index_.find(key);
  return found == index_.end() ? nullptr : *found;
}

WriteBuffer::Entry& WriteBuffer::add(Bytes key, NullableBytes value,
                                     std::optional<bool> committed) {
  Entry& entry = entries_.emplace_back(Entry{.key = std::string(key),
                                             .value = std::string(value.value_or("")),
                                             .saved_at = savepoint_,
                                             .committed = committed,
                                             .erased = !value});
  index_.insert(&entry);
  heap_bytes_ += heap_bytes(entry.key) + heap_bytes(entry.value);
  if (entry.changes_copy()) ++change_count_;
  changes_.clear();
  return entry;
}

void WriteBuffer::overwrite(Entry& entry, NullableBytes value) {
  if (entry.saved_at != savepoint_) {
    entry.saved_at = savepoint_;
    undo_.push_back({&entry, entry.value.size(), entry.erased});
    undo_values_ += entry.value;
  }
  assign(entry, value);
}

void WriteBuffer::assign(Entry& entry, NullableBytes value) {
  if (entry.changes_copy()) --change_count_;
  heap_bytes_ -= heap_bytes(entry.value);
  if (value) {
    if (entry.ordered && entry.erased) order_.insert(&entry);
    entry.value.assign(*value);
  } else {
    if (entry.ordered && !entry.erased) order_.erase(&entry);
    std::string().swap(entry.value);
  }
  entry.erased = !value;
  heap_bytes_ += heap_bytes(entry.value);
  if (entry.changes_copy()) ++change_count_;
  changes_.clear();
}

const WriteBuffer::Entry* WriteBuffer::first_in(const KeyRange& range) {
  for (; ordered_entries_ < entries_.size(); ++ordered_entries_) {
    Entry& entry = entries_[ordered_entries_];
    entry.ordered = true;
    if (!entry.erased) order_.insert(order_.end(), &entry);  // The hint suits rising keys.
  }
  if (range.descending) {
    const auto after = range.until ? order_.lower_bound(Bytes(*range.until)) : order_.end();
    if (after == order_.begin()) return nullptr;
    const Entry* last = *std::prev(after);
    return last->key >= range.from ? last : nullptr;
  }
  const auto first = order_.lower_bound(Bytes(range.from));
  if (first == order_.end()) return nullptr;
  return !range.until || (*first)->key < *range.until ? *first : nullptr;
}

std::span<const WriteBuffer::Entry* const> WriteBuffer::changes() {
  if (changes_.empty()) {
    changes_.reserve(change_count_);
    for (const Entry& entry : entries_) {
      if (entry.changes_copy()) changes_.push_back(&entry);
    }
    std::sort(changes_.begin(), changes_.end(), ByKey::Less{});
  }
  return changes_;
}

void WriteBuffer::set_savepoint() {
  ++savepoint_;
  entries_at_savepoint_ = entries_.size();
  undo_.clear();
  undo_values_.clear();
}

std::vector<std::string> WriteBuffer::roll_back() {
  Bytes old_values = undo_values_;
  for (const Undo& undo : undo_) {
    assign(*undo.entry, undo.erased ? NullableBytes() : old_values.substr(0, undo.value_bytes));
    old_values.remove_prefix(undo.value_bytes);
  }

  std::vector<std::string> dropped;
  while (entries_.size() > entries_at_savepoint_) {
    Entry& entry = entries_.back();
    assign(entry, std::nullopt);
    if (entry.changes_copy()) --change_count_;
    heap_bytes_ -= heap_bytes(entry.key);
    index_.erase(&entry);
    dropped.push_back(std::move(entry.key));
    entries_.pop_back();
  }
  ordered_entries_ = std::min(ordered_entries_, entries_.size());
  set_savepoint();
  return dropped;
}

std::size_t WriteBuffer::bytes() const {
  // Beside itself, an entry has a place in a B-tree node that may be half full, and in `changes_`.
  constexpr std::size_t kPerEntry = sizeof(Entry) + (3 * sizeof(void*));
  constexpr std::size_t kPerHashSlot = sizeof(void*) + 1;
  return (entries_.size() * kPerEntry) + (index_.capacity() * kPerHashSlot) + heap_bytes_ +
         (undo_.capacity() * sizeof(Undo)) + heap_bytes(undo_values_);
}

void WriteBuffer::clear() {
  if (entries_.empty() && bytes() == 0) return;
  std::string().swap(undo_values_);  // Assigning an empty string would keep the allocation.
  *this = WriteBuffer();
}

}  // namespace weir::state

#include "state/write_buffer.h"

#include <algorithm>
#include <iterator>
#include <new>
#include <utility>

#include "state/key_sort.h"

namespace weir::state {
namespace {

template <class Container>
void release(Container& container) {
  Container().swap(container);  // Clearing would keep the allocation.
}

}  // namespace

WriteBuffer::Entry* WriteBuffer::find(Bytes key) {
  if (last_found_ != nullptr && last_found_->key == key) return last_found_;
  const auto found = index_.find(key);
  return found == index_.end() ? nullptr : last_found_ = *found;
}

std::span<char> WriteBuffer::allocate(std::size_t size) {
  size = (size + alignof(Entry) - 1) / alignof(Entry) * alignof(Entry);
  arena_bytes_ += size;
  return {static_cast<char*>(arena_.allocate(size, alignof(Entry))), size};
}

WriteBuffer::Entry& WriteBuffer::add(Bytes key, NullableBytes value,
                                     std::optional<bool> committed) {
  if (entries_.empty()) index_.reserve(expected_entries_);
  const Bytes bytes = value.value_or("");
  const std::span<char> block = allocate(sizeof(Entry) + key.size() + bytes.size());
  const std::span<char> key_room = block.subspan(sizeof(Entry), key.size());
  const std::span<char> room = block.subspan(sizeof(Entry) + key.size());
  auto* entry =
      new (block.data()) Entry{.key = {key_room.data(), key.copy(key_room.data(), key.size())},
                               .room = room,
                               .value_size = bytes.copy(room.data(), bytes.size()),
                               .saved_at = savepoint_,
                               .committed = committed,
                               .erased = !value};
  entries_.push_back(entry);
  index_.insert(entry);
  if (entry->changes_copy()) ++change_count_;
  changes_.clear();
  return *entry;
}

void WriteBuffer::overwrite(Entry& entry, NullableBytes value) {
  if (entry.saved_at != savepoint_) {
    entry.saved_at = savepoint_;
    undo_.push_back({&entry, entry.value_size, entry.erased});
    undo_values_ += entry.value();
  }
  assign(entry, value);
}

void WriteBuffer::assign(Entry& entry, NullableBytes value) {
  if (entry.changes_copy()) --change_count_;
  if (entry.ordered && entry.erased && value) order_.insert(&entry);
  if (entry.ordered && !entry.erased && !value) order_.erase(&entry);

  const Bytes bytes = value.value_or("");  // It may be a view of the entry's own room.
  if (bytes.size() > entry.room.size()) {
    entry.room = allocate(std::max(bytes.size(), 2 * entry.room.size()));
  }
  std::char_traits<char>::move(entry.room.data(), bytes.data(), bytes.size());
  entry.value_size = bytes.size();
  entry.erased = !value;
  if (entry.changes_copy()) ++change_count_;
  changes_.clear();
}

const WriteBuffer::Entry* WriteBuffer::first_in(const KeyRange& range) {
  for (; ordered_entries_ < entries_.size(); ++ordered_entries_) {
    Entry& entry = *entries_[ordered_entries_];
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
    std::ranges::copy_if(entries_, std::back_inserter(changes_), &Entry::changes_copy);
    KeySort<Entry>::sort(changes_);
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
    Entry& entry = *entries_.back();
    assign(entry, std::nullopt);
    if (entry.changes_copy()) --change_count_;
    index_.erase(&entry);
    dropped.emplace_back(entry.key);
    entries_.pop_back();
  }
  ordered_entries_ = std::min(ordered_entries_, entries_.size());
  last_found_ = nullptr;
  if (entries_.empty()) clear();  // No commit may come to do it, if one record is tried for ever.
  set_savepoint();
  return dropped;
}

std::size_t WriteBuffer::bytes() const {
  if (entries_.empty()) return 0;
  // An entry has a place in `entries_`, in `changes_`, and in a B-tree node that may be half full.
  constexpr std::size_t kPerEntry = 4 * sizeof(void*);
  constexpr std::size_t kPerHashSlot = sizeof(void*) + 1;
  return arena_bytes_ + (entries_.size() * kPerEntry) + (index_.capacity() * kPerHashSlot) +
         (undo_.capacity() * sizeof(Undo)) + undo_values_.capacity();
}

void WriteBuffer::clear() {
  expected_entries_ = entries_.size();
  last_found_ = nullptr;
  release(entries_);
  release(index_);
  release(order_);
  release(changes_);
  release(undo_);
  release(undo_values_);
  arena_.release();
  arena_bytes_ = ordered_entries_ = change_count_ = entries_at_savepoint_ = 0;
}

}  // namespace weir::state

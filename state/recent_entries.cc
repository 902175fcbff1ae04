#include "state/recent_entries.h"

#include <algorithm>
#include <iterator>
#include <new>
#include <utility>

#include "state/gaps.h"
#include "state/key_sort.h"
#include "state/prefetch.h"

namespace weir::state {
namespace {

constexpr std::size_t kAllocatorHeader = 8;
constexpr std::size_t kAllocatorStep = 16;

/// What the allocator would set aside anyway, so a value can grow a little where it is.
std::size_t room_for(std::size_t key_size, std::size_t value_size) {
  const std::size_t needed =
      kAllocatorHeader + sizeof(RecentEntries::Entry) + key_size + value_size;
  return (needed + kAllocatorStep - 1) / kAllocatorStep * kAllocatorStep;
}

}  // namespace

class RecentEntries::Overlay final : public Disk::Cursor {
 public:
  Overlay(std::unique_ptr<Cursor> disk, Order::const_iterator first, Order::const_iterator last,
          bool descending)
      : disk_(std::move(disk)), first_(first), last_(last), descending_(descending) {
    settle();
  }

  bool valid() const override { return shown_ != nullptr || disk_->valid(); }
  Bytes key() const override { return shown_ != nullptr ? shown_->key() : disk_->key(); }
  Bytes value() const override { return shown_ != nullptr ? *shown_->value() : disk_->value(); }
  std::size_t deleted_keys_passed() const override {
    return deletions_passed_ + disk_->deleted_keys_passed();
  }

  void next() override {
    if (shown_ == nullptr) disk_->next();
    settle();
  }

 private:
  /// Takes the next entry, unless the disk's key comes before it.
  void settle() {
    for (shown_ = nullptr; first_ != last_; ++deletions_passed_) {
      const Entry* entry = descending_ ? *std::prev(last_) : *first_;
      if (disk_->valid()) {
        const int order = disk_->key().compare(entry->key());
        if (descending_ ? order > 0 : order < 0) return;
        if (order == 0) disk_->next();
      }
      descending_ ? --last_ : ++first_;
      if (entry->value()) {
        shown_ = entry;
        return;
      }
    }
  }

  std::unique_ptr<Cursor> disk_;
  Order::const_iterator first_;
  Order::const_iterator last_;
  bool descending_;
  const Entry* shown_ = nullptr;  ///< Null while the disk's key is.
  std::size_t deletions_passed_ = 0;
};

const RecentEntries::Entry* RecentEntries::find(Bytes key) const {
  const auto found = index_.find(key);
  return found == index_.end() ? nullptr : *found;
}

void RecentEntries::keep_read(Bytes key, Bytes value) {
  Entry* entry = make(key, value.size());
  value.copy(entry->bytes() + key.size(), value.size());
  index_.insert(entry);
}

void RecentEntries::keep_write(const Write& write, bool is_new) {
  const Bytes value = write.value.value_or("");
  const auto found = index_.find(write.key);
  Entry* entry = found == index_.end() ? nullptr : *found;
  const bool maybe_on_disk = entry != nullptr ? entry->maybe_on_disk_ : !is_new;
  const bool vanishes = !write.value && !maybe_on_disk;

  if (entry != nullptr && (vanishes || room_for(write.key.size(), entry->value_size_) !=
                                           room_for(write.key.size(), value.size()))) {
    index_.erase(found);
    retire(std::exchange(entry, nullptr));
  }
  if (vanishes) return;
  if (entry == nullptr) index_.insert(entry = make(write.key, value.size()));

  entry->value_size_ = value.copy(entry->bytes() + write.key.size(), value.size());
  entry->erased_ = !write.value;
  entry->maybe_on_disk_ = maybe_on_disk;
  if (entry->unwritten_) return;
  entry->unwritten_ = true;
  unwritten_.push_back(entry);
  unwritten_bytes_ += write.key.size() + value.size();
}

RecentEntries::Entry* RecentEntries::make(Bytes key, std::size_t value_size) {
  if (index_.capacity() == 0) index_.reserve(expected_entries_);
  const std::size_t room = room_for(key.size(), value_size);
  auto* entry = new (::operator new(room - kAllocatorHeader)) Entry();
  entry->key_size_ = key.copy(entry->bytes(), key.size());
  entry->value_size_ = value_size;
  entry->maybe_on_disk_ = true;
  entry_bytes_ += room;
  return entry;
}

void RecentEntries::destroy(Entry* entry) {
  entry_bytes_ -= room_for(entry->key_size_, entry->value_size_);
  ::operator delete(entry);
}

void RecentEntries::retire(Entry* entry) {
  if (!entry->unwritten_) return destroy(entry);
  entry->unwritten_ = false;
  order_.erase(entry);
  if (++retired_ > unwritten_.size() / 2) free_retired();
}

// Otherwise a store whose entries come and go would fill its memory with those that have gone.
void RecentEntries::free_retired() {
  std::size_t kept = 0;
  const std::size_t was_ordered = std::exchange(ordered_, 0);
  unwritten_bytes_ = retired_ = 0;
  for_each_prefetched(unwritten_, [&, at = std::size_t{0}](Entry* entry) mutable {
    const bool is_ordered = at++ < was_ordered;
    if (!entry->unwritten_) return destroy(entry);
    unwritten_[kept++] = entry;
    unwritten_bytes_ += entry->key_size_ + entry->value_size_;
    if (is_ordered) ordered_ = kept;
  });
  unwritten_.resize(kept);
}

void RecentEntries::put_in_order() {
  auto hint = order_.end();  // Each commit's writes come in key order.
  for (; ordered_ < unwritten_.size(); ++ordered_) {
    const Entry* entry = unwritten_[ordered_];
    if (entry->unwritten_) hint = std::next(order_.insert(hint, entry));
  }
}

std::unique_ptr<Disk::Cursor> RecentEntries::over(std::unique_ptr<Disk::Cursor> disk,
                                                  const KeyRange& range) {
  put_in_order();
  if (is_empty(range)) return disk;
  const auto first = order_.lower_bound(Bytes(range.from));
  const auto last = range.until ? order_.lower_bound(Bytes(*range.until)) : order_.end();
  if (first == last) return disk;
  return std::make_unique<Overlay>(std::move(disk), first, last, range.descending);
}

void RecentEntries::for_each_unwritten(detail::FunctionRef<void(const Write&)> visit) {
  const auto show = [&](const Entry* entry) { visit({entry->key(), entry->value()}); };
  if (ordered_ > unwritten_.size() / 2) {
    put_in_order();
    std::ranges::for_each(order_, show);
    return;
  }
  std::vector<const Entry*> sorted;
  sorted.reserve(unwritten_.size());
  for_each_prefetched(unwritten_, [&](const Entry* entry) {
    if (entry->unwritten_) sorted.push_back(entry);
  });
  KeySort<Entry>::sort(sorted);
  for_each_prefetched(sorted, show);
}

void RecentEntries::mark_written() {
  for_each_prefetched(std::exchange(unwritten_, {}), [&](Entry* entry) {
    if (entry->unwritten_ && entry->erased_) index_.erase(entry);
    if (!entry->unwritten_ || entry->erased_) return destroy(entry);
    entry->unwritten_ = false;
    entry->maybe_on_disk_ = true;
  });
  order_.clear();
  ordered_ = retired_ = unwritten_bytes_ = 0;
}

std::size_t RecentEntries::bytes() const {
  constexpr std::size_t kPerHashSlot = sizeof(void*) + 1;
  constexpr std::size_t kPerOrdered = 2 * sizeof(void*);  // A node of the tree may be half full.
  return entry_bytes_ + (index_.capacity() * kPerHashSlot) +
         (unwritten_.capacity() * sizeof(void*)) + (order_.size() * kPerOrdered);
}

std::size_t RecentEntries::bytes_to_write() const {
  constexpr std::size_t kPerEntry = 32;  // Its place in the sort, and its framing in the batch.
  return unwritten_bytes_ + (unwritten_.size() * kPerEntry);
}

void RecentEntries::clear() {
  mark_written();
  expected_entries_ = index_.size();
  for_each_prefetched(std::exchange(index_, {}), [&](Entry* entry) { destroy(entry); });
}

}  // namespace weir::state

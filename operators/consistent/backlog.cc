#include "operators/consistent/backlog.h"

#include <algorithm>
#include <utility>

#include "operators/consistent/delta.h"
#include "operators/stores/keys.h"

namespace weir::consistent {
namespace {

constexpr char kBlockTag = 'q';
constexpr Bytes kSerialKey = "n";
// An item's place in a vector that may be half empty, and the allocator's share.
constexpr std::size_t kItemOverhead = (2 * sizeof(Backlog::Item)) + 16;

}  // namespace

Backlog::Backlog(Store& store, Limits limits) : store_(&store), limits_(limits) {
  if (const NullableBytes saved = store.get(kSerialKey)) {
    serial_ = static_cast<std::int64_t>(read_versioned(*saved).varint());
  }
  find_block({kBlockTag});
}

void Backlog::push(CommitNumber commit, Bytes order, Bytes payload) {
  if (heap_bytes_ >= limits_.heap_bytes) flush();
  Item item;
  item.commit_ = commit;
  item.order_size_ = order.size();
  item.bytes_.reserve(order.size() + detail::kSortedBytes + payload.size());
  detail::append_sorted(item.bytes_.append(order), serial_++);
  item.bytes_.append(payload);
  add(std::move(item));
}

void Backlog::add(Item item) {
  heap_bytes_ += item.bytes_.size() + kItemOverhead;
  heap_.push_back(std::move(item));
  std::push_heap(heap_.begin(), heap_.end(), Later{});
}

std::optional<CommitNumber> Backlog::first_commit() const {
  if (!first_block_) return heap_.empty() ? std::nullopt : std::optional(heap_.front().commit_);
  return heap_.empty() ? first_block_->commit
                       : std::min(first_block_->commit, heap_.front().commit_);
}

const Backlog::Item& Backlog::front() {
  if (first_block_ &&
      (heap_.empty() || std::pair(first_block_->commit, first_block_->place()) <
                            std::pair(heap_.front().commit_, heap_.front().place()))) {
    if (heap_bytes_ >= limits_.heap_bytes) flush();
    load_block();
  }
  detail::check(!heap_.empty(), "only a backlog that has items is asked for one");
  return heap_.front();
}

Backlog::Item Backlog::pop() {
  heap_bytes_ -= front().bytes_.size() + kItemOverhead;
  std::pop_heap(heap_.begin(), heap_.end(), Later{});
  Item item = std::move(heap_.back());
  heap_.pop_back();
  return item;
}

void Backlog::find_block(std::string from) {
  first_block_.reset();
  store_->scan({std::move(from), std::string{kBlockTag + 1}}, [&](Bytes key, Bytes /*items*/) {
    Bytes rest = key.substr(1);
    first_block_ = {{detail::take_sorted(rest)}, std::string(key)};
    return false;
  });
}

void Backlog::load_block() {
  Block block = std::move(first_block_).value();
  cdc::StoredReader reader = read_versioned(store_->get(block.key).value_or(""));
  while (!reader.at_end()) {
    Item item;
    item.commit_ = {block.commit.value + static_cast<std::int64_t>(reader.varint())};
    item.order_size_ = reader.varint();
    item.bytes_ = reader.sized();
    reader.require(item.order_size_ + detail::kSortedBytes <= item.bytes_.size());
    add(std::move(item));
  }
  store_->erase(block.key);
  find_block(std::move(block.key));
}

void Backlog::flush() {
  if (heap_.empty()) {
    heap_.shrink_to_fit();
    return;
  }
  std::sort(heap_.rbegin(), heap_.rend(), Later{});
  std::string items;
  for (auto item = heap_.begin(); item != heap_.end();) {
    Block block{item->commit_, {kBlockTag}};
    detail::append_sorted(block.key, block.commit.value);
    block.key.append(item->place());
    items.assign(1, kFormatVersion);
    do {
      cdc::append_varint(items,
                         static_cast<std::uint64_t>(item->commit_.value - block.commit.value));
      cdc::append_varint(items, item->order_size_);
      cdc::append_sized(items, item->bytes_);
    } while (++item != heap_.end() && items.size() + item->bytes_.size() <= limits_.block_bytes);
    store_->put(block.key, items);
    if (!first_block_ || block.key < first_block_->key) first_block_ = std::move(block);
  }
  heap_.clear();
  heap_bytes_ = 0;

  std::string serial(1, kFormatVersion);
  cdc::append_varint(serial, static_cast<std::uint64_t>(serial_));
  store_->put(kSerialKey, serial);
}

}  // namespace weir::consistent

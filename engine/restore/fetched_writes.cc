#include "engine/restore/fetched_writes.h"

#include <algorithm>
#include <array>
#include <tuple>

#include <boost/endian/conversion.hpp>

namespace weir::engine {

NextOffset FetchedWrites::take_from(log::Feed& feed, std::optional<NextOffset> end) {
  for (;; feed.pop()) {
    // The last offset is seldom a record, so it is the position that has to reach the end.
    const log::Message* message = feed.peek();
    const NextOffset next = message != nullptr ? message->offset.before() : feed.position();
    if (end && next >= *end) return *end;
    if (message == nullptr || full()) return next;

    const NullableBytes key = message->record.key;
    const NullableBytes value = message->record.value;
    if (!key) continue;
    entries_.push_back({0, bytes_.size(), static_cast<std::uint32_t>(key->size()),
                        value ? static_cast<std::int32_t>(value->size()) : -1});
    bytes_.append(*key).append(value.value_or(""));
    if (bytes_.size() == entries_.back().start) bytes_ += '\0';  // Starts must tell the order.
  }
}

void FetchedWrites::sort() {
  Bytes shared = key_of(entries_.front());
  for (const Entry& entry : entries_) {
    shared = {shared.begin(), std::ranges::mismatch(shared, key_of(entry)).in1};
  }
  for (Entry& entry : entries_) {
    std::array<unsigned char, sizeof(entry.rank)> head{};
    std::ranges::copy(key_of(entry).substr(shared.size(), head.size()), head.begin());
    entry.rank = boost::endian::load_big_u64(head.data());
  }
  std::ranges::sort(entries_, [&](const Entry& a, const Entry& b) {
    if (a.rank != b.rank) return a.rank < b.rank;
    return std::tuple(key_of(a), a.start) < std::tuple(key_of(b), b.start);
  });
}

void FetchedWrites::stage(state::Copy& copy, state::Disk::Batch& batch) {
  if (entries_.empty()) return;
  sort();
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    const auto next = entry + 1;
    if (next != entries_.end() && next->rank == entry->rank && key_of(*next) == key_of(*entry)) {
      continue;
    }
    NullableBytes value;
    if (entry->value_size >= 0) {
      value = Bytes(bytes_).substr(entry->start + entry->key_size,
                                   static_cast<std::size_t>(entry->value_size));
    }
    copy.stage(batch, {key_of(*entry), value});
  }

  // The memory is kept only while more of the same is likely to come.
  const bool in_bulk = full();
  bytes_.clear();
  entries_.clear();
  if (in_bulk) return;
  bytes_.shrink_to_fit();
  entries_.shrink_to_fit();
}

}  // namespace weir::engine

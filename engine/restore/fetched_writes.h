#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/log/log.h"
#include "state/local_state.h"

namespace weir::engine {

/// Records of a compacted topic on their way to the disk, which takes them several times faster in
/// key order, and needs only the last of each key.
class FetchedWrites {
 public:
  explicit FetchedWrites(std::size_t capacity) : capacity_(capacity) {}

  /// Takes what the feed has at hand, until full and short of `end`, and returns the position that
  /// all it has taken brings a copy to. Records with no key are passed over.
  NextOffset take_from(log::Feed& feed, std::optional<NextOffset> end);
  bool full() const { return bytes_.size() + (entries_.size() * sizeof(Entry)) >= capacity_; }

  /// Afterwards it is empty.
  void stage(state::Copy& copy, state::Disk::Batch& batch);

 private:
  struct Entry {
    std::uint64_t rank;  ///< The key's first bytes after those that all share. It spares lookups.
    std::size_t start;
    std::uint32_t key_size;
    std::int32_t value_size;  ///< Negative for a deletion.
  };

  Bytes key_of(const Entry& entry) const { return {&bytes_[entry.start], entry.key_size}; }
  void sort();

  std::size_t capacity_;
  std::string bytes_;
  std::vector<Entry> entries_;
};

}  // namespace weir::engine

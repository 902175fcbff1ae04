#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_set.h>

#include <weir/store.h>
#include <weir/types.h>

#include "state/by_key.h"

namespace weir::state {

/// One transaction's writes to one store: the last for each key. Keys are found by hash, and are
/// put in order only when a scan asks, each of them once.
class WriteBuffer {
 public:
  /// It stays at one address until clear(), or until a roll-back to before it was made.
  struct Entry {
    Bytes key;
    std::span<char> room{};  ///< The value is at its start.
    std::size_t value_size = 0;
    std::uint64_t saved_at = 0;       ///< The savepoint that already knows how to undo it.
    std::optional<bool> committed{};  ///< Whether the copy holds the key. Always known if erased.
    bool erased = false;
    bool ordered = false;  ///< From now on it is in `order_` whenever it is not erased.

    Bytes value() const { return {room.data(), value_size}; }
    NullableBytes read() const { return erased ? NullableBytes() : value(); }
    bool changes_copy() const { return !erased || committed == true; }
  };

  Entry* find(Bytes key);
  /// For a key that has no entry yet.
  Entry& add(Bytes key, NullableBytes value, std::optional<bool> committed);
  void overwrite(Entry& entry, NullableBytes value);

  /// The entry that a scan of `range` meets first, of those not erased, or null.
  const Entry* first_in(const KeyRange& range);
  /// The entries that change the copy, in key order. Valid until the next write.
  std::span<const Entry* const> changes();
  std::size_t change_count() const { return change_count_; }

  void set_savepoint();
  /// Returns the keys that no longer have an entry, in no order.
  std::vector<std::string> roll_back();

  std::size_t bytes() const;
  void clear();

 private:
  struct Undo {
    Entry* entry;
    std::size_t value_bytes;  ///< The old values lie end to end in `undo_values_`.
    bool erased;
  };

  void assign(Entry& entry, NullableBytes value);
  std::span<char> allocate(std::size_t size);

  /// Entries, keys and values are freed together, by clear().
  std::pmr::monotonic_buffer_resource arena_;
  std::size_t arena_bytes_ = 0;
  std::vector<Entry*> entries_;       ///< Oldest first.
  std::size_t expected_entries_ = 0;  ///< As many as the last transaction had.
  Entry* last_found_ = nullptr;       ///< A key that is read is most often written next.
  absl::flat_hash_set<Entry*, ByKey::Hash, ByKey::Equal> index_;
  absl::btree_set<const Entry*, ByKey::Less> order_;
  std::size_t ordered_entries_ = 0;  ///< Those from here on have not yet been put in order.
  std::vector<const Entry*> changes_;
  std::size_t change_count_ = 0;

  std::uint64_t savepoint_ = 0;
  std::size_t entries_at_savepoint_ = 0;
  std::vector<Undo> undo_;
  std::string undo_values_;
};

}  // namespace weir::state

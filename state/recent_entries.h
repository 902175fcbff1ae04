#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_set.h>

#include <weir/detail/function_ref.h>
#include <weir/store.h>
#include <weir/types.h>

#include "state/by_key.h"
#include "state/disk.h"

namespace weir::state {

/// Committed entries of one copy, in memory: those that are not yet on the disk, and those that
/// were lately read from it or written to it. A key that changes in many commits then costs the
/// disk one write and no read, and one that soon goes again costs it nothing.
class RecentEntries {
 public:
  /// One allocation, with the key and the value behind this header.
  class Entry {
   public:
    Bytes key() const { return {bytes(), key_size_}; }
    /// Nothing for a deletion that is not yet on the disk.
    NullableBytes value() const {
      return erased_ ? NullableBytes() : Bytes(bytes() + key_size_, value_size_);
    }

   private:
    friend class RecentEntries;

    const char* bytes() const { return reinterpret_cast<const char*>(this + 1); }
    char* bytes() { return reinterpret_cast<char*>(this + 1); }

    std::uint32_t key_size_ : 30;
    bool unwritten_ : 1;
    bool erased_ : 1;
    std::uint32_t value_size_ : 30;
    bool maybe_on_disk_ : 1;  ///< With any value.
  };

  RecentEntries() = default;
  RecentEntries(const RecentEntries&) = delete;
  RecentEntries& operator=(const RecentEntries&) = delete;
  ~RecentEntries() { clear(); }

  const Entry* find(Bytes key) const;
  void prefetch(Bytes key) const { index_.prefetch(key); }
  /// Keeps what the disk holds for a key that has no entry. Cursors stay valid.
  void keep_read(Bytes key, Bytes value);
  /// Keeps a committed write until mark_written(). `is_new` says that, unless the key has an entry,
  /// the disk lacks it.
  void keep_write(const Write& write, bool is_new);

  /// Lays the unwritten entries of a range over a cursor on the same range of the disk. The result
  /// is valid until the next write, mark_written() or clear().
  std::unique_ptr<Disk::Cursor> over(std::unique_ptr<Disk::Cursor> disk, const KeyRange& range);

  /// In key order.
  void for_each_unwritten(detail::FunctionRef<void(const Write&)> visit);
  void mark_written();

  /// All that it takes up, overheads included.
  std::size_t bytes() const;
  /// About how much more memory it takes to sort the unwritten entries and make a batch of them.
  std::size_t bytes_to_write() const;
  void clear();

 private:
  class Overlay;
  using Order = absl::btree_set<const Entry*, ByKey::Less>;

  Entry* make(Bytes key, std::size_t value_size);
  void destroy(Entry* entry);
  /// Disposes of an entry that has left the index.
  void retire(Entry* entry);
  void free_retired();
  void put_in_order();

  absl::flat_hash_set<Entry*, ByKey::Hash, ByKey::Equal> index_;
  /// Oldest first. It owns the entries in it that are no longer `unwritten_`, which have retired.
  std::vector<Entry*> unwritten_;
  std::size_t retired_ = 0;
  Order order_;                       ///< Of the unwritten ones, filled only when a scan asks.
  std::size_t ordered_ = 0;           ///< How many of `unwritten_` it covers.
  std::size_t expected_entries_ = 0;  ///< As many as the last clear() found.
  std::size_t entry_bytes_ = 0;
  std::size_t unwritten_bytes_ = 0;
};

}  // namespace weir::state

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weir/store.h>
#include <weir/types.h>

namespace weir::consistent {

/// A priority queue of any size, ordered by commit, then by `order`, then by arrival.
///
/// It costs a store write for each block of items, not for each item. Items wait in a heap, and
/// `flush` writes them out as sorted blocks, each under the place of its first item. A block is
/// read back when that item's turn comes. If too many blocks overlap for the heap to hold them, it
/// is written out again, which makes blocks that overlap less: a merge sort that needs no cursor.
class Backlog {
 public:
  class Item {
   public:
    CommitNumber commit() const { return commit_; }
    Bytes order() const { return Bytes(bytes_).substr(0, order_size_); }
    Bytes payload() const { return Bytes(bytes_).substr(place().size()); }

   private:
    friend class Backlog;

    /// Its order and its serial number, which no other item has.
    Bytes place() const { return Bytes(bytes_).substr(0, order_size_ + sizeof(std::int64_t)); }

    CommitNumber commit_;
    std::size_t order_size_ = 0;
    std::string bytes_;
  };

  struct Limits {
    std::size_t block_bytes = std::size_t{32} << 10U;
    std::size_t heap_bytes = std::size_t{2} << 20U;
  };

  /// It takes the keys of `store` that start with 'n' and 'q'.
  Backlog(Store& store, Limits limits);

  /// No `order` may be a proper prefix of another.
  void push(CommitNumber commit, Bytes order, Bytes payload);

  /// That of the first item. It reads nothing.
  std::optional<CommitNumber> first_commit() const;
  /// These two need an item to be there.
  const Item& front();
  Item pop();

  /// Is due before each commit.
  void flush();
  std::size_t buffered_bytes() const { return heap_bytes_; }

 private:
  struct Block {
    CommitNumber commit;
    std::string key;

    Bytes place() const { return Bytes(key).substr(1 + sizeof(std::int64_t)); }
  };

  struct Later {
    bool operator()(const Item& left, const Item& right) const {
      return left.commit_ != right.commit_ ? left.commit_ > right.commit_
                                           : left.bytes_ > right.bytes_;
    }
  };

  void add(Item item);
  void find_block(std::string from);
  void load_block();

  Store* store_;
  Limits limits_;
  std::vector<Item> heap_;
  std::size_t heap_bytes_ = 0;
  std::optional<Block> first_block_;
  std::int64_t serial_ = 0;
};

}  // namespace weir::consistent

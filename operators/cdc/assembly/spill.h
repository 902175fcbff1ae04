// Where a transaction's rows wait: in memory until a commit, and after it in sorted piles of
// blocks.
//
// A block is found by its number, so nothing is ever scanned, and a row costs no entry of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weir/change.h>
#include <weir/store.h>

#include "operators/cdc/assembly/completeness.h"

namespace weir::cdc {

/// The rows that have arrived since the last commit.
class RowBuffer {
 public:
  /// `row.change` is ignored. Returns the memory that this took.
  std::size_t add(const RowCopy& row, const Change& change);

  bool empty() const { return held_.empty(); }
  std::size_t bytes() const { return changes_.size() + held_.size() * sizeof(Held); }
  /// The views last until the buffer is changed.
  std::vector<RowCopy> sorted() const;

 private:
  struct Held {
    RowCopy row;
    std::size_t end = 0;  ///< Of its bytes in `changes_`.
  };

  std::vector<Held> held_;
  std::string changes_;
};

/// Blocks whose rows, taken together, are sorted.
struct Pile {
  std::int64_t first_block = 0;
  std::int64_t end_block = 0;
  RowOrder last{};

  static void fields(auto& self, auto& io) { io(self.first_block, self.end_block, self.last); }
};

/// The rows of one transaction that are in the store. A partition delivers rows in order, so there
/// is at most one pile for each partition and run of the connector.
struct Spill {
  std::uint64_t serial = 0;  ///< Names its blocks.
  std::vector<Pile> piles{};
  std::uint64_t bytes = 0;

  void append(Store& store, std::span<const RowCopy> sorted);
  /// Erases a bounded number of blocks, and returns whether none is left.
  bool erase_some(Store& store);

  static void fields(auto& self, auto& io) { io(self.serial, self.piles, self.bytes); }
};

/// Reads a transaction in source order, a spot at a time and without repeats. It holds one block of
/// each pile, and views of the buffer.
class RowReader {
 public:
  /// `from` is the `group_start()` of an earlier reader.
  RowReader(Store& store, const Spill& spill, const RowBuffer& buffer,
            std::vector<Timestamp> begins, const std::optional<RowOrder>& from = {});

  /// Moves to the next group, if there is one.
  bool next();
  std::span<const RowCopy> group() const { return group_; }
  const RowOrder& group_start() const { return group_start_; }
  /// What drop_repeats said of the group.
  bool certain() const { return certain_; }

  /// Whether a commit has moved the rows that this reader has views of.
  bool outdated(const RowBuffer& buffer) const { return reads_buffer_ && buffer.empty(); }
  /// Erases the blocks that lie wholly before the group.
  void erase_passed(Spill& spill);

 private:
  struct ReadBlock {
    RowOrder last;
    std::size_t bytes = 0;
  };
  struct Source {
    std::size_t pile = 0;
    std::int64_t next_block = 0;
    std::int64_t end_block = 0;
    std::string block{};
    std::vector<RowCopy> rows{};
    std::size_t at = 0;
    std::vector<ReadBlock> unerased{};

    const RowCopy& head() const { return rows[at]; }
  };

  static bool later(const Source* left, const Source* right);
  bool load_block(Source& source);
  void pop();

  Store* store_;
  std::uint64_t serial_;
  std::vector<Timestamp> begins_;
  bool reads_buffer_;
  std::vector<Source> sources_;
  std::vector<Source*> heap_;

  std::vector<RowCopy> group_;
  std::string group_bytes_;
  RowOrder group_start_;
  bool certain_ = true;
};

}  // namespace weir::cdc

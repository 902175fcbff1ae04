#pragma once

#include <cstddef>

namespace weir::detail {

/// Measures one call's share of work that has no bound, so that a commit can follow soon.
class Piece {
 public:
  /// Counts a record of that size, and returns whether there is room for another.
  bool add(std::size_t bytes) {
    bytes_ += bytes;
    return ++records_ < kMostRecords && bytes_ < kMostBytes;
  }

 private:
  static constexpr std::size_t kMostRecords = 256;
  static constexpr std::size_t kMostBytes = std::size_t{256} << 10U;

  std::size_t records_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace weir::detail

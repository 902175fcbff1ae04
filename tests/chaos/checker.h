// Compares what a topic holds with what it should hold. It uses nothing of Weir's.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/topics.h"

namespace weir::chaos {

struct Findings {
  std::int64_t lost = 0;
  std::int64_t repeated = 0;
  std::int64_t reordered = 0;  ///< It came after a later record of its key.
  std::int64_t torn = 0;       ///< It tells of a state that the database never had.
  std::string first{};         ///< The first fault, in words. Empty if there is none.

  bool clean() const { return first.empty(); }
};

/// Each list is in order within each key. A value's text up to its first comma says which of its
/// key's records it is.
Findings compare(const std::vector<live::Message>& expected,
                 const std::vector<live::Message>& found);

}  // namespace weir::chaos

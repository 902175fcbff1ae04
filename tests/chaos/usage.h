// What a process holds, and whether that grows.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <sys/types.h>
#include <vector>

namespace weir::chaos {

struct Usage {
  std::int64_t mib = 0;  ///< Resident.
  std::int64_t files = 0;
  std::int64_t threads = 0;
};

/// None if the process has ended.
std::optional<Usage> usage_of(pid_t pid);

/// The median of one measure in each quarter of a run. There must be at least four samples.
std::array<std::int64_t, 4> by_quarter(const std::vector<Usage>& samples,
                                       std::int64_t Usage::* measure);

/// Whether the last quarter is at most `slack` above the higher of the first two.
inline bool is_flat(const std::array<std::int64_t, 4>& quarters, std::int64_t slack) {
  return quarters[3] <= std::max(quarters[0], quarters[1]) + slack;
}

}  // namespace weir::chaos

#pragma once

#include <algorithm>
#include <cstdint>
#include <random>

#include <weir/types.h>

namespace weir::exits {

/// The pause after so many tries in a row have failed. The salt spreads out those who failed
/// together, and in the same way in every run.
inline Duration backoff(Duration first, Duration longest, std::int64_t tries, std::int64_t salt) {
  Duration pause = first;
  for (; tries > 1 && pause < longest; --tries) pause += std::min(pause, longest - pause);
  std::minstd_rand random(static_cast<std::uint32_t>(salt));
  random.discard(2);  // Its first numbers differ little from one salt to the next.
  return pause - Duration(static_cast<std::int64_t>(random()) % (pause.count() / 4 + 1));
}

}  // namespace weir::exits

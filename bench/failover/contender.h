// One process of either contender in the failover benchmark.
//
// The program is started with BROKERS NAME STATE_DIR TIMEOUT_MS, reads NAME-input, writes
// NAME-output, and leaves its group on SIGTERM. It prints lines of two kinds:
//
//     given MILLISECONDS             the time, since 1970, at which the group gave it its tasks
//     holds RUNNING STANDBYS BEHIND  twice a second: its tasks, and their lag on the changelogs
#pragma once

#include <cstdint>
#include <optional>
#include <sstream>
#include <string>

#include <weir/types.h>

#include "tests/support/child.h"

namespace weir::bench::failover {

class Process : public live::Child {
 public:
  using Child::Child;

  /// When it was first given its tasks.
  std::optional<Timestamp> given() const {
    const std::string lines = output();
    const std::size_t at = lines.find("given ");
    if (at == std::string::npos) return std::nullopt;
    return Timestamp{Duration{std::stoll(lines.substr(at + 6))}};
  }

  /// Whether it runs this many tasks, and has as many standbys that are warm.
  bool holds(int tasks) const {
    constexpr std::int64_t kWarm = 2'000;
    const std::string lines = output();
    const std::size_t at = lines.rfind("holds ");
    if (at == std::string::npos) return false;
    int running = 0;
    int standbys = 0;
    std::int64_t behind = 0;
    return std::istringstream(lines.substr(at + 6)) >> running >> standbys >> behind &&
           running == tasks && standbys == tasks && behind <= kWarm;
  }
};

}  // namespace weir::bench::failover

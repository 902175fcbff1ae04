// Whether an instance is well, and if not, why. Nothing here does I/O.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <weir/progress.h>
#include <weir/result.h>

#include "api/http/snapshot.h"

namespace weir::http {

/// Staleness or a stall beyond this is a problem. The alert rules use the same limit.
inline constexpr Duration kTooLong = std::chrono::seconds{60};
/// Far longer than any run of Kafka's deadlines, since a restart is no cure for an outage.
inline constexpr Duration kHung = std::chrono::minutes{5};

/// Fails only if a restart might help.
Status check_live(const Progress& progress);
/// Fails unless it has its place in the group and all its tasks are running.
Status check_ready(const Progress& progress);

struct Finding {
  enum class Severity : std::uint8_t { kProblem, kNotice };

  Severity severity;
  std::string_view kind;  ///< For scripts. It never changes.
  std::string summary;
  std::string detail{};  ///< In the engine's or an operator's own words.
  std::string_view advice{};
};

/// What an operator should know, with causes before their symptoms.
std::vector<Finding> examine(const Snapshot& snapshot);

}  // namespace weir::http

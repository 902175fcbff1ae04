// What an application reports about itself. These are plain values, copied out at one moment.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/result.h>
#include <weir/types.h>

namespace weir {

enum class Phase : std::uint8_t {
  kJoining,    ///< Waiting to be told its tasks, at the start or in a rebalance.
  kRestoring,  ///< Some tasks are still catching up their stores. The others are running.
  kRunning,
  kStopped,
  kFailed,
};

struct TaskProgress {
  std::string stage;
  Partition partition;
  bool restoring = false;
  /// Offsets still to read: of the changelogs while restoring, and of the inputs after that.
  std::int64_t lag = 0;
  /// What its operators are doing or waiting for.
  std::vector<std::string> notes{};
  std::vector<Gauge> gauges{};
};

/// Totals since this instance started. Work counts once it has been committed.
struct Counts {
  std::int64_t records_read = 0;
  std::int64_t records_written = 0;
  std::int64_t bad_records = 0;                              ///< Skipped or dead-lettered.
  std::map<std::string, std::int64_t, std::less<>> drops{};  ///< By reason.
  std::int64_t commits = 0;
  std::int64_t aborts = 0;
};

struct Progress {
  Phase phase = Phase::kJoining;
  std::vector<TaskProgress> tasks{};  ///< This instance's.
  Counts counts{};
  std::optional<Error> error{};  ///< Why it failed.
};

}  // namespace weir

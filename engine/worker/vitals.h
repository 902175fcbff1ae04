#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include <weir/progress.h>

#include "engine/clock.h"

namespace weir::engine {

/// Works out from a task's positions, over time, how stale it is and whether it has stalled. Only
/// what commits counts as getting further, and this outlives aborts, so a task that does the same
/// work again and again has stalled too. It does no I/O.
class Vitals {
 public:
  struct Reading {
    std::int64_t read = 0;     ///< The sum of its inputs' positions.
    std::int64_t unread = 0;   ///< Offsets beyond those.
    std::int64_t backlog = 0;  ///< Records that it has read and still owes the outside world.
    bool at_end = false;       ///< If not, and nothing is unread, the ends are not yet known.
    bool idle = false;
    bool resuming = false;
    std::optional<Duration> age{};  ///< Of the last record that it took up, by its timestamp.
  };

  explicit Vitals(Instant now) : began_(now), moved_at_(now) {}

  void on_commit(Instant now, const Reading& reading);

  // These two fill in the task's lag, staleness and stall.
  void report_running(Instant now, const Reading& reading, TaskProgress& task);
  void report_restoring(Instant now, std::int64_t remaining, TaskProgress& task);

 private:
  /// Where the inputs ended at some time.
  struct Milestone {
    Instant at;
    std::int64_t end;
  };

  static constexpr std::int64_t kNothing = std::numeric_limits<std::int64_t>::min();

  Instant began_;
  Instant moved_at_;
  /// The task has done all that had arrived by this time.
  std::optional<Instant> whole_at_;
  std::optional<Milestone> milestone_;
  // The highest that it has committed, since a sink reads the same records again after a failure.
  std::int64_t read_ = kNothing;
  std::int64_t done_ = kNothing;

  Instant restore_began_;  ///< When it last had all of it still to read.
  std::int64_t restore_size_ = 0;
  std::int64_t restore_remaining_ = 0;
};

}  // namespace weir::engine

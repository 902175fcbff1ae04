#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>

#include <weir/detail/function_ref.h>
#include <weir/progress.h>

#include "engine/clock.h"

namespace weir::http {

/// Turns a sample of an instance each second into rates and a short history, so that whoever opens
/// the page sees what has just happened. It does no I/O.
class Trend {
 public:
  static constexpr std::size_t kRateSeconds = 5;
  static constexpr std::size_t kHistorySeconds = 600;

  struct Point {
    double read_per_second = 0;
    double written_per_second = 0;
    std::int64_t lag = 0;
    Duration staleness{};
    Duration commit_time{};  ///< The mean. Zero if nothing was committed.
  };

  void sample(engine::Instant now, const Progress& progress);

  /// How fast one of the counts has grown over the last few samples.
  double per_second(detail::FunctionRef<std::int64_t(const Counts&)> count) const;
  /// The latest rates, with the lag and staleness of `progress`.
  Point point_for(const Progress& progress) const;
  /// Oldest first.
  const std::deque<Point>& history() const { return history_; }

 private:
  struct Sample {
    engine::Instant at;
    Counts counts;
  };

  Duration commit_time() const;

  std::deque<Sample> recent_;
  std::deque<Point> history_;
};

}  // namespace weir::http

#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/harness/topics.h"
#include "bench/versus/job.h"
#include "bench/versus/runner.h"

namespace weir::bench {

/// What one run measured.
struct Lap {
  double records_per_second = 0;
  double records_per_cpu_second = 0;
  double peak_mib = 0;  ///< Resident.
  /// From just before an event is sent until a read_committed reader has its result.
  std::optional<double> p50_ms{};
  std::optional<double> p99_ms{};
  std::optional<double> idle_percent{};  ///< Of one core.
};

struct Course {
  std::chrono::seconds live{};  ///< How long events are sent for, after the backlog.
  std::chrono::seconds idle{};  ///< How long the contender is then watched doing nothing.
};

/// A job's input, on which contenders are timed one after another. Every method throws if it fails.
class Track {
 public:
  /// Fills the topics.
  Track(Job job, Input input, std::int64_t events);
  ~Track();

  /// Lets a contender work, untimed, for so long in all.
  void warm_up(Runner& runner, std::chrono::seconds duration);
  /// Times a contender over the backlog, and then over events sent at 1,000 a second, which join
  /// the backlog. Throws unless its results are the model's.
  Lap race(Runner& runner, const Course& course);

 private:
  std::string start(Runner& runner);
  std::vector<double> time_live_events(const std::string& output, std::chrono::seconds duration);
  void check(const std::string& output);
  void clear_away(const std::string& run);

  Job job_;
  Input input_;
  Topics topics_;
  std::unique_ptr<Source> source_;
  std::int64_t events_ = 0;
  int runs_ = 0;
};

}  // namespace weir::bench

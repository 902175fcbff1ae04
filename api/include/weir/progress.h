// What an application reports about itself. These are plain values, copied out at one moment.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/commit.h>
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

/// Numbers of things, by name.
using Totals = std::map<std::string, std::int64_t, std::less<>>;

struct TaskProgress {
  std::string stage;
  Partition partition;
  bool restoring = false;
  /// Offsets still to read: of the changelogs while restoring, and of the inputs after that.
  std::int64_t lag = 0;
  /// What its operators are doing or waiting for.
  std::vector<std::string> notes{};
  std::vector<Gauge> gauges{};
  /// While restoring: the offsets that there were to read.
  std::int64_t restore_size = 0;
  /// Once it is running: the offsets still to read of each topic.
  Totals lag_by_topic{};
  /// For how long, at most, its oldest unread record has waited. Zero while it has no lag.
  Duration staleness{};
  /// How long it has had work waiting and got no further.
  Duration stalled_for{};
  /// While restoring: an estimate, once there is one.
  std::optional<Duration> restore_time_left{};
};

/// A copy of the stores of another instance's task, which this one keeps up to date.
struct StandbyProgress {
  std::string stage;
  Partition partition;
  bool heir = false;  ///< It will be given the task once it is warm.
  bool warm = false;
  std::int64_t lag = 0;  ///< Changelog offsets still to read.
  /// Since it last had everything. None before the first time.
  std::optional<Duration> staleness{};
};

/// How long something took, over all the times that it was done.
struct Timings {
  static constexpr std::array kBounds{
      Duration{5},   Duration{10},  Duration{25},    Duration{50},    Duration{100},
      Duration{250}, Duration{500}, Duration{1'000}, Duration{2'500}, Duration{10'000}};

  /// How many took longer than the bound before, up to this one. The last has no bound.
  std::array<std::int64_t, kBounds.size() + 1> counts{};
  Duration total{};
};

/// Totals since this instance started. Work counts once it has been committed.
struct Counts {
  std::int64_t records_read = 0;
  std::int64_t records_written = 0;
  std::int64_t bad_records = 0;  ///< Skipped or dead-lettered.
  Totals drops{};                ///< By reason.
  std::int64_t commits = 0;
  std::int64_t aborts = 0;
  /// The records read and written, by stage and then by topic.
  std::map<std::string, Totals> reads{};
  std::map<std::string, Totals> writes{};
  Timings commit_times{};
};

/// One of an application's instances, as the latest plan has it.
struct InstanceInfo {
  std::string id{};
  std::string address{};      ///< Where it answers queries, if it does.
  bool same_topology = true;  ///< As this instance's. They differ during an upgrade.
  std::map<std::string, std::vector<Partition>> tasks{};  ///< By stage.
};

struct Progress {
  Phase phase = Phase::kJoining;
  std::vector<TaskProgress> tasks{};  ///< This instance's.
  Counts counts{};
  std::optional<Error> error{};  ///< Why it failed.

  std::string instance{};        ///< This instance's id.
  std::int32_t generation = -1;  ///< Of the consumer group, when the latest plan was made.
  std::vector<InstanceInfo> instances{};
  /// The longest that any worker has gone without reporting, as when a callback never returns.
  Duration unresponsive_for{};
  /// One for each database whose transactions are read in commit order, once it is known.
  std::vector<Cut> cuts{};
  std::vector<StandbyProgress> standbys{};
};

}  // namespace weir

#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/progress.h>

#include "engine/actor.h"
#include "engine/cut/lanes.h"
#include "engine/task/input_note.h"
#include "engine/task/parts.h"
#include "engine/task/step.h"
#include "engine/worker/vitals.h"

namespace weir::engine {

class ServedTask;

/// A task's committed state, from which it can be built.
struct Recovered {
  std::vector<StartingPoint> inputs;
  std::vector<std::unique_ptr<state::Copy>> copies;
};

/// One stage's operators on one set of input partitions. It lives only as long as all its work
/// commits: an abort destroys it, and another is built from what is committed.
///
/// Its methods that run operators throw Fatal to stop the application, and TryAgain to have the
/// transaction aborted.
class Task {
 public:
  /// When a turn has to end.
  struct Allowance {
    Instant until;
    std::size_t buffered_bytes = 0;
  };

  Task(Workbench& bench, std::size_t stage, Partition partition, Inputs inputs, Recovered recovered,
       std::shared_ptr<ServedTask> served);

  /// Makes a bounded number of calls, and returns whether there was anything to do.
  bool take_turn(const Allowance& allowance);

  /// Waits for the jobs that are running, and completes them. It starts no more.
  void complete_jobs(std::chrono::steady_clock::time_point deadline);

  /// Whether it has done anything since the last commit.
  bool touched() const { return called_ || parts_.inputs.moved(); }
  /// Lets the operators write what they hold in memory.
  void seal();
  /// After `seal`: adds what it has to tell the cut's topic in this transaction.
  void report_lanes(std::vector<Lanes::Due>& due);
  /// Whether it has moved an offset or written to a store.
  bool changed() const;
  /// Its offsets as they will be once the open transaction commits.
  log::Checkpoints next_checkpoints();
  const Stores& stores() const { return parts_.stores; }
  void mark_committed();

  std::size_t buffered_bytes() const;
  const Inputs& inputs() const { return parts_.inputs; }
  const Timers& timers() const { return parts_.timers; }
  EndSamples& end_samples() { return parts_.end_samples; }

  /// Whether only new input, or time, could give it more to do.
  bool idle() const;
  bool paused() const { return flow_.pauses > 0; }
  std::int64_t backlog() const { return flow_.backlog; }
  /// Whether it is waiting to try a record again.
  bool blocked() const { return !blocked_by_.empty(); }
  Vitals::Reading reading() const;
  Totals lag_by_topic() const;
  std::vector<std::string> notes() const;
  std::vector<Gauge> gauges() const;
  Status check_drained() const;

 private:
  struct Entrance {
    Step* step;
    InputNote note;
    bool carries_frontier;
    std::map<Partition, CommitMark> marks{};  // Each sender's latest.
    std::int64_t read = 0;                    // Records, since the last commit.
  };

  void wire_steps();
  void open_entrances(std::vector<StartingPoint> points);
  bool do_chore(Timestamp now);
  bool resume_one();
  bool complete_job();
  bool fire_timer(TimeDomain domain, std::optional<Timestamp> now);
  void pass_frontiers();
  bool read_one();
  bool take_frontier(std::size_t input, const RawRecord& raw);
  bool process(std::size_t input, const log::Message& message);
  void update_entrance_frontier(Step& entrance);
  void show_commit();

  TaskParts parts_;
  Flow flow_;
  std::vector<std::unique_ptr<Step>> steps_;  // Upstream first.
  std::vector<Entrance> entrances_;           // By input.
  Lanes lanes_;

  bool called_ = false;
  bool all_resumed_once_ = false;
  std::size_t resumes_ = 0;
  Timestamp last_record_time_{};
  std::string blocked_by_;
  Backoff retry_;
  std::shared_ptr<ServedTask> served_;  // After the stores, so that it is withdrawn before they go.
};

}  // namespace weir::engine

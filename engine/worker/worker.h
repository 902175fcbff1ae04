#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <weir/progress.h>

#include "engine/actor.h"
#include "engine/placement/grant.h"
#include "engine/restore/restorer.h"
#include "engine/task/task.h"
#include "engine/worker/transactor.h"
#include "engine/worker/vitals.h"
#include "engine/worker/write_behind.h"

namespace weir::engine {

class ServedState;

/// Runs some of an instance's tasks in turn, with one consumer and one transactional producer.
class Worker final : public Actor {
 public:
  struct Hooks {
    std::function<void(const log::Checkpoints&)> on_commit;
    std::function<void(log::Generation)> on_stale_token;
  };

  Worker(const Services& services, Restorer& restorer, ServedState& served,
         std::string transactional_id, Hooks hooks);

  Result<bool> step() override;
  Duration patience() const override;
  /// Lets running jobs end, and commits what it can.
  Status finish() override;

  // Any thread may call these five.

  /// Discards uncommitted work and starts these tasks afresh. With no grant, it only stops.
  void assign(std::shared_ptr<const Grant> grant, std::vector<TaskId> tasks);
  void commit_soon();
  Progress progress() const;
  /// Whether it has its tasks and has committed all that it has to do.
  bool settled() const { return settled_; }
  /// Whether its operators still owe the outside world anything.
  bool has_backlog() const { return has_backlog_; }

  // These two are only for the thread that steps the worker.
  std::size_t buffered_bytes() const;
  /// Visits the running tasks.
  void for_each_task(detail::FunctionRef<void(const Task&)> visit) const;

 private:
  struct Assignment {
    std::shared_ptr<const Grant> grant;
    std::vector<TaskId> tasks;
  };

  /// A task that this worker has been given. It is recovering, running, or about to recover.
  struct Seat {
    TaskId id;
    std::size_t stage;
    Vitals vitals;
    std::vector<TaskInput> inputs{};
    std::shared_ptr<Recovery> recovery{};
    std::unique_ptr<Task> task{};
  };

  Result<bool> guarded(detail::FunctionRef<log::Outcome<bool>()> work);
  Status recover_from(const log::Failure& failure);
  void discard_work();
  bool take_assignment();
  log::Outcome<bool> work();
  log::Outcome<bool> follow_layout();
  log::Outcome<bool> fill_seats();
  log::Outcome<bool> answer_end_samples();
  log::Outcome<bool> run_tasks();
  std::vector<Task*> running_tasks();
  bool commit_is_due() const;
  log::Outcome<bool> commit();
  Instant next_commit(Instant began, Instant ended, bool is_behind) const;
  void count_commit(Duration took);
  TaskProgress report_on(Seat& seat, Instant now) const;
  void publish();

  const Services& services_;
  Restorer& restorer_;
  ServedState& served_;
  Hooks hooks_;
  std::size_t buffer_limit_;

  Workbench bench_;
  Transactor transactor_;
  WriteBehind write_behind_;
  std::unique_ptr<log::Consumer> consumer_;
  std::shared_ptr<const Layout> layout_;
  std::shared_ptr<const Grant> grant_;
  std::vector<Seat> seats_;
  std::size_t next_seat_ = 0;

  Instant commit_at_;
  Instant publish_at_;
  Backoff backoff_;
  Backoff sampling_backoff_;
  Counts committed_counts_;
  std::string last_failure_;  // Since the last commit.

  std::atomic<bool> commit_requested_ = false;
  std::atomic<bool> settled_ = false;
  std::atomic<bool> has_backlog_ = false;
  mutable std::mutex mutex_;
  std::optional<Assignment> inbox_;
  Progress published_;
  Instant published_at_ = services_.clock.instant();
};

/// Adds `more` to `total`.
void accumulate(Counts& total, const Counts& more);

}  // namespace weir::engine

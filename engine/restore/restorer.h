#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <weir/progress.h>

#include "engine/actor.h"
#include "engine/restore/clients.h"
#include "engine/restore/follower.h"
#include "engine/restore/global_copy.h"
#include "engine/services.h"
#include "engine/task/task.h"

namespace weir::engine {

struct RecoveryRequest {
  Partition partition;
  std::vector<TaskInput> inputs;
  std::vector<std::string> stores;
};

/// A recovery under way, as the worker sees it. Dropping it cancels the recovery.
class Recovery {
 public:
  explicit Recovery(log::Waker on_done) : on_done_(std::move(on_done)) {}

  std::optional<Recovered> take();
  /// Changelog offsets still to read.
  std::int64_t remaining() const { return remaining_; }

 private:
  friend class Restorer;

  log::Waker on_done_;
  std::atomic<std::int64_t> remaining_ = 0;
  std::mutex mutex_;
  std::optional<Recovered> result_;
};

class RestoreJob;

/// Finds each task's committed offsets and catches its stores up, off the workers' threads. It
/// also follows the global topics, whose copies must catch up before anything else is done, and
/// the standbys' changelogs, which give way to recoveries.
class Restorer final : public Actor {
 public:
  explicit Restorer(const Services& services);
  ~Restorer() override;

  // Any thread may call these four.

  /// The caller must have no transaction of its own open on the task.
  std::shared_ptr<Recovery> recover(RecoveryRequest request, log::Waker on_done);
  /// See Follower::follow. It takes effect before any later recovery starts.
  void follow(std::map<TaskId, bool> tasks);
  std::vector<StandbyProgress> standbys() const;
  bool copying_globals() const;

  Result<bool> step() override;
  Duration patience() const override;

 private:
  struct Entry {
    std::weak_ptr<Recovery> recovery;
    std::unique_ptr<RestoreJob> job;
    Backoff backoff{};
  };

  void take_requests();
  Result<bool> work();
  void publish();
  Result<bool> follow_globals();
  Result<bool> advance_jobs();
  log::Outcome<bool> advance(Entry& entry);

  const Services& services_;
  RestoreClients clients_;
  std::list<GlobalCopy> globals_;
  Backoff globals_backoff_;
  std::list<Entry> entries_;
  Follower follower_{services_, clients_};

  mutable std::mutex mutex_;
  std::list<Entry> inbox_;
  std::optional<std::map<TaskId, bool>> to_follow_;
  std::vector<StandbyProgress> standbys_;
  Instant published_at_;
  bool copying_globals_ = false;
};

}  // namespace weir::engine

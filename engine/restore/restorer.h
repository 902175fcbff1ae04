#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/actor.h"
#include "engine/restore/clients.h"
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
/// also follows the global topics, and recovers no task until their copies have caught up.
class Restorer final : public Actor {
 public:
  explicit Restorer(const Services& services);
  ~Restorer() override;

  /// Any thread may call this. The caller must have no transaction of its own open on the task.
  std::shared_ptr<Recovery> recover(RecoveryRequest request, log::Waker on_done);

  Result<bool> step() override;
  Duration patience() const override;

 private:
  struct Entry {
    std::weak_ptr<Recovery> recovery;
    std::unique_ptr<RestoreJob> job;
    Backoff backoff{};
  };

  Result<bool> follow_globals();
  Result<bool> advance_jobs();
  log::Outcome<bool> advance(Entry& entry);

  const Services& services_;
  RestoreClients clients_;
  std::list<GlobalCopy> globals_;
  Backoff globals_backoff_;
  std::list<Entry> entries_;

  std::mutex mutex_;
  std::list<Entry> inbox_;
};

}  // namespace weir::engine

#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "engine/actor.h"
#include "engine/housekeeper.h"
#include "engine/placement/coordinator.h"
#include "engine/services.h"
#include "engine/worker/worker.h"

namespace weir::engine {

/// Stands between the group and the workers: says what this instance can run, and deals out each
/// grant's tasks. It never blocks, so that the instance answers a rebalance at once.
class Dispatcher final : public Actor {
 public:
  Dispatcher(const Services& services, const std::vector<std::unique_ptr<Worker>>& workers,
             Restorer& restorer, Housekeeper& housekeeper, ServedState& served);

  Result<bool> step() override;
  /// Leaves the group.
  Status finish() override;

  /// Any thread may call this.
  void on_stale_token(log::Generation generation);

 private:
  struct Refusal {
    log::Generation generation;
    Instant at;
  };

  Profile profile() const;
  void add_stages(Profile& profile) const;
  void void_grant(log::Generation next);
  void deal(const std::shared_ptr<const Grant>& grant);
  void claim_inheritance();
  void follow_layout();
  void escape_stale_generation();

  const Services& services_;
  const std::vector<std::unique_ptr<Worker>>& workers_;
  Restorer& restorer_;
  Housekeeper& housekeeper_;
  ServedState& served_;
  Timestamp started_at_;
  std::shared_ptr<const Layout> layout_;
  log::Generation generation_;
  std::set<TaskId> warming_;  ///< Those that it is heir to, and has not yet been ready for.
  std::optional<Coordinator> coordinator_;

  std::mutex mutex_;
  std::optional<Refusal> refusal_;
};

}  // namespace weir::engine

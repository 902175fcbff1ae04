#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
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
             Housekeeper& housekeeper, ServedState& served);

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
  void deal(const std::shared_ptr<const Grant>& grant);
  void follow_layout();
  void escape_stale_generation();

  const Services& services_;
  const std::vector<std::unique_ptr<Worker>>& workers_;
  ServedState& served_;
  std::shared_ptr<const Layout> layout_;
  log::Generation generation_;
  std::optional<Coordinator> coordinator_;

  std::mutex mutex_;
  std::optional<Refusal> refusal_;
};

}  // namespace weir::engine

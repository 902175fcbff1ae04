#pragma once

#include <chrono>
#include <cstdint>
#include <utility>
#include <vector>

#include <weir/graph.h>
#include <weir/progress.h>
#include <weir/result.h>

#include "engine/clock.h"
#include "engine/executor/stepper.h"
#include "engine/log/embedded.h"
#include "engine/settings.h"

namespace weir::harness {

/// What outlives every instance of a test.
struct World {
  World(Topology first, engine::Settings chosen)
      : topology(std::move(first)), settings(std::move(chosen)) {}

  Topology topology;  ///< What an instance runs if it starts now.
  engine::Settings settings;
  engine::VirtualClock clock{std::chrono::sys_days{std::chrono::year{2020} / 1 / 1}};
  log::EmbeddedCluster cluster{clock};
};

class Machine;

/// Runs a world's application: one instance in a fixed order, or several under faults.
class Runner {
 public:
  virtual ~Runner() = default;

  /// Starts what is not running, and does a little work. After an error, only crash() helps.
  virtual Result<engine::Pace> step() = 0;
  virtual void crash(bool lose_disk) = 0;
  /// Has each instance stop cleanly, and start again with the world's topology.
  virtual Status upgrade() = 0;

  virtual std::vector<Machine*> machines() = 0;
  virtual std::int64_t restarts() const = 0;
  virtual Totals faults() const { return {}; }
};

}  // namespace weir::harness

#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include <weir/graph.h>
#include <weir/progress.h>

#include "engine/actor.h"
#include "engine/clock.h"
#include "engine/log/log.h"
#include "engine/settings.h"
#include "state/disk.h"

namespace weir::engine {

class CutBoard;

class ServedState;
struct Plan;

/// The ways out of the engine. They outlive the instance.
struct Ports {
  log::Log& log;
  state::Disk& disk;
  const Clock& clock;
};

/// One instance of an application, as a set of actors. It has no threads: an executor steps them.
class Instance {
 public:
  /// Provisions the topics, which blocks.
  static log::Outcome<std::unique_ptr<Instance>> open(Topology topology, Settings settings,
                                                      Ports ports);

  ~Instance();

  /// The workers are finished first, so that they commit while the instance is still a member.
  std::vector<Actor*> workers();
  std::vector<Actor*> helpers();
  /// Has jobs run on threads of their own, and not on their workers'. Call it before any step.
  void use_job_threads();

  // Any thread may call these.
  Progress progress() const;
  const CutBoard& cuts() const;
  /// The latest that this instance has a place in. Null before the first.
  std::shared_ptr<const Plan> plan() const;
  /// What queries read.
  ServedState& served();
  void commit_soon();
  /// Whether every worker has its tasks, and has committed all that it has been able to fetch.
  bool settled() const;
  /// Whether, also, the group's offsets are at the end of every input. It asks the broker.
  bool caught_up() const;

  // These are only for a thread that steps every actor itself.
  std::size_t fullest_write_buffer() const;
  bool blocked() const;
  std::optional<Timestamp> last_deadline(bool repeating_too) const;
  Status check_drained() const;

 private:
  struct Parts;

  explicit Instance(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace weir::engine

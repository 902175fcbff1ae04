#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <weir/progress.h>

#include "engine/actor.h"
#include "engine/placement/grant.h"
#include "engine/restore/clients.h"
#include "engine/restore/replay.h"

namespace weir::engine {

/// Keeps this instance's copies of other instances' tasks up to date: its standbys, and those that
/// it is heir to. One thread uses it.
///
/// A feed that has fallen silent may only be cut off. So the follower asks the broker for the ends
/// of its changelogs every second, and a copy is as current as the last end that it has reached.
class Follower {
 public:
  Follower(const Services& services, RestoreClients& clients)
      : services_(services), clients_(clients) {}

  /// Each task comes with whether this instance is its heir. Any other's copies are let go.
  void follow(const std::map<TaskId, bool>& tasks);

  /// Returns whether it got any further. It fails only for good.
  Result<bool> step(bool may_read_in_bulk);
  /// Closes its feeds, to open them again later.
  void start_over();

  bool idle() const { return standbys_.empty(); }
  /// It is for the caller to say which are warm.
  std::vector<StandbyProgress> progress() const;

 private:
  struct Standby {
    std::vector<std::string> stores;
    bool heir = false;
    std::vector<std::unique_ptr<state::Copy>> copies{};
    std::vector<Replay> replays{};  ///< None until the copies are leased and surveyed.
    Backoff backoff{};
  };

  log::Outcome<> survey();
  log::Outcome<bool> advance(Standby& standby, bool may_read_in_bulk);
  std::ptrdiff_t bulk_reads() const;
  Status endure(const log::Failure& failure, Backoff& backoff);

  const Services& services_;
  RestoreClients& clients_;
  std::map<TaskId, Standby> standbys_;
  Instant survey_at_ = Instant::min();
  Backoff survey_backoff_;
};

}  // namespace weir::engine

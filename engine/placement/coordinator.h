#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <weir/log_level.h>
#include <weir/result.h>
#include <weir/types.h>

#include "engine/clock.h"
#include "engine/log/log.h"
#include "engine/placement/grant.h"
#include "engine/placement/profile.h"

namespace weir::engine {

struct CoordinatorOptions {
  std::string control_topic{};  ///< One partition.
  std::string slot_topic{};
  std::int32_t slots = 0;
  /// How long to wait for a generation's plan before forcing another generation.
  Duration plan_patience{15'000};

  /// None of these may block. All are called from step().
  std::function<Profile()> profile{};
  /// A generation has begun, so every earlier grant is void.
  std::function<void(log::Generation)> on_generation{};
  std::function<void(std::shared_ptr<const Grant>)> on_grant{};
  /// On the leader: the transactional ids of members that have gone, for the caller to fence.
  std::function<void(std::vector<std::string>)> on_departed{};
  /// No plan before this offset of the control topic is later than the last grant's.
  std::function<void(NextOffset)> on_unchallenged{};
  log::Waker waker{};
  LogSink log{};
};

/// Takes part in the group and turns each generation into a grant. It replaces clients that die.
/// Destroying it leaves the group. One thread at a time may use it.
class Coordinator {
 public:
  Coordinator(log::Log& log, const Clock& clock, CoordinatorOptions options);
  ~Coordinator();

  /// Does what is due, and returns whether anything happened. To be called when woken, and at least
  /// every 100 ms. It blocks only before it has joined. An error stops the application.
  Result<bool> step();

  /// The application's input topics, which it subscribes to so that their offsets never expire.
  /// Called before the first step, and again whenever they change.
  void set_inputs(std::vector<std::string> topics);

  /// Starts a new generation, unless one later than `stale` has already begun.
  void force_generation_after(log::Generation stale);

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace weir::engine

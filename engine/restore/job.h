#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/restore/clients.h"
#include "engine/restore/replay.h"
#include "engine/restore/restorer.h"

namespace weir::engine {

/// The recovery of one task. The order is what makes offsets and stores agree:
///
/// 1. Lease the copies, so that whichever worker last had them has finished writing.
/// 2. Read the stable offsets. After that, the previous owner can commit nothing more.
/// 3. Read where the changelogs end, and replay them to there.
/// 4. Read the offsets again. If they moved, a later owner is at work; start over.
class RestoreJob {
 public:
  RestoreJob(const Services& services, RestoreClients& clients, RecoveryRequest request);

  /// Returns whether it got any further. After a failure it has to start over.
  log::Outcome<bool> step(bool may_start_bulk_read);
  /// Keeps what has been replayed so far.
  void start_over();

  bool reading_in_bulk() const;
  std::int64_t remaining() const;
  bool done() const { return phase_ == Phase::kDone; }
  Recovered take_result();

 private:
  enum class Phase : std::uint8_t { kLeasing, kSurveying, kReplaying, kDone };

  log::Outcome<> survey();
  log::Outcome<> find_starting_points(std::span<const log::Watermarks> extents);
  log::Outcome<> check_offsets_unchanged();

  const Services& services_;
  RestoreClients& clients_;
  RecoveryRequest request_;
  std::vector<TopicPartition> inputs_;
  Phase phase_ = Phase::kLeasing;
  Recovered result_;
  log::Checkpoints offsets_;
  std::vector<Replay> replays_;  // Those with something to read. The last is read first.
};

}  // namespace weir::engine

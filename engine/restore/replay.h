#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "engine/deploy/provision.h"
#include "engine/log/log.h"
#include "engine/services.h"
#include "state/local_state.h"

namespace weir::engine {

/// Why a copy cannot be caught up and has to be rebuilt, or null if it can.
const char* why_unusable(const state::CopyPosition& position, const Changelog& changelog,
                         log::Watermarks extent, Timestamp now);

/// Stages in `batch` the records that the feed has at hand, up to one batch's worth and short of
/// `end`, and returns the position that they bring the copy to. Those with no key are passed over.
NextOffset stage_fetched(log::Feed& feed, state::Copy& copy, state::Disk::Batch& batch,
                         std::optional<NextOffset> end);

/// Brings one copy up to the end that its changelog had at a given moment.
class Replay {
 public:
  /// Wipes the copy if it cannot be trusted.
  Replay(const Services& services, state::Copy& copy, log::Watermarks extent);

  std::int64_t remaining() const { return end_.value - position_.next.value; }
  bool reading() const { return feed_ != nullptr; }

  /// Applies what has been fetched, up to one batch, and returns whether it got any further.
  log::Outcome<bool> step(log::Consumer& consumer);

 private:
  const Services* services_;
  state::Copy* copy_;
  TopicPartition changelog_;
  state::CopyPosition position_;
  NextOffset end_;
  std::unique_ptr<log::Feed> feed_;
};

}  // namespace weir::engine

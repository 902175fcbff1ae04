#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/deploy/provision.h"
#include "engine/log/log.h"
#include "engine/restore/fetched_writes.h"
#include "engine/services.h"
#include "state/local_state.h"

namespace weir::engine {

/// How many recoveries may read a long changelog at once, and how many standbys.
inline constexpr std::ptrdiff_t kMostBulkReads = 2;

/// Adds to `copies` those of `stores` that it lacks. False while someone else still holds one.
bool lease_all(state::LocalState& state, std::span<const std::string> stores, Partition partition,
               std::vector<std::unique_ptr<state::Copy>>& copies);

/// Why a copy cannot be caught up and has to be rebuilt, or null if it can.
const char* why_unusable(const state::CopyPosition& position, const Changelog& changelog,
                         log::Watermarks extent, Timestamp now);

/// Brings one copy up to an end that its changelog has had.
class Replay {
 public:
  enum class Until : std::uint8_t {
    kEnd,
    kDropped,  ///< It reads on, and the ends only tell how current the copy is.
  };

  /// The changelog had this extent at `seen_at` or later. Wipes the copy if it cannot be trusted.
  Replay(const Services& services, state::Copy& copy, log::Watermarks extent, Timestamp seen_at,
         Until until);

  /// Takes a later end for its goal, once it has reached the last.
  void aim_at(NextOffset end, Timestamp seen_at);

  /// Applies what has been fetched, up to one batch, and returns whether it got any further. A
  /// bulk read holds a batch and a fetch in memory, so the caller limits how many there are.
  log::Outcome<bool> step(log::Consumer& consumer, bool may_start_bulk_read);

  bool reading() const { return feed_ != nullptr; }
  bool reading_in_bulk() const { return in_bulk_; }
  bool reached_end() const { return position_.next >= end_; }
  /// Offsets still to read, as far as is known.
  std::int64_t remaining() const;
  /// The copy has all that was committed before this. None until it has reached an end.
  std::optional<Timestamp> complete_at() const { return complete_at_; }

 private:
  void note_if_complete();
  void write();

  const Services* services_;
  state::Copy* copy_;
  const Changelog* changelog_;
  Until until_;

  state::CopyPosition position_;  ///< On the disk.
  NextOffset taken_;              ///< Counting `writes_` too.
  NextOffset end_;
  Timestamp end_seen_at_;
  std::optional<Timestamp> complete_at_;

  FetchedWrites writes_;
  std::unique_ptr<log::Feed> feed_;
  bool in_bulk_ = false;
};

}  // namespace weir::engine

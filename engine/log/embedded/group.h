#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "engine/clock.h"
#include "engine/log/embedded/topics.h"
#include "engine/log/log.h"

namespace weir::log::embedded {

/// Never used twice in a group, so a member that was evicted comes back as another.
enum class MemberId : std::uint64_t { kNone };

struct GroupToken final : Token {
  GroupToken(MemberId id, Generation of) : member(id), generation(of) {}

  MemberId member;
  Generation generation;
};

struct Subscription {
  std::string slot_topic;
  std::set<std::string> others;

  friend bool operator==(const Subscription&, const Subscription&) = default;
};

/// What the group can tell of the process that a member lives in.
struct Heartbeat {
  Duration session_timeout{};
  std::optional<engine::Instant> stopped_at{};
};

/// A consumer group under the classic protocol. As in Kafka, a rebalance waits for each silent
/// member to come back or be evicted, and the old generation stays valid until then.
class Group {
 public:
  explicit Group(const Topics& topics) : topics_(topics) {}

  /// `heartbeat` and `waker` must last until the member leaves or is abandoned.
  MemberId join(Subscription subscription, const Heartbeat& heartbeat, const Waker& waker);
  void resubscribe(MemberId id, Subscription subscription);
  void leave(MemberId id);
  /// The member's process is gone, and only its session's end will tell the group.
  void abandon(MemberId id);
  bool has(MemberId id) const { return members_.contains(id); }
  std::optional<Assignment> take_assignment(MemberId id);

  /// Kafka checks the member and the generation, and never what the member was assigned.
  bool accepts(const GroupToken& token) const;

  void topic_changed(const std::string& name);
  /// Evicts members whose session is over, and completes a rebalance if it can.
  void advance(engine::Instant now);

  bool rebalancing() const { return rebalancing_; }
  Checkpoints& offsets() { return offsets_; }

 private:
  struct Seat {
    Subscription subscription;
    const Heartbeat* heartbeat = nullptr;
    const Waker* waker = nullptr;
    Heartbeat last_heartbeat{};  ///< Stands in for that of an abandoned member.
    std::optional<Assignment> news{};
  };

  void start_generation();

  const Topics& topics_;
  std::map<MemberId, Seat> members_;
  std::uint64_t joins_ = 0;
  Generation generation_{0};
  bool rebalancing_ = false;
  Checkpoints offsets_;
};

}  // namespace weir::log::embedded

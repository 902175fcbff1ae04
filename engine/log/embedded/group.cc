#include "engine/log/embedded/group.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

namespace weir::log::embedded {
namespace {

void wake(const Waker* waker) {
  if (waker != nullptr && *waker) (*waker)();
}

/// Kafka's range assignor: consecutive runs, of which the first few are longer by one.
std::vector<Partition> range_of(std::int32_t rank, std::int32_t members, std::int32_t partitions) {
  const auto first_of = [&](std::int32_t nth) {
    return (nth * (partitions / members)) + std::min(nth, partitions % members);
  };
  std::vector<Partition> range;
  for (std::int32_t slot = first_of(rank); slot < first_of(rank + 1); ++slot) {
    range.push_back({slot});
  }
  return range;
}

}  // namespace

MemberId Group::join(Subscription subscription, const Heartbeat& heartbeat, const Waker& waker) {
  const MemberId id{++joins_};
  members_.emplace(id, Seat{std::move(subscription), &heartbeat, &waker});
  rebalancing_ = true;
  return id;
}

void Group::resubscribe(MemberId id, Subscription subscription) {
  Subscription& current = members_.at(id).subscription;
  if (current == subscription) return;
  current = std::move(subscription);
  rebalancing_ = true;
}

void Group::leave(MemberId id) {
  if (members_.erase(id) > 0) rebalancing_ = true;
}

void Group::abandon(MemberId id) {
  if (!has(id)) return;
  Seat& seat = members_.at(id);
  seat.last_heartbeat = *seat.heartbeat;
  seat.heartbeat = &seat.last_heartbeat;
  seat.waker = nullptr;
}

std::optional<Assignment> Group::take_assignment(MemberId id) {
  return std::exchange(members_.at(id).news, std::nullopt);
}

bool Group::accepts(const GroupToken& token) const {
  return has(token.member) && token.generation == generation_;
}

void Group::topic_changed(const std::string& name) {
  for (const auto& [id, seat] : members_) {
    rebalancing_ |= seat.subscription.slot_topic == name || seat.subscription.others.contains(name);
  }
}

void Group::advance(engine::Instant now) {
  bool waiting = false;
  for (auto member = members_.begin(); member != members_.end();) {
    const Heartbeat& heartbeat = *member->second.heartbeat;
    if (heartbeat.stopped_at && now - *heartbeat.stopped_at >= heartbeat.session_timeout) {
      wake(member->second.waker);  // So that it polls, and rejoins, as soon as it runs again.
      member = members_.erase(member);
      rebalancing_ = true;
    } else {
      waiting |= heartbeat.stopped_at.has_value();
      ++member;
    }
  }
  if (rebalancing_ && !waiting) start_generation();
}

void Group::start_generation() {
  rebalancing_ = false;
  ++generation_.value;
  std::map<std::string, std::int32_t> takers;
  for (const auto& [id, seat] : members_) ++takers[seat.subscription.slot_topic];
  std::map<std::string, std::int32_t> served;
  for (auto& [id, seat] : members_) {
    const std::string& topic = seat.subscription.slot_topic;
    seat.news = {generation_, range_of(served[topic]++, takers[topic], topics_.partitions(topic)),
                 std::make_shared<GroupToken>(id, generation_)};
    wake(seat.waker);
  }
}

}  // namespace weir::log::embedded

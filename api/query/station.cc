#include "api/query/station.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "engine/cut/board.h"
#include "engine/placement/control_record.h"

namespace weir::query {

std::shared_ptr<const engine::Grant> Station::grant() const {
  return home.with([](const engine::ServedState& state) { return state.grant(); });
}

std::optional<Cut> Station::cut(std::size_t node) const {
  return home.with(
      [&](const engine::ServedState& state) { return state.services().cuts.of_node(node); });
}

std::string Station::timeline_name(std::size_t node) const {
  return home.with([&](const engine::ServedState& state) {
    const std::vector<engine::Timeline>& all = state.services().cuts.timelines().all();
    return std::ranges::find(all, node, &engine::Timeline::node)->name;
  });
}

bool Station::pass_time(Duration span) const {
  if (run_a_little) return run_a_little();
  if (home.attached()) std::this_thread::sleep_for(span);
  return home.attached();
}

Patience::Patience(const Station& station, const Call& call) : station_(station), call_(call) {
  const RealClock::time_point now = RealClock::now();
  // It gives up a little early, so that the caller hears why and not only that its time is up.
  constexpr RealClock::duration kLongestMargin = Duration{100};
  ends_ = call.deadline ? *call.deadline - std::min((*call.deadline - now) / 10, kLongestMargin)
                        : now + station.limits.wait;
  if (station.run_a_little) ends_ = RealClock::time_point::max();
}

Outcome<> Patience::endure(QueryError obstacle) {
  constexpr Duration kLongestPause{16};
  if (RealClock::now() >= ends_) return obstacle;
  if (call_.cancelled()) return call_.ending();
  if (station_.pass_time(std::exchange(pause_, std::min(pause_ * 2, kLongestPause)))) return {};
  if (station_.home.attached()) return obstacle;
  return QueryError{QueryFault::kUnavailable, "this instance has stopped"};
}

Outcome<std::shared_ptr<const engine::Grant>> await_grant(const Station& station,
                                                          const Call& call) {
  for (Patience patience(station, call);;) {
    if (auto grant = station.grant()) return grant;
    const Outcome<> waited =
        patience.endure({QueryFault::kUnavailable, "this instance has not joined its group yet"});
    if (!waited) return waited.error();
  }
}

Outcome<std::int32_t> partitions_of(const ServedStore& store, const Station& station,
                                    const Call& call) {
  const auto grant = await_grant(station, call);
  if (!grant) return grant.error();
  const auto owners = (*grant)->plan->owners.find(store.stage);
  if (owners == (*grant)->plan->owners.end() || owners->second.empty()) {
    return failure(QueryFault::kUnavailable, "no instance runs the stage '{}' yet", store.stage);
  }
  return static_cast<std::int32_t>(owners->second.size());
}

}  // namespace weir::query

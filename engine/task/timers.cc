#include "engine/task/timers.h"

#include <algorithm>

namespace weir::engine {

void Timers::set(std::size_t owner, const Timer& timer) {
  cancel(owner, timer.id);
  timers_[{owner, timer.id}] = timer;
  queue(timer.domain).insert({timer.due, {owner, timer.id}});
}

void Timers::cancel(std::size_t owner, std::uint64_t id) {
  if (const auto removed = timers_.extract({owner, id})) {
    queue(removed.mapped().domain).erase({removed.mapped().due, removed.key()});
  }
}

std::optional<Timers::Fired> Timers::take_due(TimeDomain domain, Timestamp now) {
  if (queue(domain).empty() || queue(domain).begin()->first > now) return std::nullopt;
  const Key key = queue(domain).begin()->second;
  Fired fired{key.first, timers_.at(key)};
  if (fired.timer.every > Duration::zero()) {
    Timer next = fired.timer;
    next.due += ((now - next.due) / next.every + 1) * next.every;
    set(fired.owner, next);
  } else {
    cancel(fired.owner, fired.timer.id);
  }
  return fired;
}

std::optional<Timestamp> Timers::last_deadline(bool repeating_too) const {
  std::optional<Timestamp> last;
  for (const auto& [key, timer] : timers_) {
    if (timer.domain != TimeDomain::kWallClock) continue;
    if (repeating_too || timer.every <= Duration::zero()) last = std::max(last, {timer.due});
  }
  return last;
}

}  // namespace weir::engine

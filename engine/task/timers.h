#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include <weir/processor.h>

namespace weir::engine {

/// The timers of one task's operators. They fire by due time, then by owner, then by id.
class Timers {
 public:
  struct Fired {
    std::size_t owner;
    Timer timer;
  };

  void set(std::size_t owner, const Timer& timer);
  void cancel(std::size_t owner, std::uint64_t id);

  std::optional<Timestamp> next_due(TimeDomain domain) const {
    const Queue& queue = queues_[static_cast<std::size_t>(domain)];
    if (queue.empty()) return std::nullopt;
    return queue.begin()->first;
  }

  /// Removes the first timer that is due, or moves it to its next round if it repeats.
  std::optional<Fired> take_due(TimeDomain domain, Timestamp now);

  /// When the last wall-clock timer is due.
  std::optional<Timestamp> last_deadline(bool repeating_too) const;

 private:
  using Key = std::pair<std::size_t, std::uint64_t>;
  using Queue = std::set<std::pair<Timestamp, Key>>;

  Queue& queue(TimeDomain domain) { return queues_[static_cast<std::size_t>(domain)]; }

  std::map<Key, Timer> timers_;
  std::array<Queue, 2> queues_;
};

}  // namespace weir::engine

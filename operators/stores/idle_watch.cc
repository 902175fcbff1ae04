#include "operators/stores/idle_watch.h"

#include <algorithm>
#include <cstdint>

namespace weir::detail {
namespace {

constexpr std::uint64_t kWakingTimer = 0;
constexpr std::uint64_t kLastDeadlineTimer = 1;

// Each waking asks the broker for its end offsets.
constexpr Duration kShortestSleep{100};

}  // namespace

IdleWatch::IdleWatch(Context& context, Duration timeout) : context_(context), timeout_(timeout) {
  hear();
}

void IdleWatch::start_waiting() {
  heard_at_ = context_.now();
  sample_.reset();
  wake_by(heard_at_ + timeout_);
}

void IdleWatch::wake_by(Timestamp time) {
  if (wakes_at_ && *wakes_at_ <= time) return;
  wakes_at_ = time;
  context_.set_timer({.id = kWakingTimer, .due = time, .action = [this] { wake(); }});
}

void IdleWatch::wake() {
  wakes_at_.reset();
  if (context_.now() < heard_at_ + timeout_) return wake_by(heard_at_ + timeout_);
  sample_ = context_.sample_input_ends();
}

std::optional<Timestamp> IdleWatch::advance(FunctionRef<std::optional<Deadlines>()> deadlines) {
  if (!sample_ || !context_.has_read_to(*sample_)) return std::nullopt;
  const std::optional<Deadlines> due = deadlines();
  const Timestamp now = context_.now();
  if (due && due->first <= now - timeout_) return std::min(now - timeout_, due->last);

  sample_.reset();
  if (due) {
    wake_by(std::max(due->first + timeout_, now + kShortestSleep));
    // When a finite input ends, time leaps to the latest timer.
    context_.set_timer({.id = kLastDeadlineTimer, .due = due->last + timeout_, .action = [] {}});
  }
  return std::nullopt;
}

}  // namespace weir::detail

#include "api/testing/solo.h"

#include <chrono>

namespace weir::harness {

using engine::Pace;

Result<Pace> Solo::step() {
  constexpr Duration kPause{10};
  constexpr Duration kLongestWait = std::chrono::minutes(10);
  if (!stepper_) {
    if (Status started = start(); !started) return started.error();
  }

  Result<Pace> pace = stepper_->step();
  if (machine_.log()->severed() || (pace && *pace == Pace::kBusy && is_time_to_crash(2))) {
    crash(false);
    return Pace::kBusy;
  }
  if (!pace) return pace;
  waited_ = *pace == Pace::kWaiting ? waited_ + kPause : Duration::zero();
  if (waited_ > kLongestWait) return Error{"the application is stuck"};
  if (*pace == Pace::kWaiting) world_.clock.advance(kPause);
  return pace;
}

Status Solo::start() {
  // Frequent commits put commits, and so crashes, in many places.
  constexpr std::int32_t kStepsPerCommit = 4;
  // With no session timeout, a restart takes no virtual time.
  const log::Outcome<> started = machine_.start(
      world_.settings, {.session_timeout = Duration::zero(),
                        .mishap = [this](log::Call call) { return mishap_at(call); }});
  if (!started) return Error{started.error().message};
  stepper_.emplace(*machine_.instance(), kStepsPerCommit);
  return {};
}

void Solo::crash(bool lose_disk) {
  stepper_.reset();
  machine_.crash(random_());
  if (lose_disk) machine_.replace_disk();
  ++restarts_;
}

Status Solo::upgrade() {
  stepper_.reset();
  ++restarts_;
  return machine_.stop();
}

// Half the crashes fall between steps, and half inside commits.
bool Solo::is_time_to_crash(std::int32_t rarity) {
  if (steps_between_crashes_ == 0 || !stepper_) return false;
  return random_() % static_cast<std::uint64_t>(steps_between_crashes_ * rarity) == 0;
}

log::Mishap Solo::mishap_at(log::Call call) {
  if ((call != log::Call::kSendOffsets && call != log::Call::kCommit) || !is_time_to_crash(1)) {
    return log::Mishap::kNone;
  }
  return random_() % 2 == 0 ? log::Mishap::kCrashBefore : log::Mishap::kCrashAfter;
}

}  // namespace weir::harness

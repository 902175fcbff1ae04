#include "engine/executor/stepper.h"

#include <algorithm>
#include <ranges>

namespace weir::engine {

Stepper::Stepper(Instance& instance, std::int32_t steps_per_commit)
    : instance_(instance), actors_(instance.workers()), steps_per_commit_(steps_per_commit) {
  for (Actor* helper : instance.helpers()) actors_.push_back(helper);
}

// The helpers go first, so that a global table has what was written before the stream's records.
Result<bool> Stepper::step_each() {
  bool busy = false;
  for (Actor* actor : actors_ | std::views::reverse) {
    Result<bool> stepped = catching_fatal([&] { return actor->step(); });
    if (!stepped) return stepped;
    busy |= *stepped;
  }
  return busy;
}

Result<Pace> Stepper::step() {
  if (++steps_ % steps_per_commit_ == 0) instance_.commit_soon();
  Result<bool> busy = step_each();
  if (busy && !*busy && !instance_.settled()) {
    instance_.commit_soon();
    busy = step_each();
  }
  if (!busy) return busy.error();
  if (*busy) return Pace::kBusy;
  return instance_.settled() ? Pace::kSettled : Pace::kWaiting;
}

Status Stepper::finish() {
  for (Actor* actor : actors_) {
    if (Status finished = catching_fatal([&] { return actor->finish(); }); !finished)
      return finished;
  }
  return {};
}

Status drain(VirtualClock& clock, detail::FunctionRef<Result<std::vector<Instance*>>()> settle) {
  // A timer may set another for ever, and a repeating one fires only once more.
  constexpr int kMostRounds = 64;
  for (int round = 0;; ++round) {
    const Result<std::vector<Instance*>> instances = settle();
    if (!instances) return instances.error();
    std::optional<Timestamp> deadline;
    for (const Instance* instance : *instances) {
      deadline = std::max(deadline, instance->last_deadline(round == 0));
    }
    if (deadline && round < kMostRounds) {
      clock.advance(std::max(*deadline - clock.now(), Duration::zero()));
      continue;
    }
    for (const Instance* instance : *instances) {
      if (Status drained = instance->check_drained(); !drained) return drained;
    }
    return {};
  }
}

}  // namespace weir::engine

#pragma once

#include <cstdint>
#include <vector>

#include <weir/detail/function_ref.h>
#include <weir/result.h>

#include "engine/clock.h"
#include "engine/instance.h"

namespace weir::engine {

enum class Pace : std::uint8_t {
  kBusy,
  kWaiting,  ///< Nothing happens until time passes.
  kSettled,  ///< Nothing happens until there is more input, or a timer falls due.
};

/// Runs an instance's actors in turn on the caller's thread. Its clock may be standing still, so it
/// commits by counting steps, and whenever there is nothing else to do.
class Stepper {
 public:
  Stepper(Instance& instance, std::int32_t steps_per_commit);

  Result<Pace> step();
  /// Shuts the instance down cleanly.
  Status finish();

 private:
  Result<bool> step_each();

  Instance& instance_;
  std::vector<Actor*> actors_;
  std::int32_t steps_per_commit_;
  std::int32_t steps_ = 0;
};

/// Ends a finite input: moves the clock past every timer, and asks whether anything is unfinished.
/// `settle` steps until the instances are settled, and returns them; they may be new each time.
Status drain(VirtualClock& clock, detail::FunctionRef<Result<std::vector<Instance*>>()> settle);

}  // namespace weir::engine

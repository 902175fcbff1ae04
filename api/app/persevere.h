#pragma once

#include <thread>
#include <utility>

#include <weir/detail/function_ref.h>
#include <weir/result.h>

#include "engine/clock.h"
#include "engine/log/log.h"

namespace weir::app {

/// Makes an attempt until it works, fails for good, or runs out of time.
template <class T>
Result<T> persevere(Duration timeout, detail::FunctionRef<log::Outcome<T>()> attempt) {
  const engine::SystemClock clock;
  const engine::Instant deadline = clock.instant() + timeout;
  for (;;) {
    log::Outcome<T> outcome = attempt();
    if (outcome) return *std::move(outcome);
    std::this_thread::sleep_for(Duration{200});
    if (outcome.error().fault == log::Fault::kPermanent || clock.instant() >= deadline) {
      return Error{outcome.error().message};
    }
  }
}

}  // namespace weir::app

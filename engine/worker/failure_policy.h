#pragma once

#include "engine/log/log.h"

namespace weir::engine {

/// What a worker does about a failure, beyond discarding all its uncommitted work.
struct Remedy {
  bool replace_clients = false;  ///< The transaction's outcome is unknown; go on as after a crash.
  bool await_grant = false;      ///< The tasks may be someone else's by now.
  bool stop = false;
  Duration pause{};
};

/// A leader that is fencing a producer tries again every 500 ms until it finds no transaction open.
/// If the owner came back sooner than that, the two would fence each other without end.
constexpr Duration kPauseAfterFence{750};

constexpr Remedy remedy_for(log::Fault fault) {
  switch (fault) {
    case log::Fault::kRetriable:
    case log::Fault::kAbortable:
    // A worker that has lost its task may find its input purged. Recovery tells that from real
    // loss.
    case log::Fault::kOutOfRange:
      return {};
    case log::Fault::kStaleToken:
      return {.await_grant = true};
    case log::Fault::kClientDead:
      return {.replace_clients = true, .pause = kPauseAfterFence};
    case log::Fault::kPermanent:
      break;
  }
  return {.stop = true};
}

}  // namespace weir::engine

#pragma once

#include "engine/log/log.h"

namespace weir::engine {

/// What a worker does about a failure, beyond discarding all its uncommitted work.
struct Remedy {
  bool replace_clients = false;  ///< The transaction's outcome is unknown; go on as after a crash.
  bool await_grant = false;      ///< The tasks may be someone else's by now.
  bool stop = false;
};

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
      return {.replace_clients = true};
    case log::Fault::kPermanent:
      break;
  }
  return {.stop = true};
}

}  // namespace weir::engine

#pragma once

#include <stop_token>

#include <weir/result.h>

#include "engine/instance.h"

namespace weir::engine {

/// Runs each of an instance's actors on a thread of its own, until `stop` is requested or one of
/// them fails. Returns when all have finished, with the first error.
Status run_on_threads(Instance& instance, std::stop_source stop);

}  // namespace weir::engine

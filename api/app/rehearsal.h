#pragma once

#include <weir/program.h>
#include <weir/result.h>

#include "api/app/invocation.h"

namespace weir::app {

/// Runs a program on a capture, or as a dry run on real brokers. Either way it writes only to an
/// embedded log, from which the output is printed, and its state dies with it.
Status rehearse(const Program& program, const Invocation& asked);

}  // namespace weir::app

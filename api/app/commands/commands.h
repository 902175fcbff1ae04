#pragma once

#include <weir/program.h>
#include <weir/result.h>

#include "api/app/invocation.h"

namespace weir::app {

/// Runs `describe`, `plan`, `doctor` or `reset`, and prints its report. May throw Fatal.
Status run_command(const Program& program, const Invocation& asked);

}  // namespace weir::app

#pragma once

#include <string>

#include <weir/log_level.h>

namespace weir::app {

/// Writes lines of `least` and above to standard error. It touches no global logger.
LogSink console_log(const std::string& name, LogLevel least);

}  // namespace weir::app

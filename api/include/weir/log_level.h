#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace weir {

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarning, kError };

/// Receives Weir's log, a line at a time, from any thread.
using LogSink = std::function<void(LogLevel, std::string_view)>;

}  // namespace weir

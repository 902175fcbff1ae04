#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <weir/log_level.h>

namespace weir::log::kafka {

/// Passes the log lines of all of a Log's clients to the sink: with no secrets, and with no flood
/// when a dozen of them lose the same broker. Thread-safe.
class Reporter {
 public:
  using TimePoint = std::chrono::steady_clock::time_point;

  /// Of the lines with one facility and level, only the first in this time is passed on.
  static constexpr std::chrono::seconds kQuietTime{10};

  Reporter(LogSink sink, std::vector<std::string> secrets);

  void report(LogLevel level, std::string_view facility, std::string_view text,
              TimePoint now = std::chrono::steady_clock::now());
  std::string redact(std::string_view text) const;
  /// On return the sink is not running, and will not be called again.
  void close();

 private:
  struct Throttle {
    TimePoint quiet_until{};
    std::size_t held_back = 0;
  };

  std::vector<std::string> secrets_;
  std::mutex mutex_;
  LogSink sink_;
  std::map<std::pair<LogLevel, std::string>, Throttle> throttles_;
};

}  // namespace weir::log::kafka

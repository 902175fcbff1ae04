#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <map>
#include <mutex>
#include <string>

#include <fmt/chrono.h>

namespace weir::chaos {

/// Only a failing run waits this long for anything.
inline constexpr std::chrono::seconds kPatience{300};

/// Prints the faults as they happen, and counts those that are known to have hit. Thread-safe.
class Journal {
 public:
  static void say(const std::string& line) {
    fmt::print("{:%T} {}\n", fmt::localtime(std::time(nullptr)), line);
    (void)std::fflush(stdout);
  }

  void hit(const std::string& kind, const std::string& evidence) {
    say(fmt::format("{} hit: {}", kind, evidence));
    const std::scoped_lock lock{mutex_};
    ++hits_[kind];
  }

  std::map<std::string, std::int64_t> hits() const {
    const std::scoped_lock lock{mutex_};
    return hits_;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::int64_t> hits_;
};

}  // namespace weir::chaos

#pragma once

#include <atomic>
#include <chrono>

#include <weir/types.h>

namespace weir::engine {

/// For deadlines and intervals. Unlike the time of day, it never jumps.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

/// The clock port. Safe to read from any thread.
class Clock {
 public:
  virtual ~Clock() = default;

  virtual Timestamp now() const = 0;
  virtual Instant instant() const = 0;
};

class SystemClock final : public Clock {
 public:
  Timestamp now() const override {
    return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
  }
  Instant instant() const override {
    return std::chrono::time_point_cast<Duration>(std::chrono::steady_clock::now());
  }
};

/// Time that passes only when told to.
class VirtualClock final : public Clock {
 public:
  explicit VirtualClock(Timestamp start = {}) : now_(start) {}

  Timestamp now() const override { return now_; }
  Instant instant() const override { return Instant{now().time_since_epoch()}; }

  void advance(Duration by) { now_ = now() + by; }

 private:
  std::atomic<Timestamp> now_;
};

}  // namespace weir::engine

#pragma once

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <mutex>

#include <weir/result.h>
#include <weir/types.h>

#include "engine/clock.h"

namespace weir::engine {

/// Wakes one sleeper. A ring with nobody asleep ends the next sleep at once.
class Bell {
 public:
  void ring() {
    {
      const std::scoped_lock lock(mutex_);
      rung_ = true;
    }
    changed_.notify_one();
  }

  void sleep(Duration at_most) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, at_most, [&] { return rung_; });
    rung_ = false;
  }

  std::function<void()> ringer() {
    return [this] { ring(); };
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool rung_ = false;
};

/// A part of the engine that makes progress in bounded steps and never sleeps. In production each
/// has a thread; in captures, tests and simulation they take turns on one.
class Actor {
 public:
  virtual ~Actor() = default;

  /// Returns whether it did anything. An error, like a thrown Fatal, stops the application.
  virtual Result<bool> step() = 0;
  /// How long it can be left alone if its bell does not ring.
  virtual Duration patience() const { return Duration{100}; }
  /// Its last call, unless it was the one that failed.
  virtual Status finish() { return {}; }

  Bell& bell() { return bell_; }

 private:
  Bell bell_;
};

/// Makes one of an actor's calls, and turns a thrown Fatal into its error.
template <class Call>
auto catching_fatal(const Call& call) -> decltype(call()) {
  try {
    return call();
  } catch (const Fatal& fatal) {
    return Error{fatal.what()};
  }
}

/// Spaces out the retries of something that keeps failing. The first is immediate.
class Backoff {
 public:
  bool ready(Instant now) const { return now >= not_before_; }

  void failed(Instant now) {
    not_before_ = now + delay_;
    delay_ = std::clamp(delay_ * 2, kShortest, kLongest);
  }

  void succeeded() { *this = {}; }

 private:
  static constexpr Duration kShortest{20};
  static constexpr Duration kLongest{2'000};

  Instant not_before_ = Instant::min();
  Duration delay_{0};
};

}  // namespace weir::engine

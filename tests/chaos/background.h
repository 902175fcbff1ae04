#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <stop_token>
#include <utility>

namespace weir::chaos {

/// Does a step again and again on a thread of its own, until it is finished or destroyed.
class Background {
 public:
  explicit Background(std::function<void()> step)
      : ended_(std::async(std::launch::async, [step = std::move(step), stop = stop_.get_token()] {
          while (!stop.stop_requested()) step();
        })) {}
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() { stop_.request_stop(); }

  /// Lets the current step be the last.
  void finish() { stop_.request_stop(); }

  /// Throws what a step threw, if one has.
  bool has_ended() const {
    if (ended_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    ended_.get();
    return true;
  }

 private:
  std::stop_source stop_;
  std::shared_future<void> ended_;
};

}  // namespace weir::chaos

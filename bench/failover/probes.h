#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <random>
#include <string>

#include <weir/types.h>

#include "engine/log/log.h"

namespace weir::bench::failover {

inline constexpr std::int32_t kTasks = 4;

Timestamp wall_time();

/// A contender's input and output. It probes each task 50 times a second, and throws unless each
/// probe is answered once, in order, with the right count and the entry that its key was given.
class Probes {
 public:
  /// Creates the topics, and writes the input that fills this many entries.
  Probes(const std::string& brokers, const std::string& name, std::int64_t entries);

  /// Sends the probes that are due, unless stopped, and takes the answers that have come.
  void pump();
  void stop() { stopped_ = true; }

  /// Starts a measurement. The next three count from here.
  void mark();
  /// Whether every task has answered a probe that was sent since.
  bool resumed() const;
  /// When the last of them first did.
  Timestamp resumed_at() const;
  /// The longest that any task went without answering.
  Duration longest_pause() const;

  /// How many probes await their answers.
  std::int64_t unanswered() const { return sent_ - answered_; }
  std::int64_t answered() const { return answered_; }

 private:
  struct Probe {
    std::int64_t serial = 0;
    std::uint64_t key = 0;
    std::uint64_t count = 0;
  };

  struct Lane {
    std::unique_ptr<log::Feed> output;
    std::deque<Probe> awaited;
    Timestamp last_answer{};
    Timestamp resumed_at = Timestamp::max();
  };

  void send(std::int32_t task);
  void take_answers(Lane& lane);

  std::string input_;
  std::int64_t entries_;
  std::unique_ptr<log::Log> log_;
  std::unique_ptr<log::Producer> producer_;
  std::unique_ptr<log::Consumer> consumer_;
  std::array<Lane, kTasks> lanes_;
  std::mt19937_64 random_;
  std::map<std::uint64_t, std::uint64_t> counts_;
  Timestamp next_round_{};
  bool stopped_ = false;
  std::int64_t sent_ = 0;
  std::int64_t answered_ = 0;
  std::int64_t marked_ = 0;
  Duration longest_pause_{};
};

}  // namespace weir::bench::failover

#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/versus/job.h"
#include "bench/versus/runner.h"
#include "engine/log/log.h"

namespace weir::bench {

/// From a contender's first commit to its last, which leaves its start-up out.
struct Stretch {
  double share = 0;  ///< Of the input, that was read in it.
  std::chrono::steady_clock::duration time{};
  std::chrono::nanoseconds cpu{};  ///< With what it then spends on writes that it had put off.
};

/// Watches one run through the broker and the kernel alone, so all contenders are timed alike.
class Observer {
 public:
  /// Forgets the process's earlier peak of memory.
  Observer(const Input& input, Runner& runner, std::string run);

  /// Returns once the input and the internal topics are committed to their ends and the output has
  /// stopped growing, or once the contender has worked for `limit`.
  Stretch watch_until_done(std::chrono::steady_clock::duration limit = std::chrono::hours(24));

  std::chrono::nanoseconds cpu_time();
  double peak_mib();

 private:
  /// Sums of offsets.
  struct Progress {
    std::int64_t read = 0;
    std::int64_t passed_on = 0;
    std::int64_t written = 0;
    bool caught_up = false;

    friend bool operator==(const Progress&, const Progress&) = default;
  };

  /// Nothing while a commit is under way, or before the first.
  std::optional<Progress> look();
  void list_topics();
  std::int64_t sum_of_ends(const std::vector<TopicPartition>& places);

  std::string prefix_;
  Runner& runner_;
  std::string run_;
  std::unique_ptr<log::Log> log_;
  std::unique_ptr<log::Admin> admin_;
  std::vector<TopicPartition> inputs_;
  std::vector<TopicPartition> internal_;
  std::vector<TopicPartition> outputs_;
  std::int64_t input_size_ = 0;
};

}  // namespace weir::bench

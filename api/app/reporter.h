#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>

#include <weir/detail/function_ref.h>
#include <weir/progress.h>

#include "engine/clock.h"
#include "engine/logger.h"

namespace weir::app {

/// Every few seconds, logs what has changed in restores and in operators' notes, so that long work
/// and a long wait can both be seen.
class Reporter {
 public:
  explicit Reporter(LogSink log) : logger_(std::move(log)) {}

  void tick(detail::FunctionRef<Progress()> progress) {
    if (clock_.instant() < next_) return;
    next_ = clock_.instant() + kInterval;

    std::set<std::string> lines;
    for (const TaskProgress& task : progress().tasks) {
      const std::string name = fmt::format("task {}/{}", task.stage, task.partition.value);
      if (task.restoring) {
        const std::optional<Duration> left = task.restore_time_left;
        lines.insert(
            fmt::format("{}: restoring, {} offsets to go{}", name, task.lag,
                        left ? fmt::format(", about {} s", left->count() / 1'000 + 1) : ""));
      }
      for (const std::string& note : task.notes) lines.insert(fmt::format("{}: {}", name, note));
    }
    for (const std::string& line : lines) {
      if (!said_.contains(line)) logger_(LogLevel::kInfo, "{}", line);
    }
    said_ = std::move(lines);
  }

 private:
  static constexpr Duration kInterval{5'000};

  engine::Logger logger_;
  engine::SystemClock clock_;
  engine::Instant next_ = clock_.instant() + kInterval;
  std::set<std::string> said_;
};

}  // namespace weir::app

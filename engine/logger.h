#pragma once

#include <string>
#include <utility>

#include <fmt/core.h>

#include <weir/log_level.h>
#include <weir/record.h>
#include <weir/types.h>

namespace weir::engine {

class Logger {
 public:
  explicit Logger(LogSink sink) : sink_(std::move(sink)) {}

  template <class... Args>
  void operator()(LogLevel level, fmt::format_string<Args...> text, Args&&... args) const {
    if (sink_) sink_(level, fmt::format(text, std::forward<Args>(args)...));
  }

 private:
  LogSink sink_;
};

inline std::string describe(const TopicPartition& place) {
  return fmt::format("topic {}, partition {}", place.topic, place.partition.value);
}

inline std::string describe(const Origin& origin) {
  return fmt::format("topic {}, partition {}, offset {}", origin.topic, origin.partition.value,
                     origin.offset.value);
}

}  // namespace weir::engine

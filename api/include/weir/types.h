// The small value types that everything else is written in.
#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

using Duration = std::chrono::milliseconds;
using Timestamp = std::chrono::sys_time<Duration>;

enum class TimeDomain : std::uint8_t {
  kWallClock,
  kStreamTime,  ///< The largest timestamp that the task has read. It survives a restart.
};

/// A stretch of time. Each kind of window says whether it includes its end.
struct Window {
  Timestamp start{};
  Timestamp end{};

  friend auto operator<=>(const Window&, const Window&) = default;
};

/// Borrowed bytes, which need not be text.
using Bytes = std::string_view;
/// Kafka tells null from empty, and so does Weir.
using NullableBytes = std::optional<Bytes>;

struct Partition {
  std::int32_t value = 0;

  friend auto operator<=>(Partition, Partition) = default;
};

/// A boundary between the records of a partition: the offset at which a reader goes on.
struct NextOffset {
  std::int64_t value = 0;

  friend auto operator<=>(NextOffset, NextOffset) = default;
};

/// The place of one record in a partition.
struct Offset {
  std::int64_t value = 0;

  constexpr NextOffset before() const { return {value}; }
  constexpr NextOffset after() const { return {value + 1}; }

  friend auto operator<=>(Offset, Offset) = default;
};

/// The rank of a database transaction on its timeline. Numbers rise, with gaps; 0 is the snapshot.
struct CommitNumber {
  std::int64_t value = 0;

  friend auto operator<=>(CommitNumber, CommitNumber) = default;
};

struct TopicPartition {
  std::string topic;
  Partition partition;

  friend auto operator<=>(const TopicPartition&, const TopicPartition&) = default;
};

/// A topic that exists.
struct TopicInfo {
  std::string name;
  std::int32_t partitions = 0;

  friend bool operator==(const TopicInfo&, const TopicInfo&) = default;
};

/// A number that an operator shows among the metrics.
struct Gauge {
  std::string name;  ///< In snake_case and ending in its unit, as in "staleness_seconds".
  double value = 0;
  std::string subject{};  ///< Which store or step it is about.
};

/// Whether Kafka would take this as the name of a topic.
constexpr bool is_legal_topic(std::string_view name) {
  constexpr std::string_view kAllowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  constexpr std::size_t kLongest = 249;
  return !name.empty() && name.size() <= kLongest && name != "." && name != ".." &&
         name.find_first_not_of(kAllowed) == std::string_view::npos;
}

/// A line of the user's program. As a default argument, `Where::current()` names the caller.
struct Where {
  const char* file = "";
  int line = 0;

  static constexpr Where current(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

}  // namespace weir

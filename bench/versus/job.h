// A job that Weir and Kafka Streams both do. Its twin of the same name is in streams/.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <weir/builder.h>

#include "bench/versus/tally.h"

namespace weir::bench {

/// Every job's input is a series of events, a millisecond apart, so a result's time tells which
/// event caused it.
constexpr Timestamp time_of_event(std::int64_t index) {
  return Timestamp{Duration{1'700'000'000'001 + index}};
}

/// Where a job's input lies. Each topic's name is `prefix`, a dot and the job's word for it.
struct Input {
  std::string brokers;
  std::string prefix;
  std::int32_t partitions = 0;
};

/// Creates a job's input topics, and writes to them.
class Source {
 public:
  virtual ~Source() = default;

  /// Events are written in order, from 0.
  virtual void write(std::int64_t index) = 0;
  virtual void flush() = 0;
};

struct Job {
  std::string name;
  std::int64_t events = 0;  ///< In a full run.
  std::int64_t quick_events = 0;
  std::int64_t records_per_event = 1;
  /// Whether an event's result is due at once. That of a window which has to close is not.
  bool prompt = true;

  std::function<std::unique_ptr<Source>(const Input&)> source{};
  std::function<void(Builder&, const std::string& prefix, const std::string& output)> topology{};

  Tally::Kind kind = Tally::Kind::kStream;
  /// A naive model, which adds the results that so many events should give.
  std::function<void(std::int64_t events, Tally&)> model{};
  /// If given, only the results of which it is true are compared.
  std::function<bool(std::int64_t events, Bytes key)> is_final{};
};

/// An event that is one record.
struct Event {
  std::string_view topic;
  std::string key;
  std::string value;
};

decltype(Job::source) source_of(std::vector<std::string> topics,
                                std::function<Event(std::int64_t index)> event);

/// A number below `bound` that looks random, and is always the same for an event and a purpose.
std::int64_t draw(std::int64_t index, int purpose, std::int64_t bound);

std::string big_endian(std::int64_t number);

Job pass_through();
Job count();
Job count_large();
Job window();
Job stream_join();
Job foreign_key_join();
Job assemble();
std::vector<Job> nexmark();

/// One line of the report: a job, or several whose figures are given as a geometric mean.
struct Match {
  std::string name;
  double target = 0;  ///< Weir's records per CPU-second, over Kafka Streams'.
  std::vector<Job> jobs;
};

std::vector<Match> matches();

}  // namespace weir::bench

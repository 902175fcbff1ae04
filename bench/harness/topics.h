#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include <weir/detail/function_ref.h>
#include <weir/record.h>

#include "engine/log/log.h"

namespace weir::bench {

/// Makes, fills and reads back a benchmark's topics. It has threads, so under a Workload use it
/// only inside a step. Every method throws if it fails.
class Topics {
 public:
  explicit Topics(const std::string& brokers);

  void create(const std::string& topic, std::int32_t partitions);

  /// Writes in large lz4 batches, as a busy producer would. Call flush() after the last record.
  void write(const TopicPartition& to, const RawRecord& record);
  void flush();

  /// Shows each committed record, a partition at a time.
  void read(const std::string& topic, detail::FunctionRef<void(Partition, const RawRecord&)> visit);
  /// Shows each record of a partition as soon as it is committed, until asked to stop.
  void follow(const TopicPartition& place, const std::stop_token& stop,
              detail::FunctionRef<void(const RawRecord&)> visit);
  /// The same for every partition of a topic, from where each ends now.
  void follow_all(const std::string& topic, const std::stop_token& stop,
                  detail::FunctionRef<void(const RawRecord&)> visit);
  std::vector<std::string> names();
  /// Gives the topic's disk space back.
  void empty(const std::string& topic);

 private:
  std::map<TopicPartition, log::Watermarks> extent_of(const std::string& topic);

  std::unique_ptr<log::Log> log_;
  std::unique_ptr<log::Admin> admin_;
  std::unique_ptr<log::Producer> producer_;
};

}  // namespace weir::bench

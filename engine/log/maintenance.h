// What `plan`, `doctor` and `reset` ask of Kafka, beyond all that the engine does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "engine/log/kafka.h"
#include "engine/log/log.h"

namespace weir::log {

struct ClusterFacts {
  std::string library{};  ///< librdkafka's version.
  bool library_is_recommended = true;
  std::int32_t brokers = 0;
  std::map<std::string, std::int32_t> replicas{};  ///< By topic: the fewest of any partition.
};

class Maintenance : public Admin {
 public:
  virtual Outcome<ClusterFacts> facts() = 0;
  /// The settings of one of the brokers.
  virtual Outcome<Properties> broker_settings() = 0;
  /// How many members the application's group has.
  virtual Outcome<std::size_t> members() = 0;
  /// For each partition, where its first record of that time or later is. One with none is left
  /// out.
  virtual Outcome<std::map<TopicPartition, NextOffset>> offsets_at(
      std::span<const TopicPartition> of, Timestamp time) = 0;
  /// Kafka refuses this while the group has members.
  virtual Outcome<> set_offsets(const Checkpoints& offsets) = 0;
  /// Succeeds if there is no such topic. On return, topics() does not list it.
  virtual Outcome<> delete_topic(const std::string& topic) = 0;
};

class MaintainedLog : public Log {
 public:
  virtual std::unique_ptr<Maintenance> maintenance() = 0;
};

Result<std::unique_ptr<MaintainedLog>> open_kafka_for_maintenance(KafkaOptions options);

}  // namespace weir::log

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/log/kafka/client.h"

namespace weir::log::kafka {

/// Admin requests on one handle, each made once. Retrying is up to the caller.
class AdminSession {
 public:
  /// If a transaction holds one of the offsets, `unstable` names it and the rest mean nothing.
  struct Committed {
    Checkpoints offsets{};
    std::optional<TopicPartition> unstable{};
  };

  /// How many brokers say that a topic exists, and that it does not. They hear of a change one by
  /// one. Those that are slow to answer, or refuse to, are in neither count.
  struct Census {
    int have = 0;
    int lack = 0;
  };

  explicit AdminSession(const Cluster& cluster) : client_(cluster, Role::kAdmin) {}

  Outcome<> start_call(const Deadline& deadline);

  Outcome<std::vector<TopicInfo>> topics();
  /// Whether the broker that answers now knows this topic, or did when last asked.
  Outcome<bool> knows(const TopicPartition& place);
  Outcome<Census> census(const std::string& topic);
  /// For a topic that one broker does not list: kRetriable if another has it.
  Outcome<> confirm_absent(const std::string& topic);
  Outcome<> create(const TopicSpec& topic);
  Outcome<Properties> settings(const std::string& topic);
  Outcome<std::vector<Watermarks>> watermarks(std::span<const TopicPartition> of);
  Outcome<> delete_before(const std::map<TopicPartition, NextOffset>& starts);
  Outcome<Committed> committed(std::span<const TopicPartition> of);

  Outcome<ClusterFacts> facts();
  Outcome<Properties> broker_settings();
  Outcome<std::size_t> members();
  /// `which` is a time, or the logical offset for the start or the end.
  Outcome<std::map<TopicPartition, NextOffset>> list_offsets(std::span<const TopicPartition> of,
                                                             std::int64_t which);
  Outcome<> set_offsets(const Checkpoints& offsets);
  Outcome<> delete_topic(const std::string& topic);

 private:
  template <class Send>
  Outcome<EventPtr> request(std::string_view doing, Send send);
  Outcome<> require(const TopicPartition& place);
  Outcome<Properties> settings_of(rd_kafka_ResourceType_t type, const std::string& name,
                                  const std::string& doing);

  Client client_;
  Deadline deadline_{Duration::zero()};
  std::map<std::string, std::int32_t> partitions_;
};

}  // namespace weir::log::kafka

#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "engine/log/embedded/partition_log.h"
#include "engine/log/log.h"

namespace weir::log::embedded {

/// The cluster's topics, and who is waiting for news of their partitions.
class Topics {
 public:
  /// Returns whether that created the topic or made it grow.
  bool ensure(const TopicSpec& spec);
  void remove(const std::string& name);

  std::vector<TopicInfo> list() const;
  /// Zero if there is no such topic.
  std::int32_t partitions(const std::string& name) const;
  /// These two are null if there is no such thing.
  const Properties* settings(const std::string& name) const;
  PartitionLog* find(const TopicPartition& place);

  /// Appends as a producer would, so with the checks that a broker makes.
  Outcome<Offset> produce(const TopicPartition& to, const RawRecord& record,
                          TransactionSerial within);
  Outcome<> delete_before(const TopicPartition& place, NextOffset start);

  void watch(const TopicPartition& place, const Waker& waker);
  void unwatch(const TopicPartition& place, const Waker& waker);
  bool is_watching(const TopicPartition& place, const Waker& waker) const;
  void wake(const TopicPartition& place) const;

 private:
  struct Topic {
    std::deque<PartitionLog> partitions;
    Properties settings;
    bool compacts = false;
    bool deletes = true;
  };

  std::map<std::string, Topic> topics_;
  std::multimap<TopicPartition, const Waker*> watchers_;
};

}  // namespace weir::log::embedded

#pragma once

#include <map>
#include <memory>
#include <string>

#include <weir/detail/function_ref.h>
#include <weir/record.h>

#include "engine/log/embedded.h"

namespace weir::app {

/// Reads what is committed to an embedded cluster's topics, each record once.
class Tail {
 public:
  using Visitor = detail::FunctionRef<void(const Origin&, const RawRecord&)>;

  explicit Tail(log::EmbeddedCluster& cluster);

  std::vector<TopicInfo> topics();
  /// Visits the records committed since the last read, partition by partition.
  void read(const TopicInfo& topic, Visitor visit);
  /// Every committed record before this has been read.
  NextOffset position(const TopicPartition& place) { return positions_[place]; }
  /// Deletes the records that have been read.
  void trim(const TopicInfo& topic);

 private:
  std::unique_ptr<log::Log> log_;
  std::unique_ptr<log::Admin> admin_;
  std::unique_ptr<log::Consumer> consumer_;
  std::map<TopicPartition, NextOffset> positions_;
};

}  // namespace weir::app

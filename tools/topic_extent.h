#pragma once

#include <vector>

#include <weir/detail/function_ref.h>

#include "engine/log/log.h"

namespace weir::tools {

/// All that a topic holds at one moment, which can be read any number of times.
class TopicExtent {
 public:
  using Visitor = detail::FunctionRef<log::Outcome<>(const TopicPartition&, const log::Message&)>;

  /// The log must outlive the result.
  static log::Outcome<TopicExtent> of(log::Log& log, const TopicInfo& topic);

  /// Visits the committed records, partition by partition. It waits for a transaction that was open
  /// at that moment, so that none is missed.
  log::Outcome<> read(Visitor visit) const;

 private:
  explicit TopicExtent(log::Log& log) : log_(&log) {}

  log::Log* log_;
  std::vector<TopicPartition> partitions_;
  std::vector<log::Watermarks> marks_;
};

}  // namespace weir::tools

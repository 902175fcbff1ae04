// Which topics a connector writes, which of them are read, and what can be wrong with them.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/debezium_options.h>
#include <weir/result.h>
#include <weir/types.h>

namespace weir::cdc {

class ConnectorTopics {
 public:
  explicit ConnectorTopics(const DebeziumOptions& options);

  const std::string& markers() const { return markers_; }
  /// The topic of a table, or for the empty name, that of logical messages.
  std::string topic_of(std::string_view table) const;
  /// Whether it is the topic of a table that is read, or of messages if they are.
  bool reads_rows_from(std::string_view topic) const;
  bool reads_table(std::string_view table) const;

  /// Fails if the cluster has nothing of this connector's.
  Status check_prefix(std::span<const TopicInfo> existing) const;
  /// The same, and also if the markers cannot serve `order`.
  Status check_markers(std::span<const TopicInfo> existing, CommitOrder order) const;

 private:
  std::string prefix_;
  std::string markers_;
  bool messages_;
  std::set<std::string, std::less<>> tables_;
  std::set<std::string, std::less<>> table_topics_;
};

/// See Debezium::discover.
Result<DebeziumOptions> discover_connector(std::span<const TopicInfo> existing,
                                           std::string_view prefix);

}  // namespace weir::cdc

// What the commands know of a cluster before they judge it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weir/graph.h>

#include "engine/deploy/manifest.h"
#include "engine/log/log.h"

namespace weir::app {

struct Survey {
  std::vector<TopicInfo> topics{};
  engine::Deployed deployed{};
  /// Of the application's own topics and those that it reads, where the broker would give them.
  std::map<std::string, log::Properties> settings{};

  /// Zero if there is no such topic.
  std::int32_t partitions_of(const std::string& topic) const;
  /// Empty if it is not known.
  std::string setting(const std::string& topic, const std::string& name) const;
};

/// How far the application has read one partition.
struct Reading {
  log::Watermarks extent{};
  std::optional<log::Checkpoint> committed{};
};

using Readings = std::map<TopicPartition, Reading>;

std::vector<const SourceSpec*> sources_of(const Topology& topology);

/// Those of the `existing` topics that are read.
std::vector<TopicInfo> read_by(const SourceSpec& source, std::span<const TopicInfo> existing);
std::vector<TopicInfo> read_by(const Topology& topology, std::span<const TopicInfo> existing);

std::vector<TopicPartition> partitions_in(std::span<const TopicInfo> topics);

}  // namespace weir::app

#include "api/app/commands/survey.h"

#include <algorithm>
#include <iterator>

namespace weir::app {

std::int32_t Survey::partitions_of(const std::string& topic) const {
  const auto found = std::ranges::find(topics, topic, &TopicInfo::name);
  return found == topics.end() ? 0 : found->partitions;
}

std::string Survey::setting(const std::string& topic, const std::string& name) const {
  const auto all = settings.find(topic);
  return all != settings.end() && all->second.contains(name) ? all->second.at(name) : "";
}

std::vector<const SourceSpec*> sources_of(const Topology& topology) {
  std::vector<const SourceSpec*> sources;
  for (const Node& node : topology.nodes()) {
    if (const auto* source = std::get_if<SourceSpec>(&node.spec)) sources.push_back(source);
  }
  return sources;
}

std::vector<TopicInfo> read_by(const SourceSpec& source, std::span<const TopicInfo> existing) {
  std::vector<TopicInfo> read;
  std::ranges::copy_if(existing, std::back_inserter(read), [&](const TopicInfo& topic) {
    return std::ranges::count(source.topics, topic.name) != 0 ||
           (source.also_reads && source.also_reads(topic.name));
  });
  return read;
}

std::vector<TopicInfo> read_by(const Topology& topology, std::span<const TopicInfo> existing) {
  std::vector<TopicInfo> read;
  for (const SourceSpec* source : sources_of(topology)) {
    std::ranges::move(read_by(*source, existing), std::back_inserter(read));
  }
  return read;
}

std::vector<TopicPartition> partitions_in(std::span<const TopicInfo> topics) {
  std::vector<TopicPartition> partitions;
  for (const TopicInfo& topic : topics) {
    for (Partition partition; partition.value < topic.partitions; ++partition.value) {
      partitions.push_back({topic.name, partition});
    }
  }
  return partitions;
}

}  // namespace weir::app

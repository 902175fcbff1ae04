#include "engine/deploy/own_topics.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace weir::engine {
namespace {

using Use = OwnTopic::Use;

// Only closed segments are compacted, so small ones keep a restore short.
OwnTopic compacted(std::string name, std::int32_t partitions, Use use,
                   const char* segment_bytes = "67108864") {
  return {{std::move(name),
           partitions,
           {{"cleanup.policy", "compact"}, {"segment.bytes", segment_bytes}}},
          use,
          {"cleanup.policy"}};
}

OwnTopic in_transit(std::string name, std::int32_t partitions) {
  return {{std::move(name),
           partitions,
           {{"cleanup.policy", "delete"},
            {"retention.ms", "-1"},
            {"retention.bytes", "-1"},
            {"segment.bytes", "67108864"}}},
          Use::kInTransit,
          {"cleanup.policy", "retention.ms", "retention.bytes"}};
}

OwnTopic for_people(std::string name) {
  return {in_transit(std::move(name), 1).spec, Use::kForPeople, {}, true};
}

bool starts_timeline(const Node& node) {
  const auto* step = std::get_if<OperatorSpec>(&node.spec);
  return step != nullptr && step->starts_timeline;
}

bool writes_dead_letters(const Settings& settings) {
  return settings.config.on_bad_record == BadRecordPolicy::kDeadLetter;
}

std::set<std::string> listed_by_steps(const Topology& topology,
                                      std::vector<std::string> OperatorSpec::* list) {
  std::set<std::string> names;
  for (const Node& node : topology.nodes()) {
    if (const auto* step = std::get_if<OperatorSpec>(&node.spec)) {
      names.insert((step->*list).begin(), (step->*list).end());
    }
  }
  return names;
}

}  // namespace

Status OwnTopic::check_partitions(std::int32_t actual) const {
  if (any_partition_count || actual == spec.partitions) return {};
  return Error{fmt::format("topic {} has {} partitions; create it again with {}", spec.name, actual,
                           spec.partitions)};
}

Status OwnTopic::check_settings(const log::Properties& actual) const {
  for (const std::string& key : essential) {
    const auto setting = actual.find(key);
    if (setting == actual.end() || setting->second == spec.settings.at(key)) continue;
    return Error{fmt::format("topic {} has {}={}, which would lose records; set {}={}", spec.name,
                             key, setting->second, key, spec.settings.at(key))};
  }
  return {};
}

OwnTopic manifest_topic(const Names& names) {
  return compacted(names.manifest(), 1, Use::kCoordination);
}

std::vector<OwnTopic> own_topics(const Topology& topology, const Settings& settings,
                                 const Layout& layout) {
  const Names names = settings.names();
  const log::Properties brief{{"cleanup.policy", "delete"}, {"retention.ms", "86400000"}};
  std::vector<OwnTopic> topics{
      manifest_topic(names),
      {.spec = {names.control(), 1, brief}},
      {.spec = {names.slots(), settings.config.max_instances, brief}, .any_partition_count = true},
  };
  if (std::ranges::any_of(topology.nodes(), starts_timeline)) {
    topics.push_back(
        compacted(names.cut(), 1, Use::kState, "4194304"));  // Each start reads it all.
  }
  if (writes_dead_letters(settings) && settings.config.dead_letter_topic.empty()) {
    topics.push_back(for_people(settings.dead_letter_topic()));
  }
  for (const std::string& name : listed_by_steps(topology, &OperatorSpec::own_topics)) {
    topics.push_back(for_people(names.own(name)));
  }
  for (std::size_t index = 0; index < layout.stages.size(); ++index) {
    const StageLayout& stage = layout.stages[index];
    for (const std::string& store : topology.stages()[index].stores) {
      topics.push_back(compacted(names.changelog(store), stage.tasks, Use::kState));
    }
    for (const auto& [topic, node] : stage.inputs) {
      if (!std::holds_alternative<RepartitionSpec>(topology.nodes()[node].spec)) continue;
      topics.push_back(in_transit(topic.name, topic.partitions));
    }
  }
  return topics;
}

std::set<std::string> output_topics(const Topology& topology, const Settings& settings) {
  std::set<std::string> outputs = listed_by_steps(topology, &OperatorSpec::sinks);
  if (writes_dead_letters(settings) && !settings.config.dead_letter_topic.empty()) {
    outputs.insert(settings.config.dead_letter_topic);
  }
  return outputs;
}

}  // namespace weir::engine

#include "engine/deploy/layout.h"

#include <algorithm>
#include <bitset>
#include <set>

#include <fmt/core.h>

namespace weir::engine {
namespace {

class Surveyor {
 public:
  Surveyor(const Topology& topology, const Names& names, std::span<const TopicInfo> existing)
      : topology_(topology), names_(names), existing_(existing) {
    for (const TopicInfo& topic : existing) layout_.topics.emplace(topic.name, topic.partitions);
    for (const Topology::Stage& stage : topology.stages()) {
      layout_.stages.push_back(
          {.gathers = stage.gathers, .tasks = stage.gathers ? 1 : 0, .inputs = {}});
    }
  }

  // The user's topics go first, because they fix the counts that the repartitions must follow.
  Result<Layout> run() && {
    const std::span<const Node> nodes = topology_.nodes();
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      if (const auto* source = std::get_if<SourceSpec>(&nodes[node].spec)) {
        if (Status added = add_named_topics(*source, node); !added) return added.error();
      }
    }
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      if (const auto* source = std::get_if<SourceSpec>(&nodes[node].spec)) {
        add_matching_topics(*source, node);
      } else if (const auto* repartition = std::get_if<RepartitionSpec>(&nodes[node].spec)) {
        if (Status added = add_repartition(*repartition, node); !added) return added.error();
      }
    }
    for (const std::string& topic : global_topics(topology_)) {
      if (!layout_.topics.contains(topic)) return missing_topic(topic, "global", layout_.topics);
    }
    for (StageLayout& stage : layout_.stages) {
      std::ranges::sort(stage.inputs, {}, [](const auto& input) { return input.topic.name; });
    }
    return std::move(layout_);
  }

 private:
  StageLayout& stage_of(std::size_t node) { return layout_.stages[topology_.placing(node).stage]; }

  Status add_named_topics(const SourceSpec& source, std::size_t node) {
    if (source.check) {
      if (Status vetted = source.check(existing_); !vetted) return vetted;
    }
    for (const std::string& name : source.topics) {
      const auto found = layout_.topics.find(name);
      if (found == layout_.topics.end()) return missing_topic(name, "input", layout_.topics);
      if (Status added = add({name, found->second}, node); !added) return added;
    }
    return {};
  }

  void add_matching_topics(const SourceSpec& source, std::size_t node) {
    if (!source.gathers || !source.also_reads) return;
    for (const TopicInfo& topic : existing_) {
      if (topic.name.starts_with(names_.prefix()) || !source.also_reads(topic.name)) continue;
      if (taken_.insert(topic.name).second) stage_of(node).inputs.push_back({topic, node});
    }
  }

  Status add_repartition(const RepartitionSpec& repartition, std::size_t node) {
    const std::string name = names_.repartition(repartition.name);
    const auto found = layout_.topics.find(name);
    if (found == layout_.topics.end())
      return add({name, choose_partitions(repartition, node)}, node);
    if (repartition.partitions != 0 && repartition.partitions != found->second) {
      return Error{fmt::format(
          "the topology asks for {} partitions in '{}', but topic {} has {}, and its keys cannot "
          "be "
          "moved; ask for {}, or rename it and the stores that follow it",
          repartition.partitions, repartition.name, name, found->second, found->second)};
    }
    return add({name, found->second}, node);
  }

  std::int32_t choose_partitions(const RepartitionSpec& repartition, std::size_t node) {
    if (repartition.partitions != 0) return repartition.partitions;
    if (stage_of(node).tasks != 0) return stage_of(node).tasks;
    for (const std::size_t other : topology_.stages()[topology_.placing(node).stage].nodes) {
      const auto* sibling = std::get_if<RepartitionSpec>(&topology_.nodes()[other].spec);
      if (sibling == nullptr) continue;
      if (sibling->partitions != 0) return sibling->partitions;
      const auto found = layout_.topics.find(names_.repartition(sibling->name));
      if (found != layout_.topics.end()) return found->second;
    }
    std::int32_t widest = 1;
    for (const auto& input : stage_of(repartition.input.node).inputs) {
      widest = std::max(widest, input.topic.partitions);
    }
    return widest;
  }

  Status add(const TopicInfo& topic, std::size_t node) {
    StageLayout& stage = stage_of(node);
    if (!stage.gathers && !stage.inputs.empty() && topic.partitions != stage.tasks) {
      const Where at = meeting_of(stage.inputs.front().node, node);
      return Error{fmt::format(
          "{}:{}: topics {} and {} are read together, so they need equal partition counts, but "
          "they have "
          "{} and {}; give them the same number, or send one through repartition() or key_by()",
          at.file, at.line, stage.inputs.front().topic.name, topic.name, stage.tasks,
          topic.partitions)};
    }
    if (!stage.gathers) stage.tasks = topic.partitions;
    stage.inputs.push_back({topic, node});
    taken_.insert(topic.name);
    return {};
  }

  /// The first step that both nodes feed, or else the second node: they only share a store.
  Where meeting_of(std::size_t one, std::size_t other) const {
    const std::span<const Node> nodes = topology_.nodes();
    std::vector<std::bitset<2>> fed_by(nodes.size());
    fed_by[one].set(0);
    fed_by[other].set(1);
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      if (!std::holds_alternative<OperatorSpec>(nodes[node].spec)) continue;
      for (const Edge& input : nodes[node].inputs()) fed_by[node] |= fed_by[input.node];
      if (fed_by[node].all()) return nodes[node].where;
    }
    return nodes[other].where;
  }

  const Topology& topology_;
  const Names& names_;
  std::span<const TopicInfo> existing_;
  std::set<std::string> taken_;
  Layout layout_;
};

}  // namespace

std::vector<TaskInput> StageLayout::inputs_of(Partition task) const {
  std::vector<TaskInput> read;
  for (const auto& [topic, node] : inputs) {
    for (std::int32_t partition = 0; partition < topic.partitions; ++partition) {
      if (gathers || partition == task.value) read.push_back({{topic.name, {partition}}, node});
    }
  }
  return read;
}

std::vector<std::string> Layout::input_topics() const {
  std::vector<std::string> names;
  for (const StageLayout& stage : stages) {
    for (const auto& input : stage.inputs) names.push_back(input.topic.name);
  }
  return names;
}

std::vector<TopicPartition> Layout::input_partitions() const {
  std::vector<TopicPartition> partitions;
  for (const StageLayout& stage : stages) {
    for (const auto& [topic, node] : stage.inputs) {
      for (std::int32_t partition = 0; partition < topic.partitions; ++partition) {
        partitions.push_back({topic.name, {partition}});
      }
    }
  }
  return partitions;
}

Result<Layout> lay_out(const Topology& topology, const Names& names,
                       std::span<const TopicInfo> existing) {
  return Surveyor(topology, names, existing).run();
}

std::set<std::string> global_topics(const Topology& topology) {
  std::set<std::string> topics;
  for (const Node& node : topology.nodes()) {
    const auto* step = std::get_if<OperatorSpec>(&node.spec);
    if (step != nullptr) topics.insert(step->global_topics.begin(), step->global_topics.end());
  }
  return topics;
}

Error missing_topic(const std::string& topic, std::string_view role,
                    const PartitionCounts& existing) {
  constexpr int kMostListed = 8;
  std::string others;
  int listed = 0;
  for (const auto& [name, partitions] : existing) {
    if (name.starts_with("__") || name.starts_with("weir.")) continue;
    if (++listed > kMostListed) {
      others += " and others";
      break;
    }
    others += (listed == 1 ? "" : ", ") + name;
  }
  return {fmt::format("the {} topic {} does not exist; create it, or correct its name. {}", role,
                      topic, others.empty() ? "There are no topics" : "There are " + others)};
}

}  // namespace weir::engine

// A topology laid over the topics that a cluster has. Nothing here does I/O.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <weir/graph.h>
#include <weir/result.h>

#include "engine/names.h"

namespace weir::engine {

using PartitionCounts = std::map<std::string, std::int32_t, std::less<>>;

/// One partition that a task reads, and the source or repartition that its records enter at.
struct TaskInput {
  TopicPartition source;
  std::size_t node = 0;

  friend bool operator==(const TaskInput&, const TaskInput&) = default;
};

struct StageLayout {
  struct Input {
    TopicInfo topic;
    std::size_t node = 0;

    friend bool operator==(const Input&, const Input&) = default;
  };

  bool gathers = false;
  std::int32_t tasks = 0;
  std::vector<Input> inputs;  ///< Sorted by name. A repartition's topic may be yet to be created.

  std::vector<TaskInput> inputs_of(Partition task) const;

  friend bool operator==(const StageLayout&, const StageLayout&) = default;
};

struct Layout {
  std::vector<StageLayout> stages;  ///< In the topology's order.
  PartitionCounts topics;           ///< All that exist.

  std::vector<std::string> input_topics() const;
  std::vector<TopicPartition> input_partitions() const;

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// Fails, with the remedy, if an input is missing or partition counts do not fit together.
Result<Layout> lay_out(const Topology& topology, const Names& names,
                       std::span<const TopicInfo> existing);

/// The topics of which every instance keeps a copy.
std::set<std::string> global_topics(const Topology& topology);

/// The message for a topic that the user has to supply.
Error missing_topic(const std::string& topic, std::string_view role,
                    const PartitionCounts& existing);

}  // namespace weir::engine

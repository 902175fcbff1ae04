// The topics that an application needs: those that Weir makes, and those that the user supplies.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <weir/graph.h>

#include "engine/deploy/layout.h"
#include "engine/log/log.h"
#include "engine/settings.h"

namespace weir::engine {

struct OwnTopic {
  enum class Use : std::uint8_t {
    kCoordination,
    kState,      ///< Follows from the input, so a reset deletes it.
    kInTransit,  ///< Records between two stages.
    kForPeople,
  };

  log::TopicSpec spec;
  Use use = Use::kCoordination;
  /// Settings without which records would be lost, so an existing topic must have them too.
  std::vector<std::string> essential{};
  bool any_partition_count = false;

  /// Why an existing topic cannot serve as this one, with the remedy.
  Status check_partitions(std::int32_t actual) const;
  Status check_settings(const log::Properties& actual) const;
};

OwnTopic manifest_topic(const Names& names);
/// All of them, the manifest's first.
std::vector<OwnTopic> own_topics(const Topology& topology, const Settings& settings,
                                 const Layout& layout);

/// The user's topics that are known to be written to. An operator may choose others as it runs.
std::set<std::string> output_topics(const Topology& topology, const Settings& settings);

}  // namespace weir::engine

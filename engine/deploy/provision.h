#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include <weir/graph.h>

#include "engine/clock.h"
#include "engine/deploy/layout.h"
#include "engine/log/log.h"
#include "engine/settings.h"

namespace weir::engine {

struct Changelog {
  std::string topic;
  std::uint64_t incarnation = 0;
  /// How long a deletion stays in the topic. A copy that is further behind may have missed one.
  Duration tombstone_lifetime{};
};

/// What an instance learns at its start and relies on from then on.
struct Deployment {
  Layout layout;
  std::map<std::string, Changelog> changelogs;  ///< By store.
  std::int32_t slots = 0;
  std::uint64_t fingerprint = 0;
  std::set<TopicPartition> started;
};

/// Checks the user's topics, creates Weir's own or checks those that exist, and records the
/// manifest. Nothing is created if the user's topics are wrong. Instances may race to do this.
log::Outcome<Deployment> provision(const Topology& topology, const Settings& settings,
                                   log::Log& log, const Clock& clock);

/// Fails if a stage that has state would now need another number of tasks.
Status check_changelog_partitions(const Topology& topology, const Names& names,
                                  const Layout& layout);

}  // namespace weir::engine

#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include <weir/detail/check.h>
#include <weir/graph.h>

#include "engine/clock.h"
#include "engine/deploy/catalog.h"
#include "engine/deploy/provision.h"
#include "engine/log/log.h"
#include "engine/logger.h"
#include "engine/settings.h"
#include "state/local_state.h"

namespace weir::engine {

class CutBoard;
class JobThreads;

/// What every part of one instance shares. All of it is thread-safe, and outlives those parts.
struct Services {
  const Topology& topology;
  const Settings& settings;
  const Deployment& deployment;
  Catalog& catalog;
  CutBoard& cuts;
  log::Log& log;
  state::LocalState& local_state;
  const Clock& clock;
  Logger logger;
  JobThreads& job_threads;

  std::size_t stage_index(std::string_view name) const {
    const auto stage = std::ranges::find(topology.stages(), name, &Topology::Stage::name);
    detail::check(stage != topology.stages().end(), "an instance is given only stages that it has");
    return static_cast<std::size_t>(stage - topology.stages().begin());
  }
};

}  // namespace weir::engine

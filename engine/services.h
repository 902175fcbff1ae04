#pragma once

#include <weir/graph.h>

#include "engine/clock.h"
#include "engine/deploy/catalog.h"
#include "engine/deploy/provision.h"
#include "engine/log/log.h"
#include "engine/logger.h"
#include "engine/settings.h"
#include "state/local_state.h"

namespace weir::engine {

class JobThreads;

class CutBoard;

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
};

}  // namespace weir::engine

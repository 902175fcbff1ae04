#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <weir/progress.h>

#include "engine/admin_client.h"
#include "engine/services.h"
#include "engine/task/bad_records.h"
#include "engine/task/end_samples.h"
#include "engine/task/inputs.h"
#include "engine/task/jobs.h"
#include "engine/task/outputs.h"
#include "engine/task/timers.h"
#include "state/buffered_store.h"
#include "state/copy_reader.h"

namespace weir::engine {

/// What the tasks of one worker share.
struct Workbench {
  explicit Workbench(const Services& shared) : services(shared) {}

  const Services& services;
  AdminClient admin{services.log};
  Outputs outputs{services, admin};
  Counts counts;  ///< Of the open transaction.
  BadRecords bad_records{services, outputs, counts};
  std::function<void()> waker;  ///< Ends the worker's sleep, from any thread.
};

using Stores = std::map<std::string, std::unique_ptr<state::BufferedStore>, std::less<>>;

/// What the operators of one task reach through their contexts.
struct TaskParts {
  Workbench& bench;
  std::size_t stage;
  Partition partition;
  Inputs inputs;
  Stores stores{};
  std::map<std::string, state::CopyReader> globals{};
  Timers timers{};
  EndSamples end_samples{};
  std::optional<Timestamp> stream_time{};
  Jobs jobs{bench.services.job_threads,
            {stage, partition},
            bench.waker,
            bench.services.settings.input_seed};
};

}  // namespace weir::engine

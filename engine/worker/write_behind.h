#pragma once

#include <cstddef>
#include <span>

#include "engine/services.h"
#include "engine/settings.h"
#include "engine/task/task.h"

namespace weir::engine {

/// Decides when a worker's committed writes go on to the disk. Until then they stay in memory, and
/// the changelogs are what keeps them safe. Both calls are for between transactions.
class WriteBehind {
 public:
  explicit WriteBehind(const Services& services)
      : services_(services), shares_(services.settings.config) {}

  /// Writes what queries have to see and what has waited too long, and keeps memory to its share.
  void after_commit(std::span<Task* const> tasks);
  /// Writes some of what waits. Returns whether there was anything.
  bool when_idle(std::span<Task* const> tasks);

 private:
  void write(std::span<state::BufferedStore* const> stores);

  const Services& services_;
  MemoryShares shares_;
};

}  // namespace weir::engine

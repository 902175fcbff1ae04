#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <weir/config.h>

#include "engine/names.h"

namespace weir::engine {

/// How the one memory budget is shared out. The 3/16 that are left cover what nothing counts:
/// code, stacks, operators' members and the allocator's slack.
struct MemoryShares {
  explicit MemoryShares(const Config& config)
      : disk(config.memory_budget / 4),
        restore_batch(config.memory_budget / 32),
        recent(config.memory_budget / 16 * 5 / workers(config)),
        write_buffer(config.memory_budget / 16 / workers(config)),
        fetch(config.memory_budget / 8 / workers(config)),
        send(config.memory_budget / 16 / workers(config)) {}

  std::size_t disk;
  /// Each bulk read's. It stands in for the recent entries of a task that is not yet running.
  std::size_t restore_batch;
  // These four are each worker's.
  std::size_t recent;  ///< Committed entries that are kept in memory.
  std::size_t write_buffer;
  std::size_t fetch;
  std::size_t send;

 private:
  static std::size_t workers(const Config& config) {
    return static_cast<std::size_t>(config.workers);
  }
};

/// The user's settings, and those that depend on how the engine is being run.
struct Settings {
  Config config;
  std::string instance{};  ///< The same after a restart, so that it can fence its former self.

  /// The most calls that one task makes before the next has its turn.
  std::int32_t calls_per_turn = 512;
  /// Output is sent once this many records wait, or else at the commit.
  std::size_t records_per_send = 4096;
  /// Replaces time order by a seeded one.
  std::optional<std::uint64_t> input_seed{};
  /// If not zero, a missing output topic is created, with this many partitions.
  std::int32_t new_output_partitions = 0;
  /// For a run that has no peers and whose state dies with it, and so needs no changelogs.
  bool ephemeral = false;

  Names names() const { return Names(config.app_id); }

  std::string dead_letter_topic() const {
    return config.dead_letter_topic.empty() ? names().own("dead-letters")
                                            : config.dead_letter_topic;
  }
};

}  // namespace weir::engine

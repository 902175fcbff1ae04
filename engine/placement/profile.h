#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/placement/grant.h"

namespace weir::engine {

/// What an instance tells the others about itself, once in each generation.
struct Profile {
  struct Stage {
    std::string name{};
    std::int32_t tasks = 0;
    bool stateful = false;
    /// Its input topics and its changelogs: what no two tasks may have at once.
    std::vector<std::string> topics{};
  };

  std::string instance{};      ///< Kept in the state directory, so it survives a restart.
  std::string address{};       ///< Where peers can query it. May be empty.
  std::uint64_t manifest = 0;  ///< A fingerprint of the topology that it runs.
  std::int32_t workers = 1;
  std::vector<Stage> stages{};  ///< It is never given a task of a stage that it does not list.
  /// For tasks whose stores it has on disk: the sum of their changelog offsets.
  std::map<TaskId, std::int64_t> local_copies{};
  std::vector<std::string> transactional_ids{};

  Timestamp started_at{};
  std::string zone{};
  std::int32_t standbys = 0;
  std::int64_t max_catch_up = 0;
  std::set<TaskId> warm{};       ///< Those that it follows, and is keeping pace with.
  std::set<TaskId> restoring{};  ///< Those that it was given, and is still far from running.
  bool copying_globals = false;  ///< Until that is done, it can run no task at all.
};

}  // namespace weir::engine

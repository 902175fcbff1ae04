#pragma once

#include <cstdint>
#include <map>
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
  };

  std::string instance{};      ///< Kept in the state directory, so it survives a restart.
  std::string address{};       ///< Where peers can query it. May be empty.
  std::uint64_t manifest = 0;  ///< A fingerprint of the topology that it runs.
  std::int32_t workers = 1;
  std::vector<Stage> stages{};  ///< It is never given a task of a stage that it does not list.
  /// For tasks whose stores it has on disk: the sum of their changelog offsets.
  std::map<TaskId, std::int64_t> local_copies{};
  std::vector<std::string> transactional_ids{};
};

}  // namespace weir::engine

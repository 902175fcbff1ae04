#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <weir/types.h>

#include "engine/log/log.h"

namespace weir::engine {

struct TaskId {
  std::string stage;
  Partition partition;

  friend auto operator<=>(const TaskId&, const TaskId&) = default;
};

struct Plan;

/// The right to run some tasks: one generation's token, with that generation's plan. It never
/// changes, and a transaction commits under the grant it began with or not at all.
struct Grant {
  log::Generation generation;
  std::shared_ptr<const log::Token> token;
  std::vector<TaskId> tasks;  ///< This instance's, sorted.
  std::shared_ptr<const Plan> plan{};
  std::size_t member = 0;  ///< This instance's place in the plan.
  /// Others' tasks that it keeps a copy of, each with whether it is the heir.
  std::map<TaskId, bool> followed{};
};

}  // namespace weir::engine

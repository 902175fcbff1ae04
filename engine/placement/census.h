// The planner's worksheet: what one generation's reports say of each task, and what is decided.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/placement/control_record.h"

namespace weir::engine {

/// A member is known by the index of its report.
struct Census {
  struct Copy {
    std::size_t member = 0;
    std::int64_t offsets = 0;
  };

  struct Task {
    /// Who had it in the latest plan that anyone remembers.
    std::optional<std::size_t> holder;
    std::vector<Copy> copies;  ///< Warmest first.

    std::optional<std::size_t> owner;
    std::optional<std::size_t> heir;
    std::vector<std::size_t> standbys;

    std::int64_t size() const { return copies.empty() ? 0 : copies.front().offsets; }
    /// How many changelog offsets that member has that it would not have to read.
    std::int64_t offsets_on(std::size_t member) const;
  };

  struct Stage {
    bool stateful = false;
    std::vector<std::size_t> listed;  ///< For each member, how many of the tasks it knows.
    std::vector<Task> tasks;
  };

  explicit Census(std::span<const Report> all);

  std::span<const Report> reports;
  std::map<std::string, Stage> stages;
};

}  // namespace weir::engine

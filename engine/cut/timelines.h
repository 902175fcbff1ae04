// Which parts of a topology each cut covers. Nothing here does I/O.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <weir/graph.h>

namespace weir::engine {

/// One database's commits, and the steps that apply them.
struct Timeline {
  /// Each task of such a stage is a lane.
  struct Stage {
    std::size_t index = 0;
    std::vector<std::size_t> nodes{};  ///< Those that the cut waits for.
    std::vector<std::string> sinks{};  ///< The topics that they feed, in the same task.
  };

  std::string name;
  std::size_t node = 0;       ///< The step that starts it.
  std::vector<Stage> stages;  ///< Upstream first, so the first is the one that starts it.
};

class Timelines {
 public:
  explicit Timelines(const Topology& topology);

  const std::vector<Timeline>& all() const { return all_; }
  /// The index of the timeline that reaches a node. None unless exactly one does.
  std::optional<std::size_t> reaching(std::size_t node) const { return reaching_[node]; }

 private:
  std::vector<Timeline> all_;
  std::vector<std::optional<std::size_t>> reaching_;
};

}  // namespace weir::engine

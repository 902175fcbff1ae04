#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weir/commit.h>
#include <weir/graph.h>

#include "engine/clock.h"
#include "engine/cut/report.h"
#include "engine/cut/timelines.h"
#include "engine/deploy/layout.h"

namespace weir::engine {

/// The latest report of every lane of the application, and the cuts that follow from them. A cut
/// is unknown until all its lanes have reported. It does no I/O, and any thread may use it.
class CutBoard {
 public:
  CutBoard(const Topology& topology, const Layout& layout, const Clock& clock,
           Duration heartbeat_timeout);

  const Timelines& timelines() const { return timelines_; }
  const LaneCounts& lane_counts(std::size_t timeline) const { return counts_[timeline]; }

  /// Takes reports in the order of their topic. Those of lanes that the topology lacks are ignored.
  void take(std::span<const LaneReport> reports);

  std::vector<Cut> all() const;
  /// The cut of the timeline that reaches a node.
  std::optional<Cut> of_node(std::size_t node) const;

 private:
  struct Lane {
    LaneId id;
    std::optional<LaneReport> report{};
  };

  struct Standing {
    std::vector<Lane> lanes;  ///< Upstream first, so the first is the timeline's head.
    bool caught_up = false;
    Timestamp last_caught_up = Timestamp::min();
  };

  static const LaneReport* slowest(const Standing& standing);
  std::optional<Cut> cut_of(const Standing& standing) const;

  Timelines timelines_;
  const Clock& clock_;
  Duration heartbeat_timeout_;
  std::vector<LaneCounts> counts_;  // By timeline, as are the standings.

  mutable std::mutex mutex_;
  std::vector<Standing> standings_;
};

}  // namespace weir::engine

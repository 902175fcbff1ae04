#include "engine/cut/board.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/core.h>

namespace weir::engine {

CutBoard::CutBoard(const Topology& topology, const Layout& layout, const Clock& clock,
                   Duration heartbeat_timeout)
    : timelines_(topology), clock_(clock), heartbeat_timeout_(heartbeat_timeout) {
  for (const Timeline& timeline : timelines_.all()) {
    LaneCounts& counts = counts_.emplace_back();
    Standing& standing = standings_.emplace_back();
    for (const Timeline::Stage& stage : timeline.stages) {
      const std::string& name = topology.stages()[stage.index].name;
      const std::int32_t tasks = counts[name] = layout.stages[stage.index].tasks;
      for (Partition task; task.value < tasks; ++task.value) {
        standing.lanes.push_back({{timeline.name, name, task}});
      }
    }
  }
}

void CutBoard::take(std::span<const LaneReport> reports) {
  const std::scoped_lock lock(mutex_);
  for (Standing& standing : standings_) {
    for (const LaneReport& report : reports) {
      const auto lane = std::ranges::find(standing.lanes, report.lane, &Lane::id);
      if (lane != standing.lanes.end()) lane->report = report;
    }
    const LaneReport* last = slowest(standing);
    if (last == nullptr) continue;
    if (standing.caught_up) standing.last_caught_up = clock_.now();
    const LaneReport& head = *standing.lanes.front().report;
    standing.caught_up = !head.busy && last->applied.commit >= head.applied.commit;
  }
}

// Lanes that wait for another have applied as little as it has, but are idle and have heard more.
const LaneReport* CutBoard::slowest(const Standing& standing) {
  const auto rank = [](const LaneReport& report) {
    return std::tuple(report.applied.commit, !report.busy, report.heard);
  };
  const LaneReport* found = nullptr;
  for (const Lane& lane : standing.lanes) {
    if (!lane.report) return nullptr;
    if (found == nullptr || rank(*lane.report) < rank(*found)) found = &*lane.report;
  }
  return found;
}

std::optional<Cut> CutBoard::cut_of(const Standing& standing) const {
  const LaneReport* last = slowest(standing);
  if (last == nullptr) return std::nullopt;
  Cut cut{.timeline = last->lane.timeline, .mark = last->applied};
  for (const Lane& lane : standing.lanes) {
    cut.mark.state = std::max(cut.mark.state, lane.report->applied.state);
  }

  const Timestamp now = clock_.now();
  if (now - cut.mark.source_time > heartbeat_timeout_) {
    cut.staleness = now - cut.mark.source_time;
  } else if (!standing.caught_up) {
    const Timestamp whole_at = std::max(cut.mark.source_time, standing.last_caught_up);
    cut.staleness = std::max(now - whole_at, Duration::zero());
  }
  if (standing.caught_up) return cut;

  const LaneReport& head = *standing.lanes.front().report;
  cut.held_by = fmt::format("{}[{}]", last->lane.stage, last->lane.partition.value);
  if (last == &head) {
    cut.held_because = "it is reading or awaiting the rest of a transaction";
  } else {
    cut.held_because =
        fmt::format("it {}; the latest commit is {}",
                    last->busy ? "is applying later commits" : "has reported nothing later",
                    head.applied.commit.value);
  }
  return cut;
}

std::vector<Cut> CutBoard::all() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Cut> cuts;
  for (const Standing& standing : standings_) {
    if (std::optional<Cut> cut = cut_of(standing)) cuts.push_back(*std::move(cut));
  }
  return cuts;
}

std::optional<Cut> CutBoard::of_node(std::size_t node) const {
  const std::optional<std::size_t> timeline = timelines_.reaching(node);
  if (!timeline) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  return cut_of(standings_[*timeline]);
}

}  // namespace weir::engine

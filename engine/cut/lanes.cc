#include "engine/cut/lanes.h"

#include <algorithm>
#include <utility>

#include "engine/cut/board.h"
#include "engine/task/step.h"

namespace weir::engine {

Lanes::Lanes(const Services& services, std::size_t stage, Partition partition,
             std::span<const std::unique_ptr<Step>> steps) {
  const std::vector<Timeline>& timelines = services.cuts.timelines().all();
  for (std::size_t index = 0; index < timelines.size(); ++index) {
    const Timeline& timeline = timelines[index];
    const auto part = std::ranges::find(timeline.stages, stage, &Timeline::Stage::index);
    if (part == timeline.stages.end()) continue;

    Lane lane{{timeline.name, services.topology.stages()[stage].name, partition},
              &services.cuts.lane_counts(index),
              part->sinks};
    for (const auto& step : steps) {
      if (std::ranges::count(part->nodes, step->node()) != 0) lane.steps.push_back(step.get());
      if (step->node() == timeline.node) lane.head = step.get();
    }
    lanes_.push_back(std::move(lane));
  }
}

std::optional<LaneReport> Lanes::report_on(const Lane& lane, const Activity& activity) {
  const CommitMark* lowest = nullptr;
  TableState worst = TableState::kConsistent;
  for (const Step* step : lane.steps) {
    const CommitMark* mark = step->finished_mark();
    if (mark == nullptr) return std::nullopt;
    if (lowest == nullptr || mark->commit < lowest->commit) lowest = mark;
    worst = std::max(worst, step->op()->table_state());
  }
  if (lowest == nullptr) return std::nullopt;

  LaneReport report{lane.id, *lowest, std::max(activity.heard, lowest->commit)};
  report.applied.state = std::max(report.applied.state, worst);
  // Upkeep asks to be resumed too, and an idle application must not report that.
  report.busy = lane.head != nullptr ? activity.lagging || !lane.head->op()->check_drained()
                                     : activity.resuming && report.heard > lowest->commit;
  return report;
}

void Lanes::collect(const Activity& activity, std::vector<Due>& due) {
  for (Lane& lane : lanes_) {
    std::optional<LaneReport> report = report_on(lane, activity);
    if (report == lane.sent) report.reset();
    if (report) lane.sent = report;
    due.push_back({&lane.id, std::move(report), lane.counts, lane.sinks});
  }
}

}  // namespace weir::engine

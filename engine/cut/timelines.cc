#include "engine/cut/timelines.h"

#include <algorithm>
#include <set>

namespace weir::engine {
namespace {

Timeline::Stage& stage_in(Timeline& timeline, std::size_t index) {
  const auto known = std::ranges::find(timeline.stages, index, &Timeline::Stage::index);
  return known != timeline.stages.end() ? *known : timeline.stages.emplace_back(index);
}

}  // namespace

Timelines::Timelines(const Topology& topology) : reaching_(topology.nodes().size()) {
  const std::span<const Node> nodes = topology.nodes();
  std::vector<std::set<std::size_t>> reached(nodes.size());
  std::vector<bool> in_lane(nodes.size());
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const auto* step = std::get_if<OperatorSpec>(&nodes[node].spec);
    for (const Edge& input : nodes[node].inputs()) {
      reached[node].insert(reached[input.node].begin(), reached[input.node].end());
      if (step != nullptr && in_lane[input.node]) in_lane[node] = true;
    }
    if (step != nullptr && step->starts_timeline) {
      reached[node] = {all_.size()};
      all_.push_back({step->stores.empty() ? step->label : step->stores.front().name, node, {}});
    }
    if (reached[node].size() != 1) continue;
    reaching_[node] = *reached[node].begin();
    if (step == nullptr) continue;

    const bool awaited = step->starts_timeline || (step->consistent && step->wants_frontier);
    // Whole transactions carry no commit in their headers, so no reader could use their offsets.
    if (awaited && !step->starts_timeline) in_lane[node] = true;
    if (!awaited && !in_lane[node]) continue;
    Timeline::Stage& stage = stage_in(all_[*reaching_[node]], topology.placing(node).stage);
    if (awaited) stage.nodes.push_back(node);
    stage.sinks.insert(stage.sinks.end(), step->sinks.begin(), step->sinks.end());
  }
}

}  // namespace weir::engine

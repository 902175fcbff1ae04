// Cuts a graph into stages. Nodes are in topological order, since an edge exists only after its
// node.

#include <algorithm>
#include <map>
#include <numeric>

#include <fmt/core.h>

#include <weir/graph.h>

#include "api/dsl/wiring.h"

namespace weir {
namespace {

/// Labels each node with the first node that has to share its task: those joined by an edge that is
/// no repartition, and those that use one store.
std::vector<std::size_t> group_nodes(std::span<const Node> nodes) {
  std::vector<std::size_t> group(nodes.size());
  std::iota(group.begin(), group.end(), 0);
  const auto unite = [&](std::size_t one, std::size_t other) {
    const auto [kept, dropped] = std::minmax({group[one], group[other]});
    std::ranges::replace(group, dropped, kept);
  };

  std::map<std::string, std::size_t> store_users;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const auto* step = std::get_if<OperatorSpec>(&nodes[node].spec);
    if (step == nullptr) continue;
    for (const Edge& input : step->inputs) unite(node, input.node);
    const auto use = [&](const std::string& store) {
      unite(node, store_users.emplace(store, node).first->second);
    };
    for (const StoreSpec& store : step->stores) use(store.name);
    for (const std::string& store : step->shared_stores) use(store);
  }
  return group;
}

// Tasks are known to other instances by this name, so it rests only on names that the user chose.
// No topic has a colon in its name, so the three kinds cannot collide.
std::string name_of(const Topology::Stage& stage, std::span<const Node> nodes) {
  std::vector<std::string> names;
  for (const std::size_t node : stage.nodes) {
    if (const auto* source = std::get_if<SourceSpec>(&nodes[node].spec)) {
      names.insert(names.end(), source->topics.begin(), source->topics.end());
    } else if (const auto* repartition = std::get_if<RepartitionSpec>(&nodes[node].spec)) {
      names.push_back("by:" + repartition->name);
    }
  }
  if (!names.empty()) return std::ranges::min(names);
  if (!stage.stores.empty()) return "store:" + std::ranges::min(stage.stores);
  return fmt::format("node:{}", stage.nodes.front());
}

std::vector<Topology::Stage> cut_into_stages(std::span<const Node> nodes) {
  const std::vector<std::size_t> group = group_nodes(nodes);
  std::map<std::size_t, Topology::Stage> by_group;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    Topology::Stage& stage = by_group[group[node]];
    stage.nodes.push_back(node);
    if (const auto* source = std::get_if<SourceSpec>(&nodes[node].spec)) {
      stage.gathers |= source->gathers;
    } else if (const auto* step = std::get_if<OperatorSpec>(&nodes[node].spec)) {
      for (const StoreSpec& store : step->stores) stage.stores.push_back(store.name);
    }
  }

  std::vector<Topology::Stage> stages;
  for (auto& [first, stage] : by_group) {
    stage.name = name_of(stage, nodes);
    stages.push_back(std::move(stage));
  }
  return stages;
}

std::vector<Topology::Placing> place_nodes(std::span<const Node> nodes,
                                           std::span<const Topology::Stage> stages) {
  const auto has = [&](std::size_t node, bool OperatorSpec::* trait) {
    const auto* step = std::get_if<OperatorSpec>(&nodes[node].spec);
    return step != nullptr && step->*trait;
  };

  std::vector<bool> wanted(nodes.size());
  for (std::size_t node = nodes.size(); node-- > 0;) {
    const bool passes_on = wanted[node] && !has(node, &OperatorSpec::starts_timeline);
    if (!passes_on && !has(node, &OperatorSpec::wants_frontier)) continue;
    wanted[node] = true;
    for (const Edge& input : nodes[node].inputs()) wanted[input.node] = true;
  }

  std::vector<Topology::Placing> placings(nodes.size());
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const bool reached = has(node, &OperatorSpec::starts_timeline) ||
                         std::ranges::any_of(nodes[node].inputs(), [&](const Edge& input) {
                           return placings[input.node].carries_frontier;
                         });
    placings[node].carries_frontier = reached && wanted[node];
  }
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    for (const std::size_t node : stages[stage].nodes) placings[node].stage = stage;
  }
  return placings;
}

}  // namespace

const StoreSpec* Topology::store(std::string_view name) const {
  for (const Node& node : nodes()) {
    const auto* step = std::get_if<OperatorSpec>(&node.spec);
    if (step == nullptr) continue;
    const auto found = std::ranges::find(step->stores, name, &StoreSpec::name);
    if (found != step->stores.end()) return &*found;
  }
  return nullptr;
}

Edge Graph::append(Node node) {
  for (const Edge& input : node.inputs()) {
    detail::check(input.node < nodes_.size(), "an edge belongs to the graph that it is used in");
  }
  nodes_.push_back(std::move(node));
  return {nodes_.size() - 1};
}

void Graph::report(std::string_view mistake, Where at) {
  mistakes_.push_back(dsl::located(at, mistake));
}

Result<Topology> Graph::build() const {
  std::vector<Topology::Stage> stages = cut_into_stages(nodes_);
  std::vector<std::string> mistakes = mistakes_;
  std::ranges::move(dsl::find_mistakes(nodes_, stages), std::back_inserter(mistakes));
  if (!mistakes.empty()) {
    std::string message = fmt::format("the topology has {} mistake{}:", mistakes.size(),
                                      mistakes.size() == 1 ? "" : "s");
    for (const std::string& mistake : mistakes) message += "\n  " + mistake;
    return Error{message};
  }
  if (nodes_.empty()) return Error{"the topology is empty; start one with Builder::stream()"};

  std::vector<Topology::Placing> placings = place_nodes(nodes_, stages);
  return Topology(std::make_shared<const Topology::Data>(
      Topology::Data{nodes_, std::move(stages), std::move(placings)}));
}

}  // namespace weir

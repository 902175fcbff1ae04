#include "api/query/directory.h"

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

namespace weir::query {
namespace {

bool uses_store(const Node& node, const std::string& store) {
  const auto* step = std::get_if<OperatorSpec>(&node.spec);
  return step != nullptr && (std::ranges::count(step->stores, store, &StoreSpec::name) != 0 ||
                             std::ranges::count(step->shared_stores, store) != 0);
}

bool starts_timeline(const Node& node) {
  const auto* step = std::get_if<OperatorSpec>(&node.spec);
  return step != nullptr && step->starts_timeline;
}

/// `from` and the nodes upstream of them, going no further than a node that `is_last`.
std::set<std::size_t> ancestry(std::span<const Node> nodes, std::vector<std::size_t> from,
                               bool (*is_last)(const Node&)) {
  std::set<std::size_t> found;
  while (!from.empty()) {
    const std::size_t node = from.back();
    from.pop_back();
    if (!found.insert(node).second || is_last(nodes[node])) continue;
    for (const Edge& input : nodes[node].inputs()) from.push_back(input.node);
  }
  return found;
}

}  // namespace

Directory::Directory(Topology topology) : topology_(std::move(topology)) {
  for (const Topology::Stage& stage : topology_.stages()) {
    for (const std::size_t node : stage.nodes) {
      const auto* step = std::get_if<OperatorSpec>(&topology_.nodes()[node].spec);
      if (step == nullptr) continue;
      for (const StoreSpec& spec : step->stores) {
        if (spec.queryable && spec.layout != nullptr) {
          stores_.emplace(spec.name, survey(spec, stage));
        } else {
          unserved_.insert(spec.name);
        }
      }
    }
  }
}

ServedStore Directory::survey(const StoreSpec& spec, const Topology::Stage& stage) const {
  const std::span<const Node> nodes = topology_.nodes();
  std::vector<std::size_t> users = stage.nodes;
  std::erase_if(users, [&](std::size_t node) { return !uses_store(nodes[node], spec.name); });

  ServedStore store{.spec = &spec, .stage = stage.name};
  store.upstream = ancestry(nodes, users, [](const Node& /*any*/) { return false; });
  store.timelines = ancestry(nodes, users, starts_timeline);
  std::erase_if(store.timelines, [&](std::size_t node) { return !starts_timeline(nodes[node]); });
  // Whoever writes a source's topic may partition it in any way.
  store.hashed = spec.keyed_by_record && std::ranges::none_of(stage.nodes, [&](std::size_t node) {
                   return std::holds_alternative<SourceSpec>(nodes[node].spec);
                 });
  return store;
}

Outcome<const ServedStore*> Directory::find(std::string_view name) const {
  if (const auto found = stores_.find(name); found != stores_.end()) return &found->second;
  if (name.empty()) return mistake("the request names no store");
  if (unserved_.contains(name)) {
    return failure(QueryFault::kNoSuchStore,
                   "the store '{}' is not served; declare it with .queryable = true", name);
  }
  std::string served;
  for (const auto& [each, store] : stores_) served += (served.empty() ? "" : ", ") + each;
  return failure(QueryFault::kNoSuchStore,
                 "there is no store '{:.200}'; those served are: {:.2000}", name,
                 served.empty() ? "none" : served);
}

}  // namespace weir::query

#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include <weir/graph.h>

#include "api/query/call.h"

namespace weir::query {

/// A store that is marked queryable, and what follows from its place in the topology.
struct ServedStore {
  const StoreSpec* spec = nullptr;
  std::string stage{};
  /// Whether each key is sure to be in the partition that its hash names.
  bool hashed = false;
  /// The nodes whose output can reach a step that uses it, and those steps.
  std::set<std::size_t> upstream{};
  /// The nodes that start the timelines which reach it. A consistent store has exactly one.
  std::set<std::size_t> timelines{};

  const std::string& name() const { return spec->name; }
  StoreKind kind() const { return spec->layout->kind(); }
  bool consistent() const { return kind() == StoreKind::kConsistent; }
};

/// The stores that a topology serves. It never changes.
class Directory {
 public:
  using Stores = std::map<std::string, ServedStore, std::less<>>;

  explicit Directory(Topology topology);

  const Topology& topology() const { return topology_; }
  const Stores& stores() const { return stores_; }
  Outcome<const ServedStore*> find(std::string_view name) const;

 private:
  ServedStore survey(const StoreSpec& spec, const Topology::Stage& stage) const;

  Topology topology_;
  Stores stores_;
  std::set<std::string, std::less<>> unserved_;
};

}  // namespace weir::query

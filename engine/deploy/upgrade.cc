#include "engine/deploy/upgrade.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include <absl/strings/str_join.h>
#include <fmt/core.h>

namespace weir::engine {
namespace {

std::string kind_of(const StoreSpec& store) {
  if (store.layout == nullptr) return "raw";
  switch (store.layout->kind()) {
    case StoreKind::kKeyValue:
      return "key-value";
    case StoreKind::kWindow:
      return "window";
    case StoreKind::kSession:
      return "session";
    case StoreKind::kVersioned:
      return "versioned";
    case StoreKind::kConsistent:
      return "consistent";
    case StoreKind::kTimers:
      break;
  }
  return "timer";
}

/// How the one would misread the other's entries, if it would.
std::optional<std::string> misreading(const Manifest::Store& was, const Manifest::Store& now) {
  if (was.kind != now.kind)
    return fmt::format("changes from a {} to a {} store", was.kind, now.kind);
  if (const auto how = was.key.misread_by(now.key)) return "changes its key type " + *how;
  if (const auto how = was.value.misread_by(now.value)) return "changes its value type " + *how;
  if (was.shape == now.shape) return std::nullopt;
  return fmt::format("changes from \"{}\" to \"{}\"", was.shape, now.shape);
}

std::set<std::string> inputs_of(const Manifest& manifest, const std::string* store = nullptr) {
  std::set<std::string> topics;
  for (const Manifest::Stage& stage : manifest.stages) {
    if (store != nullptr && std::ranges::count(stage.stores, *store) == 0) continue;
    topics.insert(stage.topics.begin(), stage.topics.end());
  }
  return topics;
}

class Comparison {
 public:
  Comparison(const Manifest& deployed, const Manifest& next, const Layout& layout,
             const Names& names)
      : deployed_(deployed), next_(next), layout_(layout), names_(names) {}

  std::vector<Difference> run() && {
    for (const auto& [name, store] : deployed_.stores) compare_deployed(name, store);
    for (const auto& [name, store] : next_.stores) {
      if (!deployed_.stores.contains(name)) compare_added(name, store);
    }
    compare_repartitions();
    compare_inputs();
    return std::move(found_);
  }

 private:
  bool exists(const std::string& topic) const { return layout_.topics.contains(topic); }

  void compare_deployed(const std::string& name, const Manifest::Store& was) {
    const auto now = next_.stores.find(name);
    if (now != next_.stores.end()) {
      compare_types(name, was, now->second);
      compare_feeds(name);
    } else if (exists(names_.changelog(name))) {
      found_.push_back({fmt::format("the store '{}' is removed or renamed, which strands its state "
                                    "in topic {}",
                                    name, names_.changelog(name)),
                        "remove:" + name, "put it back under that name"});
    } else {
      found_.push_back({fmt::format("the store '{}' is removed, as its topic has been", name)});
    }
  }

  void compare_added(const std::string& name, const Manifest::Store& now) {
    const auto was = deployed_.retired.find(name);
    if (was == deployed_.retired.end() || !exists(names_.changelog(name))) {
      found_.push_back({fmt::format("the store '{}' is new, and starts empty", name)});
      return;
    }
    found_.push_back(
        {fmt::format("the store '{}' is back, with state that lacks all that was processed since "
                     "it was removed",
                     name),
         "revive:" + name,
         fmt::format("delete topic {} to start it empty", names_.changelog(name))});
    compare_types(name, was->second, now);
  }

  void compare_types(const std::string& name, const Manifest::Store& was,
                     const Manifest::Store& now) {
    const std::optional<std::string> how = misreading(was, now);
    if (!how) return;
    found_.push_back({fmt::format("the store '{}' {}, so its state would be misread", name, *how),
                      "reinterpret:" + name,
                      "undo that, or give the store a new name so that it starts empty"});
  }

  // Whether its keys are still the same is in the user's callbacks, where it cannot be seen.
  void compare_feeds(const std::string& store) {
    const std::set<std::string> was = inputs_of(deployed_, &store);
    const std::set<std::string> now = inputs_of(next_, &store);
    if (was.empty() || std::ranges::find_first_of(was, now) != was.end()) return;
    found_.push_back(
        {fmt::format("the store '{}' is fed from {} in place of {}; its keys must be "
                     "the same, and in the same partitions",
                     store, absl::StrJoin(now, ", "), absl::StrJoin(was, ", "))});
  }

  void compare_repartitions() {
    for (const auto& [name, partitions] : deployed_.repartitions) {
      if (next_.repartitions.contains(name) || !exists(names_.repartition(name))) continue;
      found_.push_back(
          {fmt::format("the repartition '{}' is removed or renamed, which strands any "
                       "records still in topic {}",
                       name, names_.repartition(name)),
           "remove:" + name,
           "put it back under that name, or first let the old version finish its input"});
    }
    for (const auto& [name, partitions] : next_.repartitions) {
      if (deployed_.repartitions.contains(name)) continue;
      found_.push_back({fmt::format("the repartition '{}' is new, and starts a stage", name)});
    }
  }

  void compare_inputs() {
    const std::set<std::string> was = inputs_of(deployed_);
    const std::set<std::string> now = inputs_of(next_);
    for (const std::string& topic : now) {
      if (was.contains(topic) || names_.is_repartition(topic)) continue;
      found_.push_back({fmt::format("topic {} is a new input", topic)});
    }
    for (const std::string& topic : was) {
      if (now.contains(topic) || names_.is_repartition(topic)) continue;
      found_.push_back({fmt::format("topic {} is no longer read", topic)});
    }
  }

  const Manifest& deployed_;
  const Manifest& next_;
  const Layout& layout_;
  const Names& names_;
  std::vector<Difference> found_;
};

}  // namespace

bool Difference::refused(std::span<const std::string> accepted) const {
  return !acceptance.empty() && std::ranges::count(accepted, acceptance) == 0;
}

std::string Difference::refusal() const {
  return fmt::format("{}; {}. If it is meant, start with --accept-change {}", what, remedy,
                     acceptance);
}

Manifest next_manifest(const Manifest& deployed, const Topology& topology, const Layout& layout,
                       const Names& names, std::uint64_t fresh) {
  Manifest next{.retired = deployed.retired};
  next.retired.insert(deployed.stores.begin(), deployed.stores.end());
  std::erase_if(next.retired, [&](const auto& store) {
    return !layout.topics.contains(names.changelog(store.first));
  });

  for (std::size_t index = 0; index < layout.stages.size(); ++index) {
    const Topology::Stage& stage = topology.stages()[index];
    const StageLayout& laid = layout.stages[index];
    next.stages.push_back({stage.name, laid.tasks, {}, stage.stores});
    for (const auto& [topic, node] : laid.inputs) {
      next.stages.back().topics.push_back(topic.name);
      if (const auto* repartition = std::get_if<RepartitionSpec>(&topology.nodes()[node].spec)) {
        next.repartitions[repartition->name] = topic.partitions;
      }
    }
    for (const std::size_t node : stage.nodes) {
      const auto* step = std::get_if<OperatorSpec>(&topology.nodes()[node].spec);
      if (step == nullptr) continue;
      for (const StoreSpec& store : step->stores) {
        const auto known = next.retired.extract(store.name);
        next.stores[store.name] = {.partitions = laid.tasks,
                                   .incarnation = known ? known.mapped().incarnation : fresh,
                                   .kind = kind_of(store),
                                   .key = StoredType::of(store.key),
                                   .value = StoredType::of(store.value),
                                   .shape = store.shape};
      }
    }
  }
  return next;
}

std::vector<Difference> differences(const Manifest& deployed, const Manifest& next,
                                    const Layout& layout, const Names& names) {
  if (deployed.stages.empty()) return {};
  return Comparison(deployed, next, layout, names).run();
}

Status check_intact(const Deployed& deployed, const Manifest& next, const Layout& layout,
                    const Names& names) {
  if (deployed.resetting) {
    return Error{"a reset of this application has not finished; wait for it, or run it again"};
  }
  std::vector<std::string> needed;
  for (const auto& [name, store] : deployed.manifest.stores) {
    if (next.stores.contains(name)) needed.push_back(names.changelog(name));
  }
  for (const auto& [name, partitions] : deployed.manifest.repartitions) {
    if (next.repartitions.contains(name)) needed.push_back(names.repartition(name));
  }
  for (const std::string& topic : needed) {
    if (layout.topics.contains(topic)) continue;
    return Error{fmt::format(
        "topic {} has been deleted, and what it held is lost; restore it, or start afresh with "
        "`reset --to-start` or under a new application id",
        topic)};
  }
  return {};
}

Status check_accepted(std::span<const Difference> found, std::span<const std::string> accepted) {
  std::string refusals;
  for (const Difference& difference : found) {
    if (difference.refused(accepted)) refusals += "\n  " + difference.refusal();
  }
  if (refusals.empty()) return {};
  return Error{"this topology does not fit the state of the one that is deployed:" + refusals};
}

}  // namespace weir::engine

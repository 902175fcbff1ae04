#include "api/dsl/wiring.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include <fmt/core.h>

#include <weir/detail/any_window.h>

namespace weir::dsl {
namespace {

// Leaves room, in a topic's name, for the application's prefix.
constexpr std::size_t kLongestName = 120;

bool makes_windows(const OperatorSpec& step) {
  return step.groups_by_key && std::ranges::any_of(step.stores, [](const StoreSpec& store) {
           return store.layout != nullptr && (store.layout->kind() == StoreKind::kWindow ||
                                              store.layout->kind() == StoreKind::kSession);
         });
}

class Inspection {
 public:
  Inspection(std::span<const Node> nodes, std::span<const Topology::Stage> stages)
      : nodes_(nodes), stages_(stages) {}

  std::vector<std::string> run() && {
    check_names();
    check_shared_stores();
    check_results_are_used();
    check_partition_counts();
    check_grouping();
    check_joins();
    check_timelines();
    return std::move(mistakes_);
  }

 private:
  using Claims = std::map<std::string, Where>;

  template <class... Args>
  void report(Where at, fmt::format_string<Args...> text, Args&&... args) {
    mistakes_.push_back(located(at, fmt::format(text, std::forward<Args>(args)...)));
  }

  const OperatorSpec* operator_at(std::size_t node) const {
    return std::get_if<OperatorSpec>(&nodes_[node].spec);
  }

  void check_names() {
    Claims sources;
    Claims repartitions;
    for (const auto& [spec, at] : nodes_) {
      if (const auto* source = std::get_if<SourceSpec>(&spec)) {
        for (const std::string& topic : source->topics) {
          check_legal("topic", topic, at);
          claim(sources, topic, at, "topic", "read it once, and use that stream twice");
        }
        if (source->topics.empty() && !(source->gathers && source->also_reads)) {
          report(at, "this source reads no topic; name one");
        }
      } else if (const auto* repartition = std::get_if<RepartitionSpec>(&spec)) {
        check_own_name("repartition", repartition->name, at);
        claim(repartitions, repartition->name, at, "repartition", "give each its own name");
      } else {
        check_names(std::get<OperatorSpec>(spec), at);
      }
    }
  }

  void check_names(const OperatorSpec& step, Where at) {
    for (const std::string& topic : step.sinks) check_legal("topic", topic, at);
    for (const std::string& topic : step.own_topics) check_own_name("topic", topic, at);
    for (const std::string& topic : step.global_topics) check_legal("topic", topic, at);
    for (const StoreSpec& store : step.stores) {
      check_own_name("store", store.name, at);
      claim(stores_, store.name, at, "store",
            "give each its own name, or list it under shared_stores");
      if (store.ttl.duration < Duration::zero()) {
        report(at, "the time to live of the store '{}' is negative; give zero for none",
               store.name);
      }
    }
    if (!step.make || step.inputs.empty()) {
      report(at, "the operator '{}' needs both an input and a way to be made", step.label);
    }
  }

  void check_legal(std::string_view kind, const std::string& name, Where at) {
    if (is_legal_topic(name)) return;
    report(at, "'{}' cannot name a {}; use only letters, digits, '.', '_' and '-'", name, kind);
  }

  void check_own_name(std::string_view kind, const std::string& name, Where at) {
    if (name.size() <= kLongestName) return check_legal(kind, name, at);
    report(at, "the name of the {} '{}' is too long; use at most {} characters", kind, name,
           kLongestName);
  }

  void claim(Claims& claims, const std::string& name, Where at, std::string_view kind,
             std::string_view remedy) {
    const auto [first, fresh] = claims.emplace(name, at);
    if (fresh) return;
    report(at, "the {} '{}' is already used at {}:{}; {}", kind, name, first->second.file,
           first->second.line, remedy);
  }

  void check_shared_stores() {
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      if (operator_at(node) == nullptr) continue;
      for (const std::string& store : operator_at(node)->shared_stores) {
        if (stores_.contains(store)) continue;
        report(nodes_[node].where,
               "no step creates the shared store '{}'; list it under stores in one of them", store);
      }
    }
  }

  // A step that remembers nothing, stores nothing and sends nothing exists only for its result.
  void check_results_are_used() {
    std::vector<bool> used(nodes_.size());
    for (const Node& node : nodes_) {
      for (const Edge& input : node.inputs()) used[input.node] = true;
    }
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      const OperatorSpec* step = operator_at(node);
      const bool has_effect =
          step != nullptr && (!step->forgetful || !step->stores.empty() || !step->sinks.empty());
      if (used[node] || has_effect) continue;
      report(nodes_[node].where, "nothing uses this stream; end it with to(), or remove it");
    }
  }

  void check_partition_counts() {
    for (const Topology::Stage& stage : stages_) {
      const RepartitionSpec* first = nullptr;
      for (const std::size_t node : stage.nodes) {
        const auto* repartition = std::get_if<RepartitionSpec>(&nodes_[node].spec);
        if (repartition == nullptr || repartition->partitions == 0) continue;
        if (repartition->partitions < 0) {
          report(nodes_[node].where, "'{}' asks for {} partitions; ask for one or more",
                 repartition->name, repartition->partitions);
        } else if (first == nullptr) {
          first = repartition;
        } else if (!stage.gathers && first->partitions != repartition->partitions) {
          report(nodes_[node].where,
                 "'{}' has {} partitions but meets '{}', which has {}; give them the same number",
                 repartition->name, repartition->partitions, first->name, first->partitions);
        }
      }
    }
  }

  void check_grouping() {
    std::vector<std::optional<Where>> rekeyed(nodes_.size());
    for (const Topology::Stage& stage : stages_) {
      if (stage.gathers) continue;  // One task sees every key.
      for (const std::size_t node : stage.nodes) {
        const OperatorSpec* step = operator_at(node);
        if (step == nullptr) continue;
        std::optional<Where>& since = rekeyed[node];
        for (const Edge& input : step->inputs) {
          if (rekeyed[input.node]) since = rekeyed[input.node];
        }
        if (step->groups_by_key && since) {
          report(nodes_[node].where,
                 "'{}' needs all records of a key in one task, but the key was changed at {}:{}; "
                 "put key_by() between the two",
                 step->label, since->file, since->line);
        }
        if (mixes_windows(*step)) {
          if (step->groups_by_key) report_mixed_windows(node);
          since = nodes_[node].where;
        }
        if (step->changes_key) since = nodes_[node].where;
      }
    }
  }

  bool mixes_windows(const OperatorSpec& step) const {
    return std::ranges::any_of(step.inputs, [&](Edge input) {
      return windows_in_key(nodes_, input) != windows_in_key(nodes_, step.inputs.front());
    });
  }

  void report_mixed_windows(std::size_t node) {
    report(
        nodes_[node].where,
        "'{}' needs both sides partitioned alike, but one has windows, which stay in the task of "
        "the key inside; put repartition() on that side",
        operator_at(node)->label);
  }

  // Joining them would quietly draw every partition of the other side into the one gathering task.
  void check_joins() {
    std::vector<std::optional<Where>> gathered(nodes_.size());
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      const auto* source = std::get_if<SourceSpec>(&nodes_[node].spec);
      if (source != nullptr && source->gathers) gathered[node] = nodes_[node].where;
      const OperatorSpec* step = operator_at(node);
      if (step == nullptr) continue;
      bool some_keyed = false;
      for (const Edge& input : step->inputs) {
        some_keyed |= !gathered[input.node];
        if (gathered[input.node]) gathered[node] = gathered[input.node];
      }
      if (step->groups_by_key && some_keyed && gathered[node]) {
        report(nodes_[node].where,
               "'{}' needs both sides partitioned by key, but one comes from the single task that "
               "gathers at {}:{}; put repartition() or key_by() on that side",
               step->label, gathered[node]->file, gathered[node]->line);
      }
    }
  }

  void check_timelines() {
    std::vector<std::set<std::size_t>> timelines(nodes_.size());
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      for (const Edge& input : nodes_[node].inputs()) {
        timelines[node].insert(timelines[input.node].begin(), timelines[input.node].end());
      }
      const OperatorSpec* step = operator_at(node);
      if (step == nullptr) continue;
      if (step->wants_frontier && timelines[node].size() != 1) {
        report(nodes_[node].where,
               "'{}' follows a frontier, but {} timelines reach it; feed it the transactions of "
               "exactly one database",
               step->label, timelines[node].size());
      }
      if (step->starts_timeline) timelines[node] = {node};
    }
  }

  std::span<const Node> nodes_;
  std::span<const Topology::Stage> stages_;
  Claims stores_;
  std::vector<std::string> mistakes_;
};

}  // namespace

std::string located(Where at, std::string_view mistake) {
  return fmt::format("{}:{}: {}", at.file, at.line, mistake);
}

int windows_in_key(std::span<const Node> nodes, Edge edge) {
  int windows = 0;
  while (const auto* step = std::get_if<OperatorSpec>(&nodes[edge.node].spec)) {
    if (step->inputs.empty()) break;
    if (makes_windows(*step) && edge.port != detail::kLatePort) ++windows;
    edge = step->inputs.front();
  }
  return windows;
}

std::vector<std::string> find_mistakes(std::span<const Node> nodes,
                                       std::span<const Topology::Stage> stages) {
  return Inspection(nodes, stages).run();
}

}  // namespace weir::dsl

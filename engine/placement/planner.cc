#include "engine/placement/planner.h"

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "engine/placement/quotas.h"

namespace weir::engine {
namespace {

/// How many stateless tasks it is worth moving so that one stateful task can stay.
constexpr std::int64_t kCostOfMovingState = 16;

struct LocalCopy {
  std::size_t member = 0;
  std::int64_t offsets = 0;
};

struct Task {
  std::optional<std::size_t> owner;
  std::vector<LocalCopy> copies;  ///< Warmest first.

  std::int64_t size() const { return copies.empty() ? 0 : copies.front().offsets; }
};

struct Stage {
  bool stateful = false;
  std::vector<std::size_t> listed;  ///< For each member, how many of the tasks it knows.
  std::vector<Task> tasks;
};

using Stages = std::map<std::string, Stage>;

/// Null unless that member can run it.
Task* find_task(Stages& stages, const TaskId& id, std::size_t member) {
  const auto stage = stages.find(id.stage);
  const auto partition = static_cast<std::size_t>(id.partition.value);
  if (stage == stages.end() || partition >= stage->second.listed[member]) return nullptr;
  return &stage->second.tasks[partition];
}

Stages gather(std::span<const Report> reports) {
  Stages stages;
  for (std::size_t m = 0; m < reports.size(); ++m) {
    for (const Profile::Stage& listed : reports[m].profile.stages) {
      Stage& stage = stages[listed.name];
      stage.stateful = stage.stateful || listed.stateful;
      stage.listed.resize(reports.size());
      stage.listed[m] = std::max(stage.listed[m], static_cast<std::size_t>(listed.tasks));
      stage.tasks.resize(std::max(stage.tasks.size(), stage.listed[m]));
    }
  }
  for (std::size_t m = 0; m < reports.size(); ++m) {
    for (const TaskId& id : reports[m].held) {
      Task* task = find_task(stages, id, m);
      if (task == nullptr) continue;
      if (!task->owner || reports[*task->owner].last_plan < reports[m].last_plan) task->owner = m;
    }
    for (const auto& [id, offsets] : reports[m].profile.local_copies) {
      Task* task = find_task(stages, id, m);
      if (task == nullptr) continue;
      const auto colder =
          std::ranges::upper_bound(task->copies, offsets, std::greater(), &LocalCopy::offsets);
      task->copies.insert(colder, {m, offsets});
    }
  }
  return stages;
}

/// Pools, each with its tasks. A stage is one pool, unless members differ on its number of tasks.
struct Pools {
  std::vector<Pool> pools;
  std::vector<std::span<Task>> tasks;

  void add(Stage& stage, std::span<const Report> reports) {
    std::size_t first = 0;
    for (const std::size_t end : std::set(stage.listed.begin(), stage.listed.end())) {
      if (end == 0) continue;
      tasks.push_back(std::span(stage.tasks).subspan(first, end - first));
      Pool& pool =
          pools.emplace_back(Pool{.tasks = std::ssize(tasks.back()),
                                  .cost_of_a_move = stage.stateful ? kCostOfMovingState : 1});
      for (std::size_t m = 0; m < reports.size(); ++m) {
        pool.shares.push_back({.workers = stage.listed[m] >= end ? reports[m].profile.workers : 0});
      }
      for (const Task& task : tasks.back()) {
        if (task.owner) {
          ++pool.shares[*task.owner].claims;
        } else if (!task.copies.empty()) {
          ++pool.shares[task.copies.front().member].claims;
        }
      }
      first = end;
    }
  }
};

/// Moves as few of a pool's tasks as will bring each member to its quota.
class Mover {
 public:
  Mover(const Pool& pool, std::span<Task> tasks) : tasks_(tasks) {
    for (const Pool::Share& share : pool.shares) room_.push_back(share.quota);
    for (const Task& task : tasks) {
      if (task.owner) --room_[*task.owner];
    }
  }

  void move_to_copies() {
    struct Offer {
      Task* task;
      LocalCopy copy;
    };
    std::vector<Offer> offers;
    for (Task& task : tasks_) {
      for (const LocalCopy& copy : task.copies) {
        if (may_move(task) && room_[copy.member] > 0) offers.push_back({&task, copy});
      }
    }
    // Tasks with no owner choose first, then whichever has least to catch up, then the largest.
    std::ranges::sort(offers, {}, [](const Offer& offer) {
      return std::tuple(offer.task->owner.has_value(), offer.task->size() - offer.copy.offsets,
                        -offer.copy.offsets, offer.task, offer.copy.member);
    });
    for (const auto& [task, copy] : offers) {
      if (may_move(*task) && room_[copy.member] > 0) move(*task, copy.member);
    }
  }

  /// What still has to move will be restored from nothing, so the smallest tasks go.
  void move_the_rest() {
    std::vector<Task*> smallest_first;
    for (Task& task : tasks_) smallest_first.push_back(&task);
    std::ranges::sort(smallest_first, {}, [](Task* task) { return std::pair(task->size(), task); });
    for (Task* task : smallest_first) {
      if (!may_move(*task)) continue;
      move(*task, static_cast<std::size_t>(std::ranges::max_element(room_) - room_.begin()));
    }
  }

 private:
  bool may_move(const Task& task) const { return !task.owner || room_[*task.owner] < 0; }

  void move(Task& task, std::size_t to) {
    if (task.owner) ++room_[*task.owner];
    task.owner = to;
    --room_[to];
  }

  std::span<Task> tasks_;
  std::vector<std::int64_t> room_;  ///< Each member's quota, less what it has.
};

}  // namespace

Owners place_tasks(std::span<const Report> reports) {
  Stages stages = gather(reports);

  Pools all;
  for (auto& [name, stage] : stages) all.add(stage, reports);
  set_quotas(all.pools);
  for (std::size_t p = 0; p < all.pools.size(); ++p) {
    Mover mover(all.pools[p], all.tasks[p]);
    mover.move_to_copies();
    mover.move_the_rest();
  }

  Owners owners;
  for (const auto& [name, stage] : stages) {
    for (const Task& task : stage.tasks) owners[name].push_back(task.owner.value());
  }
  return owners;
}

}  // namespace weir::engine

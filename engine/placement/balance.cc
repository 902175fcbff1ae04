#include "engine/placement/balance.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "engine/placement/quotas.h"

namespace weir::engine {
namespace {

/// How many stateless tasks it is worth moving so that one stateful task can stay.
constexpr std::int64_t kCostOfMovingState = 16;

/// Pools, each with its tasks. A stage is one pool, unless members differ on its number of tasks.
struct Pools {
  std::vector<Pool> pools;
  std::vector<std::span<Census::Task>> tasks;

  void add(Census::Stage& stage, std::span<const Report> reports) {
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
      for (const Census::Task& task : tasks.back()) {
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
  Mover(const Pool& pool, std::span<Census::Task> tasks) : tasks_(tasks) {
    for (const Pool::Share& share : pool.shares) room_.push_back(share.quota);
    for (const Census::Task& task : tasks) {
      if (task.owner) --room_[*task.owner];
    }
  }

  void move_to_copies() {
    struct Offer {
      Census::Task* task;
      Census::Copy copy;
    };
    std::vector<Offer> offers;
    for (Census::Task& task : tasks_) {
      for (const Census::Copy& copy : task.copies) {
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
    std::vector<Census::Task*> smallest_first;
    for (Census::Task& task : tasks_) smallest_first.push_back(&task);
    std::ranges::sort(smallest_first, {},
                      [](Census::Task* task) { return std::pair(task->size(), task); });
    for (Census::Task* task : smallest_first) {
      if (!may_move(*task)) continue;
      move(*task, static_cast<std::size_t>(std::ranges::max_element(room_) - room_.begin()));
    }
  }

 private:
  bool may_move(const Census::Task& task) const { return !task.owner || room_[*task.owner] < 0; }

  void move(Census::Task& task, std::size_t to) {
    if (task.owner) ++room_[*task.owner];
    task.owner = to;
    --room_[to];
  }

  std::span<Census::Task> tasks_;
  std::vector<std::int64_t> room_;  ///< Each member's quota, less what it has.
};

}  // namespace

void balance(Census& census) {
  Pools all;
  for (auto& [name, stage] : census.stages) {
    for (Census::Task& task : stage.tasks) task.owner = task.holder;
    all.add(stage, census.reports);
  }
  set_quotas(all.pools);
  for (std::size_t p = 0; p < all.pools.size(); ++p) {
    Mover mover(all.pools[p], all.tasks[p]);
    mover.move_to_copies();
    mover.move_the_rest();
  }
}

}  // namespace weir::engine

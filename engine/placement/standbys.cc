#include "engine/placement/standbys.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <vector>

namespace weir::engine {
namespace {

class StandbyDealer {
 public:
  explicit StandbyDealer(Census& census) {
    std::map<std::string, std::size_t> first_in_zone;
    for (const Report& report : census.reports) {
      const Profile& profile = report.profile;
      const std::size_t first = first_in_zone.emplace(profile.zone, hosts_.size()).first->second;
      hosts_.push_back({profile.zone.empty() ? hosts_.size() : first, profile.workers});
      all_workers_ += profile.workers;
    }
    for (auto& [name, stage] : census.stages) {
      for (std::size_t partition = 0; stage.stateful && partition < stage.tasks.size();
           ++partition) {
        Need need{&stage, partition};
        const std::int64_t asked = census.reports[*need.task().owner].profile.standbys;
        if (asked <= 0) continue;
        need.wanted = std::min(static_cast<std::size_t>(asked), candidates(need).size());
        all_wanted_ += static_cast<std::int64_t>(need.wanted);
        needs_.push_back(need);
      }
    }
  }

  /// Copies that exist choose first, so that a new one never takes the room of a warm one.
  void deal() {
    for (const Need& need : needs_) {
      while (need.unmet()) {
        const std::size_t best = best_for(need);
        if (is_full(best) || !has_copy(need, best)) break;
        give(need, best);
      }
    }
    for (const Need& need : needs_) {
      while (need.unmet()) give(need, best_for(need));
    }
  }

 private:
  struct Host {
    std::size_t zone = 0;
    std::int64_t workers = 0;
    std::int64_t standbys = 0;
  };

  struct Need {
    Census::Stage* stage;
    std::size_t partition;
    std::size_t wanted = 0;

    Census::Task& task() const { return stage->tasks[partition]; }
    bool unmet() const { return task().standbys.size() < wanted; }
  };

  std::vector<std::size_t> candidates(const Need& need) const {
    const Census::Task& task = need.task();
    std::vector<std::size_t> members;
    for (std::size_t m = 0; m < hosts_.size(); ++m) {
      if (need.partition < need.stage->listed[m] && m != task.owner && m != task.heir &&
          std::ranges::count(task.standbys, m) == 0) {
        members.push_back(m);
      }
    }
    return members;
  }

  std::size_t best_for(const Need& need) const {
    const Census::Task& task = need.task();
    const auto rank = [&](std::size_t m) {
      const auto is_neighbour = [&](std::size_t other) {
        return hosts_[other].zone == hosts_[m].zone;
      };
      return std::tuple(
          std::ranges::count_if(task.standbys, is_neighbour) + (is_neighbour(*task.owner) ? 1 : 0),
          is_full(m), !has_copy(need, m), -task.offsets_on(m),
          static_cast<double>(hosts_[m].standbys) / static_cast<double>(hosts_[m].workers), m);
    };
    const std::vector<std::size_t> members = candidates(need);
    auto best = rank(members.front());
    for (const std::size_t m : members) best = std::min(best, rank(m));
    return std::get<5>(best);
  }

  static bool has_copy(const Need& need, std::size_t member) {
    return std::ranges::count(need.task().copies, member, &Census::Copy::member) > 0;
  }

  bool is_full(std::size_t member) const {
    return hosts_[member].standbys * all_workers_ >= all_wanted_ * hosts_[member].workers;
  }

  void give(const Need& need, std::size_t member) {
    need.task().standbys.push_back(member);
    ++hosts_[member].standbys;
  }

  std::vector<Host> hosts_;
  std::vector<Need> needs_;
  std::int64_t all_workers_ = 0;
  std::int64_t all_wanted_ = 0;
};

}  // namespace

void add_standbys(Census& census) { StandbyDealer(census).deal(); }

}  // namespace weir::engine

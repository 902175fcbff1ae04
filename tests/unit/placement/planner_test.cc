// Plans one after another, for a model cluster whose members do as they are told.

#include "engine/placement/planner.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tests/unit/placement/property.h"

namespace weir::engine {
namespace {

constexpr std::int64_t kSize = 1'000'000;

class ModelCluster {
 public:
  ModelCluster(std::vector<Profile::Stage> stages, std::int32_t standbys)
      : stages_(std::move(stages)), standbys_(standbys) {}

  Profile& join(const std::string& zone = {}) {
    Profile profile{.instance = "i" + std::to_string(++joined_),
                    .stages = stages_,
                    .started_at = Timestamp(Duration(joined_)),
                    .zone = zone,
                    .standbys = standbys_,
                    .max_catch_up = 100};
    return reports.emplace_back(Report{.slots = {{0}}, .profile = std::move(profile)}).profile;
  }

  void fail(std::size_t member) {
    reports.erase(reports.begin() + static_cast<std::ptrdiff_t>(member));
  }

  /// The plan goes over the wire. Then everyone catches up, and the changelogs grow.
  Plan plan() {
    Plan made = std::get<Plan>(*decode_control_record(encode(place_tasks(reports))));
    ++generation_.value;
    const std::int64_t size = kSize * (generation_.value + 1);
    for (std::size_t m = 0; m < reports.size(); ++m) {
      Report& report = reports[m];
      report.last_plan = generation_;
      report.held = made.tasks_of(m);
      report.profile.warm.clear();
      for (const TaskId& id : report.held) {
        if (is_stateful(id)) report.profile.local_copies[id] = size;
      }
      for (const auto& [id, heir] : made.followed_by(m)) {
        report.profile.local_copies[id] = size - 5'000;
        report.profile.warm.insert(id);
      }
      report = std::get<Report>(*decode_control_record(encode(report)));
    }
    return made;
  }

  /// Plans until nobody is an heir, or fails.
  Plan settle() {
    for (int round = 0; round < 4; ++round) {
      if (Plan made = plan(); made.heirs.empty()) return made;
    }
    throw std::runtime_error("there are always heirs");
  }

  bool is_stateful(const TaskId& id) const {
    const auto stage = std::ranges::find(stages_, id.stage, &Profile::Stage::name);
    return stage != stages_.end() && stage->stateful;
  }

  /// The tasks that a plan would hand to a member that must first restore, though another need not.
  int needless_restores() const {
    std::map<TaskId, std::set<std::size_t>> ready;
    for (std::size_t m = 0; m < reports.size(); ++m) {
      for (const TaskId& id : reports[m].held) ready[id].insert(m);
      for (const TaskId& id : reports[m].profile.warm) ready[id].insert(m);
    }
    const Plan next = place_tasks(reports);
    return static_cast<int>(std::ranges::count_if(ready, [&](const auto& task) {
      const auto& [id, members] = task;
      return is_stateful(id) && !members.contains(next.owners.at(id.stage).at(id.partition.value));
    }));
  }

  std::vector<Report> reports;

 private:
  std::vector<Profile::Stage> stages_;
  std::int32_t standbys_;
  log::Generation generation_;
  int joined_ = 0;
};

/// Between the most and the fewest tasks that any member has.
std::size_t spread_of_tasks(const Plan& plan) {
  std::set<std::size_t> loads;
  for (std::size_t m = 0; m < plan.members.size(); ++m) loads.insert(plan.tasks_of(m).size());
  return *loads.rbegin() - *loads.begin();
}

std::size_t most_standbys(const Plan& plan) {
  std::size_t most = 0;
  for (std::size_t m = 0; m < plan.members.size(); ++m) {
    most = std::max(most, plan.followed_by(m).size());
  }
  return most;
}

/// Whether each stateful task has that many copies, on distinct members, in as many zones as can
/// be.
bool copies_are_spread(const ModelCluster& cluster, const Plan& plan, std::size_t copies) {
  std::set<std::string> all_zones;
  for (const Report& report : cluster.reports) all_zones.insert(report.profile.zone);
  for (std::size_t owner = 0; owner < plan.members.size(); ++owner) {
    for (const TaskId& id : cluster.reports[owner].held) {
      std::set<std::size_t> members{owner};
      if (plan.standbys.contains(id))
        members.insert(plan.standbys.at(id).begin(), plan.standbys.at(id).end());
      std::set<std::string> zones;
      for (const std::size_t member : members) zones.insert(cluster.reports[member].profile.zone);
      const std::size_t wanted =
          cluster.is_stateful(id) ? std::min(copies, plan.members.size()) : 1;
      if (members.size() != wanted || zones.size() != std::min(wanted, all_zones.size()))
        return false;
    }
  }
  return true;
}

void check_joins_and_failures(ModelCluster cluster, int members, int standbys, int events) {
  const int zones = between(1, 3);
  const auto join = [&] { cluster.join("zone" + std::to_string(between(1, zones))); };
  while (std::ssize(cluster.reports) < members) join();
  cluster.settle();
  for (; events > 0; --events) {
    if (cluster.reports.size() > 1 && between(0, 1) == 0) {
      cluster.fail(between(0, static_cast<int>(cluster.reports.size()) - 1));
    } else {
      join();
    }
    RC_ASSERT(cluster.needless_restores() == 0);
    const Plan settled = cluster.settle();
    RC_ASSERT(spread_of_tasks(settled) <= 1U);
    RC_ASSERT(copies_are_spread(cluster, settled, standbys + 1));
    RC_ASSERT(cluster.plan().owners == settled.owners);
  }
}

TEST(PlansProperty, NoTaskWaitsForARestoreThatCouldBeAvoidedAndTheLoadEndsFair) {
  holds(
      [] {
        std::vector<Profile::Stage> stages;
        for (int s = between(1, 3); s > 0; --s) {
          stages.push_back({"stage" + std::to_string(s), between(1, 8), between(0, 3) > 0});
        }
        const int standbys = between(0, 2);
        check_joins_and_failures(ModelCluster(stages, standbys), between(1, 6), standbys, 4);
      },
      60);
}

TEST(PlansProperty, TheSameHoldsForFiveThousandTasksOnTwoHundredMembers) {
  holds(
      [] {
        std::vector<Profile::Stage> stages(20);
        for (int s = 0; s < 20; ++s) stages[s] = {"stage" + std::to_string(s), 250, s % 2 == 0};
        check_joins_and_failures(ModelCluster(stages, 1), 200, 1, 2);
      },
      1);
}

TEST(Plans, ANewMemberWarmsUpWhileTheOldOwnerWorksOn) {
  ModelCluster cluster({{"copy", 2, false}, {"count", 2, true}}, 0);
  cluster.join();
  cluster.plan();
  cluster.join();

  const Plan first = cluster.plan();
  EXPECT_EQ(first.owners, (Owners{{"copy", {1, 0}}, {"count", {0, 0}}}));
  EXPECT_EQ(first.followed_by(1), (std::map<TaskId, bool>{{{"count", {0}}, true}}));
  const Plan second = cluster.plan();
  EXPECT_EQ(second.owners, (Owners{{"copy", {1, 0}}, {"count", {1, 0}}}));
  EXPECT_TRUE(second.heirs.empty());
}

TEST(Plans, AMemberThatIsCopyingGlobalTablesTakesNothingYet) {
  ModelCluster cluster({{"lookup", 2, false}}, 0);
  cluster.join();
  cluster.plan();
  cluster.join().copying_globals = true;
  const Plan plan = cluster.plan();
  EXPECT_EQ(plan.owners, (Owners{{"lookup", {0, 0}}}));
  EXPECT_EQ(plan.heirs.size(), 1);
}

TEST(Plans, ATaskLeavesAHolderThatIsStillRestoringForACopyThatIsWarm) {
  ModelCluster cluster({{"count", 1, true}}, 0);
  cluster.join();
  cluster.plan();
  cluster.reports[0].profile.restoring = {{"count", {0}}};
  cluster.join().local_copies[{"count", {0}}] = 9 * kSize;
  EXPECT_EQ(cluster.plan().owners, (Owners{{"count", {1}}}));
}

TEST(Plans, StandbysAreSharedEvenlyAndStayWhereTheyAre) {
  ModelCluster cluster({{"count", 24, true}}, 2);
  for (const char* zone : {"a", "a", "b", "b", "c", "c"}) cluster.join(zone);
  const Plan first = cluster.plan();
  EXPECT_EQ(most_standbys(first), 8);
  const Plan second = cluster.plan();
  for (std::size_t m = 0; m < 6; ++m) EXPECT_EQ(second.followed_by(m), first.followed_by(m));
}

TEST(Plans, ATaskNeverGoesBackToAnOlderTopology) {
  ModelCluster cluster({{"copy", 4, false}}, 0);
  cluster.join().manifest = 1;
  cluster.join().manifest = 2;
  cluster.reports[1].held = {{"copy", {0}}, {"copy", {1}}, {"copy", {2}}};
  EXPECT_EQ(cluster.plan().owners, (Owners{{"copy", {1, 1, 1, 0}}}));
}

TEST(Plans, NoTopicIsReadByTwoStagesWhileAnUpgradeRegroupsThem) {
  const std::vector<Profile::Stage> apart{
      {"a", 2, false, {"a"}}, {"b", 2, false, {"b"}}, {"c", 2, false, {"c"}}};
  const std::vector<Profile::Stage> merged{{"a", 2, false, {"a", "b"}}, {"c", 2, false, {"c"}}};
  const auto upgrade = [](const auto& from, const auto& to) {
    ModelCluster cluster(from, 0);
    cluster.join();
    cluster.plan();
    Profile& newer = cluster.join();
    newer.manifest = 1;
    newer.stages = to;
    return cluster.plan().owners;
  };
  EXPECT_EQ(upgrade(apart, merged), (Owners{{"a", {1, 1}}, {"c", {1, 0}}}));
  EXPECT_EQ(upgrade(merged, apart), (Owners{{"a", {1, 1}}, {"b", {1, 1}}, {"c", {1, 0}}}));
}

}  // namespace
}  // namespace weir::engine

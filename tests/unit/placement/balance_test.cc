#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "engine/placement/planner.h"
#include "tests/unit/placement/property.h"

namespace weir::engine {
namespace {

using Reports = std::vector<Report>;
using Members = std::vector<std::size_t>;

// No copy in these tests is too cold to take a task at once, so they see only the balance.
Report member(std::vector<Profile::Stage> stages, std::int32_t workers = 1) {
  return {.slots = {{0}},
          .profile = {.workers = workers, .stages = std::move(stages), .max_catch_up = 1'000}};
}

Owners owners_for(const Reports& reports) { return place_tasks(reports).owners; }

/// What the same members would report next, having run that plan.
Reports after(Reports reports, const Owners& owners) {
  const Plan plan{.owners = owners};
  for (std::size_t m = 0; m < reports.size(); ++m) {
    reports[m].last_plan = {100};
    reports[m].held = plan.tasks_of(m);
  }
  return reports;
}

int moves(const Owners& from, const Owners& to) {
  int count = 0;
  for (const auto& [stage, owners] : from) {
    for (std::size_t i = 0; i < owners.size(); ++i) count += owners[i] != to.at(stage)[i] ? 1 : 0;
  }
  return count;
}

std::int32_t tasks_listed(const Report& report, const std::string& stage) {
  const auto found = std::ranges::find(report.profile.stages, stage, &Profile::Stage::name);
  return found == report.profile.stages.end() ? 0 : found->tasks;
}

bool covers_exactly_what_is_listed(const Reports& reports, const Owners& owners) {
  for (const Report& report : reports) {
    for (const Profile::Stage& stage : report.profile.stages) {
      if (stage.tasks > 0 && std::ssize(owners.at(stage.name)) < stage.tasks) return false;
    }
  }
  for (const auto& [stage, by_partition] : owners) {
    for (std::int32_t i = 0; i < std::ssize(by_partition); ++i) {
      if (tasks_listed(reports.at(by_partition[i]), stage) <= i) return false;
    }
  }
  return true;
}

/// How far any member is from its fair share, in a stage or overall.
double worst_imbalance(const Reports& reports, const Owners& owners) {
  double worst = 0;
  std::vector<double> overall(reports.size());
  for (const auto& [stage, by_partition] : owners) {
    std::vector<double> workers;
    double all_workers = 0;
    for (const Report& report : reports) {
      all_workers +=
          workers.emplace_back(tasks_listed(report, stage) > 0 ? report.profile.workers : 0);
    }
    for (std::size_t m = 0; m < reports.size(); ++m) {
      const double excess = static_cast<double>(std::ranges::count(by_partition, m)) -
                            (static_cast<double>(by_partition.size()) * workers[m] / all_workers);
      worst = std::max(worst, std::abs(excess));
      overall[m] += excess;
    }
  }
  for (const double excess : overall) worst = std::max(worst, std::abs(excess));
  return worst;
}

constexpr double kUnderOneTask = 1 - 1e-7;

enum class Versions : std::uint8_t { kSame, kDifferInStages, kDifferInTaskCounts };

/// Members of unequal size, with conflicting claims and copies, some of tasks that do not exist.
Reports any_cluster(Versions versions) {
  std::vector<Profile::Stage> stages;
  for (int s = between(1, 8); s > 0; --s) {
    stages.push_back({"stage" + std::to_string(s), between(1, 12), between(0, 1) == 0});
  }
  Reports reports;
  for (int m = between(1, 7); m > 0; --m) {
    Report& report = reports.emplace_back(member({}, between(1, 4)));
    report.last_plan = {between(1, 3)};
    for (Profile::Stage stage : stages) {
      const int claimed = between(0, 12);
      for (int i = 0; i < claimed; ++i) report.held.push_back({stage.name, {i}});
      report.profile.local_copies[{stage.name, {between(-1, 12)}}] = between(0, 100);
      if (versions == Versions::kDifferInTaskCounts) stage.tasks = between(0, 12);
      if (versions == Versions::kSame || between(0, 3) > 0) report.profile.stages.push_back(stage);
    }
  }
  return reports;
}

TEST(PlannerProperty, EveryTaskGoesToAMemberThatListsIt) {
  holds([] {
    const Reports reports = any_cluster(Versions::kDifferInTaskCounts);
    RC_ASSERT(covers_exactly_what_is_listed(reports, owners_for(reports)));
  });
}

TEST(PlannerProperty, LoadsAreWithinOneTaskOfFairInEachStageAndOverall) {
  holds([] {
    const Reports reports =
        any_cluster(between(0, 1) == 0 ? Versions::kSame : Versions::kDifferInStages);
    RC_ASSERT(worst_imbalance(reports, owners_for(reports)) < kUnderOneTask);
  });
}

TEST(PlannerProperty, NothingMovesWhenNothingChanges) {
  holds([] {
    const Reports reports = any_cluster(Versions::kDifferInTaskCounts);
    const Owners first = owners_for(reports);
    RC_ASSERT(moves(first, owners_for(after(reports, first))) == 0);
  });
}

TEST(PlannerProperty, ARestartOfEveryMemberNeedsNoRestore) {
  holds([] {
    Reports reports = any_cluster(Versions::kSame);
    const Owners first = owners_for(reports);
    reports = after(reports, first);
    for (Report& report : reports) {
      // Stale copies, and then the fresh ones of the tasks that it ran.
      for (const TaskId& task : report.held) report.profile.local_copies[task] = between(101, 900);
      report.held.clear();
    }
    RC_ASSERT(moves(first, owners_for(reports)) == 0);
  });
}

TEST(PlannerProperty, NoFairPlanMovesFewerTasks) {
  holds([] {
    constexpr std::size_t kMembers = 3;
    const std::vector<Profile::Stage> stages{{"a", between(1, 2)}, {"b", between(1, 2)}, {"c", 1}};
    Reports reports;
    while (reports.size() < kMembers) reports.push_back(member(stages, between(1, 3)));
    Owners before;
    std::size_t plans = 1;
    for (const Profile::Stage& stage : stages) {
      for (int i = 0; i < stage.tasks; ++i, plans *= kMembers) {
        before[stage.name].push_back(between(0, kMembers - 1));
      }
    }

    const int moved = moves(before, owners_for(after(reports, before)));
    Owners other = before;
    for (std::size_t plan = 0; plan < plans; ++plan) {
      std::size_t digits = plan;
      for (auto& [stage, owners] : other) {
        for (std::size_t& owner : owners)
          owner = std::exchange(digits, digits / kMembers) % kMembers;
      }
      if (moves(before, other) < moved) RC_ASSERT(worst_imbalance(reports, other) >= kUnderOneTask);
    }
  });
}

TEST(Planner, AnOrphanGoesToItsWarmestCopy) {
  Reports reports(3, member({{"count", 3, true}}));
  reports[0].profile.local_copies = {{{"count", {2}}, 50}, {{"count", {1}}, 10}};
  reports[1].profile.local_copies = {{{"count", {2}}, 40}, {{"count", {0}}, 5}};
  reports[2].profile.local_copies = {{{"count", {1}}, 20}};
  EXPECT_EQ(owners_for(reports).at("count"), (Members{1, 2, 0}));
}

TEST(Planner, AMemberThatReturnsGetsItsOwnTasksBack) {
  Reports reports(2, member({{"count", 4, true}}));
  reports = after(reports, {{"count", {0, 0, 0, 0}}});
  for (const TaskId& task : reports[0].held) reports[0].profile.local_copies[task] = 100;
  reports[1].profile.local_copies = {{{"count", {1}}, 90}, {{"count", {3}}, 90}};
  EXPECT_EQ(owners_for(reports).at("count"), (Members{0, 1, 0, 1}));
}

TEST(Planner, TheLatestPlanIsBelievedOverAMemberThatSlept) {
  Reports reports = after(Reports(2, member({{"copy", 2}})), {{"copy", {1, 1}}});
  reports[1].held = {{"copy", {0}}};
  reports[0].held = {{"copy", {0}}};
  reports[0].last_plan = {99};
  EXPECT_EQ(owners_for(reports).at("copy"), (Members{1, 0}));
}

TEST(Planner, GivenTheChoiceAStatelessTaskMoves) {
  const Reports reports(2,
                        member({{"a", 1, false}, {"b", 1, true}, {"c", 1, false}, {"d", 1, true}}));
  EXPECT_EQ(owners_for(after(reports, {{"a", {0}}, {"b", {0}}, {"c", {0}}, {"d", {0}}})),
            (Owners{{"a", {1}}, {"b", {0}}, {"c", {1}}, {"d", {0}}}));
}

TEST(Planner, PlacesFiveThousandTasksOnTwoHundredMembersInOneRecord) {
  std::vector<Profile::Stage> stages(20);
  for (int s = 0; s < 20; ++s) stages[s] = {"stage" + std::to_string(s), 250, s % 2 == 0};
  Reports reports(199, member(stages, 8));
  Plan plan{.owners = owners_for(reports)};
  reports = after(reports, plan.owners);
  reports.push_back(member(stages, 8));

  const Owners owners = owners_for(reports);
  EXPECT_TRUE(covers_exactly_what_is_listed(reports, owners));
  EXPECT_LT(worst_imbalance(reports, owners), kUnderOneTask);
  EXPECT_LE(moves(plan.owners, owners), 25 + 20) << "its share, and at most a trade in each stage";

  plan.owners = owners;
  plan.members.resize(200, {.instance = std::string(36, 'i'),
                            .address = std::string(80, 'a'),
                            .transactional_ids = std::vector(8, std::string(80, 't'))});
  EXPECT_LT(encode(plan).size(), 200'000U);
}

}  // namespace
}  // namespace weir::engine

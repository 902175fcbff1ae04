#include "engine/placement/planner.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "engine/placement/balance.h"
#include "engine/placement/census.h"
#include "engine/placement/standbys.h"
#include "engine/placement/versions.h"

namespace weir::engine {
namespace {

/// Whether the member could run the task almost at once.
bool is_warm(const Census& census, const TaskId& id, const Census::Task& task, std::size_t member) {
  const Profile& profile = census.reports[member].profile;
  if (profile.copying_globals) return false;
  if (task.holder == member && !profile.restoring.contains(id)) return true;
  return task.size() - task.offsets_on(member) <= profile.max_catch_up;
}

/// Who runs a task while its heir warms up. `stand_ins` spreads those of a member that has failed.
std::optional<std::size_t> stand_in_for(const Census& census, const TaskId& id,
                                        const Census::Task& task,
                                        std::vector<std::int32_t>& stand_ins) {
  if (task.holder && is_warm(census, id, task, *task.holder)) return task.holder;
  const auto best = std::ranges::min_element(task.copies, {}, [&](const Census::Copy& copy) {
    return std::tuple(!is_warm(census, id, task, copy.member), -copy.offsets,
                      stand_ins[copy.member]);
  });
  if (best == task.copies.end() || !is_warm(census, id, task, best->member)) return std::nullopt;
  ++stand_ins[best->member];
  return best->member;
}

void for_each_task(Census& census, const auto& visit) {
  for (auto& [name, stage] : census.stages) {
    TaskId id{name, {0}};
    for (Census::Task& task : stage.tasks) {
      visit(id, task);
      ++id.partition.value;
    }
  }
}

}  // namespace

Plan place_tasks(std::vector<Report> reports) {
  const std::vector<Version> versions = versions_of(reports);
  drop_superseded_stages(reports, versions);
  Census census(reports);
  balance(census);

  std::vector<std::int32_t> stand_ins(reports.size());
  for_each_task(census, [&](const TaskId& id, Census::Task& task) {
    // A store that the newer topology added would miss whatever the older one processed.
    if (task.holder && versions[*task.owner] < versions[*task.holder]) task.owner = task.holder;
    if (is_warm(census, id, task, *task.owner)) return;
    if (const std::optional<std::size_t> stand_in = stand_in_for(census, id, task, stand_ins)) {
      task.heir = std::exchange(task.owner, stand_in);
    }
  });
  add_standbys(census);

  Plan plan;
  for (const Report& report : reports) plan.members.push_back(Plan::Member::of(report));
  for_each_task(census, [&](const TaskId& id, Census::Task& task) {
    plan.owners[id.stage].push_back(*task.owner);
    if (task.heir) plan.heirs[id] = *task.heir;
    if (!task.standbys.empty()) plan.standbys[id] = std::move(task.standbys);
  });
  return plan;
}

}  // namespace weir::engine

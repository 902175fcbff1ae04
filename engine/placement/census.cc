#include "engine/placement/census.h"

#include <algorithm>
#include <functional>

namespace weir::engine {
namespace {

/// Null unless that member can run it.
Census::Task* find_task(Census& census, const TaskId& id, std::size_t member) {
  const auto stage = census.stages.find(id.stage);
  const auto partition = static_cast<std::size_t>(id.partition.value);
  if (stage == census.stages.end() || partition >= stage->second.listed[member]) return nullptr;
  return &stage->second.tasks[partition];
}

void note_copy(Census::Task& task, Census::Copy copy) {
  std::erase_if(task.copies, [&](Census::Copy other) { return other.member == copy.member; });
  const auto colder =
      std::ranges::upper_bound(task.copies, copy.offsets, std::greater(), &Census::Copy::offsets);
  task.copies.insert(colder, copy);
}

}  // namespace

std::int64_t Census::Task::offsets_on(std::size_t member) const {
  const auto copy = std::ranges::find(copies, member, &Copy::member);
  return copy == copies.end() ? 0 : copy->offsets;
}

Census::Census(std::span<const Report> all) : reports(all) {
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
      Task* task = find_task(*this, id, m);
      if (task == nullptr) continue;
      if (!task->holder || reports[*task->holder].last_plan < reports[m].last_plan) {
        task->holder = m;
      }
    }
    for (const auto& [id, offsets] : reports[m].profile.local_copies) {
      if (Task* task = find_task(*this, id, m)) note_copy(*task, {m, offsets});
    }
  }
  // Reports are made at different moments, so on a busy changelog their offsets differ even when
  // the copies keep pace. A standby that says that it does is believed.
  for (std::size_t m = 0; m < reports.size(); ++m) {
    for (const TaskId& id : reports[m].profile.warm) {
      if (Task* task = find_task(*this, id, m)) note_copy(*task, {m, task->size()});
    }
  }
}

}  // namespace weir::engine

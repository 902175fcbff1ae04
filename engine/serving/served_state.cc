#include "engine/serving/served_state.h"

#include <algorithm>
#include <utility>

#include "engine/restore/restorer.h"

namespace weir::engine {

void ServedState::advertise(std::string address) {
  const std::scoped_lock lock(mutex_);
  address_ = std::move(address);
}

std::string ServedState::address() const {
  const std::scoped_lock lock(mutex_);
  return address_;
}

void ServedState::on_generation() {
  const std::scoped_lock lock(mutex_);
  rebalancing_ = true;
}

void ServedState::on_grant(std::shared_ptr<const Grant> grant) {
  const std::scoped_lock lock(mutex_);
  // A task may have been elsewhere in any generation that this instance had no grant for.
  if (!grant_ || grant_->generation.value + 1 != grant->generation.value) sole_owner_from_.clear();
  std::erase_if(sole_owner_from_, [&](const auto& held) {
    return !std::ranges::binary_search(grant->tasks, held.first);
  });
  for (const TaskId& id : grant->tasks) {
    sole_owner_from_.try_emplace(id, services_.clock.instant() + kLease);
  }
  tasks_.clear();
  grant_ = std::move(grant);
  rebalancing_ = false;
}

void ServedState::on_unchallenged(NextOffset position) {
  const std::scoped_lock lock(mutex_);
  unchallenged_ = position;
}

std::shared_ptr<ServedTask> ServedState::serve(const TaskId& id, log::Generation generation) {
  const std::scoped_lock lock(mutex_);
  auto task = std::make_shared<ServedTask>(generation, ++lives_, journal_);
  if (grant_ && grant_->generation == generation) tasks_[id] = task;
  return {task.get(), [task](ServedTask* /*same*/) { task->withdraw(); }};
}

std::shared_ptr<const Grant> ServedState::grant() const {
  const std::scoped_lock lock(mutex_);
  return grant_;
}

Result<std::shared_ptr<ServedTask>> ServedState::find(const TaskId& id, bool needs_lease) {
  const std::scoped_lock lock(mutex_);
  if (rebalancing_) return Error{"the instances are sharing out the tasks"};
  const auto sole_owner_from = sole_owner_from_.find(id);
  if (sole_owner_from == sole_owner_from_.end()) return Error{"it has moved"};
  const auto task = tasks_.find(id);
  if (task == tasks_.end() || task->second->withdrawn()) return Error{"it is being restored"};
  if (!needs_lease) return task->second;

  const Instant now = services_.clock.instant();
  if (now < sole_owner_from->second) return Error{"it has only just arrived"};
  if (!holds_lease(now)) {
    return Error{"the broker has not confirmed that its owner is still in the group"};
  }
  return task->second;
}

std::optional<Duration> ServedState::standby_staleness(const TaskId& id) const {
  for (const StandbyProgress& standby : restorer_.standbys()) {
    if (standby.stage == id.stage && standby.partition == id.partition) return standby.staleness;
  }
  return std::nullopt;
}

bool ServedState::holds_lease(Instant now) {
  if (renewal_ && is_ready(renewal_->answer)) {
    if (const Surveyor::Ends ends = renewal_->answer.get()) renewal_->end = ends->front();
  }
  if (renewal_ && renewal_->end && *renewal_->end <= unchallenged_) {
    lease_ends_ = renewal_->asked_at + kLease;
  }
  // One that failed, or that the control topic has not borne out, is tried again at the same pace.
  if (!renewal_ || (!renewal_->answer.valid() && now >= renewal_->asked_at + kLease / 2)) {
    renewal_ = {now, surveyor_.ask({{services_.settings.names().control(), {0}}})};
  }
  return now < lease_ends_;
}

}  // namespace weir::engine

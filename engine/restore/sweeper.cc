#include "engine/restore/sweeper.h"

#include <set>
#include <utility>

#include "engine/placement/control_record.h"
#include "engine/restore/global_copy.h"

namespace weir::engine {
namespace {

std::set<state::CopyId> copies_used_by(const Grant& grant, const Services& services) {
  std::set<state::CopyId> used;
  const auto use = [&](const TaskId& id) {
    for (const std::string& store :
         services.topology.stages()[services.stage_index(id.stage)].stores) {
      used.insert({store, id.partition});
    }
  };
  for (const TaskId& id : grant.tasks) use(id);
  for (const auto& [id, heir] : grant.followed) use(id);
  return used;
}

}  // namespace

void Sweeper::on_grant(std::shared_ptr<const Grant> grant) {
  const std::scoped_lock lock(mutex_);
  grant_ = std::move(grant);
}

void Sweeper::sweep() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Grant> grant = grant_;
  lock.unlock();
  if (!grant) return;

  const std::set<state::CopyId> used = copies_used_by(*grant, services_);
  std::set<std::string> globals;
  for (const std::string& topic : global_topics(services_.topology)) {
    globals.insert(global_copy_id(topic).store);
  }

  const Instant now = services_.clock.instant();
  std::map<state::CopyId, Instant> before = std::exchange(unused_since_, {});
  for (const auto& [id, position] : services_.local_state.copies()) {
    if (used.contains(id) || globals.contains(id.store)) continue;
    const Instant since = unused_since_[id] = before.try_emplace(id, now).first->second;
    if (now - since < services_.settings.config.copy_lifetime) continue;
    if (const std::unique_ptr<state::Copy> copy = services_.local_state.try_lease(id)) {
      services_.logger(LogLevel::kInfo, "removing the unused local copy of store {}, partition {}",
                       id.store, id.partition.value);
      copy->wipe();
    }
  }
}

}  // namespace weir::engine

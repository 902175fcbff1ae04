#include "engine/dispatcher.h"

#include <algorithm>
#include <utility>

#include "engine/serving/served_state.h"

namespace weir::engine {

Dispatcher::Dispatcher(const Services& services,
                       const std::vector<std::unique_ptr<Worker>>& workers,
                       Housekeeper& housekeeper, ServedState& served)
    : services_(services), workers_(workers), served_(served), layout_(services.catalog.layout()) {
  const Names names = services.settings.names();
  coordinator_.emplace(
      services.log, services.clock,
      CoordinatorOptions{
          .control_topic = names.control(),
          .slot_topic = names.slots(),
          .slots = services.deployment.slots,
          .profile = [this] { return profile(); },
          .on_generation =
              [this](log::Generation generation) {
                generation_ = generation;
                served_.on_generation();
                for (const auto& worker : workers_) worker->assign(nullptr, {});
              },
          .on_grant = [this](const std::shared_ptr<const Grant>& grant) { deal(grant); },
          .on_departed = [&housekeeper](const auto& ids) { housekeeper.fence(ids); },
          .on_unchallenged = [this](NextOffset position) { served_.on_unchallenged(position); },
          .waker = bell().ringer(),
          .log = services.settings.config.log,
      });
  coordinator_->set_inputs(layout_->input_topics());
}

Result<bool> Dispatcher::step() {
  follow_layout();
  escape_stale_generation();
  return coordinator_->step();
}

Status Dispatcher::finish() {
  coordinator_.reset();
  return {};
}

Profile Dispatcher::profile() const {
  const Settings& settings = services_.settings;
  Profile profile;
  profile.instance = settings.instance;
  profile.address = served_.address();
  profile.manifest = services_.deployment.fingerprint;
  profile.workers = settings.config.workers;
  for (std::int32_t worker = 0; worker < profile.workers; ++worker) {
    profile.transactional_ids.push_back(
        settings.names().transactional_id(settings.instance, worker));
  }

  const auto copies = services_.local_state.copies();
  for (std::size_t index = 0; index < layout_->stages.size(); ++index) {
    const Topology::Stage& stage = services_.topology.stages()[index];
    profile.stages.push_back({stage.name, layout_->stages[index].tasks, !stage.stores.empty()});
    for (const auto& [id, position] : copies) {
      if (std::ranges::find(stage.stores, id.store) == stage.stores.end()) continue;
      if (position.incarnation != services_.deployment.changelogs.at(id.store).incarnation)
        continue;
      profile.local_copies[{stage.name, id.partition}] += position.next.value;
    }
  }
  return profile;
}

// The tasks are sorted by stage, so dealing them in turn spreads each stage over the workers.
void Dispatcher::deal(const std::shared_ptr<const Grant>& grant) {
  services_.logger(services_.settings.ephemeral ? LogLevel::kDebug : LogLevel::kInfo,
                   "generation {} gives this instance {} task{}", grant->generation.value,
                   grant->tasks.size(), grant->tasks.size() == 1 ? "" : "s");
  served_.on_grant(grant);
  std::vector<std::vector<TaskId>> hands(workers_.size());
  for (std::size_t task = 0; task < grant->tasks.size(); ++task) {
    hands[task % hands.size()].push_back(grant->tasks[task]);
  }
  for (std::size_t worker = 0; worker < hands.size(); ++worker) {
    workers_[worker]->assign(grant, std::move(hands[worker]));
  }
}

void Dispatcher::follow_layout() {
  const std::shared_ptr<const Layout> before = std::exchange(layout_, services_.catalog.layout());
  if (before == layout_) return;
  if (before->input_topics() != layout_->input_topics())
    coordinator_->set_inputs(layout_->input_topics());
  if (!std::ranges::equal(before->stages, layout_->stages, {}, &StageLayout::tasks,
                          &StageLayout::tasks)) {
    coordinator_->force_generation_after(generation_);
  }
}

void Dispatcher::on_stale_token(log::Generation generation) {
  const std::scoped_lock lock(mutex_);
  refusal_ = {generation, services_.clock.instant()};
}

// A refused token is nearly always followed by a new generation. This is for when it is not.
void Dispatcher::escape_stale_generation() {
  std::unique_lock lock(mutex_);
  if (!refusal_ ||
      services_.clock.instant() < refusal_->at + services_.settings.config.session_timeout) {
    return;
  }
  const log::Generation stale = refusal_->generation;
  refusal_.reset();
  lock.unlock();
  coordinator_->force_generation_after(stale);
}

}  // namespace weir::engine

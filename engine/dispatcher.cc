#include "engine/dispatcher.h"

#include <algorithm>
#include <utility>

#include "engine/serving/served_state.h"

namespace weir::engine {

Dispatcher::Dispatcher(const Services& services,
                       const std::vector<std::unique_ptr<Worker>>& workers, Restorer& restorer,
                       Housekeeper& housekeeper, ServedState& served)
    : services_(services),
      workers_(workers),
      restorer_(restorer),
      housekeeper_(housekeeper),
      served_(served),
      started_at_(services.clock.now()),
      layout_(services.catalog.layout()) {
  const Names names = services.settings.names();
  coordinator_.emplace(
      services.log, services.clock,
      CoordinatorOptions{
          .control_topic = names.control(),
          .slot_topic = names.slots(),
          .slots = services.deployment.slots,
          .profile = [this] { return profile(); },
          .on_generation = [this](log::Generation generation) { void_grant(generation); },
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
  claim_inheritance();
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
  profile.started_at = started_at_;
  profile.zone = settings.config.zone;
  profile.standbys = settings.config.standbys;
  profile.max_catch_up = settings.config.max_catch_up;
  add_stages(profile);

  profile.copying_globals = restorer_.copying_globals();
  for (const StandbyProgress& standby : restorer_.standbys()) {
    if (standby.warm) profile.warm.insert({standby.stage, standby.partition});
  }
  for (const auto& worker : workers_) {
    for (const TaskProgress& task : worker->progress().tasks) {
      if (task.restoring && task.lag > profile.max_catch_up) {
        profile.restoring.insert({task.stage, task.partition});
      }
    }
  }
  return profile;
}

void Dispatcher::add_stages(Profile& profile) const {
  const auto copies = services_.local_state.copies();
  for (std::size_t index = 0; index < layout_->stages.size(); ++index) {
    const Topology::Stage& stage = services_.topology.stages()[index];
    const StageLayout& layout = layout_->stages[index];
    Profile::Stage& listed =
        profile.stages.emplace_back(stage.name, layout.tasks, !stage.stores.empty());
    for (const StageLayout::Input& input : layout.inputs) listed.topics.push_back(input.topic.name);
    for (const std::string& store : stage.stores) {
      listed.topics.push_back(services_.deployment.changelogs.at(store).topic);
    }
    for (const auto& [id, position] : copies) {
      if (std::ranges::find(stage.stores, id.store) == stage.stores.end()) continue;
      if (position.incarnation != services_.deployment.changelogs.at(id.store).incarnation)
        continue;
      profile.local_copies[{stage.name, id.partition}] += position.next.value;
    }
  }
}

// The standbys go on, since reading a changelog needs no grant.
void Dispatcher::void_grant(log::Generation next) {
  generation_ = next;
  warming_.clear();
  served_.on_generation();
  housekeeper_.on_grant(nullptr);
  for (const auto& worker : workers_) worker->assign(nullptr, {});
}

// The tasks are sorted by stage, so dealing them in turn spreads each stage over the workers.
void Dispatcher::deal(const std::shared_ptr<const Grant>& grant) {
  services_.logger(
      services_.settings.ephemeral ? LogLevel::kDebug : LogLevel::kInfo,
      "generation {} gives this instance {} task{}{}", grant->generation.value, grant->tasks.size(),
      grant->tasks.size() == 1 ? "" : "s",
      grant->followed.empty() ? "" : fmt::format(", and {} to follow", grant->followed.size()));
  served_.on_grant(grant);
  housekeeper_.on_grant(grant);
  restorer_.follow(grant->followed);
  for (const auto& [id, heir] : grant->followed) {
    if (heir) warming_.insert(id);
  }
  std::vector<std::vector<TaskId>> hands(workers_.size());
  for (std::size_t task = 0; task < grant->tasks.size(); ++task) {
    hands[task % hands.size()].push_back(grant->tasks[task]);
  }
  for (std::size_t worker = 0; worker < hands.size(); ++worker) {
    workers_[worker]->assign(grant, std::move(hands[worker]));
  }
}

// Every task pauses briefly in a rebalance, so one is asked for only when all heirs here are ready.
void Dispatcher::claim_inheritance() {
  if (warming_.empty() || restorer_.copying_globals()) return;
  for (const StandbyProgress& standby : restorer_.standbys()) {
    if (standby.warm && standby.lag <= services_.settings.config.max_catch_up) {
      warming_.erase({standby.stage, standby.partition});
    }
  }
  if (!warming_.empty()) return;
  services_.logger(LogLevel::kInfo, "this instance has warmed up, and asks for its tasks");
  coordinator_->force_generation_after(generation_);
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

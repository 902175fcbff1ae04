#include "engine/instance.h"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

#include "engine/cut/board.h"
#include "engine/cut/watcher.h"
#include "engine/dispatcher.h"
#include "engine/housekeeper.h"
#include "engine/placement/control_record.h"
#include "engine/restore/restorer.h"
#include "engine/services.h"
#include "engine/serving/served_state.h"
#include "engine/task/jobs.h"
#include "engine/worker/worker.h"

namespace weir::engine {
namespace {

std::vector<InstanceInfo> instances_in(const Plan& plan, std::uint64_t own_fingerprint) {
  std::vector<InstanceInfo> instances;
  instances.reserve(plan.members.size());
  for (const Plan::Member& member : plan.members) {
    instances.push_back({member.instance, member.address, member.manifest == own_fingerprint});
  }
  for (const auto& [stage, owners] : plan.owners) {
    Partition partition;
    for (const std::size_t owner : owners) {
      instances.at(owner).tasks[stage].push_back(partition);
      ++partition.value;
    }
  }
  return instances;
}

}  // namespace

struct Instance::Parts {
  Parts(Topology graph, Settings chosen, Deployment deployed,
        std::unique_ptr<state::LocalState> opened, Ports ports)
      : topology(std::move(graph)),
        settings(std::move(chosen)),
        deployment(std::move(deployed)),
        local_state(std::move(opened)),
        cuts(topology, deployment.layout, ports.clock, settings.config.heartbeat_timeout),
        services{topology,     settings,    deployment,
                 catalog,      cuts,        ports.log,
                 *local_state, ports.clock, Logger(settings.config.log),
                 job_threads} {
    const Worker::Hooks hooks{
        .on_commit = [this](const log::Checkpoints& offsets) { housekeeper.on_commit(offsets); },
        .on_stale_token = [this](log::Generation stale) { dispatcher.on_stale_token(stale); },
    };
    for (std::int32_t index = 0; index < settings.config.workers; ++index) {
      workers.push_back(std::make_unique<Worker>(
          services, restorer, served, settings.names().transactional_id(settings.instance, index),
          hooks));
    }
  }

  void for_each_task(detail::FunctionRef<void(const Task&)> visit) const {
    for (const auto& worker : workers) worker->for_each_task(visit);
  }

  Topology topology;
  Settings settings;
  Deployment deployment;
  std::unique_ptr<state::LocalState> local_state;
  Catalog catalog{topology, settings, deployment.layout};
  CutBoard cuts;
  JobThreads job_threads;
  Services services;

  Restorer restorer{services};
  ServedState served{services, restorer};
  Housekeeper housekeeper{services};
  CutWatcher cut_watcher{services};
  std::vector<std::unique_ptr<Worker>> workers;
  Dispatcher dispatcher{services, workers, restorer, housekeeper, served};

  std::mutex admin_mutex;
  AdminClient admin{services.log};
};

log::Outcome<std::unique_ptr<Instance>> Instance::open(Topology topology, Settings settings,
                                                       Ports ports) {
  Result<std::unique_ptr<state::LocalState>> local_state = state::LocalState::open(ports.disk);
  if (!local_state) return log::Failure{log::Fault::kPermanent, local_state.error().message};
  log::Outcome<Deployment> deployment = provision(topology, settings, ports.log, ports.clock);
  if (!deployment) return deployment.error();
  return std::unique_ptr<Instance>(new Instance(
      std::make_unique<Parts>(std::move(topology), std::move(settings), *std::move(deployment),
                              *std::move(local_state), ports)));
}

Instance::Instance(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Instance::~Instance() = default;

std::vector<Actor*> Instance::workers() {
  std::vector<Actor*> actors;
  for (const auto& worker : parts_->workers) actors.push_back(worker.get());
  return actors;
}

std::vector<Actor*> Instance::helpers() {
  std::vector<Actor*> actors{&parts_->dispatcher, &parts_->restorer, &parts_->housekeeper,
                             &parts_->served.surveyor()};
  if (!parts_->cuts.timelines().all().empty()) actors.push_back(&parts_->cut_watcher);
  return actors;
}

void Instance::use_job_threads() { parts_->job_threads.enable(); }

Progress Instance::progress() const {
  Progress total{.phase = Phase::kRunning, .instance = parts_->settings.instance};
  for (const auto& worker : parts_->workers) {
    Progress part = worker->progress();
    total.phase = std::min(total.phase, part.phase);
    std::ranges::move(part.tasks, std::back_inserter(total.tasks));
    accumulate(total.counts, part.counts);
    total.unresponsive_for = std::max(total.unresponsive_for, part.unresponsive_for);
  }
  std::ranges::sort(total.tasks, {},
                    [](const TaskProgress& task) { return std::tie(task.stage, task.partition); });
  total.cuts = parts_->cuts.all();
  total.standbys = parts_->restorer.standbys();
  if (const std::shared_ptr<const Plan> latest = plan()) {
    total.generation = latest->generation.value;
    total.instances = instances_in(*latest, parts_->deployment.fingerprint);
  }
  return total;
}

const CutBoard& Instance::cuts() const { return parts_->cuts; }

std::shared_ptr<const Plan> Instance::plan() const {
  const std::shared_ptr<const Grant> grant = parts_->served.grant();
  return grant ? grant->plan : nullptr;
}

ServedState& Instance::served() { return parts_->served; }

void Instance::commit_soon() {
  for (const auto& worker : parts_->workers) worker->commit_soon();
}

bool Instance::settled() const { return std::ranges::all_of(parts_->workers, &Worker::settled); }

// The ends are read last: work that was under way at either earlier look would have moved them.
bool Instance::caught_up() const {
  if (!settled() || std::ranges::any_of(parts_->workers, &Worker::has_backlog)) return false;
  const std::scoped_lock lock(parts_->admin_mutex);
  const std::vector<TopicPartition> inputs = parts_->catalog.layout()->input_partitions();
  const auto offsets = parts_->admin.committed(inputs);
  if (!offsets || !settled()) return false;
  const auto extents = parts_->admin.watermarks(inputs);
  if (!extents) return false;

  return std::ranges::equal(
      inputs, *extents, [&](const TopicPartition& input, log::Watermarks extent) {
        const auto committed = offsets->find(input);
        return (committed == offsets->end() ? extent.start : committed->second.next) == extent.end;
      });
}

std::size_t Instance::fullest_write_buffer() const {
  std::size_t most = 0;
  for (const auto& worker : parts_->workers) most = std::max(most, worker->buffered_bytes());
  return most;
}

bool Instance::blocked() const {
  bool blocked = false;
  parts_->for_each_task([&](const Task& task) { blocked |= task.blocked(); });
  return blocked;
}

std::optional<Timestamp> Instance::last_deadline(bool repeating_too) const {
  std::optional<Timestamp> last;
  parts_->for_each_task(
      [&](const Task& task) { last = std::max(last, task.timers().last_deadline(repeating_too)); });
  return last;
}

Status Instance::check_drained() const {
  std::string unfinished;
  parts_->for_each_task([&](const Task& task) {
    const Status drained = task.check_drained();
    if (!drained) unfinished += (unfinished.empty() ? "" : "\n") + drained.error().message;
  });
  if (unfinished.empty()) return {};
  return Error{unfinished};
}

}  // namespace weir::engine

#include <algorithm>
#include <map>
#include <stdexcept>
#include <tuple>

#include <weir/query.h>
#include <weir/testing/driver.h>

#include "api/app/capture.h"
#include "api/app/setup.h"
#include "api/app/tail.h"
#include "api/query/host.h"
#include "api/testing/fleet.h"
#include "api/testing/solo.h"
#include "engine/deploy/layout.h"
#include "engine/executor/stepper.h"
#include "engine/log/partitioner.h"
#include "state/copy_reader.h"
#include "state/local_state.h"

namespace weir {
namespace {

using engine::Pace;

// Small turns put commits, and so crashes, in many places.
constexpr std::int32_t kCallsPerTurn = 16;

template <class T>
T or_throw(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

engine::Settings settings_for(DriverOptions options) {
  options.config.app_id = "test";
  if (!options.config.log) options.config.log = [](LogLevel, std::string_view) {};
  return {.config = or_throw(app::complete(options.config)),
          .calls_per_turn = kCallsPerTurn,
          .input_seed = options.seed,
          .new_output_partitions = options.partitions};
}

std::unique_ptr<harness::Runner> runner_for(harness::World& world, const DriverOptions& options) {
  if (!options.simulation) {
    return std::make_unique<harness::Solo>(world, options.seed.value_or(0),
                                           options.steps_between_crashes);
  }
  if (options.simulation->instances < 1 || options.simulation->commits_between_faults < 0) {
    throw std::runtime_error(
        "a simulation needs an instance, and cannot have fewer than no faults");
  }
  return std::make_unique<harness::Fleet>(world, *options.simulation);
}

}  // namespace

class TestDriver::Rig {
 public:
  Rig(Topology topology, const DriverOptions& options)
      : world_(std::move(topology), settings_for(options)),
        runner_(runner_for(world_, options)),
        simulated_(options.simulation.has_value()) {}

  engine::VirtualClock& clock() { return world_.clock; }
  log::EmbeddedCluster& cluster() { return world_.cluster; }
  const harness::Runner& runner() const { return *runner_; }

  std::int32_t partitions_of(std::string_view topic) {
    const std::vector<TopicInfo> topics = tail_.topics();
    const auto found = std::ranges::find(topics, topic, &TopicInfo::name);
    if (found != topics.end()) return found->partitions;
    cluster().ensure_topic(std::string(topic), world_.settings.new_output_partitions);
    return world_.settings.new_output_partitions;
  }

  Partition any_partition(std::int32_t partitions) { return {next_keyless_++ % partitions}; }

  void load_capture(const std::string& path) {
    const app::CaptureSummary capture = or_throw(app::load_capture(path, cluster()));
    app::level_partitions(world_.topology, capture.topics, cluster());
    if (instances().empty()) {
      clock().advance(std::max(capture.latest - clock().now(), Duration::zero()));
    }
    loaded_capture_ = true;
  }

  Result<Pace> step() {
    if (failure_) return *failure_;
    if (!std::exchange(has_inputs_, true)) create_inputs();
    Result<Pace> pace = runner_->step();
    if (!pace) failure_ = pace.error();
    return pace;
  }

  Result<std::vector<engine::Instance*>> settle() {
    for (;;) {
      const Result<Pace> pace = step();
      if (!pace) return pace.error();
      if (*pace == Pace::kSettled) return instances();
    }
  }

  void settle_or_throw() {
    if (!failure_) or_throw(settle());
  }

  void crash(bool lose_disk) {
    runner_->crash(lose_disk);
    failure_.reset();
  }

  void upgrade(Topology topology) {
    if (std::exchange(failure_, std::nullopt)) {
      runner_->crash(false);
    } else if (const Status stopped = runner_->upgrade(); !stopped) {
      failure_ = stopped.error();
    }
    queries_.reset();
    world_.topology = std::move(topology);
    has_inputs_ = false;
  }

  Queries queries() {
    if (simulated_) throw std::runtime_error("a simulation answers no queries; use get or scan");
    if (!queries_) {
      queries_ =
          query::Host::for_stepping(world_.topology, world_.settings.config.query.limits, [this] {
            const Result<Pace> pace = step();
            return pace && *pace != Pace::kSettled;
          });
      harness::Machine& machine = *runner_->machines().front();
      machine.watcher = [this](engine::Instance* instance) {
        if (queries_) queries_->attach(instance != nullptr ? &instance->served() : nullptr);
      };
      machine.watcher(machine.instance());
    }
    return queries_->queries();
  }

  Progress progress() const {
    const std::vector<engine::Instance*> running = instances();
    Progress progress = running.empty() ? Progress{} : running.front()->progress();
    progress.error = failure_;
    if (failure_) progress.phase = Phase::kFailed;
    return progress;
  }

  void read(std::string_view topic, app::Tail::Visitor visit) {
    const std::vector<TopicInfo> topics = tail_.topics();
    const auto found = std::ranges::find(topics, topic, &TopicInfo::name);
    if (found != topics.end()) tail_.read(*found, visit);
  }

  std::vector<Stored<Bytes, Bytes>> scan(std::string_view store, const StoreSelection& selection) {
    const StoreSpec* spec = world_.topology.store(store);
    if (spec == nullptr || spec->layout == nullptr) {
      throw std::runtime_error("the topology declares no store called '" + std::string(store) +
                               "'");
    }
    std::vector<Stored<Bytes, Bytes>> entries;
    for (const auto& [id, disk] : fullest_copies(store)) {
      state::CopyReader committed(*disk, id);
      spec->layout->read(committed, selection, [&](const StoreEntry& entry) {
        entries.push_back(
            {std::string(entry.key), std::string(entry.value), entry.time, entry.window});
        return true;
      });
    }
    std::ranges::sort(entries, {}, [](const auto& entry) {
      return std::tie(entry.key, entry.window, entry.time);
    });
    if (selection.keys.descending) std::ranges::reverse(entries);
    return entries;
  }

 private:
  std::vector<engine::Instance*> instances() const {
    std::vector<engine::Instance*> running;
    for (harness::Machine* machine : runner_->machines()) {
      if (machine->instance() != nullptr) running.push_back(machine->instance());
    }
    return running;
  }

  /// For each of a store's partitions, the disk that has the most of it.
  std::map<state::CopyId, state::Disk*> fullest_copies(std::string_view store) {
    std::map<state::CopyId, state::Disk*> disks;
    std::map<state::CopyId, NextOffset> furthest;
    for (harness::Machine* machine : runner_->machines()) {
      for (const auto& [id, position] :
           or_throw(state::LocalState::open(machine->disk()))->copies()) {
        if (id.store != store || position.next < furthest[id]) continue;
        furthest[id] = position.next;
        disks[id] = &machine->disk();
      }
    }
    return disks;
  }

  void create_inputs() {
    for (const Node& node : world_.topology.nodes()) {
      const auto* source = std::get_if<SourceSpec>(&node.spec);
      if (source == nullptr || loaded_capture_) continue;
      for (const std::string& topic : source->topics) partitions_of(topic);
    }
    for (const std::string& topic : engine::global_topics(world_.topology)) partitions_of(topic);
  }

  harness::World world_;
  app::Tail tail_{world_.cluster};
  std::unique_ptr<harness::Runner> runner_;
  std::unique_ptr<query::Host> queries_;
  bool simulated_;
  std::int32_t next_keyless_ = 0;
  bool loaded_capture_ = false;
  bool has_inputs_ = false;
  std::optional<Error> failure_;
};

TestDriver::TestDriver(const Result<Topology>& topology, const DriverOptions& options)
    : rig_(std::make_unique<Rig>(or_throw(topology), options)) {}

TestDriver::~TestDriver() = default;

void TestDriver::create_topic(std::string_view name, std::int32_t partitions) {
  rig_->cluster().ensure_topic(std::string(name), partitions);
}

void TestDriver::write_raw(std::string_view topic, const RawRecord& record,
                           std::optional<Partition> to) {
  const std::int32_t partitions = rig_->partitions_of(topic);
  if (!to)
    to = record.key ? log::partition_of(*record.key, partitions) : rig_->any_partition(partitions);
  if (to->value < 0 || to->value >= partitions) {
    throw std::runtime_error("topic " + std::string(topic) + " has no partition " +
                             std::to_string(to->value));
  }
  rig_->cluster().append({std::string(topic), *to}, record);
}

void TestDriver::load_capture(const std::string& path) { rig_->load_capture(path); }

Status TestDriver::run() {
  if (const auto settled = rig_->settle(); !settled) return settled.error();
  return {};
}

Result<bool> TestDriver::step() {
  const Result<Pace> pace = rig_->step();
  if (!pace) return pace.error();
  return *pace != Pace::kSettled;
}

Status TestDriver::advance(Duration by) {
  if (Status ran = run(); !ran) return ran;
  rig_->clock().advance(by);
  return run();
}

Status TestDriver::finish() {
  return engine::drain(rig_->clock(), [this] { return rig_->settle(); });
}

void TestDriver::crash_and_restart() { rig_->crash(false); }

void TestDriver::lose_disk_and_restart() { rig_->crash(true); }

void TestDriver::upgrade(const Result<Topology>& topology) { rig_->upgrade(or_throw(topology)); }

Queries TestDriver::queries() { return rig_->queries(); }
Progress TestDriver::progress() const { return rig_->progress(); }
std::int64_t TestDriver::restarts() const { return rig_->runner().restarts(); }
Totals TestDriver::faults() const { return rig_->runner().faults(); }
Timestamp TestDriver::now() const { return rig_->clock().now(); }

std::vector<Written<Bytes, Bytes>> TestDriver::read_raw(std::string_view topic) {
  rig_->settle_or_throw();
  const auto own = [](NullableBytes bytes) { return std::optional<std::string>(bytes); };
  std::vector<Written<Bytes, Bytes>> records;
  rig_->read(topic, [&](const Origin& origin, const RawRecord& record) {
    records.push_back(
        {own(record.key), own(record.value), record.time, {}, origin.partition, origin.offset});
    for (const Header& header : record.headers)
      records.back().headers.emplace_back(header.name, own(header.value));
  });
  return records;
}

std::vector<Stored<Bytes, Bytes>> TestDriver::scan_raw(std::string_view store,
                                                       StoreSelection selection) {
  rig_->settle_or_throw();
  selection.now = now();
  return rig_->scan(store, selection);
}

}  // namespace weir

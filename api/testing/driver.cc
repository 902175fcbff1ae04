#include <algorithm>
#include <random>
#include <stdexcept>
#include <tuple>

#include <weir/query.h>
#include <weir/testing/driver.h>

#include "api/app/capture.h"
#include "api/app/setup.h"
#include "api/app/tail.h"
#include "api/query/host.h"
#include "engine/deploy/layout.h"
#include "engine/executor/stepper.h"
#include "engine/log/partitioner.h"
#include "state/buffered_store.h"
#include "state/local_state.h"

namespace weir {
namespace {

using engine::Pace;
using namespace std::chrono_literals;

constexpr Timestamp kStart = std::chrono::sys_days{2020y / 1 / 1};
// Small turns and frequent commits put commits, and so crashes, in many places.
constexpr std::int32_t kCallsPerTurn = 16;
constexpr std::int32_t kStepsPerCommit = 4;
constexpr Duration kPause = 10ms;
constexpr Duration kLongestWait = 10min;

template <class T>
T or_throw(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

engine::Settings settings_for(DriverOptions options) {
  options.config.app_id = "test";
  if (!options.config.log) options.config.log = [](LogLevel, std::string_view) {};
  return {.config = or_throw(app::complete(options.config)),
          .instance = "driver",
          .calls_per_turn = kCallsPerTurn,
          .input_seed = options.seed,
          .new_output_partitions = options.partitions};
}

}  // namespace

class TestDriver::Rig {
 public:
  Rig(Topology topology, const DriverOptions& options)
      : topology_(std::move(topology)),
        settings_(settings_for(options)),
        steps_between_crashes_(options.steps_between_crashes),
        random_(options.seed.value_or(0)) {}

  engine::VirtualClock& clock() { return clock_; }
  log::EmbeddedCluster& cluster() { return cluster_; }
  std::int64_t restarts() const { return restarts_; }

  std::int32_t partitions_of(std::string_view topic) {
    const std::vector<TopicInfo> topics = tail_.topics();
    const auto found = std::ranges::find(topics, topic, &TopicInfo::name);
    if (found != topics.end()) return found->partitions;
    cluster_.ensure_topic(std::string(topic), settings_.new_output_partitions);
    return settings_.new_output_partitions;
  }

  Partition any_partition(std::int32_t partitions) { return {next_keyless_++ % partitions}; }

  void load_capture(const std::string& path) {
    const app::CaptureSummary capture = or_throw(app::load_capture(path, cluster_));
    app::level_partitions(topology_, capture.topics, cluster_);
    if (!instance_) clock_.advance(std::max(capture.latest - clock_.now(), Duration::zero()));
    loaded_capture_ = true;
  }

  Result<Pace> step() {
    if (!failure_ && !instance_) start();
    if (failure_) return *failure_;

    Result<Pace> pace = stepper_->step();
    if (log_->severed() || (pace && *pace == Pace::kBusy && is_time_to_crash(2))) {
      crash();
      return Pace::kBusy;
    }
    if (!pace) return failure_.emplace(pace.error());
    waited_ = *pace == Pace::kWaiting ? waited_ + kPause : Duration::zero();
    if (waited_ > kLongestWait) return failure_.emplace("the application is stuck");
    if (*pace == Pace::kWaiting) clock_.advance(kPause);
    return pace;
  }

  Result<engine::Instance*> settle() {
    for (;;) {
      const Result<Pace> pace = step();
      if (!pace) return pace.error();
      if (*pace == Pace::kSettled) return instance_.get();
    }
  }

  void settle_or_throw() {
    if (!failure_) or_throw(settle());
  }

  void crash() {
    if (log_) log_->sever();
    if (queries_) queries_->attach(nullptr);
    stepper_.reset();
    instance_.reset();
    log_.reset();
    disk_->crash(random_() % (disk_->unflushed_batches() + 1));
    failure_.reset();
    ++restarts_;
  }

  void lose_disk() {
    disk_ = state::make_memory_disk();
    settings_.instance += "+";
  }

  Queries queries() {
    if (!queries_) {
      queries_ = query::Host::for_stepping(topology_, settings_.config.query.limits, [this] {
        const Result<Pace> pace = step();
        return pace && *pace != Pace::kSettled;
      });
      if (instance_) queries_->attach(&instance_->served());
    }
    return queries_->queries();
  }

  Progress progress() const {
    Progress progress = instance_ ? instance_->progress() : Progress{};
    progress.error = failure_;
    if (failure_) progress.phase = Phase::kFailed;
    return progress;
  }

  void read(std::string_view topic, app::Tail::Visitor visit) {
    const std::vector<TopicInfo> topics = tail_.topics();
    const auto found = std::ranges::find(topics, topic, &TopicInfo::name);
    if (found != topics.end()) tail_.read(*found, visit);
  }

  // The application holds the leases, so this looks at the disk through a catalogue of its own.
  std::vector<Stored<Bytes, Bytes>> scan(std::string_view store, const StoreSelection& selection) {
    const StoreSpec* spec = topology_.store(store);
    if (spec == nullptr || spec->layout == nullptr) {
      throw std::runtime_error("the topology declares no store called '" + std::string(store) +
                               "'");
    }
    std::vector<Stored<Bytes, Bytes>> entries;
    const auto local = or_throw(state::LocalState::open(*disk_));
    for (const auto& [id, position] : local->copies()) {
      if (id.store != store) continue;
      state::BufferedStore committed(local->try_lease(id), 0);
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
  // Half the crashes fall between steps, and half inside commits.
  bool is_time_to_crash(std::int32_t rarity) {
    if (steps_between_crashes_ == 0 || !instance_) return false;
    return random_() % static_cast<std::uint64_t>(steps_between_crashes_ * rarity) == 0;
  }

  log::Mishap mishap_at(log::Call call) {
    if ((call != log::Call::kSendOffsets && call != log::Call::kCommit) || !is_time_to_crash(1)) {
      return log::Mishap::kNone;
    }
    return random_() % 2 == 0 ? log::Mishap::kCrashBefore : log::Mishap::kCrashAfter;
  }

  void start() {
    for (const Node& node : topology_.nodes()) {
      const auto* source = std::get_if<SourceSpec>(&node.spec);
      if (source == nullptr || loaded_capture_) continue;
      for (const std::string& topic : source->topics) partitions_of(topic);
    }
    for (const std::string& topic : engine::global_topics(topology_)) partitions_of(topic);
    // With no session timeout, a restart takes no virtual time.
    log_ = cluster_.connect({.group = settings_.names().group(),
                             .session_timeout = Duration::zero(),
                             .mishap = [this](log::Call call) { return mishap_at(call); }});
    auto opened = engine::Instance::open(topology_, settings_, {*log_, *disk_, clock_});
    if (!opened) {
      failure_ = Error{opened.error().message};
      return;
    }
    instance_ = *std::move(opened);
    if (queries_) queries_->attach(&instance_->served());
    stepper_.emplace(*instance_, kStepsPerCommit);
  }

  Topology topology_;
  engine::Settings settings_;
  std::int32_t steps_between_crashes_;
  std::mt19937_64 random_;
  std::int32_t next_keyless_ = 0;
  bool loaded_capture_ = false;

  engine::VirtualClock clock_{kStart};
  log::EmbeddedCluster cluster_{clock_};
  app::Tail tail_{cluster_};
  std::unique_ptr<state::MemoryDisk> disk_ = state::make_memory_disk();

  std::unique_ptr<log::EmbeddedLog> log_;
  std::unique_ptr<engine::Instance> instance_;
  std::optional<engine::Stepper> stepper_;
  std::unique_ptr<query::Host> queries_;
  std::optional<Error> failure_;
  Duration waited_{};
  std::int64_t restarts_ = 0;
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
  if (const Result<engine::Instance*> settled = rig_->settle(); !settled) return settled.error();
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

void TestDriver::crash_and_restart() { rig_->crash(); }

void TestDriver::lose_disk_and_restart() {
  rig_->crash();
  rig_->lose_disk();
}

Queries TestDriver::queries() { return rig_->queries(); }
Progress TestDriver::progress() const { return rig_->progress(); }
std::int64_t TestDriver::restarts() const { return rig_->restarts(); }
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

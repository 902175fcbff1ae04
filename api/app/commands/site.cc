#include "api/app/commands/site.h"

#include <algorithm>
#include <set>
#include <type_traits>
#include <utility>

#include <fmt/core.h>

#include <weir/debezium_options.h>

#include "api/app/persevere.h"
#include "api/app/setup.h"
#include "engine/deploy/layout.h"
#include "engine/deploy/reading.h"
#include "engine/logger.h"
#include "operators/cdc/assembly/topics.h"
#include "operators/cdc/decode/decoder.h"

namespace weir::app {
namespace {

constexpr std::int64_t kSampledOffsets = 200;
constexpr std::int32_t kSampledPartitions = 3;

template <class T, class E>
T must(Result<T, E>&& result) {
  if (!result) throw Fatal(result.error().message);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

/// Keeps what the latest changes show, in whichever order it is given them.
class Sampler {
 public:
  explicit Sampler(const DecodeOptions& options)
      : decoder_(options), flattened_(options.flattened) {}

  void take(const Origin& origin, const RawRecord& record) {
    try {
      const cdc::Event& event = decoder_.decode(origin.topic, record);
      if (event.kind == cdc::EventKind::kChange) take(event.change);
    } catch (const BadRecord& bad) {
      sample_.fault = fmt::format("{} cannot be decoded: {}", engine::describe(origin), bad.what());
    }
  }

  const TableSample& sample() const { return sample_; }

 private:
  void take(const Change& change) {
    sample_.table = change.table;
    const ChangeKind kind = change.kind;
    const bool is_update = kind == ChangeKind::kUpdate;
    // A flattened update has no old row, whatever the database sent.
    if (is_update && !flattened_ && change.source_time >= latest_update_) {
      latest_update_ = change.source_time;
      sample_.has_before = !change.before.empty();
    }
    const bool streamed = is_update || kind == ChangeKind::kInsert || kind == ChangeKind::kDelete;
    if (streamed && change.source_time >= latest_change_) {
      latest_change_ = change.source_time;
      sample_.has_transaction = !change.transaction.id.empty();
    }
  }

  cdc::Decoder decoder_;
  bool flattened_;
  TableSample sample_;
  Instant latest_update_ = Instant::min();
  Instant latest_change_ = Instant::min();
};

}  // namespace

Site::Site(const Config& config)
    : config_(config),
      names_(config.app_id),
      log_(must(log::open_kafka_for_maintenance(kafka_options(config)))),
      admin_(log_->maintenance()) {}

Survey Site::survey(const Topology& topology) {
  Survey survey{must(admin_->topics())};
  if (survey.partitions_of(names_.manifest()) != 0) {
    survey.deployed = must(engine::read_deployed(*log_, *admin_, names_));
  }
  std::set<std::string> wanted = engine::global_topics(topology);
  for (const TopicInfo& topic : read_by(topology, survey.topics)) wanted.insert(topic.name);
  for (const TopicInfo& topic : survey.topics) {
    if (!wanted.contains(topic.name) && !names_.is_machinery(topic.name)) continue;
    log::Outcome<log::Properties> settings = admin_->settings(topic.name);
    // A start needs those of its own topics only, so the user may have no right to the others.
    if (!settings && wanted.contains(topic.name)) continue;
    survey.settings[topic.name] = must(std::move(settings));
  }
  return survey;
}

Readings Site::readings(std::span<const TopicPartition> inputs) {
  const log::Checkpoints committed = must(persevere<log::Checkpoints>(
      config_.transaction_timeout * 3, [&] { return admin_->committed(inputs); }));
  const std::vector<log::Watermarks> extents = must(admin_->watermarks(inputs));
  Readings readings;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    readings[inputs[index]].extent = extents[index];
  }
  for (const auto& [input, checkpoint] : committed) readings[input].committed = checkpoint;
  return readings;
}

std::map<TopicPartition, NextOffset> Site::offsets_at(std::span<const TopicPartition> inputs,
                                                      Timestamp time) {
  return must(admin_->offsets_at(inputs, time));
}

Evidence Site::evidence(const Topology& topology) {
  Evidence evidence{survey(topology), must(admin_->facts())};
  if (auto broker = admin_->broker_settings()) evidence.broker = *std::move(broker);
  evidence.readings = readings(partitions_in(read_by(topology, evidence.survey.topics)));
  for (const SourceSpec* source : sources_of(topology)) {
    if (!source->connector) continue;
    const cdc::ConnectorTopics topics(*source->connector);
    for (const TopicInfo& topic : read_by(*source, evidence.survey.topics)) {
      if (!topics.reads_rows_from(topic.name)) continue;
      evidence.samples[topic.name] = sample(*source->connector, topic, evidence.readings);
    }
  }
  return evidence;
}

TableSample Site::sample(const DebeziumOptions& connector, const TopicInfo& topic,
                         const Readings& readings) {
  Sampler sampler(connector.decode);
  std::int32_t sampled = 0;
  for (const TopicPartition& place : partitions_in({&topic, 1})) {
    log::Watermarks stretch = readings.at(place).extent;
    if (stretch.start == stretch.end || ++sampled > kSampledPartitions) continue;
    stretch.start = std::max(stretch.start, NextOffset{stretch.end.value - kSampledOffsets});
    try {
      must(engine::read_stretch(*log_, place, stretch, [&](const log::Message& message) {
        sampler.take({place.topic, place.partition, message.offset}, message.record);
        return log::Outcome<>{};
      }));
    } catch (const std::runtime_error& failure) {  // The broker's or the schema registry's.
      return {.fault = fmt::format("cannot read {}: {}", engine::describe(place), failure.what())};
    }
  }
  return sampler.sample();
}

Status Site::check_stopped() {
  const std::size_t instances = must(admin_->members());
  if (instances == 0) return {};
  return Error{
      fmt::format("{} has {} running instance(s); stop them all first. One that was killed counts "
                  "until its session times out",
                  config_.app_id, instances)};
}

Status Site::carry_out(const ResetPlan& plan, const Survey& survey) {
  const bool has_manifest = survey.partitions_of(names_.manifest()) != 0;
  if (has_manifest) must(engine::write_reset_begun(*log_, names_));
  // Kafka refuses to set the offsets if an instance has joined meanwhile. Nothing has changed then,
  // so later starts need not be held up, unless an earlier reset left its work half done.
  if (const log::Outcome<> moved = admin_->set_offsets(plan.offsets); !moved) {
    Status stopped = check_stopped();
    if (stopped) return Error{moved.error().message + "; then run the reset again"};
    if (has_manifest && !survey.deployed.resetting) {
      must(engine::write_reset_ended(*log_, names_, survey.deployed, false));
    }
    return stopped;
  }
  for (const std::string& topic : plan.doomed_topics) must(admin_->delete_topic(topic));
  if (has_manifest) {
    must(engine::write_reset_ended(*log_, names_, survey.deployed, plan.clears_state));
  }
  return {};
}

}  // namespace weir::app

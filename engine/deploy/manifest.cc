#include "engine/deploy/manifest.h"

#include <utility>

#include <absl/strings/numbers.h>
#include <boost/crc.hpp>
#include <fmt/core.h>

#include "engine/actor.h"
#include "engine/formats.pb.h"

namespace weir::engine {
namespace {

using log::Failure;
using log::Fault;
using log::Outcome;

// Of the manifest, of changelog records and of repartition records.
constexpr std::uint32_t kVersion = 1;
constexpr Bytes kManifestKey = "manifest";
constexpr Bytes kStartedPrefix = "started/";
constexpr Duration kPatience{10'000};

std::string encode(const Manifest& manifest) {
  format::Manifest stored;
  stored.set_version(kVersion);
  stored.set_changelog_version(kVersion);
  stored.set_repartition_version(kVersion);
  for (const Manifest::Stage& stage : manifest.stages) {
    auto& entry = *stored.add_stages();
    entry.set_name(stage.name);
    entry.set_tasks(stage.tasks);
    entry.mutable_topics()->Add(stage.topics.begin(), stage.topics.end());
    entry.mutable_stores()->Add(stage.stores.begin(), stage.stores.end());
  }
  for (const auto& [name, store] : manifest.stores) {
    auto& entry = *stored.add_stores();
    entry.set_name(name);
    entry.set_partitions(store.partitions);
    entry.set_incarnation(store.incarnation);
  }
  for (const auto& [name, partitions] : manifest.repartitions) {
    auto& entry = *stored.add_repartitions();
    entry.set_name(name);
    entry.set_partitions(partitions);
  }
  return stored.SerializeAsString();
}

Outcome<Manifest> decode(Bytes bytes, const Names& names) {
  format::Manifest stored;
  if (!stored.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      stored.version() == 0) {
    return Failure{Fault::kPermanent,
                   fmt::format("topic {} holds something that is not a Weir manifest; choose "
                               "another application id",
                               names.manifest())};
  }
  const std::uint32_t newest =
      std::max({stored.version(), stored.changelog_version(), stored.repartition_version()});
  if (newest > kVersion) {
    return Failure{Fault::kPermanent,
                   fmt::format("topic {} says that this application's topics are in format {}, but "
                               "this Weir reads up to format {}; run a newer build",
                               names.manifest(), newest, kVersion)};
  }

  Manifest manifest;
  for (const auto& stage : stored.stages()) {
    manifest.stages.push_back({stage.name(),
                               stage.tasks(),
                               {stage.topics().begin(), stage.topics().end()},
                               {stage.stores().begin(), stage.stores().end()}});
  }
  for (const auto& store : stored.stores()) {
    manifest.stores[store.name()] = {store.partitions(), store.incarnation()};
  }
  for (const auto& repartition : stored.repartitions()) {
    manifest.repartitions[repartition.name()] = repartition.partitions();
  }
  return manifest;
}

std::string started_key(const TopicPartition& input) {
  return fmt::format("{}{}/{}", kStartedPrefix, input.topic, input.partition.value);
}

std::optional<TopicPartition> parse_started_key(Bytes key) {
  if (!key.starts_with(kStartedPrefix)) return std::nullopt;
  key.remove_prefix(kStartedPrefix.size());
  const std::size_t slash = key.rfind('/');
  Partition partition;
  if (!absl::SimpleAtoi(std::string(key.substr(slash + 1)), &partition.value)) return std::nullopt;
  return TopicPartition{std::string(key.substr(0, slash)), partition};
}

Outcome<> absorb(const RawRecord& record, const Names& names, Deployed& deployed) {
  if (record.key == kManifestKey) {
    Outcome<Manifest> manifest = record.value ? decode(*record.value, names) : Manifest{};
    if (!manifest) return manifest.error();
    deployed.manifest = *std::move(manifest);
  } else if (const auto input = parse_started_key(record.key.value_or(""))) {
    if (record.value) {
      deployed.started.insert(*input);
    } else {
      deployed.started.erase(*input);
    }
  }
  return {};
}

Failure no_answer(const Names& names) {
  return {Fault::kRetriable,
          fmt::format("the broker of topic {} did not answer", names.manifest())};
}

Outcome<> write(log::Log& log, const Names& names,
                const std::map<std::string, std::string>& records) {
  const std::unique_ptr<log::Producer> producer = log.producer();
  for (const auto& [key, value] : records) {
    Outcome<> sent = producer->send({names.manifest(), {}}, {.key = key, .value = value});
    if (!sent) return sent;
  }
  const Outcome<bool> flushed = producer->flush(kPatience);
  if (!flushed) return flushed.error();
  if (!*flushed) return no_answer(names);
  return {};
}

}  // namespace

std::uint64_t Manifest::fingerprint() const {
  const std::string bytes = encode(*this);
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

Outcome<Deployed> read_deployed(log::Log& log, log::Admin& admin, const Names& names) {
  const TopicPartition topic{names.manifest(), {}};
  const auto extent = admin.watermarks({&topic, 1});
  if (!extent) return extent.error();
  const auto [start, end] = extent->front();
  Deployed deployed;
  if (start == end) return deployed;

  Bell bell;
  const auto consumer = log.consumer(log::ReadPattern::kControl, bell.ringer());
  const auto opened = consumer->open(topic, start);
  if (!opened) return opened.error();
  log::Feed& feed = **opened;

  const SystemClock clock;
  const Instant deadline = clock.instant() + kPatience;
  while (feed.position() < end) {
    if (const log::Message* message = feed.peek()) {
      if (Outcome<> read = absorb(message->record, names, deployed); !read) return read.error();
      feed.pop();
    } else if (feed.position() < end) {
      if (feed.failure() != nullptr) return *feed.failure();
      if (Outcome<> served = consumer->serve(); !served) return served.error();
      if (clock.instant() > deadline) return no_answer(names);
      bell.sleep(Duration{10});
    }
  }
  return deployed;
}

Outcome<> write_manifest(log::Log& log, const Names& names, const Manifest& manifest) {
  return write(log, names, {{std::string(kManifestKey), encode(manifest)}});
}

Outcome<> write_started(log::Log& log, const Names& names, const std::set<TopicPartition>& inputs) {
  std::map<std::string, std::string> records;
  for (const TopicPartition& input : inputs) records[started_key(input)] = "1";
  return write(log, names, records);
}

}  // namespace weir::engine

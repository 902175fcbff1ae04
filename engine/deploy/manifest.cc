#include "engine/deploy/manifest.h"

#include <optional>
#include <utility>

#include <absl/strings/numbers.h>
#include <boost/crc.hpp>
#include <fmt/core.h>

#include "engine/deploy/reading.h"
#include "engine/formats.pb.h"

namespace weir::engine {
namespace {

using log::Failure;
using log::Fault;
using log::Outcome;

// Of the manifest, of changelog records and of repartition records.
constexpr std::uint32_t kVersion = 1;
constexpr Bytes kManifestKey = "manifest";
constexpr Bytes kIncarnationKey = "next-incarnation";
constexpr Bytes kResettingKey = "resetting";
constexpr Bytes kStartedPrefix = "started/";
constexpr Duration kPatience{10'000};

using Entries = std::vector<std::pair<std::string, std::optional<std::string>>>;

void encode(const StoredType& type, format::Manifest::Type& stored) {
  stored.set_name(type.name);
  for (const auto& [place, field_type] : type.fields) {
    auto& field = *stored.add_fields();
    field.set_place(place);
    field.set_type(field_type);
  }
}

void encode(const std::string& name, const Manifest::Store& store,
            format::Manifest::Store& stored) {
  stored.set_name(name);
  stored.set_partitions(store.partitions);
  stored.set_incarnation(store.incarnation);
  stored.set_kind(store.kind);
  encode(store.key, *stored.mutable_key());
  encode(store.value, *stored.mutable_value());
  stored.set_shape(store.shape);
}

StoredType decode(const format::Manifest::Type& stored) {
  StoredType type{stored.name()};
  for (const auto& field : stored.fields()) type.fields[field.place()] = field.type();
  return type;
}

Manifest::Store decode(const format::Manifest::Store& stored) {
  return {stored.partitions(),  stored.incarnation(),   stored.kind(),
          decode(stored.key()), decode(stored.value()), stored.shape()};
}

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
  for (const auto& [name, store] : manifest.stores) encode(name, store, *stored.add_stores());
  for (const auto& [name, store] : manifest.retired) encode(name, store, *stored.add_retired());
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
  for (const auto& store : stored.stores()) manifest.stores[store.name()] = decode(store);
  for (const auto& store : stored.retired()) manifest.retired[store.name()] = decode(store);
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
    deployed.next_incarnation.reset();
  } else if (record.key == kIncarnationKey) {
    std::uint64_t proposed = 0;
    if (!deployed.next_incarnation &&
        absl::SimpleAtoi(std::string(record.value.value_or("")), &proposed)) {
      deployed.next_incarnation = proposed;
    }
  } else if (record.key == kResettingKey) {
    deployed.resetting = record.value.has_value();
  } else if (const auto input = parse_started_key(record.key.value_or(""))) {
    if (record.value) {
      deployed.started.insert(*input);
    } else {
      deployed.started.erase(*input);
    }
  }
  return {};
}

Outcome<> write(log::Log& log, const Names& names, const Entries& records) {
  const std::unique_ptr<log::Producer> producer = log.producer();
  for (const auto& [key, value] : records) {
    Outcome<> sent = producer->send({names.manifest(), {}}, {.key = key, .value = value});
    if (!sent) return sent;
  }
  const Outcome<bool> flushed = producer->flush(kPatience);
  if (!flushed) return flushed.error();
  if (*flushed) return {};
  return Failure{Fault::kRetriable,
                 fmt::format("the broker of topic {} did not answer", names.manifest())};
}

}  // namespace

std::uint64_t Manifest::fingerprint() const {
  Manifest lasting{stages, stores, repartitions};
  for (Stage& stage : lasting.stages) stage.topics.clear();  // A source may adopt more.
  for (auto& [name, store] : lasting.stores) store.incarnation = 0;
  const std::string bytes = encode(lasting);
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

Outcome<Deployed> read_deployed(log::Log& log, log::Admin& admin, const Names& names) {
  const TopicPartition topic{names.manifest(), {}};
  const auto extent = admin.watermarks({&topic, 1});
  if (!extent) return extent.error();
  Deployed deployed;
  const Outcome<> read = read_stretch(
      log, topic, extent->front(),
      [&](const log::Message& message) { return absorb(message.record, names, deployed); });
  if (!read) return read.error();
  return deployed;
}

Outcome<> write_manifest(log::Log& log, const Names& names, const Manifest& manifest) {
  return write(log, names, {{std::string(kManifestKey), encode(manifest)}});
}

Outcome<> propose_incarnation(log::Log& log, const Names& names, std::uint64_t incarnation) {
  return write(log, names, {{std::string(kIncarnationKey), std::to_string(incarnation)}});
}

Outcome<> write_started(log::Log& log, const Names& names, const std::set<TopicPartition>& inputs) {
  Entries records;
  records.reserve(inputs.size());
  for (const TopicPartition& input : inputs) records.emplace_back(started_key(input), "1");
  return write(log, names, records);
}

Outcome<> write_reset_begun(log::Log& log, const Names& names) {
  return write(log, names, {{std::string(kResettingKey), "1"}});
}

Outcome<> write_reset_ended(log::Log& log, const Names& names, const Deployed& deployed,
                            bool cleared) {
  Entries tombstones;
  if (cleared) {
    tombstones.emplace_back(kIncarnationKey, std::nullopt);
    tombstones.emplace_back(kManifestKey, std::nullopt);
    for (const TopicPartition& input : deployed.started) {
      tombstones.emplace_back(started_key(input), std::nullopt);
    }
  }
  tombstones.emplace_back(kResettingKey, std::nullopt);
  return write(log, names, tombstones);
}

}  // namespace weir::engine

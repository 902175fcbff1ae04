#include "engine/log/kafka/settings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include <fmt/core.h>

#include "engine/log/failures.h"
#include "engine/log/kafka/handles.h"

namespace weir::log::kafka {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kForConsumers = "consumer.";
constexpr std::string_view kForProducers = "producer.";

struct Reserved {
  std::string_view name;
  std::string_view harmless;  ///< The one value that is let through, if any.
  std::string_view reason;
};

constexpr std::string_view kBrokers = "the brokers are an option of their own";
constexpr std::string_view kGroup = "Weir's placement and fencing depend on how it uses the group";
constexpr std::string_view kOffsets = "Weir commits offsets itself, inside its transactions";
constexpr std::string_view kDurability = "exactly-once needs every write acknowledged, in order";

constexpr auto kReserved = std::to_array<Reserved>({
    {"bootstrap.servers", "", kBrokers},
    {"metadata.broker.list", "", kBrokers},
    {"group.id", "", "the group is named after the application"},
    {"group.instance.id", "", kGroup},
    {"group.protocol", "classic", kGroup},
    {"group.protocol.type", "consumer", kGroup},
    {"group.remote.assignor", "", kGroup},
    {"partition.assignment.strategy", "range", kGroup},
    {"enable.auto.commit", "false", kOffsets},
    {"auto.commit.enable", "false", kOffsets},
    {"enable.auto.offset.store", "false", kOffsets},
    {"auto.offset.reset", "error", "it would skip or repeat records unnoticed"},
    {"enable.partition.eof", "true", "Weir has to know when a partition is read to its end"},
    {"isolation.level", "read_committed", "exactly-once needs read_committed"},
    {"transactional.id", "", "each worker has an id of its own"},
    {"enable.idempotence", "true", kDurability},
    {"acks", "all", kDurability},
    {"request.required.acks", "all", kDurability},
    {"queuing.strategy", "fifo", kDurability},
    {"delivery.report.only.error", "false", "delivery reports give the changelog offsets"},
    {"allow.auto.create.topics", "false", "Weir creates its own topics, in the shape they need"},
    {"partitioner", "murmur2_random", "Weir chooses partitions itself, as Java's client does"},
    {"log.queue", "false", "librdkafka's log goes to Weir's"},
    {"enabled_events", "", "Weir serves librdkafka's events itself"},
});

std::string_view without(std::string_view prefix, std::string_view name) {
  return name.starts_with(prefix) ? name.substr(prefix.size()) : name;
}

bool is_producer(Role role) {
  return role == Role::kProducer || role == Role::kTransactionalProducer;
}

std::string text(Duration duration) { return std::to_string(duration.count()); }
std::string text(std::size_t number) { return std::to_string(number); }

void append(PropertyList& list, const PropertyList& more) {
  list.insert(list.end(), more.begin(), more.end());
}

PropertyList common_defaults(const KafkaOptions& options) {
  PropertyList list{
      {"client.id", "weir"},
      {"socket.nagle.disable", "true"},
      {"socket.keepalive.enable", "true"},
      {"reconnect.backoff.max.ms", "1000"},
      // How long a topic may be missing before that is an error: within one call, not after 30 s.
      {"topic.metadata.propagation.max.ms", text(options.deadline / 3)},
  };
  if (rd_kafka_version() >= version(2, 5, 0)) list.emplace_back("enable.metrics.push", "false");
  if (options.oauth) {
    append(list, {{"security.protocol", "sasl_ssl"}, {"sasl.mechanism", "OAUTHBEARER"}});
  }
  return list;
}

/// The fetch sizes are of compressed bytes, and change events compress twenty times.
PropertyList reader_defaults(Role role, const KafkaOptions& options) {
  constexpr std::size_t kKiB = 1024;
  const bool restores = role == Role::kRestoreReader;
  const bool idles = role == Role::kIdleReader;
  PropertyList list{
      {"fetch.wait.max.ms", idles ? "100" : "2"},
      {"max.partition.fetch.bytes", text((restores ? 1024 : 128) * kKiB)},
      {"fetch.max.bytes", text(std::max(2048 * kKiB, max_message_bytes(options)))},
      {"queued.max.messages.kbytes", text(kRefillBytes / kKiB)},
      {"queued.min.messages", text(kRefillRecords)},
      {"fetch.error.backoff.ms", "100"},
      {"socket.timeout.ms", text(options.deadline + 2s)},  // librdkafka warns of a second or less.
      {"check.crcs", restores || idles ? "true" : "false"},
  };
  if (rd_kafka_version() >= version(2, 2, 0)) {
    list.emplace_back("fetch.queue.backoff.ms", idles ? "10" : "2");
  }
  return list;
}

PropertyList producer_defaults(Role role, const KafkaOptions& options) {
  constexpr std::size_t kLeastPerRecord = 256;  // librdkafka's own byte limit counts only values.
  const std::size_t queue_bytes = std::max(options.send_bytes, 2 * max_message_bytes(options));
  PropertyList list{
      {"compression.type", "lz4"},
      {"retry.backoff.ms", "10"},
      {"queue.buffering.max.kbytes", text(queue_bytes / 1024)},
      {"queue.buffering.max.messages", text(queue_bytes / kLeastPerRecord)},
  };
  if (role == Role::kTransactionalProducer) {
    // Nobody reads a record before its commit, which flushes, so lingering delays nothing.
    append(list,
           {{"linger.ms", "20"}, {"transaction.timeout.ms", text(options.transaction_timeout)}});
  } else {
    append(list, {{"linger.ms", "1"}, {"message.timeout.ms", text(options.deadline)}});
  }
  return list;
}

PropertyList defaults(Role role, const KafkaOptions& options) {
  if (is_producer(role)) return producer_defaults(role, options);
  if (role == Role::kAdmin) return {};
  if (role != Role::kMember) return reader_defaults(role, options);
  return {
      {"session.timeout.ms", text(options.session_timeout)},
      // A member hears of a rebalance only in the reply to a heartbeat.
      {"heartbeat.interval.ms", text(std::min<Duration>(options.session_timeout / 3, 200ms))},
      {"max.poll.interval.ms", text(options.session_timeout + 6 * options.deadline)},
  };
}

PropertyList requirements(Role role, const KafkaOptions& options) {
  if (is_producer(role)) return {{"enable.idempotence", "true"}};
  if (role == Role::kAdmin) {
    return {
        // Only so does ListOffsets give the high watermark, and not the LSO.
        {"isolation.level", "read_uncommitted"},
        // It never joins. But librdkafka crashes if a handle with no group asks for a group's
        // offsets and is told that the coordinator has moved.
        {"group.id", options.group},
        {"enable.auto.commit", "false"},
    };
  }
  return {
      {"group.id", options.group},           {"partition.assignment.strategy", "range"},
      {"enable.auto.commit", "false"},       {"enable.auto.offset.store", "false"},
      {"auto.offset.reset", "error"},        {"enable.partition.eof", "true"},
      {"isolation.level", "read_committed"},
  };
}

}  // namespace

Status check_library(int found) {
  if (found >= version(2, 10, 0) && found < version(2, 10, 1)) {
    return Error{
        "librdkafka 2.10.0 can corrupt its metadata cache and bootstrap for ever: "
        "install 2.10.1 or later"};
  }
  return {};
}

Status check_options(const KafkaOptions& options) {
  if (options.brokers.empty()) return Error{"no Kafka brokers were given: name one, as host:port"};
  if (options.group.empty()) return Error{"the consumer group has no name: name the application"};
  for (const auto& [given, value] : options.properties) {
    const auto name = without("topic.", without(kForProducers, without(kForConsumers, given)));
    const auto* reserved = std::ranges::find(kReserved, name, &Reserved::name);
    if (reserved == kReserved.end() || (!value.empty() && value == reserved->harmless)) continue;
    return Error{fmt::format("the Kafka property {} cannot be set, because {}: remove it", given,
                             reserved->reason)};
  }
  return {};
}

PropertyList properties_for(Role role, const KafkaOptions& options) {
  PropertyList list = common_defaults(options);
  append(list, defaults(role, options));
  for (const auto& [name, value] : options.properties) {
    if (name.starts_with(kForConsumers) || name.starts_with(kForProducers)) continue;
    list.emplace_back(name, value);
  }
  const std::string_view prefix = is_producer(role) ? kForProducers : kForConsumers;
  for (const auto& [name, value] : options.properties) {
    if (name.starts_with(prefix)) list.emplace_back(without(prefix, name), value);
  }
  append(list, requirements(role, options));
  list.emplace_back("allow.auto.create.topics", "false");
  return list;
}

std::size_t max_message_bytes(const KafkaOptions& options) {
  std::size_t bytes = kDefaultMessageBytes;
  for (const char* name : {"message.max.bytes", "producer.message.max.bytes"}) {
    const auto given = options.properties.find(name);
    if (given == options.properties.end()) continue;
    // If it is no number, librdkafka says so when the property is set.
    std::from_chars(given->second.data(), given->second.data() + given->second.size(), bytes);
  }
  return bytes;
}

std::vector<std::string> secrets_in(const Properties& properties) {
  constexpr std::array kTelltales{"password", "passphrase", "secret", "key.pem", ".config"};
  std::vector<std::string> secrets;
  for (const auto& property : properties) {
    const auto in_name = [&](const char* word) {
      return property.first.find(word) != std::string::npos;
    };
    if (!property.second.empty() && std::ranges::any_of(kTelltales, in_name)) {
      secrets.push_back(property.second);
    }
  }
  return secrets;
}

}  // namespace weir::log::kafka

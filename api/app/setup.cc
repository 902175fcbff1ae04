#include "api/app/setup.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "api/app/console_log.h"
#include "api/app/persevere.h"
#include "api/query/host.h"

namespace weir::app {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20U;
constexpr std::size_t kLongestAppId = 100;
constexpr std::int32_t kMostWorkers = 256;
constexpr std::size_t kLeastMemoryPerWorker = 16 * kMiB;
constexpr std::int32_t kMostInstances = 1'000;
constexpr std::int32_t kMostStandbys = 16;

Status check_scaling(const Config& config) {
  if (config.max_instances < 1 || config.max_instances > kMostInstances) {
    return Error{
        fmt::format("max_instances is {}; make it 1 to {}", config.max_instances, kMostInstances)};
  }
  if (config.standbys < 0 || config.standbys > kMostStandbys) {
    return Error{fmt::format("standbys is {}; make it 0 to {}", config.standbys, kMostStandbys)};
  }
  if (config.max_catch_up < 0 || config.copy_lifetime < Duration::zero()) {
    return Error{"max_catch_up or copy_lifetime is negative; make it 0 or more"};
  }
  return {};
}

Status check(const Config& config) {
  if (!is_legal_topic(config.app_id) || config.app_id.size() > kLongestAppId) {
    return Error{fmt::format(
        "'{}' cannot be the application id; use 1 to {} letters, digits, '.', '_' and '-'",
        config.app_id, kLongestAppId)};
  }
  if (config.workers < 1 || config.workers > kMostWorkers) {
    return Error{
        fmt::format("{} workers are asked for; ask for 1 to {}", config.workers, kMostWorkers)};
  }
  const std::size_t least = kLeastMemoryPerWorker * static_cast<std::size_t>(config.workers);
  if (config.memory_budget < least) {
    return Error{fmt::format("a memory budget of {} bytes is too small; allow at least {} MiB",
                             config.memory_budget, least / kMiB)};
  }
  if (config.commit_interval < Duration{1} ||
      config.commit_interval * 2 > config.transaction_timeout) {
    return Error{fmt::format(
        "the commit interval is {} ms; make it at least 1 ms, and at most half the transaction "
        "timeout of {} ms",
        config.commit_interval.count(), config.transaction_timeout.count())};
  }
  if (config.replication_factor != -1 && config.replication_factor < 1) {
    return Error{
        fmt::format("the replication factor is {}; make it 1 or more, or -1 for the broker's",
                    config.replication_factor)};
  }
  if (!config.dead_letter_topic.empty() && !is_legal_topic(config.dead_letter_topic)) {
    return Error{
        fmt::format("'{}' cannot name the dead-letter topic; use only letters, digits, '.', "
                    "'_' and '-'",
                    config.dead_letter_topic)};
  }
  return check_scaling(config);
}

}  // namespace

Result<Config> complete(Config config) {
  if (Status valid = check(config); !valid) return valid.error();
  if (Status valid = query::Host::can_serve(config.query); !valid) return valid.error();
  if (!config.log) config.log = console_log(config.app_id, config.log_level);
  return config;
}

log::KafkaOptions kafka_options(const Config& config) {
  const engine::MemoryShares memory(config);
  return {.brokers = config.brokers,
          .group = engine::Names(config.app_id).group(),
          .properties = config.kafka,
          .session_timeout = config.session_timeout,
          .transaction_timeout = config.transaction_timeout,
          .fetch_bytes = memory.fetch,
          .send_bytes = memory.send,
          .replication_factor = config.replication_factor,
          .log = config.log,
          .oauth = config.oauth};
}

Result<std::unique_ptr<log::Log>> open_kafka(const Config& config) {
  return log::open_kafka(kafka_options(config));
}

Result<std::vector<TopicInfo>> list_topics(const Config& config) {
  if (config.brokers.empty()) return Error{"no brokers are given; name one, as in localhost:9092"};
  log::KafkaOptions options = kafka_options(config);
  options.deadline = std::clamp(config.connect_timeout, Duration{100}, options.deadline);
  const Result<std::unique_ptr<log::Log>> log = log::open_kafka(std::move(options));
  if (!log) return log.error();
  return persevere<std::vector<TopicInfo>>(config.connect_timeout,
                                           [&] { return (*log)->admin()->topics(); });
}

Result<std::unique_ptr<engine::Instance>> open_instance(const Topology& topology,
                                                        const engine::Settings& settings,
                                                        engine::Ports ports) {
  return persevere<std::unique_ptr<engine::Instance>>(settings.config.connect_timeout * 3, [&] {
    return engine::Instance::open(topology, settings, ports);
  });
}

}  // namespace weir::app

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <weir/log_level.h>
#include <weir/query_config.h>
#include <weir/result.h>
#include <weir/types.h>

namespace weir {

/// What becomes of a record that cannot be decoded, or that makes a callback throw. Whatever it had
/// already written or sent is undone first.
enum class BadRecordPolicy : std::uint8_t {
  kStop,        ///< Stop, naming its topic, partition and offset.
  kSkip,        ///< Log it, count it and go on.
  kDeadLetter,  ///< Write its bytes and the reason to the dead-letter topic, and go on.
};

/// What SASL/OAUTHBEARER presents to the brokers.
struct OAuthToken {
  std::string value{};
  std::string principal{};
  Timestamp expires{};
  std::map<std::string, std::string> extensions{};
};

/// An instance's settings. A value type, which Application::start copies.
struct Config {
  /// Instances with the same id share the work. It starts the name of everything that Weir makes in
  /// Kafka: `weir.<app_id>.`
  std::string app_id{};
  /// Comma-separated `host:port` pairs.
  std::string brokers{};
  /// State is kept in its subdirectory `app_id`, which one process may use at a time. Losing it
  /// loses nothing but the time to restore it.
  std::string state_dir = "weir-state";

  std::int32_t workers = 1;
  Duration commit_interval{100};
  /// Shared by RocksDB, the write buffers and the Kafka clients' queues.
  std::size_t memory_budget = std::size_t{256} << 20U;

  /// A task with several inputs takes the oldest record first, and waits for any input that has
  /// records on the broker. This is how long it also waits for the producers of an empty input. If
  /// negative, it waits for neither.
  Duration input_wait{0};

  BadRecordPolicy on_bad_record = BadRecordPolicy::kStop;
  /// A topic that exists. If empty, Weir creates `weir.<app_id>.dead-letters`.
  std::string dead_letter_topic{};

  /// How many other instances keep a copy of each task's stores up to date, to take over from.
  std::int32_t standbys = 0;
  /// Instances that may fail together name the same zone. A task's copies are spread over zones.
  std::string zone{};
  /// A running task moves here only when there are at most this many changelog records left to
  /// read. Until then this instance warms up, and the task stays where it is.
  std::int64_t max_catch_up = 10'000;
  /// How long the stores of a task that has gone elsewhere stay on disk, in case it comes back.
  Duration copy_lifetime{600'000};

  /// How long a silent instance keeps its tasks. Brokers allow no less than 6 s by default.
  Duration session_timeout{10'000};
  /// How long a dead instance's open transaction can hold up readers of its output.
  Duration transaction_timeout{10'000};
  /// How long to wait for a broker at the start. Once running, Weir waits out any outage.
  Duration connect_timeout{10'000};

  /// A database that has been silent for longer may have commits that its connector has not sent,
  /// so the silence counts as staleness. Keep it above the connector's heartbeat interval.
  Duration heartbeat_timeout{30'000};

  /// These two apply when Weir creates its topics. -1 leaves replication to the broker.
  std::int32_t replication_factor = -1;
  std::int32_t max_instances = 32;

  /// Any librdkafka property, such as `security.protocol`. See docs/kafka.md.
  std::map<std::string, std::string> kafka{};
  /// For `sasl.mechanism=OAUTHBEARER`. It is called on a background thread, by one client at a
  /// time, at the start and well before each token expires. After an error it is soon called again.
  std::function<Result<OAuthToken>()> oauth{};

  /// `host:port`, or a port on loopback, for the status page, the metrics and the health checks.
  /// If empty, they are not served.
  std::string http{};

  /// Changes to the topology that strand or reinterpret state, and are meant, as in
  /// "remove:totals". Any other such change is refused at the start. See docs/upgrades.md.
  std::vector<std::string> accepted_changes{};

  QueryConfig query{};

  /// If empty, lines of `log_level` and above go to standard error.
  LogSink log{};
  LogLevel log_level = LogLevel::kInfo;
};

}  // namespace weir

#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include <weir/config.h>
#include <weir/log_level.h>
#include <weir/result.h>
#include <weir/types.h>

#include "engine/log/log.h"

namespace weir::log {

struct KafkaOptions {
  std::string brokers{};
  std::string group{};
  /// Any librdkafka property. Each goes to the clients that it applies to; with a "consumer." or
  /// "producer." in front, only to those. One that exactly-once depends on is refused.
  Properties properties{};
  Duration session_timeout{10'000};
  Duration transaction_timeout{10'000};
  /// How long any one call may take.
  Duration deadline{10'000};
  /// What one input consumer may fetch ahead in all, beyond one batch per partition, and what one
  /// producer may have queued.
  std::size_t fetch_bytes = std::size_t{32} << 20U;
  std::size_t send_bytes = std::size_t{32} << 20U;
  /// For the topics that Weir creates. -1 leaves it to the broker.
  int replication_factor = -1;
  LogSink log{};
  std::function<Result<OAuthToken>()> oauth{};
};

/// The log port on librdkafka. This checks the settings, and does not yet connect.
Result<std::unique_ptr<Log>> open_kafka(KafkaOptions options);

}  // namespace weir::log

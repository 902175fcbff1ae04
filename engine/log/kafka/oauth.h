#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include <librdkafka/rdkafka.h>

#include <weir/config.h>
#include <weir/result.h>

namespace weir::log::kafka {

/// Shares the user's OAuth tokens among a Log's clients, so that a dozen of them cost the identity
/// provider one request. Thread-safe.
class TokenSource {
 public:
  explicit TokenSource(std::function<Result<OAuthToken>()> fetch) : fetch_(std::move(fetch)) {}

  /// Gives a client a token, or tells it that there is none, so that it asks again soon.
  Status supply(rd_kafka_t* handle);
  /// On return the user's function is not running, and will not be called again.
  void close();

 private:
  Result<OAuthToken> current();

  std::mutex mutex_;
  std::function<Result<OAuthToken>()> fetch_;
  std::optional<OAuthToken> token_;
  Timestamp renew_at_{};
};

}  // namespace weir::log::kafka

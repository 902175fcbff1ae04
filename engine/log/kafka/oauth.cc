#include "engine/log/kafka/oauth.h"

#include <array>
#include <exception>
#include <vector>

#include "engine/clock.h"

namespace weir::log::kafka {
namespace {

Status present(const OAuthToken& token, rd_kafka_t* handle) {
  std::vector<const char*> extensions;
  for (const auto& [name, value] : token.extensions) {
    extensions.insert(extensions.end(), {name.c_str(), value.c_str()});
  }
  std::array<char, 256> error{};
  const auto code = rd_kafka_oauthbearer_set_token(
      handle, token.value.c_str(), token.expires.time_since_epoch().count(),
      token.principal.c_str(), extensions.data(), extensions.size(), error.data(), error.size());
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return Error{error.data()};
  return {};
}

}  // namespace

Status TokenSource::supply(rd_kafka_t* handle) {
  const Result<OAuthToken> token = current();
  const Status presented = token ? present(*token, handle) : token.error();
  if (presented) return {};
  const Error error{"there is no OAuth token: " + presented.error().message};
  rd_kafka_oauthbearer_set_token_failure(handle, error.message.c_str());
  return error;
}

// A client asks again after four fifths of the life that its token had left, so by then the token
// is always past half of its own.
Result<OAuthToken> TokenSource::current() {
  const std::scoped_lock lock(mutex_);
  const Timestamp now = engine::SystemClock().now();
  if (token_ && now < renew_at_) return *token_;
  if (!fetch_) return Error{"the application has stopped"};
  try {
    Result<OAuthToken> fetched = fetch_();
    if (!fetched) return fetched;
    token_ = *fetched;
    renew_at_ = now + (token_->expires - now) / 2;
    return fetched;
  } catch (const std::exception& thrown) {
    return Error{thrown.what()};
  }
}

void TokenSource::close() {
  const std::scoped_lock lock(mutex_);
  fetch_ = nullptr;
}

}  // namespace weir::log::kafka

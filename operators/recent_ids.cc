#include "operators/recent_ids.h"

#include <algorithm>

#include "operators/stores/keys.h"

namespace weir::detail {
namespace {

constexpr char kVersion = 1;
// Expired ids are ignored at once, so erasing them can wait until there are several.
constexpr Duration kLongestDelay = std::chrono::seconds(1);

std::string id_key(Bytes id) { return std::string("i").append(id); }

}  // namespace

std::optional<std::string> RecentIds::sight(Bytes id, Bytes note) {
  const std::string key = id_key(id);
  if (NullableBytes stored = store_->get(key)) {
    take_version(*stored, kVersion);
    const Timestamp expiry = take_time(*stored);
    if (now() < expiry) return std::string(*stored);
    by_expiry_.remove(expiry, id);
  }
  const Timestamp expiry = saturated_sum(now(), options_.retention);
  std::string value(1, kVersion);
  append_time(value, expiry);
  store_->put(key, value.append(note));
  by_expiry_.add(expiry, id);
  if (!will_wake_) wake_after(expiry);
  return std::nullopt;
}

void RecentIds::expire_some() {
  will_wake_ = false;
  const std::optional<Timestamp> next = by_expiry_.take_some(
      now(), [&](Timestamp /*expiry*/, Bytes id) { store_->erase(id_key(id)); });
  if (!next) return;
  if (*next <= now()) return context_->request_resume();
  wake_after(*next);
}

Timestamp RecentIds::now() const {
  if (options_.clock == TimeDomain::kWallClock) return context_->now();
  return context_->stream_time().value_or(Timestamp::min());
}

void RecentIds::wake_after(Timestamp expiry) {
  will_wake_ = true;
  context_->set_timer({.domain = options_.clock,
                       .due = saturated_sum(expiry, std::min(options_.retention, kLongestDelay))});
}

}  // namespace weir::detail

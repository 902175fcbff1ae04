#include "operators/recent_ids.h"

#include <algorithm>
#include <cstdint>

namespace weir::detail {
namespace {

constexpr char kVersion = 1;
constexpr std::size_t kTimeBytes = sizeof(std::uint64_t);
constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63U;
constexpr int kErasedPerCall = 500;
// Expired ids are ignored at once, so erasing them can wait until there are several.
constexpr Duration kLongestDelay = std::chrono::seconds(1);

// Flipping the sign makes the bytes sort as the times do.
std::string encode_time(Timestamp time) {
  std::string bytes;
  Codec<std::uint64_t>::encode(
      static_cast<std::uint64_t>(time.time_since_epoch().count()) ^ kSignBit, bytes);
  return bytes;
}

Timestamp decode_time(Bytes bytes) {
  const std::uint64_t bits = Codec<std::uint64_t>::decode(bytes.substr(0, kTimeBytes));
  return Timestamp(Duration(static_cast<std::int64_t>(bits ^ kSignBit)));
}

Timestamp saturated_sum(Timestamp time, Duration span) {
  return std::min(time, Timestamp::max() - span) + span;
}

std::string id_key(Bytes id) { return std::string("i").append(id); }

std::string expiry_key(Timestamp expiry, Bytes id) { return 'e' + encode_time(expiry).append(id); }

}  // namespace

std::optional<std::string> RecentIds::sight(Bytes id, Bytes note) {
  const std::string key = id_key(id);
  if (const NullableBytes stored = store_->get(key)) {
    if (!stored->starts_with(kVersion)) {
      throw Fatal("a newer Weir wrote this store of ids; run that version or a later one");
    }
    const Timestamp expiry = decode_time(stored->substr(1));
    if (now() < expiry) return std::string(stored->substr(1 + kTimeBytes));
    store_->erase(expiry_key(expiry, id));
  }
  const Timestamp expiry = saturated_sum(now(), options_.retention);
  store_->put(key, kVersion + encode_time(expiry).append(note));
  store_->put(expiry_key(expiry, id), {});
  if (!will_wake_) wake_after(expiry);
  return std::nullopt;
}

void RecentIds::expire_some() {
  will_wake_ = false;
  int erased = 0;
  store_->scan(KeyRange::with_prefix("e"), [&](Bytes key, Bytes /*value*/) {
    if (const Timestamp expiry = decode_time(key.substr(1)); now() < expiry) {
      wake_after(expiry);
      return false;
    }
    store_->erase(id_key(key.substr(1 + kTimeBytes)));
    store_->erase(key);
    return ++erased < kErasedPerCall;
  });
  if (erased == kErasedPerCall) context_->request_resume();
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

#include "operators/stores/time_index.h"

#include "operators/stores/keys.h"

namespace weir::detail {
namespace {

constexpr int kTakenPerCall = 256;

}  // namespace

Bytes TimeIndex::key_for(Timestamp time, Bytes item) {
  buffer_.assign(1, tag_);
  append_time(buffer_, time);
  return buffer_.append(item);
}

// Each item is looked for anew, since `take` may have added or removed the next.
std::optional<Timestamp> TimeIndex::take_some(Timestamp until,
                                              FunctionRef<void(Timestamp, Bytes)> take) {
  const KeyRange all = tagged(tag_, {});
  std::string key;
  for (int taken = 0;; ++taken) {
    key.clear();
    store_->scan(all, [&](Bytes found, Bytes /*value*/) {
      key = found;
      return false;
    });
    if (key.empty()) return std::nullopt;
    Bytes item = Bytes(key).substr(1);
    const Timestamp time = take_time(item);
    if (time > until || taken == kTakenPerCall) return time;
    store_->erase(key);
    take(time, item);
  }
}

std::optional<Timestamp> TimeIndex::outermost(bool descending) {
  std::optional<Timestamp> time;
  store_->scan(tagged(tag_, {.descending = descending}), [&](Bytes key, Bytes /*value*/) {
    key.remove_prefix(1);
    time = take_time(key);
    return false;
  });
  return time;
}

}  // namespace weir::detail

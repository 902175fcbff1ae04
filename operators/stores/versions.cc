// A key's latest version is apart from its past ones, so that the usual read is a point lookup.

#include <algorithm>
#include <string>

#include <weir/versioned_store.h>

#include "operators/stores/agenda.h"
#include "operators/stores/keys.h"
#include "operators/stores/time_index.h"

namespace weir::detail {
namespace {

constexpr char kLatestTag = 'k';
constexpr char kPastTag = 'v';
constexpr char kEndedTag = 'e';
constexpr Bytes kHorizonKey = "c";
constexpr char kVersionsFormat = 1;

struct StoredVersion {
  Timestamp since;
  NullableBytes value;  ///< None: the key was deleted then.

  static StoredVersion parse(Bytes bytes) {
    take_version(bytes, kVersionsFormat);
    const Timestamp since = take_time(bytes);
    return {since, bytes.at(0) != 0 ? NullableBytes(bytes.substr(1)) : std::nullopt};
  }

  std::string pack() const {
    std::string bytes(1, kVersionsFormat);
    append_time(bytes, since);
    return bytes.append(1, value ? '\1' : '\0').append(value.value_or(""));
  }
};

/// It is read from the store at each use, so that it is undone with a bad record's other writes.
struct Horizon {
  Timestamp floor = Timestamp::min();        ///< The earliest time that can be read or written.
  Timestamp first_ended = Timestamp::max();  ///< The first time in the index.

  static Horizon read(StoreReader& store) {
    NullableBytes bytes = store.get(kHorizonKey);
    if (!bytes) return {};
    take_version(*bytes, kVersionsFormat);
    return {take_time(*bytes), take_time(*bytes)};
  }

  void write(Store& store) const {
    std::string bytes(1, kVersionsFormat);
    append_time(bytes, floor);
    append_time(bytes, first_ended);
    store.put(kHorizonKey, bytes);
  }
};

std::string latest_key(Bytes key) { return std::string(1, kLatestTag).append(key); }

std::string past_key(Bytes key, Timestamp since) {
  std::string stored(1, kPastTag);
  append_delimited(stored, key);
  append_time(stored, since);
  return stored;
}

/// The past version at `time`, which is before the latest one's. It is copied to `buffer`.
std::optional<StoredVersion> find_past(StoreReader& store, Bytes key, Timestamp time,
                                       std::string& buffer) {
  buffer.clear();
  store.scan({past_key(key, Timestamp::min()), past_key(key, time + Duration(1)), true},
             [&](Bytes /*key*/, Bytes value) {
               buffer = value;
               return false;
             });
  if (buffer.empty()) return std::nullopt;
  return StoredVersion::parse(buffer);
}

// A deletion that is the latest version ends just after it begins, and so after all that it hides.
Timestamp end_of_deletion(Timestamp since) { return saturated_sum(since, Duration(1)); }

void erase_ended(Store& store, Timestamp ended, Bytes stored_key) {
  if (stored_key.front() == kLatestTag) {
    const NullableBytes bytes = store.get(stored_key);
    if (!bytes) return;
    const StoredVersion latest = StoredVersion::parse(*bytes);
    if (latest.value || end_of_deletion(latest.since) != ended) return;
  }
  store.erase(stored_key);
}

/// Erases the versions that ended at or before the floor, a few in each call of a timer.
void sweep_soon(Context& context, const std::string& name) {
  const auto sweep = [&context, name] {
    Store& store = context.store(name);
    Horizon horizon = Horizon::read(store);
    const auto erase = [&](Timestamp ended, Bytes key) { erase_ended(store, ended, key); };
    horizon.first_ended =
        TimeIndex(store, kEndedTag).take_some(horizon.floor, erase).value_or(Timestamp::max());
    horizon.write(store);
    if (horizon.first_ended <= horizon.floor) sweep_soon(context, name);
  };
  context.set_timer({.id = timer_id_for(name, kEndedTag), .due = Timestamp(), .action = sweep});
}

class VersionedLayout final : public StoreLayout {
 public:
  StoreKind kind() const override { return StoreKind::kVersioned; }

  void read(StoreReader& store, const StoreSelection& selection, Visitor visit) const override {
    const Timestamp time = selection.as_of.value_or(Timestamp::max());
    if (const Timestamp floor = Horizon::read(store).floor; time < floor) {
      throw BadRecord("the store's history starts at " +
                      std::to_string(floor.time_since_epoch().count()) +
                      " ms; ask for a later time, or keep a longer history");
    }
    std::string buffer;
    const auto show = [&](Bytes key, Bytes value) {
      std::optional version = StoredVersion::parse(value);
      if (version->since > time) version = find_past(store, key.substr(1), time, buffer);
      if (!version || !version->value) return true;
      return visit({key.substr(1), *version->value, version->since, {}, key});
    };
    const KeyRange range = after_cursor(tagged(kLatestTag, selection.keys), selection.after);
    if (range.until != range.from + '\0') return store.scan(range, show);
    if (const NullableBytes value = store.get(range.from)) show(range.from, *value);
  }

  std::optional<std::string> key_of(Bytes stored_key) const override {
    if (!stored_key.starts_with(kLatestTag)) return std::nullopt;
    return std::string(stored_key.substr(1));
  }
};

}  // namespace

const StoreLayout& versioned_layout() {
  static const VersionedLayout kLayout;
  return kLayout;
}

Versions::Versions(Context& context, std::string_view name, Duration history)
    : context_(&context), name_(name), store_(&context.store(name)), history_(history) {
  if (history < Duration::zero()) {
    throw Fatal("the history of the store '" + name_ + "' is negative; give zero or more");
  }
  if (!context.creates_store(name)) return;
  if (const Horizon horizon = Horizon::read(*store_); horizon.first_ended <= horizon.floor) {
    sweep_soon(context, name_);
  }
}

std::optional<KeyValues::Entry> Versions::get(Bytes key, std::optional<Timestamp> as_of) {
  const NullableBytes latest = store_->get(latest_key(key));
  if (!latest) return std::nullopt;
  std::optional version = StoredVersion::parse(*latest);
  if (as_of && *as_of < version->since) {
    if (*as_of < Horizon::read(*store_).floor) return std::nullopt;
    version = find_past(*store_, key, *as_of, found_);
  }
  if (!version || !version->value) return std::nullopt;
  return KeyValues::Entry{*version->value, version->since};
}

VersionOutcome Versions::put(Bytes key, NullableBytes value, Timestamp time) {
  const std::string packed = StoredVersion{time, value}.pack();  // `value` may be the store's view.
  const std::string stored_key = latest_key(key);
  Horizon horizon = Horizon::read(*store_);
  if (time < horizon.floor) return VersionOutcome::kTooLate;

  const auto ends = [&](Bytes version_key, Timestamp when) {
    TimeIndex(*store_, kEndedTag).add(when, version_key);
    horizon.first_ended = std::min(horizon.first_ended, when);
  };
  const auto put_past = [&](Bytes version, Timestamp since, Timestamp ended_by) {
    const std::string version_key = past_key(key, since);
    store_->put(version_key, version);
    ends(version_key, ended_by);
  };

  const NullableBytes latest = store_->get(stored_key);
  const Timestamp since = latest ? StoredVersion::parse(*latest).since : time;
  if (time < since) {
    put_past(packed, time, since);
  } else {
    if (time > since) put_past(*latest, since, time);
    store_->put(stored_key, packed);
    if (!value) ends(stored_key, end_of_deletion(time));
  }
  horizon.floor = std::max(horizon.floor, saturated_sum(time, -history_));
  horizon.write(*store_);
  if (horizon.first_ended <= horizon.floor) sweep_soon(*context_, name_);
  return time < since ? VersionOutcome::kPast : VersionOutcome::kLatest;
}

}  // namespace weir::detail

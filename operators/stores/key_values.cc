#include <memory>
#include <string>
#include <utility>

#include <weir/key_value_store.h>

#include "operators/stores/agenda.h"
#include "operators/stores/keys.h"

namespace weir::detail {
namespace {

constexpr char kValueTag = 'k';
constexpr char kExpiryTag = 'e';
constexpr char kKeyValueVersion = 1;

enum class Lifetime : char { kForEver = 0, kByWallClock = 1, kByStreamTime = 2 };

struct StoredValue {
  KeyValues::Entry entry;
  Lifetime lifetime = Lifetime::kForEver;
  Timestamp expiry = Timestamp::max();
};

StoredValue parse_value(Bytes bytes) {
  take_version(bytes, kKeyValueVersion);
  StoredValue stored;
  stored.entry.time = take_time(bytes);
  stored.lifetime = static_cast<Lifetime>(bytes.at(0));
  bytes.remove_prefix(1);
  if (stored.lifetime != Lifetime::kForEver) stored.expiry = take_time(bytes);
  stored.entry.value = bytes;
  return stored;
}

Bytes value_key(Bytes key, std::string& buffer) { return buffer.assign(1, kValueTag).append(key); }

class KeyValueLayout final : public StoreLayout {
 public:
  StoreKind kind() const override { return StoreKind::kKeyValue; }

  // Stream time only moves in the task, which erases what has expired before it reads on.
  void read(StoreReader& store, const StoreSelection& selection, Visitor visit) const override {
    const auto show = [&](Bytes key, Bytes value) {
      const StoredValue stored = parse_value(value);
      if (stored.lifetime == Lifetime::kByWallClock && stored.expiry <= selection.now) return true;
      return visit({key.substr(1), stored.entry.value, stored.entry.time, {}, key});
    };
    const KeyRange range = after_cursor(tagged(kValueTag, selection.keys), selection.after);
    if (range.until != range.from + '\0') return store.scan(range, show);
    if (const NullableBytes value = store.get(range.from)) show(range.from, *value);
  }

  std::optional<std::string> key_of(Bytes stored_key) const override {
    if (!stored_key.starts_with(kValueTag)) return std::nullopt;
    return std::string(stored_key.substr(1));
  }
};

}  // namespace

/// Keeps an index of the entries by expiry, and erases each when its time comes.
class KeyValues::Expiry {
 public:
  Expiry(Context& context, std::string_view name, TimeToLive ttl, OnExpiry on_expiry)
      : store_(context.store(name)), ttl_(ttl), on_expiry_(std::move(on_expiry)) {
    // The agenda's timer may outlive this object, if the handle was only a temporary.
    agenda_ = std::make_shared<Agenda>(
        context, name, kExpiryTag, ttl.clock,
        [&store = store_, on_expiry = on_expiry_](Timestamp due, Bytes key) {
          expire(store, on_expiry, key, due);
        });
    if (context.creates_store(name)) agenda_->start();
  }

  bool has_expired(const StoredValue& stored) const { return stored.expiry <= agenda_->now(); }

  /// For an entry whose time has come with the very record that is being processed.
  void expire_early(Bytes key, Timestamp expiry) {
    if (on_expiry_) expire(store_, on_expiry_, key, expiry);
  }

  void forget(Bytes key, Bytes stored_key) {
    const NullableBytes old = store_.get(stored_key);
    if (!old) return;
    const StoredValue stored = parse_value(*old);
    if (stored.lifetime == Lifetime::kForEver) return;
    if (has_expired(stored)) expire_early(key, stored.expiry);
    agenda_->remove(stored.expiry, key);
  }

  void append_new(Bytes key, std::string& value) {
    const Timestamp expiry = saturated_sum(agenda_->now(), ttl_.duration);
    agenda_->add(expiry, key);
    const bool by_wall = ttl_.clock == TimeDomain::kWallClock;
    value.push_back(static_cast<char>(by_wall ? Lifetime::kByWallClock : Lifetime::kByStreamTime));
    append_time(value, expiry);
  }

 private:
  static void expire(Store& store, const OnExpiry& on_expiry, Bytes key, Timestamp due) {
    std::string stored_key;
    const NullableBytes found = store.get(value_key(key, stored_key));
    if (!found) return;
    const std::string value(*found);
    const StoredValue stored = parse_value(value);
    if (stored.expiry != due) return;  // It was written again while the store had no time to live.
    store.erase(stored_key);
    if (on_expiry) on_expiry(key, stored.entry);
  }

  Store& store_;
  TimeToLive ttl_;
  OnExpiry on_expiry_;
  std::shared_ptr<Agenda> agenda_;
};

const StoreLayout& key_value_layout() {
  static const KeyValueLayout kLayout;
  return kLayout;
}

KeyValues::KeyValues(Context& context, std::string_view name, TimeToLive ttl, OnExpiry on_expiry)
    : context_(&context), store_(&context.store(name)) {
  if (ttl.duration > Duration::zero()) {
    expiry_ = std::make_shared<Expiry>(context, name, ttl, std::move(on_expiry));
  }
}

std::optional<KeyValues::Entry> KeyValues::get(Bytes key) {
  const NullableBytes value = store_->get(value_key(key, key_buffer_));
  if (!value) return std::nullopt;
  const StoredValue stored = parse_value(*value);
  if (!expiry_ || !expiry_->has_expired(stored)) return stored.entry;
  expiry_->expire_early(key, stored.expiry);
  return std::nullopt;
}

void KeyValues::put(Bytes key, Bytes value, std::optional<Timestamp> time) {
  value_buffer_.assign(1, kKeyValueVersion);
  append_time(value_buffer_, time ? *time : context_->stream_time().value_or(Timestamp()));
  value_key(key, key_buffer_);
  if (expiry_) {
    const std::string kept(value);  // It may be a view of the store.
    expiry_->forget(key, key_buffer_);
    expiry_->append_new(key, value_buffer_);
    value_buffer_.append(kept);
  } else {
    value_buffer_.append(1, static_cast<char>(Lifetime::kForEver)).append(value);
  }
  store_->put(key_buffer_, value_buffer_);
}

void KeyValues::erase(Bytes key) {
  value_key(key, key_buffer_);
  if (expiry_) expiry_->forget(key, key_buffer_);
  store_->erase(key_buffer_);
}

void KeyValues::scan(const KeyRange& keys, FunctionRef<bool(Bytes, const Entry&)> visit) {
  store_->scan(tagged(kValueTag, keys), [&](Bytes key, Bytes value) {
    const StoredValue stored = parse_value(value);
    return (expiry_ && expiry_->has_expired(stored)) || visit(key.substr(1), stored.entry);
  });
}

}  // namespace weir::detail

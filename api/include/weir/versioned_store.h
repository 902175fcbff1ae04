// A store that remembers what each key held in the recent past.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <weir/codec.h>
#include <weir/key_value_store.h>
#include <weir/processor.h>
#include <weir/store_spec.h>

namespace weir {

/// What became of a write to a VersionedStore.
enum class VersionOutcome : std::uint8_t {
  kLatest,   ///< It is the key's current version.
  kPast,     ///< It went in before a later one.
  kTooLate,  ///< It is older than the history that is kept, and was not written.
};

template <class V>
struct Version {
  V value{};
  Timestamp since{};
};

namespace detail {

const StoreLayout& versioned_layout();

/// A VersionedStore on encoded keys and values. See docs/formats/tables.md.
class Versions {
 public:
  Versions(Context& context, std::string_view name, Duration history);

  std::optional<KeyValues::Entry> get(Bytes key, std::optional<Timestamp> as_of);
  VersionOutcome put(Bytes key, NullableBytes value, Timestamp time);

 private:
  Context* context_;
  std::string name_;
  Store* store_;
  Duration history_;
  std::string found_;
};

}  // namespace detail

/// A value of each key for each time, from when it was written until the time of the next.
///
///     constexpr weir::VersionedStore<std::string, double> kRates{"rates", 24h};
template <class K, class V>
struct VersionedStore {
  using Key = K;
  using Value = V;
  class Handle;

  std::string_view name;
  /// How far behind the latest time written to the store it can be read and written. Versions that
  /// ended before then leave the disk and the changelog. A key's current value always stays.
  Duration history{};
  bool queryable = false;

  operator StoreSpec() const {
    return StoreSpec::of<K, V>(name, detail::versioned_layout(), queryable);
  }
};

/// A processor's way into its task's share of the store. It lasts no longer than the processor.
template <class K, class V>
class VersionedStore<K, V>::Handle {
 public:
  Handle(Context& context, const VersionedStore& declared)
      : versions_(context, declared.name, declared.history) {}

  /// The version at that time, or the current one. Beyond the history, only a current version that
  /// was already in force is found.
  std::optional<Version<V>> get(const K& key, std::optional<Timestamp> as_of = {}) {
    const auto entry = versions_.get(detail::encode_into(key, key_buffer_), as_of);
    if (!entry) return std::nullopt;
    return Version<V>{Codec<V>::decode(entry->value), entry->time};
  }

  /// It replaces any version of the same time.
  VersionOutcome put(const K& key, const V& value, Timestamp time) {
    return versions_.put(detail::encode_into(key, key_buffer_),
                         detail::encode_into(value, value_buffer_), time);
  }

  /// The key has no value from `time` until its next version.
  VersionOutcome erase(const K& key, Timestamp time) {
    return versions_.put(detail::encode_into(key, key_buffer_), std::nullopt, time);
  }

 private:
  detail::Versions versions_;
  std::string key_buffer_;
  std::string value_buffer_;
};

}  // namespace weir

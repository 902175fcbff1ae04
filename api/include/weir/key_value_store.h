// The plainest store: one value for each key.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <weir/codec.h>
#include <weir/detail/function_ref.h>
#include <weir/processor.h>
#include <weir/store_spec.h>

namespace weir {
namespace detail {

const StoreLayout& key_value_layout();

/// A key-value store on encoded keys and values. See docs/formats/stores.md.
class KeyValues {
 public:
  struct Entry {
    Bytes value;  ///< Lasts until the next call on the store.
    Timestamp time;
  };

  /// Is told of an entry that has just been erased for its age, before its key is used again.
  using OnExpiry = std::function<void(Bytes key, const Entry& entry)>;

  KeyValues(Context& context, std::string_view name, TimeToLive ttl, OnExpiry on_expiry = {});

  std::optional<Entry> get(Bytes key);
  /// With no time given, the entry has the task's stream time.
  void put(Bytes key, Bytes value, std::optional<Timestamp> time = {});
  void erase(Bytes key);
  void scan(const KeyRange& keys, FunctionRef<bool(Bytes key, const Entry& entry)> visit);

 private:
  class Expiry;

  Context* context_;
  Store* store_;
  std::shared_ptr<Expiry> expiry_;  // Null with no time to live. Its timer shares it.
  std::string key_buffer_;
  std::string value_buffer_;
};

/// Encodes into a buffer that is used again and again.
template <class T>
Bytes encode_into(const T& value, std::string& buffer) {
  buffer.clear();
  return Codec<T>::encode(value, buffer);
}

}  // namespace detail

/// Ties a store's name to its types once, for the topology, its tests and its queries:
///
///     constexpr weir::KeyValueStore<std::string, std::int64_t> kCounts{"counts"};
template <class K, class V>
struct KeyValueStore {
  using Key = K;
  using Value = V;
  class Handle;

  std::string_view name;
  /// An expired entry is erased from the disk and from the changelog.
  TimeToLive ttl{};
  bool queryable = false;

  operator StoreSpec() const {
    StoreSpec spec = StoreSpec::of<K, V>(name, detail::key_value_layout(), queryable);
    spec.ttl = ttl;
    return spec;
  }
};

/// A processor's way into its task's share of the store. It lasts no longer than the processor.
template <class K, class V>
class KeyValueStore<K, V>::Handle {
 public:
  using Visitor = detail::FunctionRef<bool(const K&, const V&)>;

  Handle(Context& context, const KeyValueStore& declared)
      : entries_(context, declared.name, declared.ttl) {}

  std::optional<V> get(const K& key) {
    const auto entry = entries_.get(detail::encode_into(key, key_buffer_));
    if (!entry) return std::nullopt;
    return Codec<V>::decode(entry->value);
  }

  void put(const K& key, const V& value) {
    entries_.put(detail::encode_into(key, key_buffer_), detail::encode_into(value, value_buffer_));
  }

  void erase(const K& key) { entries_.erase(detail::encode_into(key, key_buffer_)); }

  /// Visits entries in the order of their encoded keys, until `visit` returns false.
  void scan(const KeyRange& range, Visitor visit) {
    entries_.scan(range, [&](Bytes key, const detail::KeyValues::Entry& entry) {
      return visit(Codec<K>::decode(key), Codec<V>::decode(entry.value));
    });
  }

  /// The same for the keys from `from` up to but not including `until`.
  void scan_between(const K& from, const K& until, Visitor visit) {
    scan({std::string(detail::encode_into(from, key_buffer_)),
          std::string(detail::encode_into(until, key_buffer_))},
         visit);
  }

 private:
  detail::KeyValues entries_;
  std::string key_buffer_;
  std::string value_buffer_;
};

}  // namespace weir

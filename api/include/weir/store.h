// State that commits with the input that caused it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <weir/codec.h>
#include <weir/detail/function_ref.h>
#include <weir/types.h>

namespace weir {

/// Keys from `from` up to but not including `until`, in the order of their unsigned bytes.
struct KeyRange {
  std::string from{};
  std::optional<std::string> until{};  ///< None: to the end of the store.
  bool descending = false;

  /// Every key that starts with `prefix`.
  static KeyRange with_prefix(Bytes prefix) {
    const auto last = prefix.find_last_not_of('\xff');
    if (last == Bytes::npos) return {.from = std::string(prefix)};
    std::string until(prefix.substr(0, last + 1));
    ++until.back();
    return {.from = std::string(prefix), .until = std::move(until)};
  }
};

/// One task's share of a store: an ordered map of bytes. Reads see this task's own uncommitted
/// writes. It belongs to the task, and is used only inside the calls that the task makes.
/// A disk that fails throws Fatal.
class Store {
 public:
  /// Returns whether to go on. The views last until it returns, or until it writes that key.
  using Visitor = detail::FunctionRef<bool(Bytes key, Bytes value)>;

  virtual ~Store() = default;

  /// The view lasts until the next call on this store, and may be passed to that call.
  virtual NullableBytes get(Bytes key) = 0;
  /// Throws BadRecord if key and value together are larger than a Kafka record may be.
  virtual void put(Bytes key, Bytes value) = 0;
  virtual void erase(Bytes key) = 0;
  /// The visitor may read, scan and forward, and may write any key that the scan is not still to
  /// reach, the current one included.
  virtual void scan(const KeyRange& range, Visitor visit) = 0;
};

/// Ties a store's name to its types once, for the topology and its tests:
///
///     constexpr weir::KeyValueStore<std::string, std::int64_t> kCounts{"counts"};
template <class K, class V>
struct KeyValueStore {
  std::string_view name;
};

/// A Store seen through the codecs of K and V. It borrows the store.
template <class K, class V>
class TypedStore {
  static_assert(Encodable<K> && Encodable<V>, "a store's key and value types need a weir::Codec");

 public:
  explicit TypedStore(Store& store) : store_(&store) {}

  std::optional<V> get(const K& key) {
    const NullableBytes value = store_->get(encode(key, key_buffer_));
    if (!value) return std::nullopt;
    return Codec<V>::decode(*value);
  }

  void put(const K& key, const V& value) {
    store_->put(encode(key, key_buffer_), encode(value, value_buffer_));
  }

  void erase(const K& key) { store_->erase(encode(key, key_buffer_)); }

  /// Visits entries in the order of their encoded keys, until `visit` returns false.
  void scan(const KeyRange& range, detail::FunctionRef<bool(const K&, const V&)> visit) {
    store_->scan(range, [&](Bytes key, Bytes value) {
      return visit(Codec<K>::decode(key), Codec<V>::decode(value));
    });
  }

 private:
  template <class T>
  static Bytes encode(const T& value, std::string& buffer) {
    buffer.clear();
    return Codec<T>::encode(value, buffer);
  }

  Store* store_;
  std::string key_buffer_;
  std::string value_buffer_;
};

}  // namespace weir

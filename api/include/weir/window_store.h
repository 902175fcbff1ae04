// Stores that hold one value for each key and window, and forget old windows.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <weir/codec.h>
#include <weir/detail/function_ref.h>
#include <weir/key_value_store.h>
#include <weir/processor.h>
#include <weir/store_spec.h>

namespace weir {
namespace detail {

const StoreLayout& window_layout(StoreKind kind);

/// A window or session store on encoded keys and values. See docs/formats/windows.md.
class WindowValues {
 public:
  WindowValues(Context& context, std::string_view name, StoreKind kind, Duration retention);

  NullableBytes get(Bytes key, Window window);
  bool put(Bytes key, Window window, Bytes value);
  void erase(Bytes key, Window window);
  void scan(const KeyRange& keys, Window during, StoreLayout::Visitor visit);

 private:
  struct Parts;

  bool is_gone(Window window) const;

  std::shared_ptr<Parts> parts_;
  bool owns_;
};

}  // namespace detail

/// A processor's way into its task's share of a WindowStore or a SessionStore. It lasts no longer
/// than the processor. Entries expire by the task's stream time.
template <class K, class V>
class WindowHandle {
 public:
  /// Returns whether to go on.
  using Visitor = detail::FunctionRef<bool(const K&, Window, const V&)>;

  template <class Declared>
  WindowHandle(Context& context, const Declared& declared)
      : entries_(context, declared.name, Declared::kKind, declared.retention) {}

  std::optional<V> get(const K& key, Window window) {
    const NullableBytes value = entries_.get(detail::encode_into(key, key_buffer_), window);
    if (!value) return std::nullopt;
    return Codec<V>::decode(*value);
  }

  /// Returns false, and counts a late record, if the window has already expired.
  bool put(const K& key, Window window, const V& value) {
    return entries_.put(detail::encode_into(key, key_buffer_), window,
                        detail::encode_into(value, value_buffer_));
  }

  void erase(const K& key, Window window) {
    entries_.erase(detail::encode_into(key, key_buffer_), window);
  }

  /// Visits the windows that start in `during`, or the sessions that overlap it, with both its ends
  /// included. They come in the order of their encoded keys, and then of time.
  void scan(const KeyRange& keys, Window during, Visitor visit) {
    entries_.scan(keys, during, [&](const StoreEntry& entry) {
      return visit(Codec<K>::decode(entry.key), *entry.window, Codec<V>::decode(entry.value));
    });
  }

  /// The same for one key.
  void scan_key(const K& key, Window during, Visitor visit) {
    scan(KeyRange::only(detail::encode_into(key, key_buffer_)), during, visit);
  }

 private:
  detail::WindowValues entries_;
  std::string key_buffer_;
  std::string value_buffer_;
};

/// For tumbling, hopping and sliding windows. It ties a store's name to its types once, for the
/// topology, its tests and its queries:
///
///     constexpr weir::WindowStore<std::string, std::int64_t> kRevenue{"revenue"};
template <class K, class V>
struct WindowStore {
  using Key = K;
  using Value = V;
  using Handle = WindowHandle<K, V>;
  static constexpr StoreKind kKind = StoreKind::kWindow;

  std::string_view name;
  /// How long a window is kept after its end, in stream time. An aggregate keeps it at least until
  /// it closes. It is then erased from the disk and from the changelog.
  Duration retention{};
  bool queryable = false;

  operator StoreSpec() const {
    return StoreSpec::of<K, V>(name, detail::window_layout(kKind), queryable);
  }
};

/// The same for sessions, which are found by overlap and come in the order of their ends.
template <class K, class V>
struct SessionStore {
  using Key = K;
  using Value = V;
  using Handle = WindowHandle<K, V>;
  static constexpr StoreKind kKind = StoreKind::kSession;

  std::string_view name;
  Duration retention{};
  bool queryable = false;

  operator StoreSpec() const {
    return StoreSpec::of<K, V>(name, detail::window_layout(kKind), queryable);
  }
};

}  // namespace weir

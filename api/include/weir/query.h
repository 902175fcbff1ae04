// Typed reads of an application's stores, in its own process or over gRPC. See docs/queries.md.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <weir/codec.h>
#include <weir/detail/function_ref.h>
#include <weir/progress.h>
#include <weir/query_config.h>
#include <weir/query_types.h>
#include <weir/store_spec.h>

namespace weir {

namespace query {
class Endpoint;
}

/// A key of a store, for Queries::get_together. It borrows the store's name.
template <class Declared>
struct Lookup {
  Lookup(const Declared& declared, typename Declared::Key wanted)
      : store(declared.name), key(std::move(wanted)) {}

  std::string_view store;
  typename Declared::Key key;
};

/// Reads committed state, whichever instance holds it. Get one from Application::queries,
/// TestDriver::queries or `connect`. It is cheap to copy and safe to share between threads, and it
/// may outlive the application, after which its calls fail with kUnavailable.
///
/// Calls block, so never make one from a processor or a callback of the topology.
class Queries {
 public:
  /// A client of any instance, at `HOST:PORT`. It connects when first used. With `tls`, it speaks
  /// TLS. The program must link weir::query.
  static Result<Queries> connect(const std::string& address,
                                 const std::optional<TlsFiles>& tls = {});

  explicit Queries(std::shared_ptr<query::Endpoint> endpoint) : endpoint_(std::move(endpoint)) {}

  /// The key's value, or that of its last window or session. None if it is not there.
  template <class Declared>
  QueryResult<MaybeValueOf<Declared>> get(const Declared& store, const typename Declared::Key& key,
                                          const ReadOptions& options = {}) const {
    auto found = get_together(options, Lookup(store, key));
    if (!found) return found.error();
    return std::get<0>(std::move(found->values));
  }

  /// One value for each key, in order.
  template <class Declared>
  QueryResult<std::vector<MaybeValueOf<Declared>>> get_many(
      const Declared& store, const std::vector<typename Declared::Key>& keys,
      const ReadOptions& options = {}) const {
    std::vector<RawLookup> lookups;
    lookups.reserve(keys.size());
    for (const auto& key : keys) lookups.push_back({store.name, encode_key(key)});
    return decoding(get_raw(lookups, options), [](const RawAnswer& raw) {
      std::vector<MaybeValueOf<Declared>> values;
      values.reserve(raw.values.size());
      for (const auto& entries : raw.values) values.push_back(last_value<Declared>(entries));
      return values;
    });
  }

  /// Keys of several stores in one read, so that consistent stores agree with each other.
  template <class... Declared>
  QueryResult<Answer<std::tuple<MaybeValueOf<Declared>...>>> get_together(
      const ReadOptions& options, const Lookup<Declared>&... wanted) const {
    const std::vector<RawLookup> lookups{{wanted.store, encode_key(wanted.key)}...};
    return decoding(get_raw(lookups, options), [](const RawAnswer& raw) {
      std::size_t next = 0;
      return Answer<std::tuple<MaybeValueOf<Declared>...>>{
          {last_value<Declared>(raw.values[next++])...}, raw.cuts, raw.standby_staleness};
    });
  }

  /// The key's entries with their times: its windows or sessions within `options.during`.
  template <class Declared>
  QueryResult<std::vector<EntryOf<Declared>>> fetch(const Declared& store,
                                                    const typename Declared::Key& key,
                                                    const ReadOptions& options = {}) const {
    const RawLookup lookup{store.name, encode_key(key)};
    return decoding(get_raw({&lookup, 1}, options),
                    [](const RawAnswer& raw) { return decode<Declared>(raw.values.front()); });
  }

  /// Calls `visit(const Stored<Key, Value>&)` for each entry, in the order of the encoded keys.
  template <class Declared, class Visit>
  QueryResult<ScanEnd> scan(const Declared& store, const ScanOptions& range, const Visit& visit,
                            const ReadOptions& options = {}) const {
    return scan_raw(store.name, range, options, [&](const RawEntries& raw) {
      for (const auto& entry : decode<Declared>(raw)) visit(entry);
    });
  }

  /// Calls `visit(const WatchEvent<Key, Value>&)` with what `keys` hold, and then as they change,
  /// until it returns false or `options.stop` is asked for.
  template <class Declared, class Visit>
  QueryResult<void> watch(const Declared& store, const KeyRange& keys, const Visit& visit,
                          const ReadOptions& options = {}) const {
    using Key = typename Declared::Key;
    return watch_raw(store.name, keys, options, [&](const WatchEvent<Bytes, Bytes>& raw) -> bool {
      WatchEvent<Key, typename Declared::Value> event{
          raw.reset, decode<Declared>(raw.entries), {}, raw.synced, raw.cuts};
      for (const auto& change : raw.changes) {
        event.changes.push_back({Codec<Owned<Key>>::decode(change.key), change.partition,
                                 decode<Declared>(change.entries)});
      }
      return visit(event);
    });
  }

  QueryResult<std::vector<StoreInfo>> stores(const ReadOptions& options = {}) const;
  /// One for each timeline that has a cut yet.
  QueryResult<std::vector<Cut>> cuts(const ReadOptions& options = {}) const;
  /// The instances and their tasks.
  QueryResult<std::vector<InstanceInfo>> plan(const ReadOptions& options = {}) const;

 private:
  struct RawLookup {
    std::string_view store;
    std::string key;
  };
  using RawEntries = std::vector<Stored<Bytes, Bytes>>;
  using RawAnswer = Answer<std::vector<RawEntries>>;

  template <class Declared>
  static std::vector<EntryOf<Declared>> decode(const RawEntries& raw) {
    std::vector<EntryOf<Declared>> entries;
    entries.reserve(raw.size());
    for (const auto& entry : raw) {
      entries.push_back({Codec<Owned<typename Declared::Key>>::decode(entry.key),
                         Codec<Owned<typename Declared::Value>>::decode(entry.value), entry.time,
                         entry.window});
    }
    return entries;
  }

  template <class Declared>
  static MaybeValueOf<Declared> last_value(const RawEntries& raw) {
    if (raw.empty()) return std::nullopt;
    return Codec<Owned<typename Declared::Value>>::decode(raw.back().value);
  }

  template <class Decode>
  static auto decoding(const QueryResult<RawAnswer>& raw, const Decode& convert)
      -> QueryResult<decltype(convert(*raw))> {
    if (!raw) return raw.error();
    try {
      return convert(*raw);
    } catch (const BadRecord& bad) {
      return undecodable(bad);
    }
  }

  static QueryError undecodable(const BadRecord& bad);
  QueryResult<RawAnswer> get_raw(std::span<const RawLookup> lookups,
                                 const ReadOptions& options) const;
  QueryResult<ScanEnd> scan_raw(std::string_view store, const ScanOptions& range,
                                const ReadOptions& options,
                                detail::FunctionRef<void(const RawEntries&)> visit) const;
  QueryResult<void> watch_raw(
      std::string_view store, const KeyRange& keys, const ReadOptions& options,
      detail::FunctionRef<bool(const WatchEvent<Bytes, Bytes>&)> visit) const;

  std::shared_ptr<query::Endpoint> endpoint_;
};

}  // namespace weir

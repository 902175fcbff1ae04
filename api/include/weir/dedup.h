// Dropping repeats. Each is counted under the reason "duplicate".
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <weir/change.h>
#include <weir/debezium.h>
#include <weir/processor.h>
#include <weir/stream.h>

namespace weir {

struct DedupOptions {
  /// How long an id is remembered, from when it passed. A repeat does not prolong that.
  Duration retention = std::chrono::hours(24);
  /// Stream time stands still while the program is down or behind, so a backlog forgets nothing
  /// early. Take the wall clock if the records' timestamps cannot be trusted.
  TimeDomain clock = TimeDomain::kStreamTime;
};

namespace detail {

using IdOf = std::function<std::optional<std::string>(const AnyRecord&)>;

Edge add_dedup(Graph& graph, Edge input, std::string_view name, IdOf id_of,
               const DedupOptions& options, Where at);

template <class Id>
std::optional<std::string> encode_id(const Id& id) {
  if constexpr (kIsOptional<Id>) {
    return id ? encode_id(*id) : std::nullopt;
  } else {
    static_assert(Encodable<Id>, "dedup() stores the id, so its type needs a weir::Codec");
    std::string buffer;
    return std::string(Codec<Id>::encode(id, buffer));
  }
}

}  // namespace detail

/// Passes the first record with each id, and drops the others until the retention time is over.
/// `name` names its store.
///
/// `id_of` is a callback as for Stream::map, and may return a std::optional. A record with no id
/// passes, as does one that lacks what the callback takes.
///
/// A task knows only the ids that it has seen, so **repeats in different partitions both pass**.
/// Unless a repeat is sure to have the key of its original, key_by() the id first.
template <class K, class V, class F>
Stream<K, V> dedup(const Stream<K, V>& stream, std::string_view name, F id_of,
                   const DedupOptions& options = {}, Where at = Where::current()) {
  static_assert(!std::is_void_v<detail::ResultOf<F, K, V>>,
                "dedup() wants a non-mutable callable such as Id(const Value&)");
  const auto erased = [id_of](const AnyRecord& any) -> std::optional<std::string> {
    const auto record = assume_types<K, V>(any);
    if (detail::is_unseen_tombstone<F>(record)) return std::nullopt;
    if (detail::TakesKeyAndValue<F, K, V> && record.key == nullptr) return std::nullopt;
    return detail::encode_id(detail::call(id_of, record));
  };
  return {stream.graph(),
          detail::add_dedup(stream.graph(), stream.edge(), name, erased, options, at)};
}

/// The same, where the id is the value of the last header with this name.
template <class K, class V>
Stream<K, V> dedup_by_header(const Stream<K, V>& stream, std::string_view name,
                             std::string_view header, const DedupOptions& options = {},
                             Where at = Where::current()) {
  const auto id_of = [wanted = std::string(header)](const AnyRecord& record) {
    const auto found = std::find_if(record.headers.rbegin(), record.headers.rend(),
                                    [&](const Header& each) { return each.name == wanted; });
    return found == record.headers.rend() ? std::nullopt : std::optional<std::string>(found->value);
  };
  return {stream.graph(),
          detail::add_dedup(stream.graph(), stream.edge(), name, id_of, options, at)};
}

/// `database.changes()`, less what the connector repeated after a restart. It needs no markers, and
/// keeps one position for each partition. It takes the database and not a stream, because positions
/// rise only within the connector's own partitions.
///
/// Snapshot rows always pass. `options` matter only for truncates and rows with no key, which have
/// no fixed partition and are remembered one by one.
Stream<Row, Change> dedup_by_position(const Debezium& database, std::string_view name,
                                      const DedupOptions& options = {},
                                      Where at = Where::current());

}  // namespace weir

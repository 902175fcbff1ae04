// Tables: the current value of each key, and the updates that keep it current.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weir/builder.h>
#include <weir/detail/any_table.h>
#include <weir/detail/callbacks.h>
#include <weir/detail/families.h>
#include <weir/detail/folds.h>
#include <weir/detail/table_joins.h>
#include <weir/stream.h>

namespace weir {

template <class K, class V>
class GroupedTable;

namespace detail {

template <class K, class V, class Store>
TableStore table_store(const Store& store) {
  if constexpr (std::same_as<Store, KeyValueStore<K, V>>) {
    return {store};
  } else if constexpr (std::same_as<Store, VersionedStore<K, V>>) {
    return {store, store.history};
  } else {
    static_assert(kNever<Store>,
                  "a table wants a KeyValueStore or VersionedStore of its own key and value types");
    return {""};
  }
}

}  // namespace detail

/// One value for each key. It is a handle, valid as long as its Builder, and may feed any number of
/// steps. Its key and value types need a Codec.
///
/// A callback takes `(const V&)` or `(const K&, const V&)`. It is called again for a row that is
/// replaced or looked up, so it must give the same answer each time.
template <class K, class V>
class Table {
 public:
  using Key = K;
  using Value = V;

  explicit Table(detail::AnyTable table) : table_(std::move(table)) {}
  const detail::AnyTable& any() const { return table_; }

  /// The rows that `keep` returns true for. A row that stops passing is deleted.
  template <class F>
  Table filter(F keep, Where at = Where::current()) const {
    constexpr bool kFits = std::is_constructible_v<bool, RowResult<F>>;
    static_assert(kFits,
                  "a table's filter() wants a non-mutable callable such as bool(const Value&)");
    if constexpr (kFits) {
      const auto mapper = [keep](Bytes key, Bytes value, std::string& /*buffer*/) {
        return detail::call_on_row<K, V>(keep, key, value, [&](const auto& kept) {
          return kept ? NullableBytes(value) : std::nullopt;
        });
      };
      return Table(detail::filter_rows(table_, mapper, at));
    } else {
      return *this;
    }
  }

  /// Replaces each value with what `convert` returns.
  template <class F>
  auto map(F convert, Where at = Where::current()) const {
    using Out = RowResult<F>;
    constexpr bool kFits = !std::is_void_v<Out>;
    static_assert(kFits,
                  "a table's map() wants a non-mutable callable such as NewValue(const Value&)");
    using Fits = std::conjunction<detail::Explained<kFits>, detail::RowsFit<Out>>;
    Fits::explain();
    if constexpr (Fits::value) {
      const auto mapper = [convert](Bytes key, Bytes value, std::string& buffer) {
        return detail::call_on_row<K, V>(
            convert, key, value, [&](const Out& out) { return detail::encode_copy(out, buffer); });
      };
      return Table<K, Out>(detail::map_rows(table_, mapper, at));
    } else {
      return *this;
    }
  }

  /// Keeps the result of a filter, map or join in a store, to be queried or to save working it out
  /// at each lookup.
  template <class Store = KeyValueStore<K, V>>
  Table materialize(const Store& store, Where at = Where::current()) const {
    return Table(detail::materialize(table_, detail::table_store<K, V>(store), at));
  }

  /// Groups the rows by the key that `select` returns, through an internal topic called `name`. It
  /// may return a std::optional, to leave a row out.
  template <class F>
  auto group_by(std::string_view name, F select, KeyByOptions options = {},
                Where at = Where::current()) const {
    using NewKey = typename detail::Unwrapped<RowResult<F>>::Type;
    constexpr bool kFits = !std::is_void_v<NewKey>;
    static_assert(kFits, "group_by() wants a non-mutable callable such as NewKey(const Value&)");
    using Fits = std::conjunction<detail::Explained<kFits>, detail::RowsFit<NewKey>>;
    Fits::explain();
    if constexpr (Fits::value) {
      const RepartitionSpec through{.name = std::string(name), .partitions = options.partitions};
      return GroupedTable<NewKey, V>(
          *table_.graph, detail::regroup(table_, through, detail::row_key<K, V>(select), at));
    } else {
      return GroupedTable<K, V>(*table_.graph, {});
    }
  }

  /// Joins with a table of the same key. Each pair gives `combine(const V&, const Right&)`, which
  /// may also take the key first.
  template <class Other, class F>
  auto join(std::string_view name, const Other& other, F combine,
            const detail::JoinOptions<Table, Other>& options = {},
            Where at = Where::current()) const {
    return detail::Joiner<Table, Other>::template join<detail::JoinKind::kInner>(
        name, *this, other, std::move(combine), options, at);
  }

  /// Also keeps rows with no partner: `combine(const V&, const Right*)` is then given null.
  template <class Other, class F>
  auto left_join(std::string_view name, const Other& other, F combine,
                 const detail::JoinOptions<Table, Other>& options = {},
                 Where at = Where::current()) const {
    return detail::Joiner<Table, Other>::template join<detail::JoinKind::kLeft>(
        name, *this, other, std::move(combine), options, at);
  }

  /// Keeps those of both tables, with `combine(const V*, const Right*)`.
  template <class Other, class F>
  auto outer_join(std::string_view name, const Other& other, F combine,
                  const detail::JoinOptions<Table, Other>& options = {},
                  Where at = Where::current()) const {
    return detail::Joiner<Table, Other>::template join<detail::JoinKind::kOuter>(
        name, *this, other, std::move(combine), options, at);
  }

  /// Joins each row with the row of `other` whose key `key_of` gives: a foreign key. It may give a
  /// std::optional. The result has this table's keys, and follows changes on both sides.
  template <class Other, class KeyOf, class F>
  auto join_by(std::string_view name, const Other& other, KeyOf key_of, F combine,
               const detail::JoinByOptions<Table, Other>& options = {},
               Where at = Where::current()) const {
    return detail::JoinerBy<Table, Other>::template join<detail::JoinKind::kInner>(
        name, *this, other, std::move(key_of), std::move(combine), options, at);
  }

  template <class Other, class KeyOf, class F>
  auto left_join_by(std::string_view name, const Other& other, KeyOf key_of, F combine,
                    const detail::JoinByOptions<Table, Other>& options = {},
                    Where at = Where::current()) const {
    return detail::JoinerBy<Table, Other>::template join<detail::JoinKind::kLeft>(
        name, *this, other, std::move(key_of), std::move(combine), options, at);
  }

  /// Holds updates back, in a store called `name`. It needs <weir/suppress.h>.
  template <class Rule>
  auto suppress(std::string_view name, const Rule& rule, Where at = Where::current()) const {
    return detail::Suppressing<Table, Rule>::of(name, *this, rule, at);
  }

  /// Each update as a record, and each deletion as a tombstone.
  Stream<K, V> to_stream(Where at = Where::current()) const {
    return changes(at).template decoded<K, V>("a table", at);
  }

  /// Writes those to a topic.
  void to(Topic<K, V> topic, Where at = Where::current()) const {
    changes(at).to({topic.name}, {}, at);
  }

 private:
  template <class, class>
  friend class Stream;

  template <class F>
  using RowResult =
      std::conditional_t<detail::RowCallback<F, K, V>, detail::ResultOf<F, K, V>, void>;

  Stream<Bytes, Bytes> changes(Where at) const {
    return {*table_.graph, detail::changes_of(table_, at)};
  }

  template <class Store>
  static Table keeping(const Stream<K, V>& rows, const Store& declared, Where at) {
    const detail::TableStore store = detail::table_store<K, V>(declared);
    const Edge raw = rows.encoded("table " + store.spec.name, at).edge();
    return Table(detail::keep_rows(rows.graph(), raw, store, at));
  }

  template <class In, class Store>
  static Table counting(const Stream<K, In>& input, const Store& store, Where at) {
    return folding("count", input, store, detail::CountBy<1>(), AggregateOptions<V>(), at);
  }

  template <class In, class Store, class F>
  static Table folding(const char* verb, const Stream<K, In>& input, const Store& store, F add,
                       std::optional<AggregateOptions<V>> options, Where at) {
    constexpr bool kFits = detail::Folds<F, V, K, In>;
    static_assert(kFits,
                  "an aggregate wants a non-mutable callable such as void(Total&, const Value&)");
    detail::Fold fold;
    if constexpr (kFits) fold = detail::stream_fold<K, In>(std::move(add), std::move(options));
    return Table(detail::aggregate_records(verb, input.graph(), input.edge(),
                                           detail::encoder_of<K>(),
                                           detail::table_store<K, V>(store), std::move(fold), at));
  }

  detail::AnyTable table_;
};

/// A table's rows under a new key. When a row changes, its old value is subtracted from its old
/// group and its new value is added to its new one. A handle, valid as long as its Builder.
template <class K, class V>
class GroupedTable {
 public:
  /// How many rows each group has. A group that empties stays, at zero.
  template <class Store = KeyValueStore<K, std::int64_t>>
  Table<K, std::int64_t> count(const Store& store, Where at = Where::current()) const {
    return folding<std::int64_t>("count", store, detail::CountBy<1>(), detail::CountBy<-1>(),
                                 AggregateOptions<std::int64_t>(), at);
  }

  /// Starts from each group's first value. Both callables are as for `aggregate`.
  template <class Store = KeyValueStore<K, V>, class Add, class Subtract>
  Table<K, V> reduce(const Store& store, Add add, Subtract subtract,
                     Where at = Where::current()) const {
    return folding<V>("reduce", store, std::move(add), std::move(subtract), std::nullopt, at);
  }

  /// Each callable takes `(A& total, const V&)` or `(A& total, const K&, const V&)`, where A is the
  /// store's value type.
  template <class Store, class Add, class Subtract, class A = typename Store::Value>
  Table<K, A> aggregate(const Store& store, Add add, Subtract subtract,
                        AggregateOptions<A> options = {}, Where at = Where::current()) const {
    return folding<A>("aggregate", store, std::move(add), std::move(subtract), std::move(options),
                      at);
  }

 private:
  template <class, class>
  friend class Table;

  GroupedTable(Graph& graph, Edge edge) : graph_(&graph), edge_(edge) {}

  template <class A, class Store, class Add, class Subtract>
  Table<K, A> folding(const char* verb, const Store& store, Add add, Subtract subtract,
                      std::optional<AggregateOptions<A>> options, Where at) const {
    constexpr bool kFits = detail::Folds<Add, A, K, V> && detail::Folds<Subtract, A, K, V>;
    static_assert(
        kFits,
        "a table's aggregate wants two non-mutable callables such as void(Total&, const Value&)");
    detail::Fold fold;
    if constexpr (kFits) {
      fold = detail::table_fold<K, V>(std::move(add), std::move(subtract), std::move(options));
    }
    return Table<K, A>(detail::aggregate_groups(
        verb, *graph_, edge_, detail::table_store<K, A>(store), std::move(fold), at));
  }

  Graph* graph_;
  Edge edge_;
};

/// A table of which every instance has a whole copy, for streams to join whatever their keys and
/// partitions. It follows its topic at its own pace, whatever the times of the stream's records.
/// It is only a name, and may be kept and shared freely.
template <class K, class V>
class GlobalTable {
  static_assert(Encodable<K> && Encodable<V>, "the keys and values of a table need a weir::Codec");

 public:
  const std::string& topic() const { return topic_; }

 private:
  friend class Builder;

  explicit GlobalTable(Topic<K, V> topic) : topic_(topic.name) {}

  std::string topic_;
};

}  // namespace weir

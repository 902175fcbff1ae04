// Tables, joins and aggregates that only ever show a state that the database had.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/consistent_store.h>
#include <weir/detail/packing.h>
#include <weir/detail/relation.h>
#include <weir/row_key.h>
#include <weir/stream.h>
#include <weir/table.h>
#include <weir/transaction.h>

namespace weir {

template <class K, class V>
class ConsistentGroups;

/// A commit made a condition true or false for one row. A value type.
template <class V>
struct Transition {
  bool holds = false;
  V row{};  ///< As the commit left it or, if the commit deleted it, as it was before.
  CommitNumber commit{};
  std::string transaction{};  ///< As TransactionChunk::id.
};

/// One value for each key, which changes one database commit at a time. After each commit it equals
/// the same query on the database. It is a handle, valid as long as its Builder, and may feed any
/// number of steps. See docs/consistent-tables.md.
///
/// A value is a Row, a bool, or has a RowMapping or a Codec. A callback takes `(const V&)` or
/// `(const K&, const V&)`. It is called again for a row that is replaced, so it must give the same
/// answer each time. If it throws, the program stops, whatever the bad-record policy.
template <class K, class V>
class ConsistentTable {
  template <class F>
  using Result = detail::RowResult<F, K, V>;
  using JoinKind = detail::JoinKind;

 public:
  using Key = K;
  using Value = V;

  explicit ConsistentTable(detail::Relation relation) : relation_(std::move(relation)) {}
  const detail::Relation& relation() const { return relation_; }

  /// The rows that `keep` returns true for.
  template <class F>
  ConsistentTable filter(F keep, Where at = Where::current()) const {
    constexpr bool kFits = std::is_constructible_v<bool, Result<F>>;
    static_assert(kFits,
                  "a table's filter() wants a non-mutable callable such as bool(const Value&)");
    if constexpr (kFits) {
      return ConsistentTable(
          detail::convert_relation(relation_, "filter", detail::packed_filter<K, V>(keep), at));
    } else {
      return *this;
    }
  }

  /// Replaces each value with what `convert` returns. A change that makes no difference to that
  /// goes no further.
  template <class F>
  auto map(F convert, Where at = Where::current()) const {
    using Out = Result<F>;
    static_assert(!std::is_void_v<Out>,
                  "a table's map() wants a non-mutable callable such as NewValue(const Value&)");
    detail::FitsAsValue<Out>::explain();
    if constexpr (detail::FitsAsValue<Out>::value) {
      const auto mapper = [convert](Bytes key, Bytes value, std::string& buffer) {
        return detail::on_packed_row<K, V>(
            convert, key, value, [&](const Out& out) { return detail::pack(out, buffer); });
      };
      return ConsistentTable<K, Out>(detail::convert_relation(relation_, "map", mapper, at));
    } else {
      return *this;
    }
  }

  /// Groups the rows by the key that `select` returns, for one aggregate. It may return a
  /// std::optional, to leave a row out.
  template <class F>
  auto group_by(std::string_view name, F select) const {
    using NewKey = typename detail::Unwrapped<Result<F>>::Type;
    static_assert(!std::is_void_v<NewKey>,
                  "group_by() wants a non-mutable callable such as NewKey(const Value&)");
    detail::FitsAsKey<NewKey>::explain();
    if constexpr (detail::FitsAsKey<NewKey>::value) {
      return ConsistentGroups<NewKey, V>(relation_, name, detail::packed_key<K, V>(select));
    } else {
      return ConsistentGroups<K, V>(relation_, name, {});
    }
  }

  /// Joins with a table of the same key. Each pair gives `combine(const V&, const Right&)`. In
  /// every join, `combine` may also take this table's key first.
  template <class Other, class F>
  auto join(std::string_view name, const Other& other, F combine,
            Where at = Where::current()) const {
    return on_key<JoinKind::kInner>(name, other, std::move(combine), at);
  }

  /// Also keeps rows with no partner: `combine(const V&, const Right*)` is then given null.
  template <class Other, class F>
  auto left_join(std::string_view name, const Other& other, F combine,
                 Where at = Where::current()) const {
    return on_key<JoinKind::kLeft>(name, other, std::move(combine), at);
  }

  /// Joins each row with the row of `other` whose key `key_of` gives: a foreign key. It may give a
  /// std::optional. The result has this table's keys, and follows changes on both sides.
  template <class Other, class KeyOf, class F>
  auto join_by(std::string_view name, const Other& other, KeyOf key_of, F combine,
               Where at = Where::current()) const {
    return to_one<JoinKind::kInner>(name, other, std::move(key_of), std::move(combine), at);
  }

  template <class Other, class KeyOf, class F>
  auto left_join_by(std::string_view name, const Other& other, KeyOf key_of, F combine,
                    Where at = Where::current()) const {
    return to_one<JoinKind::kLeft>(name, other, std::move(key_of), std::move(combine), at);
  }

  /// Joins each row with all the rows of `children` for which `key_of` gives its key, as
  /// `combine(const V&, const std::vector<Child>&)`. They come in the order of their encoded keys,
  /// and must fit in one Kafka record together.
  template <class Other, class KeyOf, class F>
  auto join_many(std::string_view name, const Other& children, KeyOf key_of, F combine,
                 Where at = Where::current()) const {
    return to_many(JoinKind::kInner, name, children, std::move(key_of), std::move(combine), at);
  }

  /// Also keeps rows with no children.
  template <class Other, class KeyOf, class F>
  auto left_join_many(std::string_view name, const Other& children, KeyOf key_of, F combine,
                      Where at = Where::current()) const {
    return to_many(JoinKind::kLeft, name, children, std::move(key_of), std::move(combine), at);
  }

  /// Keeps the rows in a store that tests and queries can read at any recent commit.
  ConsistentTable materialize(const ConsistentStore<K, V>& store,
                              Where at = Where::current()) const {
    const auto encode = [](Bytes /*key*/, Bytes value, std::string& buffer) {
      if constexpr (std::same_as<V, Row> || detail::HasRowMapping<V>) {
        return detail::encode_copy(detail::unpack<V>(value), buffer);
      } else {
        return value;
      }
    };
    detail::keep_versions(relation_, store, store.history, encode, at);
    return *this;
  }

  /// A record each time that a commit makes `condition` true or false for a row. It is false for a
  /// row that does not exist.
  template <class F>
  Stream<K, Transition<V>> when(std::string_view name, F condition,
                                Where at = Where::current()) const {
    constexpr bool kFits = std::is_constructible_v<bool, Result<F>>;
    static_assert(kFits, "when() wants a non-mutable callable such as bool(const Value&)");
    detail::RowMapper test;
    if constexpr (kFits) test = detail::packed_filter<K, V>(condition);
    return leaving<Transition<V>>(detail::relation_transitions(relation_, name, test, at), at);
  }

  /// A record, once, for each row that has been in this table for `wait`. That goes by the
  /// database's clock, which stands still while the connector is down.
  Stream<K, V> after(std::string_view name, Duration wait, Where at = Where::current()) const {
    return leaving<V>(detail::relation_deadlines(relation_, name, {.wait = wait}, at), at);
  }

  /// The same for each row that is still there at the time that `due_of` gives. It may give a
  /// std::optional. A row whose time changes is due again.
  template <class F>
  Stream<K, V> when_due(std::string_view name, F due_of, Where at = Where::current()) const {
    constexpr bool kFits = std::is_convertible_v<Result<F>, std::optional<Instant>>;
    static_assert(kFits, "when_due() wants a non-mutable callable such as Instant(const Value&)");
    detail::DueRule rule;
    if constexpr (kFits) {
      rule.due_of = [due_of](Bytes key, Bytes value) {
        return detail::on_packed_row<K, V>(due_of, key, value, [](std::optional<Instant> due) {
          return due ? std::optional(std::chrono::ceil<Duration>(*due)) : std::nullopt;
        });
      };
    }
    return leaving<V>(detail::relation_deadlines(relation_, name, rule, at), at);
  }

  /// A record for each row that a commit changed, and a tombstone for each that it deleted.
  Stream<K, V> to_stream(Where at = Where::current()) const {
    return leaving<V>(detail::relation_changes(relation_, at), at);
  }

  /// Writes those to a topic.
  void to(Topic<K, V> topic, Where at = Where::current()) const { to_stream(at).to(topic, {}, at); }

  /// A plain table of the same rows, to meet those of other databases and topics. Each row is still
  /// one that was true, but a commit's rows no longer change together.
  Table<K, V> relax(const KeyValueStore<K, V>& store, Where at = Where::current()) const {
    return to_stream(at).to_table(store, at);
  }

 private:
  template <class Other>
  static constexpr bool is_consistent() {
    constexpr bool kFits = requires(const Other& other) { other.relation(); };
    static_assert(kFits, "a consistent table joins only another; relax() it to join anything else");
    return kFits;
  }

  template <JoinKind Kind, class F, class W, class Out = detail::Combined<Kind, F, K, V, W>>
  using Combines = std::conjunction<detail::CombineFits<Kind, Out>, detail::FitsAsValue<Out>>;

  template <class KeyOf, class From, class ToKey>
  static constexpr bool refers() {
    using Given = detail::RowResult<KeyOf, typename From::Key, typename From::Value>;
    constexpr bool kFits = std::same_as<typename detail::Unwrapped<Given>::Type, ToKey>;
    static_assert(kFits,
                  "key_of must be a non-mutable callable that gives the key type it refers to");
    return kFits;
  }

  template <JoinKind Kind, class Other, class F>
  auto on_key(std::string_view name, const Other& other, F combine, Where at) const {
    if constexpr (is_consistent<Other>()) {
      using W = typename Other::Value;
      constexpr bool kSameKey = std::same_as<typename Other::Key, K>;
      static_assert(kSameKey, "join() wants equal key types; for a foreign key, use join_by()");
      Combines<Kind, F, W>::explain();
      if constexpr (kSameKey && Combines<Kind, F, W>::value) {
        const detail::Joining joining{Kind, detail::packed_pair<Kind, K, V, W>(combine)};
        return ConsistentTable<K, detail::Combined<Kind, F, K, V, W>>(
            detail::join_on_key(relation_, other.relation(), name, joining, at));
      }
    }
  }

  template <JoinKind Kind, class Other, class KeyOf, class F>
  auto to_one(std::string_view name, const Other& other, KeyOf key_of, F combine, Where at) const {
    if constexpr (is_consistent<Other>()) {
      using W = typename Other::Value;
      Combines<Kind, F, W>::explain();
      if constexpr (refers<KeyOf, ConsistentTable, typename Other::Key>() &&
                    Combines<Kind, F, W>::value) {
        const detail::Joining joining{Kind, detail::packed_pair<Kind, K, V, W>(combine),
                                      detail::packed_key<K, V>(key_of)};
        return ConsistentTable<K, detail::Combined<Kind, F, K, V, W>>(
            detail::join_to_one(relation_, other.relation(), name, joining, at));
      }
    }
  }

  template <class Other, class KeyOf, class F>
  auto to_many(JoinKind kind, std::string_view name, const Other& children, KeyOf key_of, F combine,
               Where at) const {
    if constexpr (is_consistent<Other>()) {
      using W = typename Other::Value;
      using Out = detail::Combined<JoinKind::kInner, F, K, V, std::vector<W>>;
      static_assert(
          !std::is_void_v<Out>,
          "join_many() wants a callable such as Out(const Parent&, const vector<Child>&)");
      detail::FitsAsValue<Out>::explain();
      if constexpr (refers<KeyOf, Other, K>() && detail::FitsAsValue<Out>::value) {
        const detail::Joining joining{kind, detail::packed_family<K, V, W>(combine),
                                      detail::packed_key<typename Other::Key, W>(key_of)};
        return ConsistentTable<K, Out>(
            detail::join_to_many(relation_, children.relation(), name, joining, at));
      }
    }
  }

  template <class Out>
  Stream<K, Out> leaving(Edge outcomes, Where at) const {
    const auto decode = [](const AnyRecord& erased, Context& context) {
      const auto record = assume_types<Bytes, detail::Outcome>(erased);
      const K key = Codec<K>::decode(*record.key);
      std::optional<Out> value;
      if (const detail::Outcome* outcome = record.value) {
        if constexpr (std::same_as<Out, V>) {
          value = detail::unpack<V>(outcome->row);
        } else {
          value = Out{outcome->holds, detail::unpack<V>(outcome->row), outcome->commit,
                      std::string(outcome->transaction)};
        }
      }
      context.forward(erase_types(record.with(&key, detail::pointer_or_null(value))), Port{});
    };
    return Stream<Bytes, detail::Outcome>(*relation_.graph, outcomes)
        .template then<K, Out>(detail::step_operator("decode " + relation_.name, decode), at);
  }

  detail::Relation relation_;
};

/// A consistent table's rows under a new key, for one aggregate. As in SQL, a group exists while it
/// has rows. A commit's rows leave their groups before any enter. Each aggregate also takes a store
/// first, which is short for `materialize`. A handle, valid as long as its Builder.
template <class K, class V>
class ConsistentGroups {
 public:
  ConsistentTable<K, std::int64_t> count(Where at = Where::current()) const {
    const auto one = [](Bytes /*group*/, Bytes /*row*/) { return std::int64_t{1}; };
    return totals<std::int64_t>(detail::summing<std::int64_t>("count", one), at);
  }

  /// Adds up what `amount_of` gives: a signed number, a Decimal, or anything else with + and -.
  /// Like `count`, it sends one total for each group and commit, where `aggregate` sends each row.
  template <class F>
  auto sum(F amount_of, Where at = Where::current()) const {
    using T = detail::RowResult<F, K, V>;
    constexpr bool kFits = !std::is_unsigned_v<T> && requires(T a) { a = a + a - a; };
    static_assert(kFits,
                  "sum() wants a non-mutable callable that gives a signed number or a Decimal");
    using Fits = std::conjunction<detail::Explained<kFits>, detail::FitsAsValue<T>>;
    Fits::explain();
    if constexpr (Fits::value) {
      const auto amount = [amount_of](Bytes group, Bytes row) {
        return detail::on_packed_row<K, V>(amount_of, group, row, [](const T& got) { return got; });
      };
      return totals<T>(detail::summing<T>("sum", amount), at);
    } else {
      return totals<std::int64_t>({}, at);
    }
  }

  /// Starts from each group's first value. Both callables are as for `aggregate`.
  template <class Add, class Subtract>
  ConsistentTable<K, V> reduce(Add add, Subtract subtract, Where at = Where::current()) const {
    return folded<V>("reduce", std::nullopt, add, subtract, at);
  }

  /// Each callable takes `(A& total, const V&)` or `(A& total, const K&, const V&)`. Rows come in
  /// no fixed order, and `subtract` must undo `add`.
  template <class A, class Add, class Subtract>
  ConsistentTable<K, A> aggregate(A initial, Add add, Subtract subtract,
                                  Where at = Where::current()) const {
    return folded<A>("aggregate", std::move(initial), add, subtract, at);
  }

  auto count(const ConsistentStore<K, std::int64_t>& store, Where at = Where::current()) const {
    return count(at).materialize(store, at);
  }

  template <class A, class F>
  auto sum(const ConsistentStore<K, A>& store, F amount_of, Where at = Where::current()) const {
    return sum(std::move(amount_of), at).materialize(store, at);
  }

  template <class Add, class Subtract>
  auto reduce(const ConsistentStore<K, V>& store, Add add, Subtract subtract,
              Where at = Where::current()) const {
    return reduce(add, subtract, at).materialize(store, at);
  }

  /// Starts each group from `A{}`.
  template <class A, class Add, class Subtract>
  auto aggregate(ConsistentStore<K, A> store, Add add, Subtract subtract,
                 Where at = Where::current()) const {
    return aggregate(A{}, add, subtract, at).materialize(store, at);
  }

 private:
  template <class, class>
  friend class ConsistentTable;

  ConsistentGroups(detail::Relation rows, std::string_view name, detail::RowMapper group_of)
      : rows_(std::move(rows)), name_(name), group_of_(std::move(group_of)) {}

  template <class A, class Add, class Subtract>
  ConsistentTable<K, A> folded(const char* verb, std::optional<A> initial, const Add& add,
                               const Subtract& subtract, Where at) const {
    constexpr bool kFits = detail::Folds<Add, A, K, V> && detail::Folds<Subtract, A, K, V>;
    static_assert(
        kFits,
        "a table's aggregate wants two non-mutable callables such as void(Total&, const Value&)");
    detail::Aggregation aggregation;
    detail::FitsAsValue<A>::explain();
    if constexpr (kFits && detail::FitsAsValue<A>::value) {
      aggregation = detail::folding<K, V, A>(verb, std::move(initial), add, subtract);
    }
    return totals<A>(aggregation, at);
  }

  template <class A>
  ConsistentTable<K, A> totals(const detail::Aggregation& aggregation, Where at) const {
    return ConsistentTable<K, A>(
        detail::aggregate_relation(rows_, name_, group_of_, aggregation, at));
  }

  detail::Relation rows_;
  std::string name_;
  detail::RowMapper group_of_;
};

/// The tables of one database. The same transactions can feed sinks and other steps too. A handle,
/// valid as long as its Builder.
///
///     weir::ConsistentTables shop(db.transactions("txns"));
///     auto orders = shop.table<std::int64_t, Order>("orders", "public.orders");
class ConsistentTables {
 public:
  /// `transactions` must come straight from Debezium::transactions, in commit order.
  explicit ConsistentTables(const Stream<std::string, TransactionChunk>& transactions,
                            ConsistentOptions options = {})
      : graph_(&transactions.graph()), edge_(transactions.edge()), options_(options) {}

  /// A table by its key: a RowKey or, if it has one column, an integer or a string. Its values are
  /// Rows, or what from_row makes of them. `table` is as in Change::table.
  template <class K = RowKey, class V = Row>
  ConsistentTable<K, V> table(std::string_view name, std::string_view table,
                              Where at = Where::current()) const {
    constexpr bool kFits = std::same_as<K, RowKey> || std::same_as<K, std::string> ||
                           (std::integral<K> && Encodable<K>);
    static_assert(kFits, "a database table's key is a weir::RowKey, an integer or a std::string");
    detail::RowSource source{std::string(table), {}, detail::pack_row<V>};
    if constexpr (kFits) source.key = detail::encode_row_key<K>;
    return ConsistentTable<K, V>(
        detail::source_relation(*graph_, edge_, options_, name, source, at));
  }

  /// A table that has no key, and so may hold equal rows. Each is keyed by all its columns and then
  /// by its number among its equals. The connector must send whole before-images.
  template <class V = Row>
  ConsistentTable<RowKey, V> keyless_table(std::string_view name, std::string_view table,
                                           Where at = Where::current()) const {
    return ConsistentTable<RowKey, V>(detail::source_relation(
        *graph_, edge_, options_, name, {std::string(table), {}, detail::pack_row<V>}, at));
  }

 private:
  Graph* graph_;
  Edge edge_;
  ConsistentOptions options_;
};

namespace detail {

/// A plain stream's join and left_join: each record meets the table as of the last commit that its
/// task has fully applied. The records move to that task through an internal topic.
template <class K, class S, class V>
struct Joiner<Stream<K, S>, ConsistentTable<K, V>> {
  struct Options {};

  template <JoinKind Kind, class F>
  static auto join(std::string_view name, const Stream<K, S>& stream,
                   const ConsistentTable<K, V>& table, F combine, const Options& /*options*/,
                   Where at) {
    static_assert(Kind != JoinKind::kOuter, "a stream has no outer join with a table");
    using Out = Combined<Kind, F, K, S, V>;
    CombineFits<Kind, Out>::explain();
    if constexpr (CombineFits<Kind, Out>::value) {
      const std::string store = std::string(name) + "-table";
      const auto as_it_is = [](Bytes /*key*/, Bytes row, std::string& /*buffer*/) { return row; };
      keep_versions(table.relation(), store, Duration::zero(), as_it_is, at);

      OperatorSpec lookup = step_operator(
          "join " + std::string(name), [store, combine](const AnyRecord& erased, Context& context) {
            const auto record = assume_types<K, S>(erased);
            if (record.key == nullptr) return context.count_drop("null key");
            if (record.value == nullptr) return context.count_drop("null value");
            std::string buffer;
            const auto packed =
                read_applied(context.store(store), Codec<K>::encode(*record.key, buffer));
            if (!packed && Kind == JoinKind::kInner) return;
            std::optional<V> row;
            if (packed) row = unpack<V>(*packed);
            const Out out = Combining<Kind, F, K, S, V>::call(combine, record.key, record.value,
                                                              pointer_or_null(row));
            context.forward(erase_types(record.with(record.key, &out)), Port{});
          });
      lookup.shared_stores = {store};
      return stream.repartition(name, {.partitions = table.relation().options.partitions}, at)
          .template then<K, Out>(std::move(lookup), at);
    } else {
      return stream;
    }
  }
};

}  // namespace detail
}  // namespace weir

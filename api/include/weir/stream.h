// The typed DSL. Each method wraps its callback and hands it to an operator that sees no types.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/codec.h>
#include <weir/detail/families.h>
#include <weir/detail/steps.h>
#include <weir/graph.h>
#include <weir/key_value_store.h>
#include <weir/processor.h>
#include <weir/record.h>

namespace weir {

/// Ties a topic's name to its types once, for the topology and its tests:
///
///     constexpr weir::Topic<std::string, std::int64_t> kTotals{"totals"};
///
/// It borrows the name, which a step copies.
template <class K, class V>
struct Topic {
  std::string_view name;
};

struct KeyByOptions {
  /// Zero: as many as the topics that the stream is merged with, or else as many as upstream.
  std::int32_t partitions = 0;
};

template <class K, class V>
struct SinkOptions {
  /// Chooses among the topic's partitions, in place of the key's hash.
  std::function<Partition(const Record<K, V>&, std::int32_t partitions)> partition{};
};

template <class A>
struct AggregateOptions {
  A initial{};
  /// A total of which this is true is deleted, and its key starts again from `initial`.
  std::function<bool(const A&)> erase_when{};
};

/// What the callback of map or flat_map gives in order to set the key too. Either may be null.
template <class K, class V>
struct KeyValue {
  std::optional<K> key{};
  std::optional<V> value{};
};

template <class K, class V>
KeyValue(K, V) -> KeyValue<K, V>;

namespace detail {

/// How what map or flat_map gives becomes a record.
template <class K, class Out>
struct Mapped {
  using Key = K;
  using Value = Out;
  static constexpr bool kSetsKey = false;

  template <class V>
  static Record<Key, Value> record(const Record<K, V>& from, const Out& out) {
    return from.with(from.key, &out);
  }
};

template <class K, class NewKey, class NewValue>
struct Mapped<K, KeyValue<NewKey, NewValue>> {
  using Key = NewKey;
  using Value = NewValue;
  static constexpr bool kSetsKey = true;

  template <class V>
  static Record<Key, Value> record(const Record<K, V>& from, const KeyValue<Key, Value>& out) {
    return from.with(out.key ? &*out.key : nullptr, out.value ? &*out.value : nullptr);
  }
};

}  // namespace detail

struct ProcessOptions {
  std::vector<StoreSpec> stores{};  ///< Those that it creates: declared stores, or bare names.
  std::vector<StoreSpec> shared_stores{};  ///< Those that another step created.
  bool changes_key = false;                ///< Implied if the type of the key changes.
  bool starts_timeline = false;            ///< It calls Context::advance_frontier.
};

/// Records on one edge of a topology. It is a small handle, valid as long as its Builder, and may
/// feed any number of steps.
///
/// A callback takes `(const V&)`, `(const K&, const V&)` or `(const Record<K, V>&)`. Only the last
/// is shown nulls. For the others, a tombstone passes through filter, branch and map untouched, and
/// any other record that lacks what the callback takes is dropped and counted.
///
/// Callbacks are shared by every task and may be called again after a failure, so they must be
/// const and have no side effects. An exception makes the record a bad one.
template <class K, class V>
class Stream {
 public:
  struct Branches;

  /// For operators of your own: `edge` must carry Record<K, V>.
  Stream(Graph& graph, Edge edge) : graph_(&graph), edge_(edge) {}
  Graph& graph() const { return *graph_; }
  Edge edge() const { return edge_; }

  /// Keeps the records that `keep` returns true for.
  template <class F>
  Stream filter(F keep, Where at = Where::current()) const {
    constexpr bool kFits = std::is_constructible_v<bool, detail::ResultOf<F, K, V>>;
    static_assert(kFits, "filter() wants a non-mutable callable such as bool(const Value&)");
    if constexpr (kFits) {
      return step<K, V>("filter", at, [keep](const Record<K, V>& record, Context& context) {
        if (detail::is_unseen_tombstone<F>(record)) return forward(record, context);
        if (detail::drop_if_lacking<F>(record, context)) return;
        if (detail::call(keep, record)) forward(record, context);
      });
    } else {
      return *this;
    }
  }

  /// Sends each record one of two ways, and a tombstone that `test` cannot see both ways.
  template <class F>
  Branches branch(F test, Where at = Where::current()) const {
    constexpr bool kFits = std::is_constructible_v<bool, detail::ResultOf<F, K, V>>;
    static_assert(kFits, "branch() wants a non-mutable callable such as bool(const Value&)");
    if constexpr (kFits) {
      const Stream matching =
          step<K, V>("branch", at, [test](const Record<K, V>& record, Context& context) {
            if (detail::is_unseen_tombstone<F>(record)) {
              forward(record, context, Port{0});
              forward(record, context, Port{1});
            } else if (!detail::drop_if_lacking<F>(record, context)) {
              forward(record, context, detail::call(test, record) ? Port{0} : Port{1});
            }
          });
      return {matching, Stream(*graph_, Edge{matching.edge_.node, Port{1}})};
    } else {
      return {*this, *this};
    }
  }

  /// Replaces each value with what `convert` returns, and the key too if that is a KeyValue.
  template <class F>
  auto map(F convert, Where at = Where::current()) const {
    using Out = detail::ResultOf<F, K, V>;
    constexpr bool kFits = !std::is_void_v<Out>;
    static_assert(kFits, "map() wants a non-mutable callable such as NewValue(const Value&)");
    if constexpr (kFits) {
      using Mapped = detail::Mapped<K, Out>;
      return mapping<Mapped>("map", at, [convert](const Record<K, V>& record, Context& context) {
        if (!Mapped::kSetsKey && detail::is_unseen_tombstone<F>(record)) {
          return forward(record, context);
        }
        if (detail::drop_if_lacking<F>(record, context)) return;
        forward(Mapped::record(record, detail::call(convert, record)), context);
      });
    } else {
      return *this;
    }
  }

  /// The same for every element of the range that `expand` returns.
  template <class F>
  auto flat_map(F expand, Where at = Where::current()) const {
    using Range = detail::ResultOf<F, K, V>;
    constexpr bool kFits =
        requires { std::begin(std::declval<std::add_lvalue_reference_t<Range>>()); };
    static_assert(kFits, "flat_map() wants a non-mutable callable such as vector<T>(const Value&)");
    if constexpr (kFits) {
      using Out = std::iter_value_t<decltype(std::begin(std::declval<Range&>()))>;
      using Mapped = detail::Mapped<K, Out>;
      return mapping<Mapped>("flat_map", at,
                             [expand](const Record<K, V>& record, Context& context) {
                               if (detail::drop_if_lacking<F>(record, context)) return;
                               for (const Out& out : detail::call(expand, record)) {
                                 forward(Mapped::record(record, out), context);
                               }
                             });
    } else {
      return *this;
    }
  }

  /// Shows each record to `look`, for a log or a metric, and passes it on. It may end a chain.
  /// After a failure `look` sees records again, and it may see some that are never committed.
  template <class F>
  Stream peek(F look, Where at = Where::current()) const {
    constexpr bool kFits = detail::Callback<F, K, V>;
    static_assert(kFits, "peek() wants a non-mutable callable such as void(const Value&)");
    if constexpr (kFits) {
      OperatorSpec spec = typed("peek", [look](const Record<K, V>& record, Context& context) {
        if (detail::can_see<F>(record)) detail::call(look, record);
        forward(record, context);
      });
      spec.forgetful = false;
      return then<K, V>(std::move(spec), at);
    } else {
      return *this;
    }
  }

  /// The records of both streams. Their topics must have equal partition counts.
  Stream merge(const Stream& other, Where at = Where::current()) const {
    if (other.graph_ != graph_) {
      graph_->report("merge() was given a stream of another Builder; use one for both", at);
      return *this;
    }
    OperatorSpec spec = detail::step_operator(
        "merge",
        [](const AnyRecord& record, Context& context) { context.forward(record, Port{}); });
    spec.inputs = {edge_, other.edge_};
    return {*graph_, graph_->add(std::move(spec), at)};
  }

  /// Gives each record the key that `select` returns, and moves it to that key's task through an
  /// internal topic called `name`.
  template <class F>
  auto key_by(std::string_view name, F select, KeyByOptions options = {},
              Where at = Where::current()) const {
    constexpr bool kFits = !std::is_void_v<detail::ResultOf<F, K, V>>;
    static_assert(kFits, "key_by() wants a non-mutable callable such as NewKey(const Value&)");
    if constexpr (kFits) {
      return with_key(select, at).repartition(name, options, at);
    } else {
      return *this;
    }
  }

  /// Gives each record the key that `select` returns, and leaves it in its task. That is all a sink
  /// needs; grouping needs key_by.
  template <class F>
  auto with_key(F select, Where at = Where::current()) const {
    using Key = detail::ResultOf<F, K, V>;
    constexpr bool kFits = !std::is_void_v<Key>;
    static_assert(kFits, "with_key() wants a non-mutable callable such as NewKey(const Value&)");
    if constexpr (kFits) {
      OperatorSpec spec = typed("with_key", [select](const Record<K, V>& record, Context& context) {
        if (detail::drop_if_lacking<F>(record, context)) return;
        const Key& key = detail::call(select, record);
        forward(record.with(&key, record.value), context);
      });
      spec.changes_key = true;
      return then<Key, V>(std::move(spec), at);
    } else {
      return *this;
    }
  }

  /// Moves each record to its key's task, through an internal topic called `name`.
  Stream repartition(std::string_view name, KeyByOptions options = {},
                     Where at = Where::current()) const {
    const Edge raw = encoded("repartition " + std::string(name), at).edge();
    const Edge moved = graph_->add(RepartitionSpec{std::string(name), raw, options.partitions}, at);
    return Stream<Bytes, Bytes>(*graph_, moved).template decoded<K, V>(name, at);
  }

  // The next four need <weir/table.h>. Their store is a KeyValueStore or a VersionedStore.

  /// The last value of each key. A tombstone deletes, and a record with no key is dropped.
  template <class Store = KeyValueStore<K, V>>
  Table<K, V> to_table(const Store& store, Where at = Where::current()) const {
    return Table<K, V>::keeping(*this, store, at);
  }

  /// How many records each key has had. Here and below, null keys and values are dropped.
  template <class Store = KeyValueStore<K, std::int64_t>>
  Table<K, std::int64_t> count(const Store& store, Where at = Where::current()) const {
    return Table<K, std::int64_t>::counting(*this, store, at);
  }

  /// Starts from each key's first value, and calls `add(V& total, const V&)` for the rest.
  template <class Store = KeyValueStore<K, V>, class F>
  Table<K, V> reduce(const Store& store, F add, Where at = Where::current()) const {
    return Table<K, V>::folding("reduce", *this, store, std::move(add), std::nullopt, at);
  }

  /// Calls `add(A& total, const V&)` or `add(A& total, const K&, const V&)` for each record, where
  /// A is the store's value type.
  template <class Store, class F, class A = typename Store::Value>
  Table<K, A> aggregate(const Store& store, F add, AggregateOptions<A> options = {},
                        Where at = Where::current()) const {
    return Table<K, A>::folding("aggregate", *this, store, std::move(add), std::move(options), at);
  }

  /// Starts an aggregate of type A that other streams add to as well. It needs <weir/cogroup.h>.
  template <class A, class F>
  Cogroup<K, A> cogroup(F add, Where at = Where::current()) const {
    return Cogroup<K, A>(*this, std::move(add), at);
  }

  /// Groups each key's records by time, for an aggregate. It needs <weir/window.h>.
  template <class Shape>
  auto window(const Shape& shape, Where at = Where::current()) const {
    return detail::Windowing<Stream, Shape>::of(*this, shape, at);
  }

  /// Joins by key with a table, a global table or a stream, whose kind decides the options. Each
  /// pair gives `combine(const V&, const Right&)`, which may also take the key first.
  template <class Other, class F>
  auto join(std::string_view name, const Other& other, F combine,
            const detail::JoinOptions<Stream, Other>& options = {},
            Where at = Where::current()) const {
    return detail::Joiner<Stream, Other>::template join<detail::JoinKind::kInner>(
        name, *this, other, std::move(combine), options, at);
  }

  /// Also keeps records with no partner: `combine(const V&, const Right*)` is then given null.
  template <class Other, class F>
  auto left_join(std::string_view name, const Other& other, F combine,
                 const detail::JoinOptions<Stream, Other>& options = {},
                 Where at = Where::current()) const {
    return detail::Joiner<Stream, Other>::template join<detail::JoinKind::kLeft>(
        name, *this, other, std::move(combine), options, at);
  }

  /// Keeps those of both streams, with `combine(const V*, const Right*)`.
  template <class Other, class F>
  auto outer_join(std::string_view name, const Other& other, F combine,
                  const detail::JoinOptions<Stream, Other>& options = {},
                  Where at = Where::current()) const {
    return detail::Joiner<Stream, Other>::template join<detail::JoinKind::kOuter>(
        name, *this, other, std::move(combine), options, at);
  }

  /// Joins with the row of a global table whose key `key_of` gives. It may give a std::optional.
  template <class Other, class KeyOf, class F>
  auto join_by(std::string_view name, const Other& other, KeyOf key_of, F combine,
               const detail::JoinByOptions<Stream, Other>& options = {},
               Where at = Where::current()) const {
    return detail::JoinerBy<Stream, Other>::template join<detail::JoinKind::kInner>(
        name, *this, other, std::move(key_of), std::move(combine), options, at);
  }

  template <class Other, class KeyOf, class F>
  auto left_join_by(std::string_view name, const Other& other, KeyOf key_of, F combine,
                    const detail::JoinByOptions<Stream, Other>& options = {},
                    Where at = Where::current()) const {
    return detail::JoinerBy<Stream, Other>::template join<detail::JoinKind::kLeft>(
        name, *this, other, std::move(key_of), std::move(combine), options, at);
  }

  /// Runs a P, derived from Processor<K, V, ...>, in each task. It is built as `P(context)`, or by
  /// `make(context)`.
  template <class P, class Make = detail::Construct<P>>
  auto process(const ProcessOptions& options = {}, Make make = {},
               Where at = Where::current()) const {
    static_assert(std::same_as<typename P::InputRecord, Record<K, V>>,
                  "process() wants a weir::Processor of this stream's key and value types");
    using Key = typename P::OutputKey;
    using Value = typename P::OutputValue;
    return then<Key, Value>(
        {.label = "process",
         // `new`, because only that builds a P that cannot be moved in its final place.
         .make =
             [make](Context& context) { return std::unique_ptr<Operator>(new P(make(context))); },
         .stores = options.stores,
         .shared_stores = detail::names_of(options.shared_stores),
         .changes_key = options.changes_key || !std::same_as<Key, K>,
         .starts_timeline = options.starts_timeline,
         .wants_frontier = !detail::InheritsOnFrontier<P>,
         .encode_key = detail::encoder_of<Key>(),
         .encode_value = detail::encoder_of<Value>()},
        at);
  }

  /// Writes each record to a topic, by default in the partition that a Java producer would choose.
  void to(Topic<K, V> topic, const SinkOptions<K, V>& options = {},
          Where at = Where::current()) const {
    const std::string name(topic.name);
    if (options.partition) return send(name, {}, options, at);
    encoded("to " + name, at).template then<Bytes, Bytes>(detail::sink_operator(name), at);
  }

  /// Writes each record to the topic whose name `choose` returns. The topic must exist.
  template <class F>
  void route(F choose, const SinkOptions<K, V>& options = {}, Where at = Where::current()) const {
    constexpr bool kFits = std::is_constructible_v<std::string, detail::ResultOf<F, K, V>>;
    static_assert(kFits, "route() wants a non-mutable callable such as std::string(const Value&)");
    if constexpr (kFits) {
      const auto topic = [choose](const AnyRecord& record) {
        return std::string(detail::call(choose, assume_types<K, V>(record)));
      };
      step<K, V>("route", at, [](const Record<K, V>& record, Context& context) {
        if (!detail::drop_if_lacking<F>(record, context)) forward(record, context);
      }).send({}, {.topic = topic}, options, at);
    }
  }

  /// For operators of your own: adds one that reads this stream and forwards Record<KOut, VOut>.
  template <class KOut, class VOut>
  Stream<KOut, VOut> then(OperatorSpec spec, Where at) const {
    spec.inputs.insert(spec.inputs.begin(), edge_);
    return {*graph_, graph_->add(std::move(spec), at)};
  }

  /// For operators of your own that store records. `label` is what messages call the step.
  Stream<Bytes, Bytes> encoded(const std::string& label, Where at) const {
    if constexpr (std::same_as<Stream, Stream<Bytes, Bytes>>) {
      return *this;
    } else {
      return then<Bytes, Bytes>(detail::encode_operator(label, encoders()), at);
    }
  }

  /// The reverse, on a Stream<Bytes, Bytes>.
  template <class KOut, class VOut>
  Stream<KOut, VOut> decoded(std::string_view source, Where at) const {
    static_assert(
        Encodable<KOut> && Encodable<VOut>,
        "these records come from a topic, so their key and value types need a weir::Codec");
    if constexpr (std::same_as<Stream, Stream<KOut, VOut>>) {
      return *this;
    } else {
      return then<KOut, VOut>(
          detail::step_operator("decode " + std::string(source), detail::decode_step<KOut, VOut>),
          at);
    }
  }

 private:
  template <class, class>
  friend class Stream;

  template <class KOut, class VOut>
  static void forward(const Record<KOut, VOut>& record, Context& context, Port output = {}) {
    context.forward(erase_types(record), output);
  }

  template <class Body>
  static OperatorSpec typed(const char* label, Body body) {
    return detail::step_operator(label, [body](const AnyRecord& record, Context& context) {
      body(assume_types<K, V>(record), context);
    });
  }

  template <class KOut, class VOut, class Body>
  Stream<KOut, VOut> step(const char* label, Where at, Body body) const {
    return then<KOut, VOut>(typed(label, std::move(body)), at);
  }

  template <class Mapped, class Body>
  auto mapping(const char* label, Where at, Body body) const {
    OperatorSpec spec = typed(label, std::move(body));
    spec.changes_key = Mapped::kSetsKey;
    return then<typename Mapped::Key, typename Mapped::Value>(std::move(spec), at);
  }

  void send(const std::string& topic, detail::Routing routing, const SinkOptions<K, V>& options,
            Where at) const {
    if (options.partition) {
      routing.partition = [choose = options.partition](const AnyRecord& record,
                                                       std::int32_t count) {
        return choose(assume_types<K, V>(record), count);
      };
    }
    then<K, V>(detail::routing_sink_operator(topic, std::move(routing), encoders()), at);
  }

  static detail::Encoders encoders() {
    static_assert(
        Encodable<K> && Encodable<V>,
        "these records are sent or stored, so their key and value types need a weir::Codec");
    return {detail::encoder_of<K>(), detail::encoder_of<V>()};
  }

  Graph* graph_;
  Edge edge_;
};

template <class K, class V>
struct Stream<K, V>::Branches {
  Stream matching;
  Stream rest;
};

}  // namespace weir

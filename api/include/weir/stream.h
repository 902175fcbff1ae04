// The typed DSL. Each method wraps its callback and hands it to an operator that sees no types.
#pragma once

#include <concepts>
#include <cstdint>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/codec.h>
#include <weir/detail/steps.h>
#include <weir/graph.h>
#include <weir/key_value_store.h>
#include <weir/processor.h>
#include <weir/record.h>

namespace weir {

/// Ties a topic's name to its types once, for the topology and its tests:
///
///     constexpr weir::Topic<std::string, std::int64_t> kTotals{"totals"};
template <class K, class V>
struct Topic {
  std::string_view name;
};

struct KeyByOptions {
  /// Zero: as many as the topics that the stream is merged with, or else as many as upstream.
  std::int32_t partitions = 0;
};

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

  /// Replaces each value with what `convert` returns.
  template <class F>
  auto map(F convert, Where at = Where::current()) const {
    using Out = detail::ResultOf<F, K, V>;
    constexpr bool kFits = !std::is_void_v<Out>;
    static_assert(kFits, "map() wants a non-mutable callable such as NewValue(const Value&)");
    if constexpr (kFits) {
      return step<K, Out>("map", at, [convert](const Record<K, V>& record, Context& context) {
        if (detail::is_unseen_tombstone<F>(record)) return forward(record, context);
        if (detail::drop_if_lacking<F>(record, context)) return;
        const Out& value = detail::call(convert, record);
        forward(record.with(record.key, &value), context);
      });
    } else {
      return *this;
    }
  }

  /// Replaces each value with every element of the range that `expand` returns.
  template <class F>
  auto flat_map(F expand, Where at = Where::current()) const {
    using Range = detail::ResultOf<F, K, V>;
    constexpr bool kFits =
        requires { std::begin(std::declval<std::add_lvalue_reference_t<Range>>()); };
    static_assert(kFits, "flat_map() wants a non-mutable callable such as vector<T>(const Value&)");
    if constexpr (kFits) {
      using Out = std::iter_value_t<decltype(std::begin(std::declval<Range&>()))>;
      return step<K, Out>("flat_map", at, [expand](const Record<K, V>& record, Context& context) {
        if (detail::drop_if_lacking<F>(record, context)) return;
        for (const Out& value : detail::call(expand, record)) {
          forward(record.with(record.key, &value), context);
        }
      });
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
    using Key = detail::ResultOf<F, K, V>;
    constexpr bool kFits = !std::is_void_v<Key>;
    static_assert(kFits, "key_by() wants a non-mutable callable such as NewKey(const Value&)");
    if constexpr (kFits) {
      const auto raw = with_key(select, at).encoded("key_by " + std::string(name), at);
      const Edge moved =
          graph_->add(RepartitionSpec{std::string(name), raw.edge(), options.partitions}, at);
      return Stream<Bytes, Bytes>(*graph_, moved).template decoded<Key, V>(name, at);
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

  /// Counts the records of each key, and emits every new count. Nulls are dropped and counted.
  Stream<K, std::int64_t> count(KeyValueStore<K, std::int64_t> store,
                                Where at = Where::current()) const {
    static_assert(Encodable<K>, "count() stores the key, so its type needs a weir::Codec");
    return then<K, std::int64_t>(detail::count_operator(store, detail::encoder_of<K>()), at);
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

  /// Writes each record to a topic, in the partition that a Java producer would choose.
  void to(Topic<K, V> topic, Where at = Where::current()) const {
    const std::string name(topic.name);
    encoded("to " + name, at).template then<Bytes, Bytes>(detail::sink_operator(name), at);
  }

  /// For operators of your own: adds one that reads this stream and forwards Record<KOut, VOut>.
  template <class KOut, class VOut>
  Stream<KOut, VOut> then(OperatorSpec spec, Where at) const {
    spec.inputs.insert(spec.inputs.begin(), edge_);
    return {*graph_, graph_->add(std::move(spec), at)};
  }

 private:
  template <class, class>
  friend class Stream;
  friend class Builder;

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

  Stream<Bytes, Bytes> encoded(const std::string& label, Where at) const {
    static_assert(Encodable<K> && Encodable<V>,
                  "these records go to a topic, so their key and value types need a weir::Codec");
    if constexpr (std::same_as<Stream, Stream<Bytes, Bytes>>) {
      return *this;
    } else {
      return then<Bytes, Bytes>(
          detail::encode_operator(label, {detail::encoder_of<K>(), detail::encoder_of<V>()}), at);
    }
  }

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

  Graph* graph_;
  Edge edge_;
};

template <class K, class V>
struct Stream<K, V>::Branches {
  Stream matching;
  Stream rest;
};

}  // namespace weir

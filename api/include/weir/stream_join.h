// Joins of two streams within a span of time. See docs/stream-joins.md.
#pragma once

#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weir/detail/callbacks.h>
#include <weir/detail/families.h>
#include <weir/detail/steps.h>
#include <weir/stream.h>

namespace weir {

/// A left record meets the right ones of its key from `before` its time to `after` it, with both
/// ends included.
struct JoinWindow {
  Duration before{};
  Duration after{};
  /// How much longer records wait for partners that are out of order, by the latest time that the
  /// join has seen in that task.
  Duration grace{};
  /// Emits a record with no partner as soon as its wait is over. Otherwise such records leave in
  /// batches, as they do in Kafka Streams, and may wait up to twice as long.
  bool prompt = false;
  /// Unless zero, the wall clock ends those waits once the join has had no record for this long.
  Duration idle_timeout{};
};

namespace detail {

/// A key or value, which the join has decoded only if it came with the record at hand.
struct JoinPart {
  NullableBytes encoded{};
  const void* decoded = nullptr;

  template <class T>
  const T* get(std::optional<T>& storage) const {
    if (decoded != nullptr || !encoded) return static_cast<const T*>(decoded);
    return &storage.emplace(Codec<T>::decode(*encoded));
  }
};

struct JoinPair {
  JoinPart left{};
  JoinPart right{};
};

/// The join forwards Record<JoinPart, JoinPair>, and a step after it calls the user's code. So a
/// failure there is one result's, even in the middle of long work.
constexpr Port kLateLeftPort{1};
constexpr Port kLateRightPort{2};

struct JoinInput {
  Graph* graph;
  Edge edge;
  Encoders encoders;
};

Edge join_streams(std::string_view name, JoinKind kind, const JoinInput& left,
                  const JoinInput& right, const JoinWindow& window, Where at);

template <class K, class V, JoinPart JoinPair::* Side>
void one_side_step(const AnyRecord& erased, Context& context) {
  const auto pair = assume_types<JoinPart, JoinPair>(erased);
  std::optional<K> key;
  std::optional<V> value;
  context.forward(erase_types(pair.with(pair.key->get(key), (pair.value->*Side).get(value))), {});
}

template <JoinKind Kind, class K, class L, class R, class F>
Step combine_step(F combine) {
  return [combine = std::move(combine)](const AnyRecord& erased, Context& context) {
    using Call = Combining<Kind, F, K, L, R>;
    const auto pair = assume_types<JoinPart, JoinPair>(erased);
    std::optional<K> own_key;
    std::optional<L> left;
    std::optional<R> right;
    const K* key = pair.key->get(own_key);
    if (key == nullptr && Call::kTakesKey) return context.count_drop("null key");
    const auto out =
        Call::call(combine, key, pair.value->left.get(left), pair.value->right.get(right));
    context.forward(erase_types(pair.with(key, &out)), Port{});
  };
}

}  // namespace detail

/// The results of joining records of <K, L> with records of <K, R>. A handle, valid as long as its
/// Builder.
template <class K, class V, class L, class R>
class JoinedStream : public Stream<K, V> {
 public:
  JoinedStream(const Stream<K, V>& results, Edge join) : Stream<K, V>(results), join_(join) {}

  /// The records that came after their wait would have been over. They are still joined with the
  /// partners that have not been forgotten.
  Stream<K, L> late_left(Where at = Where::current()) const {
    return late<L>(detail::kLateLeftPort, detail::one_side_step<K, L, &detail::JoinPair::left>, at);
  }

  Stream<K, R> late_right(Where at = Where::current()) const {
    return late<R>(detail::kLateRightPort, detail::one_side_step<K, R, &detail::JoinPair::right>,
                   at);
  }

 private:
  template <class Value>
  Stream<K, Value> late(Port port, detail::Step step, Where at) const {
    return Stream<K, V>(this->graph(), Edge{join_.node, port})
        .template then<K, Value>(detail::step_operator("late records", std::move(step)), at);
  }

  Edge join_;
};

namespace detail {

template <class K, class V>
V value_of_stream(const Stream<K, V>&);

template <class T, class K>
concept StreamKeyedBy = requires(const T& stream) { value_of_stream<K>(stream); };

template <class... T>
struct JoinCanStore : std::bool_constant<(Encodable<T> && ...)> {
  static constexpr void explain() {
    static_assert((Encodable<T> && ...),
                  "a join of two streams stores their keys and values, which need a weir::Codec");
  }
};

template <class K, class L, StreamKeyedBy<K> Right>
struct Joiner<Stream<K, L>, Right> {
  using Options = JoinWindow;
  using R = decltype(value_of_stream<K>(std::declval<const Right&>()));

  template <JoinKind Kind, class F>
  static auto join(std::string_view name, const Stream<K, L>& left, const Stream<K, R>& right,
                   F combine, const JoinWindow& window, Where at) {
    using Out = Combined<Kind, F, K, L, R>;
    using Fits = std::conjunction<CombineFits<Kind, Out>, JoinCanStore<K, L, R>>;
    Fits::explain();
    if constexpr (Fits::value) {
      const Edge pairs = join_streams(name, Kind, input(left), input(right), window, at);
      const auto results =
          Stream<JoinPart, JoinPair>(left.graph(), pairs)
              .then<K, Out>(
                  step_operator("combine", combine_step<Kind, K, L, R>(std::move(combine))), at);
      return JoinedStream<K, Out, L, R>(results, pairs);
    } else {
      return left;
    }
  }

  template <class V>
  static JoinInput input(const Stream<K, V>& stream) {
    return {&stream.graph(), stream.edge(), {encoder_of<K>(), encoder_of<V>()}};
  }
};

}  // namespace detail
}  // namespace weir

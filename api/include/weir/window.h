// Aggregates over windows of time. See docs/windows.md.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include <weir/cogroup.h>
#include <weir/detail/any_window.h>
#include <weir/detail/callbacks.h>
#include <weir/detail/families.h>
#include <weir/stream.h>
#include <weir/table.h>
#include <weir/window_store.h>
#include <weir/windowed.h>

namespace weir {

template <class A>
struct WindowAggregateOptions {
  A initial{};
};

/// The totals, of type A, of records of <K, V>. As a table it is updated by every record. A handle,
/// valid as long as its Builder.
template <class K, class A, class V>
class WindowedTable : public Table<Windowed<K>, A> {
 public:
  using Table<Windowed<K>, A>::Table;

  /// Each window's total once, when the window closes, in the order of their ends.
  Stream<Windowed<K>, A> on_close(Where at = Where::current()) const {
    return output<Bytes, Bytes>(detail::kClosedPort)
        .template decoded<Windowed<K>, A>("closed windows", at);
  }

  /// The records that came too late for every window. They are counted as dropped all the same.
  Stream<K, V> late() const { return output<K, V>(detail::kLatePort); }

 private:
  template <class Key, class Value>
  Stream<Key, Value> output(Port port) const {
    return {*this->any().graph, Edge{this->any().edge.node, port}};
  }
};

namespace detail {

template <class Shape>
concept WindowShape = std::same_as<Shape, Tumbling> || std::same_as<Shape, Hopping> ||
                      std::same_as<Shape, Sliding> || std::same_as<Shape, Session>;

template <class Shape, class K, class A>
using StoreFor =
    std::conditional_t<std::same_as<Shape, Session>, SessionStore<K, A>, WindowStore<K, A>>;

template <class F, class A, class K, class V>
concept FoldsRecords = !Folds<F, A, K, V> && ChangesInPlace<F, A, Record<K, V>>;

/// With no initial total it is a reduction, which starts from its first value.
template <class K, class V, class A, class F>
Fold window_fold(F add, std::optional<A> initial) {
  return [add = std::move(add), initial = std::move(initial)](
             NullableBytes stored, const AnyRecord& erased, std::string& buffer) -> NullableBytes {
    const auto record = assume_types<K, V>(erased);
    if constexpr (std::same_as<A, V>) {
      if (!stored && !initial) return encode_copy(*record.value, buffer);
    }
    A total = stored ? Codec<A>::decode(*stored) : *initial;
    if constexpr (FoldsRecords<F, A, K, V>) {
      add(total, record);
    } else {
      fold_into(add, total, *record.key, *record.value);
    }
    return encode_copy(total, buffer);
  };
}

template <class A, class F>
auto session_merger(F merge) {
  return [merge = std::move(merge)](Bytes earlier, Bytes later, std::string& buffer) {
    A total = Codec<A>::decode(earlier);
    merge(total, Codec<A>::decode(later));
    return encode_copy(total, buffer);
  };
}

struct NoMerge {};

}  // namespace detail

/// A stream whose records are grouped by key and window. Null keys are dropped and counted. The
/// store is a SessionStore for sessions, and otherwise a WindowStore. A handle, valid as long as
/// its Builder.
template <class K, class V, class Shape>
class WindowedStream {
  static constexpr bool kSessions = std::same_as<Shape, Session>;

 public:
  WindowedStream(const Stream<K, V>& records, const Shape& shape)
      : records_(records), shape_(shape) {}

  /// How many records each window has. Tombstones count, except in sliding windows.
  template <class Store = detail::StoreFor<Shape, K, std::int64_t>>
  auto count(const Store& store, Where at = Where::current()) const {
    const auto add = [](std::int64_t& count, const Record<K, V>& /*record*/) { ++count; };
    const auto merge = [](std::int64_t& count, std::int64_t more) { count += more; };
    return folding<std::int64_t>("count", store, add, merge, 0, at);
  }

  /// Starts from each window's first value, and calls `add(V& total, const V&)` for the rest. It
  /// merges sessions in the same way.
  template <class Store = detail::StoreFor<Shape, K, V>, class F>
  auto reduce(const Store& store, F add, Where at = Where::current()) const {
    return folding<V>("reduce", store, add, add, std::nullopt, at);
  }

  /// Calls `add(A& total, const V&)`, `add(A&, const K&, const V&)` or, to be shown times and
  /// tombstones, `add(A&, const Record<K, V>&)`, where A is the store's value type.
  template <class Store, class F, class A = typename Store::Value>
    requires(!kSessions)
  auto aggregate(const Store& store, F add, WindowAggregateOptions<A> options = {},
                 Where at = Where::current()) const {
    return folding<A>("aggregate", store, std::move(add), detail::NoMerge(),
                      std::move(options.initial), at);
  }

  /// When a record bridges two sessions, `merge(A& earlier, const A& later)` makes one of them.
  template <class Store, class F, class Merge = detail::NoMerge, class A = typename Store::Value>
    requires kSessions
  auto aggregate(const Store& store, F add, Merge merge = {},
                 WindowAggregateOptions<A> options = {}, Where at = Where::current()) const {
    return folding<A>("aggregate", store, std::move(add), std::move(merge),
                      std::move(options.initial), at);
  }

 private:
  template <class A, class Store, class F, class Merge>
  WindowedTable<K, A, V> folding(const char* verb, const Store& store, F add, Merge merge,
                                 std::optional<A> initial, Where at) const {
    constexpr bool kStoreFits = std::same_as<Store, detail::StoreFor<Shape, K, A>>;
    static_assert(kStoreFits,
                  "windows want a WindowStore, and sessions a SessionStore, of the stream's key "
                  "type and the result's value type");
    constexpr bool kAdds = detail::Folds<F, A, K, V> || detail::FoldsRecords<F, A, K, V>;
    static_assert(
        kAdds || !kStoreFits,
        "a window's aggregate wants a non-mutable callable such as void(Total&, const Value&)");
    constexpr bool kMerges = !kSessions || detail::ChangesInPlace<Merge, A, A>;
    static_assert(kMerges || !kAdds || !kStoreFits,
                  "sessions merge by a non-mutable callable such as void(Total&, const Total&)");

    detail::WindowAggregation how{verb, &records_.graph(), records_.edge(),
                                  detail::encoder_of<K>()};
    if constexpr (kStoreFits && kAdds && kMerges) {
      how.store = store;
      how.retention = store.retention;
      how.takes_nulls = detail::FoldsRecords<F, A, K, V> && initial.has_value();
      how.add = detail::window_fold<K, V>(std::move(add), std::move(initial));
      if constexpr (kSessions) how.merge = detail::session_merger<A>(std::move(merge));
    }
    return WindowedTable<K, A, V>(detail::aggregate_windows(how, shape_, at));
  }

  Stream<K, V> records_;
  Shape shape_;
};

/// A Cogroup whose records are grouped by key and window. All its streams share one stream time. A
/// handle, valid as long as its Builder.
template <class K, class A, class Shape>
class WindowedCogroup {
  using Contributions = WindowedStream<K, detail::Contribution<A>, Shape>;

 public:
  explicit WindowedCogroup(const Contributions& contributions) : contributions_(contributions) {}

  template <class Store = WindowStore<K, A>>
    requires(!std::same_as<Shape, Session>)
  auto aggregate(const Store& store, WindowAggregateOptions<A> options = {},
                 Where at = Where::current()) const {
    return contributions_.aggregate(store, detail::Contribute<A>(), std::move(options), at);
  }

  template <class Store = SessionStore<K, A>, class Merge = detail::NoMerge>
    requires std::same_as<Shape, Session>
  auto aggregate(const Store& store, Merge merge = {}, WindowAggregateOptions<A> options = {},
                 Where at = Where::current()) const {
    return contributions_.aggregate(store, detail::Contribute<A>(), std::move(merge),
                                    std::move(options), at);
  }

 private:
  Contributions contributions_;
};

namespace detail {

template <class K, class V, WindowShape Shape>
struct Windowing<Stream<K, V>, Shape> {
  static WindowedStream<K, V, Shape> of(const Stream<K, V>& input, const Shape& shape,
                                        Where /*at*/) {
    return {input, shape};
  }
};

template <class K, class A, WindowShape Shape>
struct Windowing<Cogroup<K, A>, Shape> {
  static auto of(const Cogroup<K, A>& input, const Shape& shape, Where at) {
    return WindowedCogroup<K, A, Shape>(input.contributions().window(shape, at));
  }
};

}  // namespace detail
}  // namespace weir

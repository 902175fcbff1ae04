// The joins that have a table on their right. See docs/joins.md.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <weir/detail/any_table.h>
#include <weir/detail/callbacks.h>
#include <weir/detail/families.h>
#include <weir/stream.h>

namespace weir {

struct StreamTableJoinOptions {
  /// How long, by the stream's own time, a record waits for a versioned table to catch up. Those
  /// that wait leave in the order of their times. Zero: none waits.
  Duration grace{};
  /// Unless zero, the wall clock ends those waits once the stream has had no record for this long.
  Duration idle_timeout{};
};

struct ForeignKeyJoinOptions {
  /// The result is kept in a KeyValueStore that has the join's name. This opens it to queries.
  bool queryable = false;
};

namespace detail {

/// From Record<Bytes, Bytes> to the same, in the order of time.
OperatorSpec wait_for_table(std::string_view name, const AnyTable& table,
                            const StreamTableJoinOptions& wait, Where at);

template <class T>
concept IsTable = std::derived_from<T, Table<typename T::Key, typename T::Value>>;

template <class T, class K>
concept TableKeyedBy = IsTable<T> && std::same_as<typename T::Key, K>;

template <JoinKind Kind, class R, class K, class L, class F>
void join_to_row(const F& combine, const Record<K, L>& record, NullableBytes key,
                 TableReader& table, Context& context) {
  using Call = Combining<Kind, F, K, L, R>;
  if ((!key && Kind == JoinKind::kInner) || (record.key == nullptr && Call::kTakesKey)) {
    return context.count_drop("null key");
  }
  const std::optional<TableReader::Row> row = key ? table.find(*key, record.time) : std::nullopt;
  if (!row && Kind == JoinKind::kInner) return context.count_drop("no partner");
  // The result may be a view of the row, and has to outlast lookups downstream.
  const std::string bytes(row ? row->value : Bytes());
  const std::optional<R> right = decode_nullable<R>(row ? NullableBytes(bytes) : std::nullopt);
  const auto out = Call::call(combine, record.key, record.value, pointer_or_null(right));
  context.forward(erase_types(record.with(record.key, &out)), Port{});
}

template <JoinKind Kind, class K, class L, class R, class F>
RowCombiner row_combiner(F combine) {
  return [combine = std::move(combine)](Bytes key_bytes, NullableBytes left_bytes,
                                        NullableBytes right_bytes, std::string& buffer) {
    using Call = Combining<Kind, F, K, L, R>;
    const auto key = decode_nullable<K>(Call::kTakesKey ? NullableBytes(key_bytes) : std::nullopt);
    const auto left = decode_nullable<L>(left_bytes);
    const auto right = decode_nullable<R>(right_bytes);
    return encode_copy(
        Call::call(combine, pointer_or_null(key), pointer_or_null(left), pointer_or_null(right)),
        buffer);
  };
}

template <class T>
struct RowsFit : std::bool_constant<Encodable<T>> {
  static constexpr void explain() {
    static_assert(Encodable<T>, "the keys and values of a table need a weir::Codec");
  }
};

template <class Given, class Wanted>
struct KeyOfFits : std::is_same<Given, Wanted> {
  static constexpr void explain() {
    static_assert(std::same_as<Given, Wanted>,
                  "join_by() first wants a non-mutable callable that gives the other table's key "
                  "type, or a std::optional of it");
  }
};

template <class K, class L, TableKeyedBy<K> Right>
struct Joiner<Stream<K, L>, Right> {
  using Options = StreamTableJoinOptions;
  using R = typename Right::Value;

  template <JoinKind Kind, class F>
  static auto join(std::string_view name, Stream<K, L> left, const Right& right, F combine,
                   const Options& options, Where at) {
    using Out = Combined<Kind, F, K, L, R>;
    static_assert(Kind != JoinKind::kOuter, "a stream joins a table with join() or left_join()");
    using Fits = std::conjunction<Explained<Kind != JoinKind::kOuter>, CombineFits<Kind, Out>>;
    Fits::explain();
    if constexpr (Fits::value) {
      if (options.grace != Duration::zero()) left = waiting(name, left, right, options, at);
      const auto step = [combine](const AnyRecord& erased, TableReader& table, Context& context) {
        const auto record = assume_types<K, L>(erased);
        std::string buffer;
        join_to_row<Kind, R>(combine, record, encode_nullable(record.key, buffer), table, context);
      };
      return left.template then<K, Out>(lookup_in_table(name, left.graph(), right.any(), step, at),
                                        at);
    } else {
      return left;
    }
  }

  static Stream<K, L> waiting(std::string_view name, const Stream<K, L>& left, const Right& right,
                              const Options& options, Where at) {
    if constexpr (Encodable<L>) {
      return left.encoded("join " + std::string(name), at)
          .template then<Bytes, Bytes>(wait_for_table(name, right.any(), options, at), at)
          .template decoded<K, L>(name, at);
    } else {
      left.graph().report(
          "a join with grace stores the stream's values, so give their type a weir::Codec", at);
      return left;
    }
  }
};

template <class K, class L, class RightKey, class R>
struct JoinerBy<Stream<K, L>, GlobalTable<RightKey, R>> {
  struct Options {};

  template <JoinKind Kind, class KeyOf, class F>
  static auto join(std::string_view name, const Stream<K, L>& left,
                   const GlobalTable<RightKey, R>& right, KeyOf key_of, F combine,
                   const Options& /*options*/, Where at) {
    using Out = Combined<Kind, F, K, L, R>;
    using Fits =
        std::conjunction<KeyOfFits<KeyResultOf<KeyOf, K, L>, RightKey>, CombineFits<Kind, Out>>;
    Fits::explain();
    if constexpr (Fits::value) {
      const auto step = [key_of, combine](const AnyRecord& erased, TableReader& table,
                                          Context& context) {
        const auto record = assume_types<K, L>(erased);
        if (drop_if_lacking<KeyOf>(record, context)) return;
        std::string buffer;
        const NullableBytes key = encode_given_key(call(key_of, record), buffer);
        join_to_row<Kind, R>(combine, record, key, table, context);
      };
      return left.template then<K, Out>(lookup_in_global(name, right.topic(), step), at);
    } else {
      return left;
    }
  }
};

template <class K, class L, class R>
struct Joiner<Stream<K, L>, GlobalTable<K, R>> {
  struct Options {};

  template <JoinKind Kind, class F>
  static auto join(std::string_view name, const Stream<K, L>& left, const GlobalTable<K, R>& right,
                   F combine, const Options& /*options*/, Where at) {
    static_assert(Kind != JoinKind::kOuter, "a stream joins a table with join() or left_join()");
    const auto own_key = [](const Record<K, L>& record) {
      return record.key != nullptr ? std::optional(*record.key) : std::nullopt;
    };
    return JoinerBy<Stream<K, L>, GlobalTable<K, R>>::template join<Kind>(
        name, left, right, own_key, std::move(combine), {}, at);
  }
};

template <class K, class L, TableKeyedBy<K> Right>
struct Joiner<Table<K, L>, Right> {
  struct Options {};
  using R = typename Right::Value;

  template <JoinKind Kind, class F>
  static auto join(std::string_view name, const Table<K, L>& left, const Right& right, F combine,
                   const Options& /*options*/, Where at) {
    using Out = Combined<Kind, F, K, L, R>;
    using Fits = std::conjunction<CombineFits<Kind, Out>, RowsFit<Out>>;
    Fits::explain();
    if constexpr (Fits::value) {
      return Table<K, Out>(join_tables(Kind, left.any(), right.any(),
                                       row_combiner<Kind, K, L, R>(std::move(combine)),
                                       KeyValueStore<K, Out>{name}, at));
    } else {
      return left;
    }
  }
};

template <class K, class L, IsTable Right>
struct JoinerBy<Table<K, L>, Right> {
  using Options = ForeignKeyJoinOptions;
  using R = typename Right::Value;

  template <JoinKind Kind, class KeyOf, class F>
  static auto join(std::string_view name, const Table<K, L>& left, const Right& right, KeyOf key_of,
                   F combine, const Options& options, Where at) {
    using Given = std::conditional_t<RowCallback<KeyOf, K, L>, KeyResultOf<KeyOf, K, L>, void>;
    using Out = Combined<Kind, F, K, L, R>;
    using Fits = std::conjunction<KeyOfFits<Given, typename Right::Key>, CombineFits<Kind, Out>,
                                  RowsFit<Out>>;
    Fits::explain();
    if constexpr (Fits::value) {
      return Table<K, Out>(join_by_foreign_key(
          Kind, left.any(), right.any(), row_key<K, L>(std::move(key_of)),
          row_combiner<Kind, K, L, R>(std::move(combine)),
          KeyValueStore<K, Out>{.name = name, .queryable = options.queryable}, at));
    } else {
      return left;
    }
  }
};

}  // namespace detail
}  // namespace weir

// Wraps the callbacks of count, reduce and aggregate for the one operator behind them all.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <weir/detail/any_table.h>
#include <weir/detail/callbacks.h>
#include <weir/stream.h>

namespace weir::detail {

/// Applies `add` to a total, where there may be none yet. With no options it is a reduction, which
/// starts from its first value.
template <class A, class F, class K, class V>
void add_to(std::optional<A>& total, const F& add, const K& key, const V& value,
            const std::optional<AggregateOptions<A>>& options) {
  if (!total && options) total = options->initial;
  if (total) return fold_into(add, *total, key, value);
  if constexpr (std::same_as<A, V>) total = value;
}

template <class A>
NullableBytes encode_total(const std::optional<A>& total,
                           const std::optional<AggregateOptions<A>>& options, std::string& buffer) {
  if (!total || (options && options->erase_when && options->erase_when(*total))) return {};
  return encode_copy(*total, buffer);
}

template <class K, class V, class A, class Add>
Fold stream_fold(Add add, std::optional<AggregateOptions<A>> options) {
  return [add = std::move(add), options = std::move(options)](
             NullableBytes stored, const AnyRecord& erased, std::string& buffer) {
    const auto record = assume_types<K, V>(erased);
    std::optional<A> total = decode_nullable<A>(stored);
    add_to(total, add, *record.key, *record.value, options);
    return encode_total(total, options, buffer);
  };
}

template <class K, class V, class A, class Add, class Subtract>
Fold table_fold(Add add, Subtract subtract, std::optional<AggregateOptions<A>> options) {
  return [add = std::move(add), subtract = std::move(subtract), options = std::move(options)](
             NullableBytes stored, const AnyRecord& erased, std::string& buffer) {
    const auto record = assume_types<Bytes, TableUpdate>(erased);
    const K key = Codec<K>::decode(*record.key);
    const TableUpdate& update = *record.value;
    std::optional<A> total = decode_nullable<A>(stored);
    if (total && update.previous)
      fold_into(subtract, *total, key, Codec<V>::decode(*update.previous));
    if (update.value) add_to(total, add, key, Codec<V>::decode(*update.value), options);
    return encode_total(total, options, buffer);
  };
}

template <std::int64_t Step>
struct CountBy {
  template <class V>
  void operator()(std::int64_t& count, const V& /*value*/) const {
    count += Step;
  }
};

}  // namespace weir::detail

// The seam between the typed DSL and the operators, which are compiled once and see no types.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <weir/codec.h>
#include <weir/graph.h>
#include <weir/processor.h>
#include <weir/record.h>

namespace weir::detail {

/// The whole of an operator that keeps nothing. Every task calls the same one.
using Step = std::function<void(const AnyRecord&, Context&)>;

struct Encoders {
  ErasedEncoder key = nullptr;
  ErasedEncoder value = nullptr;
};

OperatorSpec step_operator(std::string label, Step step);
OperatorSpec encode_operator(std::string label, Encoders encoders);
OperatorSpec sink_operator(const std::string& topic);

std::vector<std::string> names_of(const std::vector<StoreSpec>& stores);

/// Where a sink sends each record. Either may be empty.
struct Routing {
  std::function<std::string(const AnyRecord&)> topic{};
  std::function<Partition(const AnyRecord&, std::int32_t partitions)> partition{};
};

/// `topic` is where records go unless `routing` says.
OperatorSpec routing_sink_operator(const std::string& topic, Routing routing, Encoders encoders);

/// Null for a type with no codec.
template <class T>
constexpr ErasedEncoder encoder_of() {
  if constexpr (Encodable<T>) {
    return [](const void* value, std::string& buffer) {
      return encode_nullable(static_cast<const T*>(value), buffer);
    };
  } else {
    return nullptr;
  }
}

template <class T>
std::optional<T> decode_part(const Bytes* bytes, const char* part) {
  if (bytes == nullptr) return std::nullopt;
  try {
    return Codec<T>::decode(*bytes);
  } catch (const BadRecord& bad) {
    throw BadRecord(std::string("cannot decode the ") + part + ": " + bad.what());
  }
}

template <class K, class V>
void decode_step(const AnyRecord& erased, Context& context) {
  const auto raw = assume_types<Bytes, Bytes>(erased);
  const std::optional<K> key = decode_part<K>(raw.key, "key");
  const std::optional<V> value = decode_part<V>(raw.value, "value");
  context.forward(erase_types(raw.with(key ? &*key : nullptr, value ? &*value : nullptr)), Port{});
}

/// Turns a callable on a Record<K, V> into one on a RawRecord.
template <class K, class V, class F>
auto on_decoded(const F& callback) {
  return [callback](const RawRecord& raw) {
    const std::optional<K> key = decode_part<K>(pointer_to(raw.key), "key");
    const std::optional<V> value = decode_part<V>(pointer_to(raw.value), "value");
    return callback(
        Record<K, V>{key ? &*key : nullptr, value ? &*value : nullptr, raw.time, raw.headers});
  };
}

template <class F, class K, class V>
concept TakesValue = std::invocable<const F&, const V&>;

template <class F, class K, class V>
concept TakesKeyAndValue = !TakesValue<F, K, V> && std::invocable<const F&, const K&, const V&>;

template <class F, class K, class V>
concept TakesRecord = !TakesValue<F, K, V> && std::invocable<const F&, const Record<K, V>&>;

template <class F, class K, class V>
concept Callback = TakesValue<F, K, V> || TakesKeyAndValue<F, K, V> || TakesRecord<F, K, V>;

template <class F, class K, class V>
decltype(auto) call(const F& callback, const Record<K, V>& record) {
  if constexpr (TakesValue<F, K, V>) {
    return std::invoke(callback, *record.value);
  } else if constexpr (TakesKeyAndValue<F, K, V>) {
    return std::invoke(callback, *record.key, *record.value);
  } else if constexpr (TakesRecord<F, K, V>) {
    return std::invoke(callback, record);
  }
}

/// What a callback returns: void also when it does not fit.
template <class F, class K, class V>
using ResultOf =
    std::remove_cvref_t<decltype(call(std::declval<const F&>(), std::declval<Record<K, V>>()))>;

/// Whether this is a tombstone, and the callback has no way to be shown one.
template <class F, class K, class V>
bool is_unseen_tombstone(const Record<K, V>& record) {
  return !TakesRecord<F, K, V> && record.value == nullptr;
}

template <class F, class K, class V>
bool can_see(const Record<K, V>& record) {
  return !is_unseen_tombstone<F>(record) && (record.key != nullptr || !TakesKeyAndValue<F, K, V>);
}

/// Drops, and counts, a record that lacks something the callback takes.
template <class F, class K, class V>
bool drop_if_lacking(const Record<K, V>& record, Context& context) {
  if (is_unseen_tombstone<F>(record)) {
    context.count_drop("null value");
    return true;
  }
  if (TakesKeyAndValue<F, K, V> && record.key == nullptr) {
    context.count_drop("null key");
    return true;
  }
  return false;
}

template <class P>
struct Construct {
  P operator()(Context& context) const { return P(context); }
};

template <class P>
concept InheritsOnFrontier = requires {
  { &P::on_frontier } -> std::same_as<void (Operator::*)(CommitNumber)>;
};

}  // namespace weir::detail

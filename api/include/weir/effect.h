// Calls to the outside world, made only for what has been committed. See docs/effects.md.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>

#include <weir/builder.h>
#include <weir/record.h>
#include <weir/result.h>
#include <weir/stream.h>

namespace weir {

/// One try at an effect. It is valid until the call that received it returns.
struct Attempt {
  /// A UUID that is the same at every try for this record, on any instance and after any crash.
  std::string_view idempotency_key{};
  /// From 1. The tries since the last commit are forgotten in a crash.
  std::int64_t number = 1;
  /// Says that the task has moved or the program is ending, so that the outcome will be ignored.
  std::stop_token stop{};
};

/// The limits are each task's.
struct EffectOptions {
  std::int32_t max_in_flight = 8;
  /// With this many records or bytes unfinished, the task reads no more.
  std::size_t max_waiting = 1'000;
  std::size_t max_waiting_bytes = std::size_t{1} << 20U;

  /// After this many failures a record is dead-lettered. A TryAgain does not count as one.
  std::int32_t max_failures = 10;
  /// The pause before a retry doubles from the first to the longest, less up to a quarter.
  Duration first_backoff{200};
  Duration longest_backoff = std::chrono::seconds(30);
  /// A topic that exists. If empty, Weir creates `weir.<app_id>.<name>-dead-letters`.
  std::string dead_letter_topic{};

  /// Whether to call for records that came of a snapshot, which are no news.
  bool snapshots = false;
  /// Whether to call under --capture and --dry-run too.
  bool in_rehearsals = false;
  /// How many tasks call. Zero: as many as its input has partitions.
  std::int32_t partitions = 0;
};

namespace detail {

struct ErasedEffect {
  std::function<Status(const Record<Bytes, Bytes>&, const Attempt&)> call;
  bool takes_tombstones = false;
};

/// `input` carries bytes.
void add_effect(Graph& graph, Edge input, std::string_view name, ErasedEffect effect,
                const EffectOptions& options, Where at);

template <class F, class Argument>
concept EffectOn =
    std::invocable<const F&, const Argument&, const Attempt&> &&
    (std::same_as<std::invoke_result_t<const F&, const Argument&, const Attempt&>, void> ||
     std::same_as<std::invoke_result_t<const F&, const Argument&, const Attempt&>, Status>);

template <class F, class Argument>
Status attempt_effect(const F& call, const Argument& argument, const Attempt& attempt) {
  if constexpr (std::is_void_v<decltype(call(argument, attempt))>) {
    call(argument, attempt);
    return {};
  } else {
    return call(argument, attempt);
  }
}

template <class K, class V, class F>
ErasedEffect erase_effect(F call) {
  static_assert(Encodable<K> && Encodable<V>,
                "an effect reads a topic, so its key and value types need a weir::Codec");
  static_assert(EffectOn<F, V> || EffectOn<F, Record<K, V>>,
                "effect() wants a non-mutable callable such as "
                "Status(const Value&, const weir::Attempt&)");
  constexpr bool kEncodable = Encodable<K> && Encodable<V>;
  if constexpr (kEncodable && EffectOn<F, V>) {
    return {[call = std::move(call)](const Record<Bytes, Bytes>& raw, const Attempt& attempt) {
      return attempt_effect(call, *decode_part<V>(raw.value, "value"), attempt);
    }};
  } else if constexpr (kEncodable && EffectOn<F, Record<K, V>>) {
    return {[call = std::move(call)](const Record<Bytes, Bytes>& raw, const Attempt& attempt) {
              const std::optional<K> key = decode_part<K>(raw.key, "key");
              const std::optional<V> value = decode_part<V>(raw.value, "value");
              return attempt_effect(
                  call, raw.with(key ? &*key : nullptr, value ? &*value : nullptr), attempt);
            },
            true};
  } else {
    return {};
  }
}

}  // namespace detail

/// Calls `call` for each record once it has been committed: at least once, and for each key in
/// order and one at a time. `name` names the topic and the stores that the effect owns.
///
/// `call` takes `(const V&, const Attempt&)` or, to be shown keys, headers and tombstones,
/// `(const Record<K, V>&, const Attempt&)`. It returns Status or nothing. It may block, and is
/// called from several threads at once. An error or an exception is a failure, and is retried.
/// BadRecord goes to the dead letters at once, TryAgain is retried without end, and Fatal stops the
/// program.
template <class K, class V, class F>
void effect(const Stream<K, V>& stream, std::string_view name, F call,
            const EffectOptions& options = {}, Where at = Where::current()) {
  const Stream<Bytes, Bytes> raw = stream.encoded("effect " + std::string(name), at);
  detail::add_effect(stream.graph(), raw.edge(), name, detail::erase_effect<K, V>(std::move(call)),
                     options, at);
}

}  // namespace weir

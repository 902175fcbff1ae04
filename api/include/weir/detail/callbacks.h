// The forms that the callbacks of aggregates, tables and joins may take, and how each is called.
#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include <weir/codec.h>
#include <weir/detail/families.h>
#include <weir/detail/steps.h>

namespace weir::detail {

/// Encodes a value that will not outlive this call.
template <class T>
Bytes encode_copy(const T& value, std::string& buffer) {
  buffer.clear();
  const Bytes bytes = Codec<T>::encode(value, buffer);
  return bytes.data() == buffer.data() ? bytes : Bytes(buffer.assign(bytes));
}

template <class T>
std::optional<T> decode_nullable(NullableBytes bytes) {
  if (!bytes) return std::nullopt;
  return Codec<T>::decode(*bytes);
}

template <class T>
const T* pointer_or_null(const std::optional<T>& value) {
  return value ? &*value : nullptr;
}

/// A callback that gives a key may give a std::optional, for there to be none.
template <class T>
struct Unwrapped {
  using Type = T;
  static const T* pointer(const T& value) { return &value; }
};

template <class T>
struct Unwrapped<std::optional<T>> {
  using Type = T;
  static const T* pointer(const std::optional<T>& value) { return pointer_or_null(value); }
};

template <>
struct Unwrapped<void> {
  using Type = void;
};

template <class F, class K, class V>
using KeyResultOf = typename Unwrapped<ResultOf<F, K, V>>::Type;

/// The encoded key that a callback gave, if it gave one.
template <class T>
NullableBytes encode_given_key(const T& given, std::string& buffer) {
  const auto* key = Unwrapped<T>::pointer(given);
  return key != nullptr ? NullableBytes(encode_copy(*key, buffer)) : std::nullopt;
}

/// A row has no nulls, and its callback must give the same answer whenever it is asked.
template <class F, class K, class V>
concept RowCallback = TakesValue<F, K, V> || TakesKeyAndValue<F, K, V>;

/// Hands `use` what the callback gives for a row. That may be a view of the decoded row.
template <class K, class V, class F, class Use>
NullableBytes call_on_row(const F& callback, Bytes key, Bytes value, const Use& use) {
  if constexpr (TakesValue<F, K, V>) {
    return use(std::invoke(callback, Codec<V>::decode(value)));
  } else {
    return use(std::invoke(callback, Codec<K>::decode(key), Codec<V>::decode(value)));
  }
}

/// A RowMapper that gives the key that `select` does.
template <class K, class V, class F>
auto row_key(F select) {
  return [select = std::move(select)](Bytes key, Bytes value, std::string& buffer) {
    return call_on_row<K, V>(select, key, value,
                             [&](const auto& given) { return encode_given_key(given, buffer); });
  };
}

/// One that took the total by value, or returned the new one, would compile and lose its work.
template <class F, class A, class... Rest>
concept ChangesInPlace = std::invocable<const F&, A&, const Rest&...> &&
                         std::is_void_v<std::invoke_result_t<const F&, A&, const Rest&...>> &&
                         !std::invocable<const F&, A&&, const Rest&...>;

/// `void(A& total, const V&)` or `void(A& total, const K&, const V&)`.
template <class F, class A, class K, class V>
concept Folds = ChangesInPlace<F, A, V> || ChangesInPlace<F, A, K, V>;

template <class F, class A, class K, class V>
void fold_into(const F& add, A& total, const K& key, const V& value) {
  if constexpr (ChangesInPlace<F, A, V>) {
    add(total, value);
  } else {
    add(total, key, value);
  }
}

/// A join's `combine`. A side that may be missing is a pointer, and the key may come first.
template <JoinKind Kind, class F, class K, class L, class R>
struct Combining {
  using Left = std::conditional_t<Kind == JoinKind::kOuter, const L*, const L&>;
  using Right = std::conditional_t<Kind == JoinKind::kInner, const R&, const R*>;

  static constexpr bool kTakesKey = !std::invocable<const F&, Left, Right>;

  static auto call(const F& combine, const K* key, const L* left, const R* right) {
    if constexpr (!kTakesKey) {
      return combine(as<Left>(left), as<Right>(right));
    } else if constexpr (std::invocable<const F&, const K&, Left, Right>) {
      return combine(*key, as<Left>(left), as<Right>(right));
    }
  }

  template <class Side, class T>
  static Side as(const T* side) {
    if constexpr (std::is_pointer_v<Side>) {
      return side;
    } else {
      return *side;
    }
  }
};

/// What `combine` returns: void also when it does not fit.
template <JoinKind Kind, class F, class K, class L, class R>
using Combined = decltype(Combining<Kind, F, K, L, R>::call(std::declval<const F&>(), nullptr,
                                                            nullptr, nullptr));

/// A check has a `value`, and an `explain()` that fails to compile if that is false. They are apart
/// because clang takes both branches of a condition that holds a failed assertion. A conjunction of
/// checks explains the first that fails. This one is for a condition with an assertion of its own.
template <bool Holds>
struct Explained : std::bool_constant<Holds> {
  static constexpr void explain() {}
};

/// Says in plain words what a join wants, unless `Out`, its Combined, shows that it has that.
template <JoinKind Kind, class Out>
struct CombineFits : std::negation<std::is_void<Out>> {
  static constexpr void explain() {
    static_assert(
        Kind != JoinKind::kInner || !std::is_void_v<Out>,
        "an inner join wants a non-mutable callable such as Out(const Left&, const Right&)");
    static_assert(
        Kind != JoinKind::kLeft || !std::is_void_v<Out>,
        "a left join wants a non-mutable callable such as Out(const Left&, const Right*)");
    static_assert(
        Kind != JoinKind::kOuter || !std::is_void_v<Out>,
        "an outer join wants a non-mutable callable such as Out(const Left*, const Right*)");
  }
};

}  // namespace weir::detail

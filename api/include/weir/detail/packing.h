// How the values of consistent tables become bytes, and their typed callbacks erased ones.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/detail/callbacks.h>
#include <weir/detail/relation.h>
#include <weir/row_key.h>
#include <weir/row_mapping.h>

namespace weir::detail {

template <class T>
concept Packable = std::same_as<T, bool> || Encodable<T>;

/// A Row's codec is JSON, which forgets types, so rows take their stored form.
template <class T>
Bytes pack(const T& value, std::string& buffer) {
  buffer.clear();
  if constexpr (std::same_as<T, Row>) {
    value.append_stored(buffer);
  } else if constexpr (HasRowMapping<T>) {
    to_row(value).append_stored(buffer);
  } else if constexpr (std::same_as<T, bool>) {
    buffer.push_back(value ? 1 : 0);
  } else {
    return encode_copy(value, buffer);
  }
  return buffer;
}

template <class T>
T unpack(Bytes bytes) {
  if constexpr (std::same_as<T, Row>) {
    return Row::from_stored(bytes);
  } else if constexpr (HasRowMapping<T>) {
    return from_row<T>(Row::from_stored(bytes));
  } else if constexpr (std::same_as<T, bool>) {
    return bytes == "\1";
  } else {
    return Codec<T>::decode(bytes);
  }
}

/// These say in plain words what is wrong with a type, unless it is void: then its callback is.
template <class T>
struct FitsAsValue : std::bool_constant<Packable<T>> {
  static constexpr void explain() {
    static_assert(std::is_void_v<T> || Packable<T>,
                  "a consistent table's values need a weir::RowMapping or a weir::Codec");
  }
};

template <class T>
struct FitsAsKey : std::bool_constant<Encodable<T> && !std::same_as<T, Row>> {
  static constexpr void explain() {
    static_assert(
        std::is_void_v<T> || (Encodable<T> && !std::same_as<T, Row>),
        "a consistent table's keys need a weir::Codec; for several columns, use a RowKey");
  }
};

/// What a callback on a row returns: void also when it does not fit.
template <class F, class K, class V>
using RowResult = std::conditional_t<RowCallback<F, K, V>, ResultOf<F, K, V>, void>;

/// Returns `use(callback(row))`, while the row that the callback's result may view still lasts.
template <class K, class V, class F, class Use>
auto on_packed_row(const F& callback, Bytes key, Bytes value, const Use& use) {
  if constexpr (TakesValue<F, K, V>) {
    return use(std::invoke(callback, unpack<V>(value)));
  } else {
    return use(std::invoke(callback, Codec<K>::decode(key), unpack<V>(value)));
  }
}

template <class K, class V, class F>
RowMapper packed_filter(F keep) {
  return [keep = std::move(keep)](Bytes key, Bytes value, std::string& /*buffer*/) {
    return on_packed_row<K, V>(keep, key, value, [&](const auto& kept) {
      return kept ? NullableBytes(value) : std::nullopt;
    });
  };
}

template <class K, class V, class F>
RowMapper packed_key(F select) {
  return [select = std::move(select)](Bytes key, Bytes value, std::string& buffer) {
    return on_packed_row<K, V>(select, key, value,
                               [&](const auto& given) { return encode_given_key(given, buffer); });
  };
}

/// For joins that give a row one partner at most.
template <JoinKind Kind, class K, class V, class W, class F>
PartnerCombiner packed_pair(F combine) {
  using Call = Combining<Kind, F, K, V, W>;
  return [combine = std::move(combine)](Bytes key, Bytes row, std::span<const Bytes> partners,
                                        std::string& buffer) {
    const V left = unpack<V>(row);
    std::optional<K> decoded;
    if constexpr (Call::kTakesKey) decoded = Codec<K>::decode(key);
    std::optional<W> right;
    if (!partners.empty()) right = unpack<W>(partners.front());
    return pack(Call::call(combine, pointer_or_null(decoded), &left, pointer_or_null(right)),
                buffer);
  };
}

template <class K, class V, class W, class F>
PartnerCombiner packed_family(F combine) {
  using Call = Combining<JoinKind::kInner, F, K, V, std::vector<W>>;
  return [combine = std::move(combine)](Bytes key, Bytes row, std::span<const Bytes> partners,
                                        std::string& buffer) {
    const V parent = unpack<V>(row);
    std::optional<K> decoded;
    if constexpr (Call::kTakesKey) decoded = Codec<K>::decode(key);
    std::vector<W> children;
    children.reserve(partners.size());
    for (const Bytes child : partners) children.push_back(unpack<W>(child));
    return pack(Call::call(combine, pointer_or_null(decoded), &parent, &children), buffer);
  };
}

/// `fold(std::optional<A>& total, Bytes group, Bytes value, bool adds)` does the work.
template <class A, class Fold>
class TypedAccumulator final : public Accumulator {
 public:
  explicit TypedAccumulator(std::shared_ptr<const Fold> fold) : fold_(std::move(fold)) {}

  void load(NullableBytes total) override {
    total_.reset();
    if (total) total_ = unpack<A>(*total);
  }
  void add(Bytes group, Bytes value) override { (*fold_)(total_, group, value, true); }
  void subtract(Bytes group, Bytes value) override { (*fold_)(total_, group, value, false); }
  Bytes save(std::string& buffer) const override { return pack(total_.value(), buffer); }

 private:
  std::shared_ptr<const Fold> fold_;
  std::optional<A> total_;
};

template <class A, class Fold>
Aggregation::Make accumulator_of(Fold fold) {
  return [fold = std::make_shared<const Fold>(std::move(fold))] {
    return std::make_unique<TypedAccumulator<A, Fold>>(fold);
  };
}

template <class T>
void add_amount(std::optional<T>& total, const T& amount, bool adds) {
  T& sum = total ? *total : total.emplace();
  if constexpr (std::integral<T>) {
    if (adds ? __builtin_add_overflow(sum, amount, &sum)
             : __builtin_sub_overflow(sum, amount, &sum)) {
      throw BadRecord("a sum is too large for its integer type; sum it as a weir::Decimal");
    }
  } else {
    sum = adds ? sum + amount : sum - amount;
  }
}

/// `amount_of(Bytes group, Bytes value)` gives a T.
template <class T, class F>
Aggregation summing(const char* verb, F amount_of) {
  return {
      verb,
      accumulator_of<T>([amount_of](std::optional<T>& total, Bytes group, Bytes row, bool adds) {
        add_amount<T>(total, amount_of(group, row), adds);
      }),
      accumulator_of<T>([](std::optional<T>& total, Bytes /*group*/, Bytes part, bool adds) {
        add_amount<T>(total, unpack<T>(part), adds);
      })};
}

/// With no `initial`, a group starts from its first value.
template <class K, class V, class A, class Add, class Subtract>
Aggregation folding(const char* verb, std::optional<A> initial, Add add, Subtract subtract) {
  return {verb, accumulator_of<A>([=](std::optional<A>& total, Bytes group, Bytes row, bool adds) {
            if (!total) total = initial;
            if constexpr (std::same_as<A, V>) {
              if (!total) return void(total = unpack<V>(row));
            }
            const K key = Codec<K>::decode(group);
            adds ? fold_into(add, total.value(), key, unpack<V>(row))
                 : fold_into(subtract, total.value(), key, unpack<V>(row));
          })};
}

template <class K>
Bytes encode_row_key(const Row& key, std::string& buffer) {
  if constexpr (std::same_as<K, RowKey>) {
    buffer.clear();
    key.append_key(buffer);
    return buffer;
  } else {
    if (key.size() != 1) {
      throw BadRecord("the key " + key.to_json() + " has several columns; read it as a RowKey");
    }
    return encode_copy((*key.begin()).template as<K>(), buffer);
  }
}

template <class V>
Bytes pack_row(const Row& row, std::string& buffer) {
  if constexpr (std::same_as<V, Row>) {
    return pack(row, buffer);
  } else {
    return pack(from_row<V>(row), buffer);
  }
}

}  // namespace weir::detail

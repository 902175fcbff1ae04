// Records are views. One is valid until the call that received it returns; copy what must outlive
// it.
#pragma once

#include <span>
#include <string_view>

#include <weir/types.h>

namespace weir {

struct Header {
  std::string_view name;
  NullableBytes value;
};

using Headers = std::span<const Header>;

/// A record as Kafka holds it.
struct RawRecord {
  NullableBytes key{};
  NullableBytes value{};
  Timestamp time{};
  Headers headers{};
};

/// Where in Kafka a record was read.
struct Origin {
  std::string_view topic;
  Partition partition;
  Offset offset;
};

/// A record on its way through a topology.
template <class K, class V>
struct Record {
  const K* key = nullptr;    ///< Null if the record has no key.
  const V* value = nullptr;  ///< Null for a tombstone.
  Timestamp time{};
  Headers headers{};
  const Origin* origin = nullptr;  ///< The input record that this one came of, if any did.

  /// This record with other contents.
  template <class K2, class V2>
  Record<K2, V2> with(const K2* other_key, const V2* other_value) const {
    return {other_key, other_value, time, headers, origin};
  }
};

/// A record whose types only the two ends of its edge know.
using AnyRecord = Record<void, void>;

template <class K, class V>
AnyRecord erase_types(const Record<K, V>& record) {
  return record.template with<void, void>(record.key, record.value);
}

template <class K, class V>
Record<K, V> assume_types(const AnyRecord& record) {
  return record.with(static_cast<const K*>(record.key), static_cast<const V*>(record.value));
}

/// A RawRecord's key or value as a Record<Bytes, Bytes> holds it.
inline const Bytes* pointer_to(const NullableBytes& bytes) { return bytes ? &*bytes : nullptr; }

inline RawRecord to_raw(const Record<Bytes, Bytes>& record) {
  const auto copy = [](const Bytes* bytes) { return bytes ? NullableBytes(*bytes) : std::nullopt; };
  return {copy(record.key), copy(record.value), record.time, record.headers};
}

}  // namespace weir

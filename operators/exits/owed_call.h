// A record that an effect has taken in and not yet finished with. See docs/formats/exits.md.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <weir/record.h>
#include <weir/row.h>
#include <weir/types.h>

namespace weir::exits {

inline constexpr std::string_view kIdempotencyKeyHeader = "weir.idempotency.key";

/// The record's event id, or else where it was read. Empty if it has neither.
std::string cause_of(const Record<Bytes, Bytes>& record);

/// `ordinal` counts the records of one cause. The contents count too, since records of one cause
/// that meet again after a repartition could have the same ordinal.
std::string idempotency_key(std::string_view effect, std::string_view cause, std::int64_t ordinal,
                            const Record<Bytes, Bytes>& record);

/// Immutable, so any thread may read it.
class OwedCall {
 public:
  /// The record has an origin.
  static std::string encode(const Record<Bytes, Bytes>& record, std::string_view idempotency_key);

  explicit OwedCall(Bytes stored);
  OwedCall(const OwedCall&) = delete;
  OwedCall& operator=(const OwedCall&) = delete;

  Record<Bytes, Bytes> record() const {
    return {pointer_to(key_), pointer_to(value_), time_, headers_, &origin_};
  }
  std::string_view idempotency_key() const { return row_.get<std::string_view>("id"); }

 private:
  Row row_;  // All the rest are views of it.
  NullableBytes key_;
  NullableBytes value_;
  Timestamp time_;
  std::vector<Header> headers_;
  Origin origin_;
};

}  // namespace weir::exits

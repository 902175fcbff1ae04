// The pieces that stored keys are made of. The bytes of each sort as its values do.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include <weir/store.h>
#include <weir/store_spec.h>
#include <weir/types.h>

namespace weir::detail {

constexpr std::size_t kSortedBytes = sizeof(std::int64_t);

void append_sorted(std::string& out, std::int64_t number);
/// Removes it from the front of `bytes`.
std::int64_t take_sorted(Bytes& bytes);

inline void append_time(std::string& out, Timestamp time) {
  append_sorted(out, time.time_since_epoch().count());
}
inline Timestamp take_time(Bytes& bytes) { return Timestamp(Duration(take_sorted(bytes))); }

/// A key that more will follow. No delimited key is the prefix of another.
void append_delimited(std::string& out, Bytes key);
std::string take_delimited(Bytes& bytes);

/// A part of a value that more will follow, with its length before it. These do not sort.
void append_field(std::string& out, NullableBytes bytes);
NullableBytes take_field(Bytes& bytes);
/// Whether `take_field` would find one.
bool starts_with_field(Bytes bytes);

/// The stored keys that are `tag` and then a key of `keys`.
KeyRange tagged(char tag, const KeyRange& keys);
/// The stored keys that are `tag`, a delimited key of `keys`, and then anything.
KeyRange tagged_and_delimited(char tag, const KeyRange& keys);
/// What a scan of `range` has left once it has passed `cursor`. An empty cursor leaves it all.
KeyRange after_cursor(KeyRange range, Bytes cursor);

/// `time + span`, held within what a Timestamp can say.
inline Timestamp saturated_sum(Timestamp time, Duration span) {
  if (span < Duration::zero()) return std::max(time, Timestamp::min() - span) + span;
  return std::min(time, Timestamp::max() - span) + span;
}

/// Removes the version from the front of a stored value. Throws Fatal if it is a later one.
void take_version(Bytes& value, char known);

}  // namespace weir::detail
